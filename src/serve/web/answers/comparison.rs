//! Compares two moments: what began or stopped failing, and which objects differ.

use std::sync::PoisonError;

use anyhow::Result;
use driftlog_engine::{Noise, Object, ObjectKey, Time};
use driftlog_replay::{Chart, Lane, Mark, MarkKind, NetChange, changes_between};
use serde_json::{Value, json};

use crate::analysis::{Filter, Source};
use crate::render::diff::Diff;
use crate::render::edits;
use crate::render::lanes::{Range, failures};
use crate::render::net_change::ObjectDiff;
use crate::render::text::printable;
use crate::serve::web::Timeline;
use crate::serve::web::parameters::Parameters;
use crate::serve::web::summaries::{name, names};

const PAGE_LENGTH: usize = 20;
const MAX_WRITES: usize = 3;
/// A page has many diffs, so each is cut sooner than one that stands alone.
const MAX_DIFF_LINES: usize = 40;

/// The objects that differ between two moments. It is kept, so that paging and filtering need not read the log again.
pub struct Comparison {
    moments: [i64; 2],
    /// Those that someone edited come first, and among them those that have a diff.
    objects: Vec<(ObjectKey, NetChange)>,
    /// How many objects were created and deleted again in between.
    transient: usize,
}

impl Comparison {
    fn read(source: &Source, range: Range) -> Result<Comparison> {
        let is_compared = |object: &Object| object.key().kind.name != "Event";
        let (changed, _) = changes_between(&source.recording, range.from, Some(range.to), None, is_compared)?;
        let mut transient = 0;
        let mut objects = Vec::from_iter(changed);
        objects.retain(|(key, net)| {
            let change = ObjectDiff::of(key, net, range.from, Noise::Hidden).map(|diff| diff.change);
            transient += usize::from(change == Some("came-and-went"));
            change.is_some_and(|change| !["came-and-went", "first-seen"].contains(&change))
        });
        objects.sort_by_key(|(_, net)| {
            (net.edits.iter().all(|edit| edit.is_answer), net.before.is_none(), net.edits.is_empty())
        });
        Ok(Comparison { moments: range.micros(), objects, transient })
    }
}

pub fn json(site: &Timeline, asked: Parameters) -> Result<Value> {
    let mut range = asked.range()?;
    let filter = asked.filter();
    let offset = asked.offset()?;
    let (health, created, start) = site.with_index(|index| {
        // What lies beyond the last record may still change, and so must not be kept.
        range.to = range.to.min(index.latest.time).max(range.from);
        let chart = &index.chart;
        let start = chart.span().map(|(first, _)| first);
        Ok((health_changes(chart, range, &filter), created_before_recording(chart, range, &filter), start))
    })?;

    let mut kept = site.last_comparison.lock().unwrap_or_else(PoisonError::into_inner);
    let comparison = match kept.take().filter(|comparison| comparison.moments == range.micros()) {
        Some(comparison) => kept.insert(comparison),
        None => kept.insert(Comparison::read(&site.store.source, range)?),
    };
    let passing = Vec::from_iter(comparison.objects.iter().filter(|(key, net)| {
        let writers =
            net.edits.iter().flat_map(|edit| edit.managers.iter().map(String::as_str).chain(edit.user.as_deref()));
        filter.accepts(key, writers)
    }));
    let page = passing.iter().skip(offset).take(PAGE_LENGTH);
    let objects = page.filter_map(|(key, net)| ObjectDiff::of(key, net, range.from, Noise::Hidden)).map(object_json);
    Ok(json!({
        "objects": Vec::from_iter(objects),
        "offset": offset,
        "limit": PAGE_LENGTH,
        "total": passing.len(),
        "transient": comparison.transient,
        "health": health,
        "created": created,
        "recordedSince": start.filter(|start| range.from < *start).map(Time::micros),
    }))
}

fn object_json(ObjectDiff { key, change, net, fields }: ObjectDiff) -> Value {
    let latest = &net.edits[net.edits.len().saturating_sub(MAX_WRITES)..];
    json!({
        "object": name(key),
        "change": change,
        "writes": Vec::from_iter(latest.iter().map(|edit| printable(&edits::when_and_who(edit)).into_owned())),
        "diff": Diff::of_fields(&fields).cut(MAX_DIFF_LINES),
    })
}

/// The workloads and other objects that are failing at only one of the two moments.
fn health_changes(chart: &Chart, range: Range, filter: &Filter) -> Value {
    let mut began = Vec::new();
    let mut ended = Vec::new();
    let is_unrecorded = chart.span().is_some_and(|(first, _)| range.from < first);
    for (key, lane) in failures::failed_lanes(chart).filter(|(key, _)| filter.accepts(key, [])) {
        match (failures::is_failing(lane, range.from), failures::is_failing(lane, range.to)) {
            (false, true) if is_unrecorded && fails_since_unknown_time(lane, range.to) => {}
            (false, true) => began.push(key),
            (true, false) => ended.push(key),
            _ => {}
        }
    }
    json!({"began": names(&began), "ended": names(&ended)})
}

/// Whether its failure at `time` was already there when it was first recorded, and does not say since when.
fn fails_since_unknown_time(lane: &Lane, time: Time) -> bool {
    let onset = failures::periods(lane).into_iter().rfind(|(first, _)| first.time <= time);
    let first_seen = lane.marks().iter().find(|mark| !mark.is_inferred);
    onset.zip(first_seen).is_some_and(|((onset, _), seen)| onset.time == seen.time)
}

/// The objects whose `creationTimestamp` lies in a range that ends before the recording begins.
fn created_before_recording(chart: &Chart, range: Range, filter: &Filter) -> Value {
    let is_unrecorded = chart.span().is_some_and(|(first, _)| range.to < first);
    let is_creation = |mark: &Mark| mark.kind == MarkKind::Created && range.contains(mark.time);
    let created = chart.lanes().iter().filter(|(_, lane)| is_unrecorded && lane.marks().iter().any(is_creation));
    names(&Vec::from_iter(created.map(|(key, _)| key).filter(|key| filter.accepts(key, []))))
}
