//! Puts failures and findings into one list, worst first, and gives each its likely cause.

use std::cmp::Reverse;
use std::collections::HashSet;

use anyhow::Result;
use driftlog_engine::{Finding, ObjectKey, Remedy, Severity, Span, Time, shortened};
use driftlog_replay::{Cause, Mark};
use serde_json::{Value, json};

use crate::analysis::{Filter, Moment};
use crate::render::decisions::AsOf;
use crate::render::health::{self, Failure};
use crate::render::json::merge;
use crate::render::lanes::failures;
use crate::render::text::printable;
use crate::render::why;
use crate::serve::web::index::Index;
use crate::serve::web::summaries::{ChangeSummary, name, names};

const MAX_SUMMARY_CHARS: usize = 280;
const MAX_TRIGGERS: usize = 2;

pub enum Problem<'a> {
    Failure(Failure<'a>),
    /// A finding, and its state at the moment.
    Finding(&'a Finding, &'static str),
    /// An object that has failed, with the first mark of its last failure and the time at which that ended.
    Recovered(&'a ObjectKey, &'a Mark, Time),
    /// A remedy that needed no finding, such as setting a condition that a rule maintains.
    Upkeep(&'a Remedy),
}

pub struct Problems<'a> {
    /// Those that pass the filter. The current ones come first.
    pub all: Vec<Problem<'a>>,
    /// How many failing objects pass the filter. Several may share one entry of the list.
    pub failing: usize,
    /// How many failing objects and unresolved findings the filter hides.
    pub hidden: usize,
}

impl<'a> Problems<'a> {
    pub fn at(index: &'a Index, moment: &'a Moment, filter: &Filter) -> Result<Problems<'a>> {
        let now = moment.time;
        let ailments = &moment.health().ailments;
        let causes = moment.causes()?;
        let passing = Vec::from_iter(ailments.iter().filter(|it| filter.accepts_failure(it, causes.get(&it.owner))));
        let failing = passing.len();
        let mut hidden = ailments.len() - failing;
        let mut all = Vec::from_iter(health::worst_first(passing, causes).into_iter().map(Problem::Failure));

        // The chart lacks the findings that ended before `--since`, but the state has those of its own moment.
        let is_left_out = index.since.is_some_and(|since| now < since);
        let findings =
            if is_left_out { moment.state().ledger().findings().collect() } else { index.chart.report().findings() };
        for finding in findings.into_iter().filter(|finding| finding.since <= now) {
            let problem = Problem::Finding(finding, state_at(finding, moment));
            if filter.accepts_finding(finding) {
                all.push(problem);
            } else if problem.is_current() {
                hidden += 1;
            }
        }
        for (key, lane) in failures::failed_lanes(&index.chart) {
            if let Some((mark, Some(until))) = failures::periods(lane).into_iter().rfind(|(mark, _)| mark.time <= now)
                && until <= now
                && filter.accepts(key, mark.note.as_deref())
            {
                all.push(Problem::Recovered(key, mark, until));
            }
        }
        let upkeep =
            index.chart.report().remedies().into_iter().filter(|it| it.finding.is_none() && it.decided_at <= now);
        all.extend(upkeep.filter(|remedy| filter.accepts_remedy(remedy, &HashSet::new())).map(Problem::Upkeep));

        all.sort_by_key(Problem::rank);
        Ok(Problems { all, failing, hidden })
    }
}

/// A finding is kept as it was last, so its state at an earlier moment follows from its times.
fn state_at(finding: &Finding, moment: &Moment) -> &'static str {
    let as_of = AsOf { time: moment.time, is_snapshot: moment.result.ends_in_snapshot() };
    let has_come = |time: Option<Time>| time.is_some_and(|time| time <= moment.time);
    if moment.inferred_from.is_some() {
        "inferred"
    } else if has_come(finding.resolved_at) {
        "resolved"
    } else if as_of.is_silenced(finding) {
        "silenced"
    } else if has_come(finding.opened_at) {
        "open"
    } else if as_of.is_snapshot {
        "present at capture"
    } else {
        "pending"
    }
}

