//! The endpoints that the page of an earlier release called. They stay for programs that were written against them.

use std::cmp::Reverse;

use anyhow::Result;
use driftlog_engine::{Finding, Remedy, Time};
use driftlog_replay::explain;
use serde_json::{Value, json};

use super::finding::MAX_LISTED;
use super::recording;
use crate::render::lanes::lane_id;
use crate::render::page::explanation;
use crate::render::text::printable;
use crate::serve::web::Timeline;
use crate::serve::web::parameters::Parameters;

/// The answer of `recording`, with every finding and all routine upkeep as `stories`.
pub fn overview(site: &Timeline, asked: Parameters) -> Result<Value> {
    let mut answer = recording::json(site, asked)?;
    if answer.is_null() {
        return Ok(answer);
    }
    answer["stories"] = site.with_index(|index| {
        // Unresolved findings come first, by severity. Within each group, the oldest comes first.
        let mut findings = index.chart.report().findings();
        findings.sort_by_key(|finding| {
            let is_resolved = finding.resolved_at.is_some();
            (is_resolved, (!is_resolved).then_some(Reverse(finding.severity)), finding.since)
        });
        let upkeep = index.chart.report().remedies().into_iter().filter(|remedy| remedy.finding.is_none());
        Ok(findings.into_iter().map(of_finding).chain(upkeep.map(of_upkeep)).collect())
    })?;
    Ok(answer)
}

pub fn story(site: &Timeline, asked: Parameters) -> Result<Value> {
    let (explained, result) = explain(&site.store.source.recording, &asked.required::<String>("id")?)?;
    let related: Vec<String> = explanation::objects_of(&explained).iter().map(lane_id).collect();
    Ok(json!({"page": explanation::page(&explained, &result, MAX_LISTED), "related": related}))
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
