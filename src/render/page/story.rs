//! The story of a finding or a command.

use std::collections::BTreeSet;

use driftlog_engine::{Command, Evidence, Finding, ObjectKey, Remedy, Time};
use driftlog_replay::{FieldChange, Noise, Story};

use super::Page;
use crate::render::terminal::decisions::{self, action, holding, is_next, reviewed};
use crate::render::terminal::{age, changes};

const MOST_OBJECTS: usize = 24;

/// Lists of changes, cited objects and sends are cut at `most`.
pub fn tell(story: &Story, now: Time, most: usize) -> Page {
    let mut page = Page::default();
    match (&story.finding, story.remedies.first()) {
        (Some(finding), _) => add_finding(&mut page, finding),
        (None, Some(remedy)) => page.heading(format_args!("Upkeep of {}, which needs no fault", remedy.subject.key)),
        (None, None) => {}
    }
    add_grounds(&mut page, story, most);
    for remedy in &story.remedies {
        page.blank();
        add_remedy(&mut page, story, remedy, most);
    }
    if let Some(finding) = &story.finding {
        page.blank();
        let standing = || format!("Still {} at {}", finding.state, now.whole_seconds());
        page.field("Outcome", decisions::ending(finding).unwrap_or_else(standing));
    }
    page
}

/// The subject, then what changed first, then what was cited; each once.
pub fn objects_of(story: &Story) -> Vec<ObjectKey> {
    let subject = story.finding.iter().map(|it| &it.subject.key).chain(story.remedies.iter().map(|it| &it.subject.key));
    let revisions = story.began.iter().chain(story.cited.values()).map(|revision| revision.object.key());
    let mut seen = BTreeSet::new();
    subject.chain(revisions).filter(|key| seen.insert(*key)).take(MOST_OBJECTS).cloned().collect()
}

pub fn rule_of(story: &Story) -> &str {
    let of_remedy = story.remedies.first().map(|remedy| &remedy.rule);
    story.finding.as_ref().map(|finding| &finding.rule).or(of_remedy).map_or("", |rule| rule.as_str())
}

/// What the last decision rested on. A resolved finding cites the state that cleared it, so a remedy's comes first.
pub fn evidence_of(story: &Story) -> Option<&Evidence> {
    story.remedies.last().map(|remedy| &*remedy.evidence).or(story.finding.as_ref().map(|finding| &*finding.evidence))
}

pub fn change_of(story: &Story, command: &Command) -> Vec<FieldChange> {
    let target = story.cited.values().find(|revision| revision.object.reference() == command.target);
    changes::of_command(command, target.and_then(|revision| revision.object.value().ok()))
}

fn add_finding(page: &mut Page, finding: &Finding) {
    let Finding { id, severity, reason, subject, .. } = finding;
    page.heading(format_args!("Finding {id}: {reason} on {} ({severity}, {})", subject.key, finding.state));
    page.field("Fault", &finding.message);
    page.field("Advice", &finding.advice);
    let opened = finding.opened_at.map(|at| format!(", opened {} later", age(at - finding.since)));
    page.field("Since", format_args!("{}{}", finding.since.whole_seconds(), opened.unwrap_or_default()));
    finding.escalation.iter().for_each(|why| page.field("Escalated", why));
    decisions::silence(finding).iter().for_each(|silence| page.field("Silence", silence));
}

