//! The range of time that a timeline shows.

use driftlog_engine::{Span, Time};
use driftlog_replay::{Chart, Lane, MarkKind, ObjectStatus};

const MIN_MARGIN: Span = Span::seconds(10);
/// A recording of one moment still gets an axis of this length.
const MIN_LENGTH: Span = Span::seconds(1);

/// A range that includes both of its ends.
#[derive(Clone, Copy)]
pub struct Range {
    pub from: Time,
    pub to: Time,
}

impl Range {
    /// The two ends as the web page takes them.
    pub fn micros(self) -> [i64; 2] {
        [self.from.micros(), self.to.micros()]
    }

    /// Adds an eighth of the length on each side, but does not end after `limit`.
    pub fn with_margins(self, limit: Time) -> Range {
        let margin = Span::from_micros((self.to - self.from).micros() / 8).max(MIN_MARGIN);
        Range { from: self.from - margin, to: (self.to + margin).min(limit) }
    }

    /// Ends the range with its last event if most of it lies after that, so that a minute of events is not lost in a
    /// month of the same failure.
    pub fn without_quiet_end(self, last_event: Time) -> Range {
        let is_mostly_quiet = (self.to - last_event).micros() > 2 * (last_event - self.from).micros();
        Range { to: if is_mostly_quiet { last_event } else { self.to }, ..self }
    }

    pub fn contains(self, time: Time) -> bool {
        self.from <= time && time <= self.to
    }

    /// Whether a period overlaps the range. One without an `end` is still going on.
    pub fn overlaps(self, start: Time, end: Option<Time>) -> bool {
        start <= self.to && end.is_none_or(|end| end >= self.from)
    }
}

pub struct Ranges {
    /// From the earliest time that is known or inferred to the end of the recording.
    pub whole: Range,
    /// What is shown first: the recorded period or, for a snapshot, the time since its first failure or warning.
    pub initial: Range,
    /// The part of that which the lanes show first. Of a snapshot, it leaves out a long time without new trouble.
    pub fitted: Range,
}

impl Ranges {
    /// Returns `None` if nothing was recorded.
    pub fn of(chart: &Chart) -> Option<Ranges> {
        let (first, last) = chart.span()?;
        let recorded_from = first.min(last - MIN_LENGTH);
        let first_marks = chart.lanes().values().filter_map(|lane| lane.marks().first());
        let whole = Range { from: first_marks.map(|mark| mark.time).fold(recorded_from, Time::min), to: last };
        if !is_snapshot(chart) {
            let initial = Range { from: recorded_from, to: last };
            return Some(Ranges { whole, initial, fitted: initial });
        }

        let inferred = chart.lanes().values().flat_map(Lane::marks).filter(|mark| mark.is_inferred);
        let problems =
            inferred.filter(|mark| mark.kind == MarkKind::Warning || mark.standing == Some(ObjectStatus::Failing));
        let times = problems.map(|mark| mark.time);
        let Some((from, latest)) = times.clone().min().zip(times.max()) else {
            return Some(Ranges { whole, initial: whole, fitted: whole });
        };
        let troubled = Range { from, to: last };
        let [initial, fitted] = [troubled, troubled.without_quiet_end(latest)].map(|range| {
            let range = range.with_margins(last);
            Range { from: range.from.max(whole.from), ..range }
        });
        Some(Ranges { whole, initial, fitted })
    }
}

/// Whether the recording is of one moment, so that every earlier time in the timeline is inferred from fields.
pub fn is_snapshot(chart: &Chart) -> bool {
    chart.span().is_some_and(|(first, last)| first == last)
}
