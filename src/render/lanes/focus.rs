//! Chooses the objects and the range of time that show one incident.

use std::collections::BTreeSet;

use driftlog_engine::{ObjectKey, Span, Time};
use driftlog_replay::{Chart, Explanation, MarkKind, Recording, Why};

use super::owners::ancestors;
use super::range::Range;
use crate::render::page::explanation;

const MAX_OBJECTS: usize = 14;

pub struct Focus {
    /// The subject comes first.
    pub objects: Vec<ObjectKey>,
    pub range: Range,
}

impl Focus {
    /// For a finding, or for a remedy that needed none.
    pub fn of_explanation(chart: &Chart, explained: &Explanation) -> Focus {
        let objects = with_owners(chart, &explanation::objects_of(explained));
        let end = recording_end(chart);
        let from = beginning(explained).unwrap_or(end);
        let range = match &explained.finding {
            Some(finding) => {
                finding.resolved_at.map_or_else(|| until_quiet(chart, &objects, from, end), |to| Range { from, to })
            }
            None => Range { from, to: from },
        };
        Focus { objects, range: range.with_margins(end) }
    }

    /// An empty chart that, once it is extended to the recording's `end`, has all that [`Focus::of_explanation`] shows.
    pub fn chart_for(explained: &Explanation, recording: &Recording, end: Time) -> driftlog_replay::Result<Chart> {
        let widest = Range { from: beginning(explained).unwrap_or(end), to: end }.with_margins(end);
        Chart::around(&explanation::objects_of(explained), recording, widest.from - Span::seconds(1))
    }

    /// For the answer of `why` at the moment `now`.
    pub fn of_why(chart: &Chart, why: &Why, now: Time) -> Focus {
        let causes = why.causes.iter().map(|cause| &cause.edit.object);
        let chain = why.chain.iter().map(|link| &link.to);
        let symptoms = why.symptoms.iter().map(|(key, _)| key);
        let named = Vec::from_iter([&why.subject].into_iter().chain(causes).chain(chain).chain(symptoms).cloned());
        let objects = with_owners(chart, &named);

        let beginnings = why.causes.iter().map(|cause| cause.edit.time).chain(why.since);
        let from = beginnings.min().or(chart.span().map(|(first, _)| first)).unwrap_or(now).min(now);
        let range = until_quiet(chart, &objects, from, now);
        Focus { objects, range: range.with_margins(recording_end(chart)) }
    }
}

/// When the incident began, as far as the explanation tells.
fn beginning(explained: &Explanation) -> Option<Time> {
    let Some(finding) = &explained.finding else { return explained.remedies.first().map(|remedy| remedy.decided_at) };
    let earlier = explanation::past_events(explained, false).into_iter();
    Some(earlier.map(|event| event.time).fold(finding.since, Time::min))
}

fn recording_end(chart: &Chart) -> Time {
    chart.span().map_or(Time::MIN, |(_, last)| last)
}

/// The first few objects, each followed by its owners.
fn with_owners(chart: &Chart, objects: &[ObjectKey]) -> Vec<ObjectKey> {
    let all = objects.iter().flat_map(|key| [key].into_iter().chain(ancestors(chart, key)));
    let mut seen = BTreeSet::new();
    all.filter(|key| seen.insert(*key)).take(MAX_OBJECTS).cloned().collect()
}

/// The range from `from` to `now` or, if the objects were quiet for most of that, to their last mark.
fn until_quiet(chart: &Chart, objects: &[ObjectKey], from: Time, now: Time) -> Range {
    let marks = objects.iter().filter_map(|key| chart.lanes().get(key)).flat_map(|lane| lane.marks());
    let times = marks.filter(|mark| mark.kind != MarkKind::Seen && mark.time <= now).map(|mark| mark.time);
    let last = times.fold(from, Time::max);
    Range { from, to: now }.without_quiet_end(last)
}