fn add_grounds(page: &mut Page, story: &Story, most: usize) {
    let label = |index: usize, label| if index == 0 { label } else { "" };
    for (index, revision) in story.began.iter().take(most).enumerate() {
        let (time, key) = (revision.time.whole_seconds(), revision.object.key());
        page.field(label(index, "Began with"), format_args!("{key} {} at {time}", changes::deed(revision)));
        page.link(key, revision.time);
        let changed = revision.changes(Noise::Hidden);
        page.changes(&changed[..changed.len().min(most)]);
        add_rest(page, changed.len(), most);
    }
    add_rest(page, story.began.len(), most);
    if story.began.is_empty() {
        page.field("Began with", "no change of an object: it showed when a kind became known or time had passed");
    }
    if let Some(evidence) = evidence_of(story) {
        for (index, cited) in evidence.objects.iter().take(most).enumerate() {
            let as_of = story.cited.get(&cited.seq).map(|known| format!(", as seen at {}", known.time.whole_seconds()));
            let (key, version) = (&cited.object.key, &cited.object.resource_version);
            let text = format!("{key}, version {version}{} (record {})", as_of.unwrap_or_default(), cited.seq);
            page.field(label(index, "Evidence"), text);
            story.cited.get(&cited.seq).iter().for_each(|known| page.link(key, known.time));
        }
        add_rest(page, evidence.objects.len(), most);
        let is_unmet = |query: &&driftlog_engine::Query| {
            let of_kind = evidence.objects.iter().map(|cited| &cited.object.key).filter(|key| key.kind == query.kind);
            !of_kind.into_iter().any(|key| {
                query.name.as_ref().is_none_or(|name| *name == key.name)
                    && query.namespace.as_ref().is_none_or(|namespace| *namespace == key.namespace)
            })
        };
        let absent: Vec<String> = evidence.queries.iter().filter(is_unmet).map(ToString::to_string).collect();
        if !absent.is_empty() {
            page.field("Not found", absent.join("; "));
        }
    }
    page.field("Rule", rule_line(story));
}

fn rule_line(story: &Story) -> String {
    let (rule, settings) = (rule_of(story), &story.settings);
    let mut text = rule.to_string();
    if let Some((started, version)) =
        story.started.as_ref().and_then(|started| Some((started, started.rules.get(rule)?)))
    {
        text += &format!(" version {version} in driftlog {}", started.program);
    }
    text += &format!("; mode {}", settings.mode_of(rule));
    text.extend(settings.rule(rule).selector.iter().map(|selector| format!(" for {selector}")));
    text.extend(settings.rule_named(rule).map(|info| format!(", grace {}", settings.grace_of(info))));
    text
}

fn add_rest(page: &mut Page, all: usize, most: usize) {
    if all > most {
        page.field("", format_args!("and {} more; `explain -o json` has them all", all - most));
    }
}

fn add_remedy(page: &mut Page, story: &Story, remedy: &Remedy, most: usize) {
    page.heading(format_args!("Command {}: {} ({})", remedy.id, remedy.summary, remedy.state()));
    page.field("Decided", format_args!("{}, impact {}", remedy.decided_at.whole_seconds(), remedy.impact));
    remedy.warnings.iter().for_each(|warning| page.field("Warning", warning));
    remedy.review.iter().for_each(|review| page.field("Review", reviewed(review)));
    let first_send = remedy.commands.first().and_then(|command| command.attempts.last());
    for (index, check) in first_send.iter().flat_map(|attempt| &attempt.checks).enumerate() {
        page.field(if index == 0 { "Guardrails" } else { "" }, format_args!("{}: {}", check.guard, check.verdict));
    }
    for (index, command) in remedy.commands.iter().enumerate() {
        let label = if remedy.commands.len() == 1 { "Change".into() } else { format!("Step {}", index + 1) };
        page.field(&label, action(command));
        page.changes(&change_of(story, command));
        let earlier = command.attempts.len().saturating_sub(most);
        if earlier > 0 {
            page.field("", format_args!("{earlier} earlier sends; `explain -o json` has them all"));
        }
        for attempt in &command.attempts[earlier..] {
            let audit_id = attempt.answer.as_ref().and_then(|answer| answer.audit_id.as_ref());
            let audit_id = audit_id.map(|id| format!(", Audit-Id {id}")).unwrap_or_default();
            page.field(
                "",
                format_args!("sent {}: {}{audit_id}", attempt.at.whole_seconds(), decisions::answer(attempt)),
            );
        }
        command
            .effect_seen_at
            .iter()
            .for_each(|at| page.field("", format_args!("took effect by {}", at.whole_seconds())));
        remedy.hold.iter().filter(|_| is_next(remedy, index)).for_each(|hold| page.field("", holding(hold)));
    }
    remedy.goal.iter().for_each(|goal| page.field("Goal", decisions::standing(goal)));
}
