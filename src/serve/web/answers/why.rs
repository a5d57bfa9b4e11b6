//! The incident of one failing object, from the answer of `why`.

use anyhow::{Result, ensure};
use driftlog_engine::{Finding, Time};
use driftlog_replay::{Cause, Crash, SubjectState, Why};
use serde_json::{Value, json};

use super::graph::Graph;
use crate::analysis::{Moment, limits};
use crate::render::diff::Diff;
use crate::render::lanes::Focus;
use crate::render::text::printable;
use crate::render::{edits, health, page, why};
use crate::serve::web::Timeline;
use crate::serve::web::parameters::{BadRequest, Parameters};
use crate::serve::web::summaries::{ChangeSummary, name};

pub fn json(site: &Timeline, asked: Parameters) -> Result<Value> {
    let subject = asked.object("id")?;
    site.with_moment(asked, |index, moment| {
        ensure!(index.chart.lanes().contains_key(&subject), BadRequest(format!("{subject} was not recorded")));
        let answer = moment.why(&subject)?;
        let state = state_of(&answer, moment);
        let focus = Focus::of_why(&index.chart, &answer, moment.time);
        let lacks_cause =
            answer.causes.is_empty() && answer.state != SubjectState::NotFailing && !moment.cannot_tell(&answer);
        let no_cause = why::no_cause(answer.since, moment.recorded_since()?);
        let lines = |lines: Vec<String>| Vec::from_iter(lines.iter().map(|line| printable(line).into_owned()));
        Ok(json!({
            "subject": name(&subject),
            "severity": if state == "failing" { "failing" } else { "info" },
            "state": state,
            "since": answer.since.map(Time::micros),
            "at": moment.time.micros(),
            "notices": lines(moment.inference_notice().into_iter().chain(limits::caveats(moment)).collect()),
            "summary": lines(health::symptom_lines(&subject, &answer.symptoms)),
            "advice": answer.advice,
            "causes": Vec::from_iter(answer.causes.iter().enumerate().map(|(rank, it)| cause_json(it, rank, moment))),
            "noCause": lacks_cause.then_some(no_cause),
            "crashes": Vec::from_iter(answer.crashes.iter().map(crash_json)),
            "findings": Vec::from_iter(related_findings(&answer, moment).map(finding_json)),
            "graph": graph(&answer).json(&index.chart, moment.time),
            "objects": Vec::from_iter(focus.objects.iter().map(name)),
            "range": focus.range.micros(),
            "details": page::why::circumstances(&answer, moment.time),
        }))
    })
}

fn state_of(answer: &Why, moment: &Moment) -> &'static str {
    match answer.state {
        _ if moment.cannot_tell(answer) => "unknown",
        SubjectState::Deleted => "deleted",
        SubjectState::Failing => "failing",
        SubjectState::Progressing => "progressing",
        SubjectState::Suspended => "suspended",
        _ => "shows no failure",
    }
}

fn cause_json(cause: &Cause, rank: usize, moment: &Moment) -> Value {
    let label = if rank == 0 { why::cause_label(cause) } else { "Or else" };
    let diff = match cause.edit.whole_object() {
        Some(object) if cause.edit.fields.is_empty() => Diff::of_object(object, cause.edit.change.removes()),
        _ => Diff::of_fields(&cause.edit.fields),
    };
    let undo = why::undo(cause, &|words| format!("driftlog {words}{}", moment.source().flags));
    json!({
        "label": label,
        "change": ChangeSummary::of_edit(&cause.edit),
        "diff": diff,
        "effect": printable(&cause.link),
        "certainty": printable(&why::certainty(cause)),
        "through": Vec::from_iter(cause.through.iter().map(ChangeSummary::of_edit)),
        "undo": undo.map(|(text, command)| json!({"text": text, "command": command.as_deref().map(printable)})),
    })
}

fn crash_json(crash: &Crash) -> Value {
    let log = why::log_lines(crash).map(|line| printable(&line).into_owned());
    json!({
        "pod": name(&crash.pod),
        "container": printable(&crash.container),
        "exitCode": crash.exit_code,
        "message": printable(&crash.message),
        "log": Vec::from_iter(log),
    })
}

fn related_findings<'a>(answer: &'a Why, moment: &'a Moment) -> impl Iterator<Item = &'a Finding> {
    moment.state().ledger().findings().filter(|finding| {
        why::is_in_chain(answer, &finding.subject.key)
            && finding.resolved_at.is_none()
            && moment.had_begun(Some(finding.since))
    })
}

fn finding_json(finding: &Finding) -> Value {
    json!({"story": finding.id, "title": printable(&finding.reason), "text": printable(&finding.message)})
}

fn graph(answer: &Why) -> Graph<'_> {
    let mut graph = Graph::new(&answer.subject);
    for link in &answer.chain {
        graph.link(&link.from, link.relation, &link.to, &link.note);
    }
    if let Some(cause) = answer.causes.first() {
        graph.add_cause("failed after", &cause.edit.object, edits::action(&cause.edit));
    }
    graph
}
