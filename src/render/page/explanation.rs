//! The page that explains a finding or a corrective command: its cause, its evidence, its writes and its outcome.

use std::collections::BTreeSet;

use driftlog_engine::{Command, Evidence, FieldChange, Finding, Noise, ObjectKey, PastEvent, Query, Time};
use driftlog_replay::{Explanation, ReplayResult};
use serde_json::{Value, json};

use super::Page;
use crate::render::changes;
use crate::render::decisions;
use crate::render::text::{age, plain};

/// How many objects of an explanation get a lane at the top of the timeline.
const MAX_OBJECTS: usize = 24;

/// Builds the page. Lists of changes, cited objects and attempts are cut to `limit` items.
pub fn page(explained: &Explanation, result: &ReplayResult, limit: usize) -> Page {
    let mut page = Page::default();
    if let Some(finding) = &explained.finding {
        add_finding(&mut page, finding);
    } else if let Some(remedy) = explained.remedies.first() {
        page.heading(format_args!("Routine upkeep of {}; no fault was found", remedy.subject.key));
    }

    let beginning = past_events(explained, false);
    if beginning.is_empty() {
        add_trigger(&mut page, explained, result, limit);
    }
    add_past_events(&mut page, "Began with", &beginning, limit);
    page.append(grounds(explained, limit));

    for remedy in &explained.remedies {
        page.blank();
        page.heading(format_args!("Corrective command {}: {} ({})", remedy.id, remedy.summary, remedy.state()));
        page.append(super::remedy::page(remedy, |command| changes_of(explained, command), limit));
    }

    if let Some(finding) = &explained.finding {
        let end = result.last.unwrap_or(finding.since).whole_seconds();
        page.blank();
        page.field("Outcome", decisions::resolution(finding).unwrap_or(format!("Still {} at {end}", finding.state)));
    }
    page
}

/// The part that says on what the decision rests: the precedents, the evidence and the rule.
pub fn grounds(explained: &Explanation, limit: usize) -> Page {
    let mut page = Page::default();
    add_past_events(&mut page, "Precedents", &past_events(explained, true), limit);
    if let Some(evidence) = evidence_of(explained) {
        add_evidence(&mut page, explained, evidence, limit);
    }
    page.field("Rule", describe_rule(explained));
    if let Some(definition) = definition_of(explained) {
        add_expressions(&mut page, &definition, !explained.remedies.is_empty());
    }
    page
}

/// The earlier events that a general rule had kept: either those from which it learned, or those of this fault.
pub fn past_events(explained: &Explanation, are_precedents: bool) -> Vec<&PastEvent> {
    let history = explained.finding.iter().flat_map(|finding| &finding.evidence.history);
    history.filter(|event| event.is_precedent == are_precedents).collect()
}

/// Returns each object once: the subject, then those whose change was the trigger, then those cited as evidence.
pub fn objects_of(explained: &Explanation) -> Vec<ObjectKey> {
    let of_finding = explained.finding.iter().map(|finding| &finding.subject.key);
    let of_remedies = explained.remedies.iter().map(|remedy| &remedy.subject.key);
    let revisions = explained.began.iter().chain(explained.cited.values());
    let earlier = past_events(explained, false).into_iter().map(|event| &event.object);
    let keys = of_finding.chain(of_remedies).chain(earlier).chain(revisions.map(|revision| revision.object.key()));

    let mut seen = BTreeSet::new();
    keys.filter(|key| seen.insert(*key)).take(MAX_OBJECTS).cloned().collect()
}

pub fn rule_of(explained: &Explanation) -> &str {
    match &explained.finding {
        Some(finding) => &finding.rule,
        None => explained.remedies.first().map_or("", |remedy| &remedy.rule),
    }
}

/// Returns the text of a custom rule as it was in the settings at that time, or `None` for a built-in rule.
pub fn definition_of(explained: &Explanation) -> Option<Value> {
    let mut rules = explained.settings.custom_rules.iter();
    rules.find(|rule| rule.info().name == rule_of(explained)).map(|rule| json!(rule))
}