impl Problem<'_> {
    pub fn is_current(&self) -> bool {
        matches!(self, Problem::Failure(_)) || matches!(self, Problem::Finding(_, state) if *state != "resolved")
    }

    /// The lowest comes first. Failures keep the order that they have, and what is over has the latest first.
    fn rank(&self) -> (u8, Reverse<Severity>, Reverse<Option<Time>>) {
        let (group, severity, ended) = match self {
            Problem::Finding(finding, "resolved") => (4, finding.severity, finding.resolved_at),
            Problem::Finding(finding, "pending" | "silenced") => (3, finding.severity, None),
            Problem::Finding(finding, _) if finding.severity == Severity::Critical => (0, finding.severity, None),
            Problem::Failure(_) => (1, Severity::Warning, None),
            Problem::Finding(finding, _) => (2, finding.severity, None),
            Problem::Recovered(_, _, until) => (5, Severity::Warning, Some(*until)),
            Problem::Upkeep(remedy) => (6, Severity::Info, Some(remedy.decided_at)),
        };
        (group, Reverse(severity), Reverse(ended))
    }

    pub fn json(&self, index: &Index, moment: &Moment) -> Result<Value> {
        let own = match self {
            Problem::Failure(failure) => failure_json(failure, moment)?,
            Problem::Finding(finding, state) => finding_json(finding, state, index, moment)?,
            Problem::Recovered(key, mark, until) => json!({
                "object": name(key),
                "severity": "failing",
                "state": "ended",
                "summary": brief(mark.note.as_deref().unwrap_or_default()),
                "since": mark.time.micros(),
                "until": until.micros(),
                "asOf": (*until - Span::from_micros(1)).micros(),
            }),
            Problem::Upkeep(remedy) => json!({
                "story": remedy.id,
                "title": "Routine upkeep",
                "object": name(&remedy.subject.key),
                "severity": "upkeep",
                "state": remedy.state(),
                "summary": brief(&remedy.summary),
                "since": remedy.decided_at.micros(),
                "until": remedy.decided_at.micros(),
            }),
        };
        Ok(merge(own, json!({"isCurrent": self.is_current()})))
    }
}

fn failure_json(failure: &Failure, moment: &Moment) -> Result<Value> {
    let resource = failure.resource;
    // A workload says only that it lacks pods, and a pod says why.
    let of_part = resource.symptoms.iter().find(|(key, _)| key.kind.name == "Pod");
    let symptom =
        of_part.or(resource.symptoms.first()).map(|(_, symptom)| health::describe(symptom, MAX_SUMMARY_CHARS));
    Ok(json!({
        "object": name(&resource.owner),
        "severity": "failing",
        "state": if moment.inferred_from.is_some() { "inferred" } else { "failing" },
        "summary": printable(&symptom.unwrap_or_default()),
        "since": resource.since.map(Time::micros),
        "alike": names(&failure.alike),
        "affected": names(&failure.affected),
        "cause": moment.cause_of(&resource.owner)?.as_ref().map(cause_json),
    }))
}

fn finding_json(finding: &Finding, state: &str, index: &Index, moment: &Moment) -> Result<Value> {
    let triggers = triggers_of(finding, index);
    let cause = if triggers.is_empty() {
        moment.causes()?.get(&finding.subject.key).filter(|_| state != "resolved").map(cause_json)
    } else {
        Some(json!({"label": "Began with", "changes": triggers}))
    };
    Ok(json!({
        "story": finding.id,
        "title": printable(&finding.reason),
        "object": name(&finding.subject.key),
        "severity": finding.severity,
        "state": state,
        "summary": brief(&finding.message),
        "since": finding.since.micros(),
        "until": finding.resolved_at.filter(|_| state == "resolved").map(Time::micros),
        "cause": cause,
    }))
}

/// The changes with which a finding began. The feed's form of one is preferred, since it may name the user.
fn triggers_of(finding: &Finding, index: &Index) -> Vec<ChangeSummary> {
    let kept = finding.evidence.history.iter().filter(|event| !event.is_precedent).take(MAX_TRIGGERS);
    let in_feed = |time, record| index.feed.find(time, record).cloned();
    let kept =
        Vec::from_iter(kept.map(|it| in_feed(it.time, it.seq).unwrap_or_else(|| ChangeSummary::of_past_event(it))));
    if !kept.is_empty() {
        return kept;
    }
    let seen = index.chart.triggers(&finding.id).iter().take(MAX_TRIGGERS);
    seen.map(|it| in_feed(it.time, it.seq).unwrap_or_else(|| ChangeSummary::of_revision(it))).collect()
}

fn cause_json(cause: &Cause) -> Value {
    json!({"label": why::cause_label(cause), "changes": [ChangeSummary::of_edit(&cause.edit)]})
}

fn brief(text: &str) -> String {
    printable(&shortened(text, MAX_SUMMARY_CHARS)).into()
}
