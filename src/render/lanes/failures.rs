//! The periods in which the objects of a chart were failing.

use driftlog_engine::{ObjectKey, Span, Time};
use driftlog_replay::{Chart, Lane, Mark, ObjectStatus};

/// A new workload is unavailable for a moment before it has pods. Its lane shows that, and no summary does.
const SHORTEST: Span = Span::seconds(10);

/// The lanes of the objects that a health report has listed as failing. Their pods and other parts are left out.
pub fn failed_lanes(chart: &Chart) -> impl Iterator<Item = (&ObjectKey, &Lane)> {
    chart.lanes().iter().filter(|(_, lane)| lane.has_failed() && lane.failed_under().is_none())
}

pub fn is_failing(lane: &Lane, time: Time) -> bool {
    lane.status_mark(time).is_some_and(|mark| mark.standing == Some(ObjectStatus::Failing))
}

/// The first mark of each failure and the time at which it ended, oldest first. Very short ones are left out.
pub fn periods(lane: &Lane) -> Vec<(&Mark, Option<Time>)> {
    let mut periods: Vec<(&Mark, Option<Time>)> = Vec::new();
    for mark in lane.marks().iter().filter(|mark| mark.standing.is_some()) {
        let is_failing = mark.standing == Some(ObjectStatus::Failing);
        match periods.last_mut().filter(|(_, end)| end.is_none()) {
            Some((_, end)) if !is_failing => *end = Some(mark.time),
            None if is_failing => periods.push((mark, None)),
            _ => {}
        }
    }
    periods.retain(|(first, end)| end.is_none_or(|end| end - first.time >= SHORTEST));
    periods
}