/// Returns the evidence of the last remedy, or else of the finding.
///
/// A remedy's is preferred because a resolved finding cites the state in which the fault had cleared.
pub fn evidence_of(explained: &Explanation) -> Option<&Evidence> {
    match explained.remedies.last() {
        Some(remedy) => Some(&remedy.evidence),
        None => explained.finding.as_ref().map(|finding| &*finding.evidence),
    }
}

/// Returns the fields that a command changes in the version of its target that the rule saw.
pub fn changes_of(explained: &Explanation, command: &Command) -> Vec<FieldChange> {
    let target = explained.cited.values().find(|revision| revision.object.reference() == command.target);
    changes::of_command(command, target.and_then(|revision| revision.object.value().ok()))
}

fn add_finding(page: &mut Page, finding: &Finding) {
    let Finding { id, severity, reason, subject, state, since, .. } = finding;
    page.heading(format_args!("Finding {id}: {reason} on {} ({severity}, {state})", subject.key));
    page.field("Fault", &finding.message);
    page.field("Advice", &finding.advice);

    let opened = finding.opened_at.map(|at| format!(", opened {} later", age(at - *since))).unwrap_or_default();
    page.field("Since", format_args!("{}{opened}", since.whole_seconds()));
    if let Some(why) = &finding.escalation {
        page.field("Escalated", why);
    }
    if let Some(silence) = decisions::silence(finding) {
        page.field("Silence", silence);
    }
}

/// Adds the changes after which the rule first saw the fault.
fn add_trigger(page: &mut Page, explained: &Explanation, result: &ReplayResult, limit: usize) {
    const LABEL: &str = "Began with";

    if explained.began.is_empty() {
        let decided = explained.remedies.first().map(|remedy| remedy.decided_at);
        if let Some(since) = explained.finding.as_ref().map(|finding| finding.since).or(decided) {
            page.field(LABEL, why_no_trigger(since, result));
        }
        return;
    }

    for (index, revision) in explained.began.iter().take(limit).enumerate() {
        let key = revision.object.key();
        let text = format!("{key} {} at {}", changes::describe(revision), revision.time.whole_seconds());
        page.field(if index == 0 { LABEL } else { "" }, text);
        page.link(key, revision.time);

        let fields = revision.changes(Noise::Hidden);
        page.changes(&fields[..fields.len().min(limit)]);
        add_omitted(page, fields.len(), limit);
    }
    add_omitted(page, explained.began.len(), limit);
}

/// Adds the earlier events that a general rule had kept. They can be listed even if their records have expired.
fn add_past_events(page: &mut Page, label: &str, events: &[&PastEvent], limit: usize) {
    for (index, PastEvent { seq, time, object, what, .. }) in events.iter().take(limit).enumerate() {
        let text = format!("{object} at {}: {what} (record {seq})", time.whole_seconds());
        page.field(if index == 0 { label } else { "" }, text);
        page.link(object, *time);
    }
    add_omitted(page, events.len(), limit);
}

/// Says why no change is shown for a fault that the rule first saw at `since`.
pub fn why_no_trigger(since: Time, result: &ReplayResult) -> String {
    let time = since.whole_seconds();
    if result.state.ledger().expired().is_some_and(|expired| since <= expired.until) {
        format!("Unknown. The events from around {time} have expired.")
    } else if let Some(first) = result.first.map(Time::whole_seconds).filter(|first| time <= *first) {
        format!("No change triggered this. It was already so when recording began at {first}.")
    } else {
        format!(
            "No recorded change triggered this. The rule saw it at {time}, when a kind that it reads was listed, the \
             settings changed, or a time limit passed."
        )
    }
}

