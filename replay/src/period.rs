//! A period for an auditor: a copy of its part of the store, and an account of it that `verify` can check.

use std::path::Path;

use driftlog_engine::{Finding, Input, Notice, Remedy, Settings, Time};
use driftlog_store::Store;
use serde_json::{Value, json};

use crate::gaps::GapFinder;
use crate::{Error, Recording, ReplayStep, Report, Result, Scan};

/// A later account may say more, and an earlier one is still checked by what it says.
const ACCOUNT_FORMAT: u32 = 1;

/// Returns the copy and its account, which is also the copy's `period.json`.
pub fn export_period(store: &Store, since: Option<Time>, until: Option<Time>, target: &Path) -> Result<(Store, Value)> {
    let mut written = Value::Null;
    let copy = store.extract(since, until, target, |copy| {
        written = account(copy, since, until)?;
        if written["covers"]["from"].is_null() {
            return Err(Error::NotFound("the store has nothing of that period".into()));
        }
        Ok(format!("{written:#}\n").into_bytes())
    })?;
    Ok((copy, written))
}

/// The first part of an extract's `period.json` that its records do not bear out.
pub(crate) fn first_untruth(store: &Store, text: &[u8]) -> Result<Option<String>> {
    let Ok(Value::Object(claimed)) = serde_json::from_slice(text) else { return Ok(Some("its text".into())) };
    let time = |field: &str| claimed.get(field).and_then(Value::as_str).and_then(|text| text.parse().ok());
    let derived = account(store, time("since"), time("until"))?;
    let mut fields = derived.as_object().into_iter().flat_map(|fields| fields.keys()).chain(claimed.keys());
    Ok(fields.find(|field| claimed.get(*field) != derived.get(*field)).map(|field| format!("`{field}`")))
}

fn account(store: &Store, since: Option<Time>, until: Option<Time>) -> Result<Value> {
    let is_inside = |time: Time| since.is_none_or(|since| since <= time);
    let (mut report, mut finder) = (Report::default(), GapFinder::default());
    let (mut at_start, mut changes, mut starts, mut orders) = (None::<Settings>, Vec::new(), Vec::new(), Vec::new());
    let scan = Scan::default().until(until).with_expired().kinds(|_| false);
    let reached = Recording::from(store.clone()).read(scan, |moment| {
        report.apply(moment);
        finder.apply(moment);
        match moment {
            ReplayStep::Start(state, seq) if seq > 1 && at_start.is_none() && changes.is_empty() => {
                at_start = Some(state.ledger().settings().clone())
            }
            ReplayStep::Entry(entry, _) => {
                let at = entry.batch.time;
                for notice in entry.batch.inputs.iter().filter_map(Input::as_notice) {
                    match notice {
                        Notice::Settings(settings) if !is_inside(at) => at_start = Some(settings.clone()),
                        Notice::Settings(settings)
                            if changes.last().map(|(_, last)| last).or(at_start.as_ref()) != Some(settings) =>
                        {
                            changes.push((at, settings.clone()));
                        }
                        Notice::Started(started) if is_inside(at) => {
                            starts.push(json!({"at": at, "versions": started}))
                        }
                        Notice::Order(order) if is_inside(at) => orders.push(json!({"at": at, "order": order})),
                        _ => {}
                    }
                }
            }
            _ => {}
        }
        Ok(())
    })?;
    let stood = |finding: &&Finding| finding.resolved_at.is_none_or(is_inside);
    let was_active = |remedy: &&Remedy| {
        let sends = remedy.commands.iter().flat_map(|command| &command.attempts).map(|attempt| attempt.at);
        sends.chain([remedy.decided_at]).chain(remedy.review.as_ref().map(|review| review.at)).any(is_inside)
    };
    Ok(json!({
        "format": ACCOUNT_FORMAT,
        "store": store.manifest(),
        "since": since,
        "until": until,
        "covers": {"from": reached.last.and(reached.first), "to": reached.last},
        "settingsAtStart": at_start,
        "settingsChanges": Vec::from_iter(changes.iter().map(|(at, settings)| json!({"at": at, "settings": settings}))),
        "starts": starts,
        "orders": orders,
        "gaps": Vec::from_iter(finder.finish().into_iter().filter(|gap| gap.to.is_none_or(is_inside))),
        "findings": Vec::from_iter(report.findings().into_iter().filter(stood)),
        "remedies": Vec::from_iter(report.remedies().into_iter().filter(was_active)),
    }))
}
