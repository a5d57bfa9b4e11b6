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
}

impl Ranges {
    /// Returns `None` if nothing was recorded.
    pub fn of(chart: &Chart) -> Option<Ranges> {
        let (first, last) = chart.span()?;
        let recorded_from = first.min(last - MIN_LENGTH);
        let first_marks = chart.lanes().values().filter_map(|lane| lane.marks().first());
        let whole = Range { from: first_marks.map(|mark| mark.time).fold(recorded_from, Time::min), to: last };
        if !is_snapshot(chart) {
            return Some(Ranges { whole, initial: Range { from: recorded_from, to: last } });
        }

        let inferred = chart.lanes().values().flat_map(Lane::marks).filter(|mark| mark.is_inferred);
        let problems =
            inferred.filter(|mark| mark.kind == MarkKind::Warning || mark.standing == Some(ObjectStatus::Failing));
        let from = match problems.map(|mark| mark.time).min() {
            Some(from) => Range { from, to: last }.with_margins(last).from.max(whole.from),
            None => whole.from,
        };
        Some(Ranges { whole, initial: Range { from, to: last } })
    }
}

/// Whether the recording is of one moment, so that every earlier time in the timeline is inferred from fields.
pub fn is_snapshot(chart: &Chart) -> bool {
    chart.span().is_some_and(|(first, last)| first == last)
}
