//! Lays out the timeline, in which each object has one horizontal lane. `serve` and `report` both draw it.
//!
//! This file chooses the lanes and their order, and `drawing` turns one lane into shapes.

mod drawing;
pub mod failures;
mod focus;
pub mod owners;
mod range;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use drawing::{Canvas, Decisions};
pub use drawing::{LaneDrawing, lane_id, lane_key};
use driftlog_engine::{ObjectKey, Time};
use driftlog_replay::{Chart, Lane, MarkKind, ObjectStatus};
pub use focus::Focus;
pub use range::{Range, Ranges, is_snapshot};
use serde::Serialize;

use crate::analysis::Filter;

pub const STYLE: &str = include_str!("lanes.css");
/// The CSS classes of each sample in the legend, and what it means.
pub const LEGEND: [(&str, &str); 14] = [
    ("band failing", "failing"),
    ("band progressing", "progressing"),
    ("band healthy", "healthy"),
    ("band present", "unknown or suspended"),
    ("band failing inferred", "inferred"),
    ("gap", "not recorded"),
    ("mark changed", "edit"),
    ("mark changed status", "status"),
    ("mark deleted", "deletion"),
    ("mark rollout", "rollout"),
    ("mark warning", "warning"),
    ("fault", "finding"),
    ("command", "write not sent"),
    ("command sent", "write sent"),
];

/// Selects the objects that get a lane.
pub enum Selection<'a> {
    /// These objects, even if they do not exist within the range.
    Only(&'a [ObjectKey]),
    /// The pinned objects, then those that pass the filter and the evidence of the findings that pass it.
    Filtered { filter: &'a Filter, pinned: &'a [ObjectKey] },
}

/// Which part of the list of lanes to draw.
#[derive(Clone, Copy)]
pub struct Window {
    pub offset: usize,
    pub limit: usize,
    /// The width of a lane in pixels.
    pub width: u32,
}

#[derive(Default, Serialize)]
pub struct DrawnLanes {
    pub lanes: Vec<LaneDrawing>,
    /// How many lanes come before these.
    pub offset: usize,
    /// How many lanes are selected, including those outside the window.
    pub total: usize,
}

/// Draws the lanes in a window. Each stands under its owner, and the families with the most to show come first.
///
/// The order of the lanes does not depend on the range, so they stay in place while the user zooms.
pub fn draw(chart: &Chart, range: Range, selection: &Selection, window: Window) -> DrawnLanes {
    let decisions_by_object = decisions_by_object(chart);
    let no_decisions = Decisions::default();
    let decisions_on = |key: &ObjectKey| decisions_by_object.get(key).unwrap_or(&no_decisions);

    let (pinned, mut selected) = match selection {
        Selection::Only(objects) => {
            (*objects, Vec::from_iter(objects.iter().filter_map(|key| chart.lanes().get_key_value(key))))
        }
        Selection::Filtered { filter, pinned } => (*pinned, filtered(chart, range, filter, pinned)),
    };
    selected.sort_by_cached_key(|&(key, lane)| {
        let pin = pinned.iter().position(|pinned| pinned == key).unwrap_or(usize::MAX);
        let never_changed = lane.marks().iter().all(|mark| mark.is_inferred || mark.kind == MarkKind::Seen);
        // The generated names of ReplicaSets and pods say nothing, so they stand in the order of their creation.
        let began = lane.owner().and(lane.marks().first()).map(|mark| mark.time);
        (pin, Relevance::of(lane, decisions_on(key)), never_changed, &key.namespace, &key.kind.name, began, &key.name)
    });
    let rows = under_owners(chart, &Vec::from_iter(selected.iter().map(|(key, _)| *key)));

    let canvas = Canvas { range, width: window.width, recording_end: chart.span().map_or(range.to, |(_, last)| last) };
    let offset = window.offset.min(rows.len());
    let lanes = rows[offset..].iter().take(window.limit).map(|&(index, depth)| {
        let (key, lane) = selected[index];
        canvas.draw(key, lane, decisions_on(key), depth)
    });
    DrawnLanes { lanes: lanes.collect(), offset, total: rows.len() }
}

