//! Builds the answer of `/api/overview`: what the timeline needs to know about the recording as a whole.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use driftlog_engine::{Finding, Remedy, Time, View};
use driftlog_replay::Chart;
use serde_json::{Value, json};

use crate::render::lanes::{LEGEND, Range, Ranges, is_snapshot, lane_id};
use crate::render::text::printable;
use crate::serve::served_store::ServedStore;

/// The fields are documented with the type `Overview` in `assets/api.js`.
pub fn json(store: &ServedStore, chart: &Chart, warnings: &[String], edition: &str) -> Value {
    let ranges = Ranges::of(chart);
    let micros = |range: Range| [range.from.micros(), range.to.micros()];

    // Unresolved findings come first, by severity. Within each group, the oldest comes first.
    let mut findings = chart.report().findings();
    findings.sort_by_key(|finding| {
        let is_resolved = finding.resolved_at.is_some();
        (is_resolved, (!is_resolved).then_some(Reverse(finding.severity)), finding.since)
    });
    let upkeep = chart.report().remedies().into_iter().filter(|remedy| remedy.finding.is_none());

    let gaps = chart.gaps().into_iter().map(
        |gap| json!({"from": gap.from.micros(), "to": gap.to.map(Time::micros), "reason": printable(&gap.reason)}),
    );
    let namespaces = chart.lanes().keys().map(|key| &key.namespace).filter(|namespace| !namespace.is_empty());
    json!({
        "edition": edition,
        "whole": ranges.as_ref().map(|ranges| micros(ranges.whole)),
        "opening": ranges.as_ref().map(|ranges| micros(ranges.initial)),
        "at": store.default_time.map(Time::micros),
        "isSnapshot": is_snapshot(chart),
        "canGrow": store.captures.is_none(),
        "warnings": Vec::from_iter(warnings.iter().map(|warning| printable(warning))),
        "stories": Vec::from_iter(findings.into_iter().map(of_finding).chain(upkeep.map(of_upkeep))),
        "gaps": Vec::from_iter(gaps),
        "namespaces": BTreeSet::from_iter(namespaces),
        "kinds": BTreeSet::from_iter(chart.lanes().keys().map(|key| &key.kind.name)),
        "views": View::ALL,
        "legend": LEGEND,
    })
}

fn of_finding(finding: &Finding) -> Value {
    let key = &finding.subject.key;
    json!({
        "id": finding.id, "title": printable(&finding.reason), "severity": finding.severity, "state": finding.state,
        "subject": printable(&key.to_string()), "lane": lane_id(key), "namespace": key.namespace,
        "kind": key.kind.name, "text": printable(&finding.message), "rule": finding.rule,
        "from": finding.since.micros(), "to": finding.resolved_at.map(Time::micros),
    })
}

/// Upkeep is a remedy without a finding, such as setting a condition that a rule maintains.
fn of_upkeep(remedy: &Remedy) -> Value {
    let key = &remedy.subject.key;
    let time = remedy.decided_at.micros();
    json!({
        "id": remedy.id, "title": printable(&remedy.summary), "severity": "upkeep", "state": remedy.state(),
        "subject": printable(&key.to_string()), "lane": lane_id(key), "namespace": key.namespace,
        "kind": key.kind.name, "text": printable(&remedy.summary), "rule": remedy.rule, "from": time, "to": time,
    })
}
