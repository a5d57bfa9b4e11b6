//! One object at one moment, with the list of its versions around that moment.

use anyhow::Result;
use driftlog_engine::Time;
use driftlog_replay::{Mark, MarkKind};
use serde_json::{Value, json};

use crate::render::changes;
use crate::render::lanes::owners;
use crate::render::page::object::{ObjectHistory, is_edit};
use crate::render::text::printable;
use crate::serve::web::Timeline;
use crate::serve::web::parameters::Parameters;
use crate::serve::web::summaries::name;

/// How many versions are listed on each side of the one that is shown.
const NEARBY_VERSIONS: usize = 12;

/// `record` asks for one version, and then its time is the moment.
pub fn json(site: &Timeline, asked: Parameters) -> Result<Value> {
    let key = asked.object("id")?;
    let record = asked.optional::<u64>("record")?;
    let moment = asked.moment()?;
    let (marks, earlier_rollouts, owner, end) = site.with_index(|index| {
        let marks = index.chart.lanes().get(&key).map(|lane| lane.marks().to_vec()).unwrap_or_default();
        let is_earlier_rollout = |mark: &Mark| mark.is_inferred && mark.kind == MarkKind::Rollout;
        let is_asked_for = moment.is_some() && marks.iter().any(is_earlier_rollout);
        let rollouts = if is_asked_for { index.latest.investigator()?.earlier_rollouts(&key) } else { Vec::new() };
        Ok((marks, rollouts, owners::owner(&index.chart, &key).map(name), index.latest.time))
    })?;

    let history =
        ObjectHistory { earlier_rollouts, ..ObjectHistory::read(&site.store.source.recording, &key, &marks)? };
    let asked_version = history.revisions.iter().find(|revision| Some(revision.seq) == record);
    let at = asked_version.map(|revision| revision.time).or(moment).unwrap_or(end);

    let times = || marks.iter().map(|mark| mark.time);
    let shown = times().rfind(|time| *time <= at);
    let status = marks.iter().rfind(|mark| mark.time <= at && mark.standing.is_some());
    Ok(json!({
        "object": name(&key),
        "owner": owner,
        "at": at.micros(),
        "status": status.and_then(|mark| mark.standing),
        "page": history.page(at, record)?,
        "versions": versions(&history, at, record),
        "versionTotal": history.revisions.len(),
        "earlier": times().rfind(|time| Some(*time) < shown).map(Time::micros),
        "later": times().find(|time| *time > at).map(Time::micros),
    }))
}

/// Newest first.
fn versions(history: &ObjectHistory, at: Time, record: Option<u64>) -> Vec<Value> {
    let shown = history.shown_index(at, record);
    let nearby = history.revisions.iter().enumerate().filter(|(index, _)| index.abs_diff(shown) <= NEARBY_VERSIONS);
    let described = nearby.rev().map(|(index, revision)| {
        json!({
            "record": revision.seq,
            "time": revision.time.micros(),
            "text": printable(&changes::describe(revision)),
            "isStatusOnly": revision.previous.is_some() && !is_edit(revision),
            "isShown": index == shown && revision.time <= at,
        })
    });
    described.collect()
}
