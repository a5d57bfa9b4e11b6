//! What the timeline needs to know of a recording as a whole.

use std::collections::BTreeSet;

use driftlog_engine::{Finding, Remedy, Time, View};
use driftlog_replay::Chart;
use serde_json::{Value, json};

use crate::render::lanes::{LEGEND, Range, is_snapshot, lane_id, ranges};
use crate::render::terminal::printable;
use crate::serve::archive::Archive;

pub fn of(archive: &Archive, chart: &Chart, damage: &[String], edition: &str) -> Value {
    let pair = |range: Range| [range.from.micros(), range.to.micros()];
    let (mut findings, remedies) = (chart.report().findings(), chart.report().remedies());
    findings.sort_by_key(|it| {
        (it.resolved_at.is_some(), it.resolved_at.is_none().then_some(std::cmp::Reverse(it.severity)), it.since)
    });
    let upkeep = remedies.into_iter().filter(|remedy| remedy.finding.is_none());
    let gaps = chart.gaps().into_iter().map(
        |gap| json!({"from": gap.from.micros(), "to": gap.to.map(Time::micros), "reason": printable(&gap.reason)}),
    );
    let keys = || chart.lanes().keys();
    json!({
        "edition": edition,
        "whole": ranges(chart).map(|[whole, _]| pair(whole)),
        "opening": ranges(chart).map(|[_, opening]| pair(opening)),
        "at": archive.at.map(Time::micros),
        "isSnapshot": is_snapshot(chart),
        "canGrow": archive.captures.is_none(),
        "warnings": archive.problems.iter().chain(damage).map(|text| printable(text)).collect::<Vec<_>>(),
        "stories": findings.into_iter().map(of_finding).chain(upkeep.map(of_upkeep)).collect::<Vec<_>>(),
        "gaps": gaps.collect::<Vec<_>>(),
        "namespaces": keys().map(|key| &key.namespace).filter(|it| !it.is_empty()).collect::<BTreeSet<_>>(),
        "kinds": keys().map(|key| &key.kind.name).collect::<BTreeSet<_>>(),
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

fn of_upkeep(remedy: &Remedy) -> Value {
    let (key, time) = (&remedy.subject.key, remedy.decided_at.micros());
    json!({
        "id": remedy.id, "title": printable(&remedy.summary), "severity": "upkeep", "state": remedy.state(),
        "subject": printable(&key.to_string()), "lane": lane_id(key), "namespace": key.namespace,
        "kind": key.kind.name, "text": printable(&remedy.summary), "rule": remedy.rule, "from": time, "to": time,
    })
}
