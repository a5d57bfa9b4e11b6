//! Exports a period for an auditor: a copy of that part of the store, with a summary in `period.json`.
//!
//! The summary is derived from the copy's own records, so `verify` can derive it again and compare.

use std::path::Path;

use driftlog_engine::{Finding, Input, Notice, Remedy, Settings, Time};
use driftlog_store::Store;
use serde_json::{Value, json};

use crate::{Error, GapFinder, Recording, ReplayStep, Report, Result, Scan};

/// The version of `period.json`, so that a later release can add to the file and still check an older one.
const SUMMARY_FORMAT: u32 = 1;

/// Copies the part of the store between `since` and `until` to the folder `target`. Returns the copy, and the content
/// of its `period.json`: the period's settings, gaps, findings and remedies.
pub fn export_period(store: &Store, since: Option<Time>, until: Option<Time>, target: &Path) -> Result<(Store, Value)> {
    let mut summary = Value::Null;
    let copy = store.extract(since, until, target, |copy| {
        summary = summarize(copy, since, until)?;
        if summary["covers"]["from"].is_null() {
            return Err(Error::NotFound("the store has no records in that period".into()));
        }
        Ok(format!("{summary:#}\n").into_bytes())
    })?;
    Ok((copy, summary))
}

/// Checks the text of an exported period's `period.json` against its records. Returns what is wrong, if anything.
pub(super) fn check_summary(store: &Store, text: &[u8]) -> Result<Option<String>> {
    let Ok(Value::Object(claimed)) = serde_json::from_slice(text) else {
        return Ok(Some("period.json is not a JSON object".into()));
    };
    let time = |field: &str| claimed.get(field).and_then(Value::as_str).and_then(|text| text.parse().ok());
    let derived = summarize(store, time("since"), time("until"))?;

    let mut fields = derived.as_object().into_iter().flat_map(|fields| fields.keys()).chain(claimed.keys());
    let wrong = fields.find(|field| claimed.get(*field) != derived.get(*field));
    Ok(wrong.map(|field| format!("`{field}` in period.json does not match the records")))
}

fn summarize(store: &Store, since: Option<Time>, until: Option<Time>) -> Result<Value> {
    let mut report = Report::default();
    let mut gaps = GapFinder::default();
    let mut actions = AdminActions { since, ..AdminActions::default() };
    let scan = Scan::default().until(until).with_expired().kinds(|_| false);
    let result = Recording::from(store.clone()).read(scan, |step| {
        report.apply(step);
        gaps.apply(step);
        actions.apply(step);
        Ok(())
    })?;

    let is_in_period = |time: Time| since.is_none_or(|since| since <= time);
    let was_open = |finding: &&Finding| finding.resolved_at.is_none_or(is_in_period);
    let was_active = |remedy: &&Remedy| {
        let sends = remedy.commands.iter().flat_map(|command| &command.attempts).map(|attempt| attempt.at);
        sends.chain([remedy.decided_at]).chain(remedy.review.as_ref().map(|review| review.at)).any(is_in_period)
    };
    let settings_changes =
        actions.settings_changes.iter().map(|(at, settings)| json!({"at": at, "settings": settings}));
    let mut summary = json!({
        "format": SUMMARY_FORMAT,
        "store": store.manifest(),
        "since": since,
        "until": until,
        "covers": {"from": result.last.and(result.first), "to": result.last},
        "settingsAtStart": actions.settings_at_start,
        "settingsChanges": Vec::from_iter(settings_changes),
        "starts": actions.starts,
        "orders": actions.orders,
        "gaps": Vec::from_iter(gaps.finish().into_iter().filter(|gap| gap.to.is_none_or(is_in_period))),
        "findings": Vec::from_iter(report.findings().into_iter().filter(was_open)),
        "remedies": Vec::from_iter(report.remedies().into_iter().filter(was_active)),
    });
    // The summary of an earlier release lacks this field, and must still match its records.
    if !actions.authorizations.is_empty() {
        summary["authorizations"] = actions.authorizations.into();
    }
    Ok(summary)
}

/// What people did to the daemon within the period: configured it, started it, and gave it orders.
#[derive(Default)]
struct AdminActions {
    since: Option<Time>,
    settings_at_start: Option<Settings>,
    settings_changes: Vec<(Time, Settings)>,
    starts: Vec<Value>,
    orders: Vec<Value>,
    /// The cluster's verdicts on orders, with those that it refused.
    authorizations: Vec<Value>,
}

impl AdminActions {
    fn apply(&mut self, step: ReplayStep) {
        match step {
            ReplayStep::Start(state, seq) if seq > 1 && self.current_settings().is_none() => {
                self.settings_at_start = Some(state.ledger().settings().clone());
            }
            ReplayStep::Entry(entry, _) => {
                for notice in entry.batch.inputs.iter().filter_map(Input::as_notice) {
                    self.apply_notice(entry.batch.time, notice);
                }
            }
            _ => {}
        }
    }

    fn apply_notice(&mut self, at: Time, notice: &Notice) {
        let is_in_period = self.since.is_none_or(|since| since <= at);
        match notice {
            Notice::Settings(settings) if !is_in_period => self.settings_at_start = Some(settings.clone()),
            Notice::Settings(settings) if self.current_settings() != Some(settings) => {
                self.settings_changes.push((at, settings.clone()));
            }
            Notice::Started(started) if is_in_period => self.starts.push(json!({"at": at, "versions": started})),
            Notice::Order(order) if is_in_period => self.orders.push(json!({"at": at, "order": order})),
            Notice::Authorization(it) if is_in_period => {
                self.authorizations.push(json!({"at": at, "authorization": it}))
            }
            _ => {}
        }
    }

    fn current_settings(&self) -> Option<&Settings> {
        self.settings_changes.last().map(|(_, last)| last).or(self.settings_at_start.as_ref())
    }
}
