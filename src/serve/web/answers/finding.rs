//! The incident of one finding, or of a remedy that needed none.

use anyhow::{Context, Result};
use driftlog_engine::{Noise, ObjectKey, PastEvent, Time};
use driftlog_replay::{Explanation, Revision, explain};
use serde_json::{Value, json};

use super::command;
use super::graph::Graph;
use crate::render::decisions::{self, AsOf};
use crate::render::diff::Diff;
use crate::render::json::merge;
use crate::render::lanes::Focus;
use crate::render::page::explanation;
use crate::render::page::object::ObjectHistory;
use crate::render::text::printable;
use crate::serve::web::Timeline;
use crate::serve::web::parameters::Parameters;
use crate::serve::web::summaries::{ChangeSummary, name};

/// How many changes and cited objects an explanation lists.
pub const MAX_LISTED: usize = 50;
/// How many of the changes with which it began are shown with their diffs.
const MAX_TRIGGERS: usize = 4;

pub fn json(site: &Timeline, asked: Parameters) -> Result<Value> {
    let source = &site.store.source;
    let (explained, result) = explain(&source.recording, &asked.required::<String>("id")?)?;
    let as_of = AsOf { time: result.last.unwrap_or(Time::MIN), is_snapshot: result.ends_in_snapshot() };
    let (subject, since, head) = head(&explained, as_of)?;
    let triggers = triggers(site, &explained)?;
    let commands = explained
        .remedies
        .iter()
        .map(|remedy| command::json(remedy, source, |command| explanation::changes_of(&explained, command)));
    let causes = triggers.iter().map(|(summary, diff)| json!({"label": "Began with", "change": summary, "diff": diff}));
    let body = json!({
        "subject": name(subject),
        "since": since.micros(),
        "causes": Vec::from_iter(causes),
        "noCause": triggers.is_empty().then(|| explanation::why_no_trigger(since, &result)),
        "commands": Vec::from_iter(commands),
        "details": explanation::grounds(&explained, MAX_LISTED),
    });

    let mut graph = Graph::new(subject);
    triggers.iter().for_each(|(summary, _)| graph.add_cause("began with", &summary.object, summary.verb));
    for command in explained.remedies.iter().flat_map(|remedy| &remedy.commands) {
        graph.link(subject, "the remedy changes", &command.target.key, "");
    }
    for cited in explanation::evidence_of(&explained).into_iter().flat_map(|evidence| &evidence.objects) {
        graph.link(subject, "the rule reads", &cited.object.key, "");
    }
    site.with_index(|index| {
        let focus = Focus::of_explanation(&index.chart, &explained);
        let seen_at = explained.finding.as_ref().map_or(since, |finding| finding.first_seen);
        let drawing = json!({
            "graph": graph.json(&index.chart, seen_at),
            "objects": Vec::from_iter(focus.objects.iter().map(name)),
            "range": focus.range.micros(),
        });
        Ok(merge(merge(head, body), drawing))
    })
}

/// Returns the subject, the time at which it began, and the fields of the page's heading.
fn head(explained: &Explanation, as_of: AsOf) -> Result<(&ObjectKey, Time, Value)> {
    let Some(finding) = &explained.finding else {
        let remedy = explained.remedies.first().context("the id is of neither a finding nor a command")?;
        let head = json!({
            "story": remedy.id,
            "title": "Routine upkeep",
            "severity": "upkeep",
            "state": remedy.state(),
            "until": remedy.decided_at.micros(),
            "summary": ["No fault was found.", printable(&remedy.summary)],
            "advice": [],
        });
        return Ok((&remedy.subject.key, remedy.decided_at, head));
    };
    let escalation = finding.escalation.as_ref().map(|why| format!("It needs a person: {why}"));
    let lines =
        [Some(finding.message.clone()), escalation, decisions::silence(finding), decisions::resolution(finding)];
    let head = json!({
        "story": finding.id,
        "title": printable(&finding.reason),
        "severity": finding.severity,
        "state": as_of.state_of(finding),
        "until": finding.resolved_at.map(Time::micros),
        "summary": Vec::from_iter(lines.iter().flatten().map(|line| printable(line))),
        "advice": [printable(&finding.advice)],
    });
    Ok((&finding.subject.key, finding.since, head))
}

/// The changes with which it began. That an object was first seen is no change.
fn triggers(site: &Timeline, explained: &Explanation) -> Result<Vec<(ChangeSummary, Diff)>> {
    let kept = explanation::past_events(explained, false);
    if !kept.is_empty() {
        return kept.into_iter().take(MAX_TRIGGERS).map(|event| of_past_event(site, event)).collect();
    }
    let changes = explained.began.iter().filter(|revision| !revision.is_first_seen());
    Ok(changes.take(MAX_TRIGGERS).map(of_revision).collect())
}

/// The event's record may have expired, and then only the rule's words for it remain.
fn of_past_event(site: &Timeline, event: &PastEvent) -> Result<(ChangeSummary, Diff)> {
    let history = ObjectHistory::read(&site.store.source.recording, &event.object, &[])?;
    let recorded = history.revisions.iter().find(|revision| revision.seq == event.seq && !revision.is_first_seen());
    Ok(recorded.map_or_else(|| (ChangeSummary::of_past_event(event), Diff::default()), of_revision))
}

fn of_revision(revision: &Revision) -> (ChangeSummary, Diff) {
    let diff = if revision.change.removes() || revision.previous.is_none() {
        Diff::of_object(&revision.object, revision.change.removes())
    } else {
        Diff::of_fields(&revision.changes(Noise::Hidden))
    };
    (ChangeSummary::of_revision(revision), diff)
}