fn filtered<'a>(
    chart: &'a Chart,
    range: Range,
    filter: &Filter,
    pinned: &[ObjectKey],
) -> Vec<(&'a ObjectKey, &'a Lane)> {
    let evidence = evidence_of_findings(chart, filter);
    let is_selected = |key: &ObjectKey, lane: &Lane| {
        let notes = lane.marks().iter().filter_map(|mark| mark.note.as_deref());
        let passes = || evidence.contains(key) && filter.has_kind_of(key) || filter.accepts(key, notes);
        pinned.contains(key) || exists_in_range(lane, range) && passes()
    };
    let mut selected = BTreeMap::from_iter(chart.lanes().iter().filter(|(key, lane)| is_selected(key, lane)));

    // A pod that passes by its words still stands under its Deployment.
    let owners = HashSet::<_>::from_iter(selected.keys().flat_map(|key| owners::ancestors(chart, key)));
    let owners = owners.into_iter().filter(|key| filter.has_kind_of(key) && filter.has_namespace_of(key));
    selected.extend(owners.filter_map(|key| chart.lanes().get_key_value(key)));
    selected.into_iter().collect()
}

/// The objects of the findings that pass the filter. They may have other names, and be in other namespaces.
fn evidence_of_findings<'a>(chart: &'a Chart, filter: &Filter) -> HashSet<&'a ObjectKey> {
    let mut objects = HashSet::new();
    let mut ids = HashSet::new();
    for finding in chart.report().findings().into_iter().filter(|finding| filter.accepts_finding(finding)) {
        ids.insert(&finding.id);
        objects.insert(&finding.subject.key);
        objects.extend(finding.evidence.objects.iter().map(|cited| &cited.object.key));
        objects.extend(chart.triggers(&finding.id).iter().map(|revision| revision.object.key()));
    }
    for remedy in chart.report().remedies() {
        if remedy.finding.as_ref().is_some_and(|id| ids.contains(id)) {
            objects.extend(remedy.evidence.objects.iter().map(|cited| &cited.object.key));
            objects.extend(remedy.commands.iter().map(|command| &command.target.key));
        }
    }
    objects
}

/// Puts each object under the nearest of its owners that is listed too. A family takes the place of its first member.
///
/// Returns the index of each object in the list, and how deeply it is nested.
fn under_owners(chart: &Chart, listed: &[&ObjectKey]) -> Vec<(usize, usize)> {
    let index_of: HashMap<&ObjectKey, usize> = listed.iter().enumerate().map(|(index, key)| (*key, index)).collect();
    let mut roots = Vec::new();
    let mut children = vec![Vec::new(); listed.len()];
    let mut is_placed = vec![false; listed.len()];
    for mut index in 0..listed.len() {
        while !std::mem::replace(&mut is_placed[index], true) {
            match owners::ancestors(chart, listed[index]).find_map(|owner| index_of.get(owner)) {
                Some(&parent) => children[parent].push(std::mem::replace(&mut index, parent)),
                None => roots.push(index),
            }
        }
    }

    let mut rows = Vec::new();
    let mut is_listed = vec![false; listed.len()];
    // Objects that own each other are reached from no root, so every object is tried as one afterwards.
    let mut pending = Vec::from_iter(roots.into_iter().chain(0..listed.len()).rev().map(|root| (root, 0)));
    while let Some((index, depth)) = pending.pop() {
        if !std::mem::replace(&mut is_listed[index], true) {
            rows.push((index, depth));
            pending.extend(children[index].iter().rev().map(|child| (*child, depth + 1)));
        }
    }
    rows
}

/// The order in which lanes are listed.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Relevance {
    IsFailing,
    HasFindings,
    HasRemedies,
    HasFailed,
    HasWarnings,
    Uneventful,
}

impl Relevance {
    fn of(lane: &Lane, decisions: &Decisions) -> Relevance {
        if failures::is_failing(lane, Time::MAX) {
            Relevance::IsFailing
        } else if !decisions.findings.is_empty() {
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
