//! Lays out the timeline, in which each object has one horizontal lane. `serve` and `report` both draw it.
//!
//! This file chooses the lanes and their order, and `drawing` turns one lane into shapes.

mod drawing;
mod range;

use std::collections::{BTreeMap, BTreeSet};

use drawing::{Canvas, Decisions};
pub use drawing::{LaneDrawing, lane_id, lane_key};
use driftlog_engine::ObjectKey;
use driftlog_replay::{Chart, Lane, MarkKind, ObjectStatus};
pub use range::{Range, Ranges, is_snapshot};
use serde::Serialize;

pub const STYLE: &str = include_str!("lanes.css");
/// The CSS classes of each sample in the legend, and what it means.
pub const LEGEND: [(&str, &str); 11] = [
    ("band healthy", "healthy"),
    ("band failing", "failing"),
    ("band", "health unknown"),
    ("band inferred", "inferred"),
    ("gap", "not recorded"),
    ("mark changed", "change"),
    ("mark rollout", "rollout"),
    ("mark warning", "warning"),
    ("fault", "finding"),
    ("command", "write not sent"),
    ("command sent", "write sent"),
];

/// Selects the objects that get a lane.
#[derive(Default)]
pub struct LaneFilter<'a> {
    pub namespace: Option<&'a str>,
    pub kind: Option<&'a str>,
    /// Each word must occur in the object's name, in a note on its lane, or in a finding about it.
    pub text: &'a str,
    /// These objects come first, in this order, even if they do not exist within the range.
    pub pinned: Vec<ObjectKey>,
}

#[derive(Serialize)]
pub struct DrawnLanes {
    pub lanes: Vec<LaneDrawing>,
    /// How many lanes pass the filter, including those beyond the limit.
    pub total: usize,
}

/// Draws the first `limit` lanes that pass the filter, each `width` pixels wide.
///
/// The order of the lanes does not depend on the range, so they stay in place while the user zooms.
pub fn draw(chart: &Chart, range: Range, filter: &LaneFilter, width: u32, limit: usize) -> DrawnLanes {
    let decisions_by_object = decisions_by_object(chart);
    let no_decisions = Decisions::default();
    let decisions_on = |key: &ObjectKey| decisions_by_object.get(key).unwrap_or(&no_decisions);

    let text = filter.text.to_lowercase();
    let is_selected = |key: &ObjectKey, lane: &Lane| {
        let ObjectKey { kind, namespace, .. } = key;
        filter.namespace.is_none_or(|chosen| chosen == namespace)
            && filter.kind.is_none_or(|chosen| chosen == kind.name)
            && (filter.pinned.contains(key) || exists_in_range(lane, range))
            && text.split_whitespace().all(|word| mentions(key, lane, decisions_on(key), word))
    };
    let mut selected: Vec<_> = chart.lanes().iter().filter(|(key, lane)| is_selected(key, lane)).collect();

    selected.sort_by_cached_key(|&(key, lane)| {
        let pin = filter.pinned.iter().position(|pinned| pinned == key).unwrap_or(usize::MAX);
        let never_changed = lane.marks().iter().all(|mark| mark.is_inferred || mark.kind == MarkKind::Seen);
        (pin, Relevance::of(lane, decisions_on(key)), never_changed, &key.namespace, &key.kind.name, &key.name)
    });

    let canvas = Canvas { range, width, recording_end: chart.span().map_or(range.to, |(_, last)| last) };
    let lanes = selected.iter().take(limit).map(|&(key, lane)| canvas.draw(key, lane, decisions_on(key)));
    DrawnLanes { lanes: lanes.collect(), total: selected.len() }
}

/// The order in which lanes are listed.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Relevance {
    HasFindings,
    HasRemedies,
    HasFailed,
    HasWarnings,
    Uneventful,
}

impl Relevance {
    fn of(lane: &Lane, decisions: &Decisions) -> Relevance {
        if !decisions.findings.is_empty() {
            Relevance::HasFindings
        } else if !decisions.remedies.is_empty() {
            Relevance::HasRemedies
        } else if lane.has_failed() {
            Relevance::HasFailed
        } else if lane.has_warnings() {
            Relevance::HasWarnings
        } else {
            Relevance::Uneventful
        }
    }
}

/// A finding is drawn on its subject's lane. A remedy is drawn there too, and on each of its targets' lanes.
fn decisions_by_object(chart: &Chart) -> BTreeMap<&ObjectKey, Decisions<'_>> {
    let mut by_object = BTreeMap::<&ObjectKey, Decisions>::new();
    for finding in chart.report().findings() {
        by_object.entry(&finding.subject.key).or_default().findings.push(finding);
    }
    for remedy in chart.report().remedies() {
        let targets = remedy.commands.iter().map(|command| &command.target.key);
        for key in BTreeSet::from_iter(targets.chain([&remedy.subject.key])) {
            by_object.entry(key).or_default().remedies.push(remedy);
        }
    }
    by_object
}

/// Whether something happened to the object within the range, or it existed when the range began.
fn exists_in_range(lane: &Lane, range: Range) -> bool {
    let (before, rest) = lane.marks().split_at(lane.marks().partition_point(|mark| mark.time < range.from));
    rest.first().is_some_and(|mark| mark.time <= range.to)
        || before.iter().rev().find_map(|mark| mark.standing).is_some_and(|status| status != ObjectStatus::Gone)
}

fn mentions(key: &ObjectKey, lane: &Lane, decisions: &Decisions, word: &str) -> bool {
    let has = |text: &str| text.to_lowercase().contains(word);
    has(&key.to_string())
        || decisions.findings.iter().any(|finding| has(&finding.reason) || has(&finding.rule) || has(&finding.message))
        || lane.marks().iter().filter_map(|mark| mark.note.as_deref()).any(has)
}