fn add_evidence(page: &mut Page, explained: &Explanation, evidence: &Evidence, limit: usize) {
    for (index, cited) in evidence.objects.iter().take(limit).enumerate() {
        let key = &cited.object.key;
        let seen_at = explained.cited.get(&cited.seq).map(|revision| revision.time);
        let seen = seen_at.map(|time| format!(", as seen at {}", time.whole_seconds())).unwrap_or_default();
        let text = format!("{key}, version {}{seen} (record {})", cited.object.resource_version, cited.seq);
        page.field(if index == 0 { "Evidence" } else { "" }, text);
        if let Some(time) = seen_at {
            page.link(key, time);
        }
    }
    add_omitted(page, evidence.objects.len(), limit);

    let unanswered = evidence.queries.iter().filter(|query| !has_match(query, evidence, explained));
    let (unrecorded, absent): (Vec<_>, Vec<_>) = unanswered.partition(|query| explained.unrecorded.contains(query));
    for (label, queries) in [("Not found", absent), ("Unrecorded", unrecorded)] {
        if !queries.is_empty() {
            page.field(label, Vec::from_iter(queries.iter().map(ToString::to_string)).join("; "));
        }
    }
}

/// Whether one of the cited objects answers the query. An object whose event has expired is known only by its key.
fn has_match(query: &Query, evidence: &Evidence, explained: &Explanation) -> bool {
    evidence.objects.iter().any(|cited| match explained.cited.get(&cited.seq) {
        Some(revision) => query.matches(&revision.object),
        None => query.matches_key(&cited.object.key),
    })
}

/// Returns a line such as `storage-endpoint version 2 in driftlog 0.1.1; mode observe, grace 2m`.
fn describe_rule(explained: &Explanation) -> String {
    let rule = rule_of(explained);
    let settings = &explained.settings;

    let mut text = rule.to_string();
    if let Some(started) = &explained.started
        && let Some(version) = started.rules.get(rule)
    {
        text += &format!(" version {version} in driftlog {}", started.program);
    }
    text += &format!("; mode {}", settings.mode_of(rule));
    if let Some(selector) = &settings.rule(rule).selector {
        text += &format!(" for {selector}");
    }
    if let Some(info) = settings.rule_named(rule) {
        text += &format!(", grace {}", settings.grace_of(info));
    }
    text
}

/// Adds the expressions with which a custom rule decided.
fn add_expressions(page: &mut Page, definition: &Value, has_remedy: bool) {
    let mut add_lines = |label: &str, lines: Vec<String>| page.fields(label, lines.iter().map(|line| line.trim_end()));
    let entry = |(key, value): (&String, &Value)| format!("{key}: {}", plain(value).trim_end());
    let entries = |value: &Value, skipped: &[&str]| {
        let fields = value.as_object().into_iter().flatten();
        Vec::from_iter(fields.filter(|(key, _)| !skipped.contains(&key.as_str())).map(entry))
    };

    let relation = |(name, related): (&String, &Value)| {
        let lookup = entries(related, &["apiVersion", "kind"]).join(", ");
        format!("{name} = {} ({lookup})", plain(&related["kind"]))
    };
    add_lines("Related", definition["related"].as_object().into_iter().flatten().map(relation).collect());

    let variable = |variable: &Value| format!("{} = {}", plain(&variable["name"]), plain(&variable["expression"]));
    add_lines("Variables", definition["variables"].as_array().into_iter().flatten().map(variable).collect());

    add_lines("When", vec![plain(&definition["when"])]);
    if let Some(reason) = definition["reason"].as_str().filter(|reason| reason.contains("{{")) {
        add_lines("Reason", vec![reason.into()]);
    }
    if has_remedy {
        add_lines("Fix", entries(&definition["fix"], &["summary", "needsApproval"]));
    }
}

fn add_omitted(page: &mut Page, total: usize, limit: usize) {
    if total > limit {
        page.field("", format_args!("and {} more; `explain -o json` has them all", total - limit));
    }
}
