use anyhow::Result;
use driftlog_engine::{Command, Evidence, Finding, Remedy, rule_named};
use driftlog_replay::{FieldChange, Noise, Story, explain};
use serde_json::{Value, json};

use crate::output::changes::{self, Length};
use crate::output::decisions::{self, action, holding, is_next, reviewed};
use crate::output::{Output, Screen, age, shapes};
use crate::place::Place;
use crate::source::Source;

/// Of changes and of cited objects, so that the story fits a screen. JSON has them all.
const MOST_LISTED: usize = 6;
const INDENT: usize = 14;

#[derive(clap::Args)]
pub struct Args {
    /// The id of a finding or a command, or enough of its start
    id: String,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    source: Source,
}

impl Args {
    pub fn run(self, place: &Place, screen: &mut Screen) -> Result<()> {
        let past = self.source.open(place)?;
        let (story, reached) = explain(&past.recording, &self.id)?;
        let warnings = past.warn_of(&reached, |_| false);
        if self.output.is_json() {
            return screen.json(&shapes::with(json_of(&story), shapes::context(&reached, &warnings)));
        }
        match (&story.finding, story.remedies.first()) {
            (Some(finding), _) => print_finding(screen, finding),
            (None, Some(remedy)) => {
                screen.heading(format_args!("Upkeep of {}, which needs no fault", remedy.subject.key))
            }
            (None, None) => {}
        }
        print_grounds(screen, &story);
        for remedy in &story.remedies {
            screen.blank();
            print_remedy(screen, &story, remedy);
        }
        if let Some(finding) = &story.finding {
            screen.blank();
            let standing = || format!("Still {} at {}", finding.state, past.present(&reached).time.whole_seconds());
            screen.field("Outcome", decisions::ending(finding).unwrap_or_else(standing));
        }
        Ok(())
    }
}

fn rule_of(story: &Story) -> &str {
    let of_remedy = story.remedies.first().map(|remedy| &remedy.rule);
    story.finding.as_ref().map(|finding| &finding.rule).or(of_remedy).map_or("", |rule| rule.as_str())
}

/// What the last decision rested on. A resolved finding cites the state that cleared it, so a remedy's comes first.
fn evidence_of(story: &Story) -> Option<&Evidence> {
    story.remedies.last().map(|remedy| &remedy.evidence).or(story.finding.as_ref().map(|finding| &finding.evidence))
}

fn change_of(story: &Story, command: &Command) -> Vec<FieldChange> {
    let target = story.cited.values().find(|revision| revision.object.reference() == command.target);
    changes::of_command(command, target.and_then(|revision| revision.object.value().ok()))
}

fn print_finding(screen: &mut Screen, finding: &Finding) {
    let Finding { id, severity, reason, subject, .. } = finding;
    screen.heading(format_args!("Finding {id}: {reason} on {} ({severity}, {})", subject.key, finding.state));
    screen.field("Fault", &finding.message);
    screen.field("Advice", &finding.advice);
    let opened = finding.opened_at.map(|at| format!(", opened {} later", age(at - finding.since)));
    screen.field("Since", format_args!("{}{}", finding.since.whole_seconds(), opened.unwrap_or_default()));
    finding.escalation.iter().for_each(|why| screen.field("Escalated", why));
    decisions::silence(finding).iter().for_each(|silence| screen.field("Silence", silence));
}

fn print_grounds(screen: &mut Screen, story: &Story) {
    let label = |index: usize, label| if index == 0 { label } else { "" };
    for (index, revision) in story.began.iter().take(MOST_LISTED).enumerate() {
        let (time, key) = (revision.time.whole_seconds(), revision.object.key());
        screen.field(label(index, "Began with"), format_args!("{key} {} at {time}", changes::deed(revision)));
        let changed = revision.changes(Noise::Hidden);
        changes::print(screen, INDENT, &changed[..changed.len().min(MOST_LISTED)], Length::Brief);
        print_rest(screen, changed.len());
    }
    print_rest(screen, story.began.len());
    if story.began.is_empty() {
        screen.field("Began with", "no change of an object: it showed when a kind became known or time had passed");
    }
    if let Some(evidence) = evidence_of(story) {
        for (index, cited) in evidence.objects.iter().take(MOST_LISTED).enumerate() {
            let as_of = story.cited.get(&cited.seq).map(|known| format!(", as seen at {}", known.time.whole_seconds()));
            let (key, version) = (&cited.object.key, &cited.object.resource_version);
            let text = format!("{key}, version {version}{} (record {})", as_of.unwrap_or_default(), cited.seq);
            screen.field(label(index, "Evidence"), text);
        }
        print_rest(screen, evidence.objects.len());
        let is_unmet = |query: &&driftlog_engine::Query| {
            let of_kind = evidence.objects.iter().map(|cited| &cited.object.key).filter(|key| key.kind == query.kind);
            !of_kind.into_iter().any(|key| {
                query.name.as_ref().is_none_or(|name| *name == key.name)
                    && query.namespace.as_ref().is_none_or(|namespace| *namespace == key.namespace)
            })
        };
        let absent: Vec<String> = evidence.queries.iter().filter(is_unmet).map(ToString::to_string).collect();
        if !absent.is_empty() {
            screen.field("Not found", absent.join("; "));
        }
    }
    screen.field("Rule", rule_line(story));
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
    text.extend(rule_named(rule).map(|info| format!(", grace {}", settings.grace_of(info))));
    text
}

fn print_rest(screen: &mut Screen, all: usize) {
    if all > MOST_LISTED {
        screen.field("", format_args!("and {} more; -o json has them all", all - MOST_LISTED));
    }
}

fn print_remedy(screen: &mut Screen, story: &Story, remedy: &Remedy) {
    screen.heading(format_args!("Command {}: {} ({})", remedy.id, remedy.summary, remedy.state()));
    screen.field("Decided", format_args!("{}, impact {}", remedy.decided_at.whole_seconds(), remedy.impact));
    remedy.review.iter().for_each(|review| screen.field("Review", reviewed(review)));
    let first_send = remedy.commands.first().and_then(|command| command.attempts.last());
    for (index, check) in first_send.iter().flat_map(|attempt| &attempt.checks).enumerate() {
        screen.field(if index == 0 { "Guardrails" } else { "" }, format_args!("{}: {}", check.guard, check.verdict));
    }
    for (index, command) in remedy.commands.iter().enumerate() {
        let label = if remedy.commands.len() == 1 { "Change".into() } else { format!("Step {}", index + 1) };
        screen.field(&label, action(command));
        changes::print(screen, INDENT, &change_of(story, command), Length::Brief);
        let earlier = command.attempts.len().saturating_sub(MOST_LISTED);
        if earlier > 0 {
            screen.field("", format_args!("{earlier} earlier sends; -o json has them all"));
        }
        for attempt in &command.attempts[earlier..] {
            let audit_id = attempt.answer.as_ref().and_then(|answer| answer.audit_id.as_ref());
            let audit_id = audit_id.map(|id| format!(", Audit-Id {id}")).unwrap_or_default();
            screen.field(
                "",
                format_args!("sent {}: {}{audit_id}", attempt.at.whole_seconds(), decisions::answer(attempt)),
            );
        }
        remedy.hold.iter().filter(|_| is_next(remedy, index)).for_each(|hold| screen.field("", holding(hold)));
    }
}

fn json_of(story: &Story) -> Value {
    let steps = story.remedies.iter().flat_map(decisions::steps);
    let commands = steps.map(|(remedy, index)| {
        shapes::with(shapes::command(remedy, index), json!({"changes": change_of(story, &remedy.commands[index])}))
    });
    let began = story.began.iter().map(|revision| shapes::revision(revision, &revision.changes(Noise::Hidden)));
    let cited = story
        .cited
        .values()
        .map(|cited| json!({"seq": cited.seq, "time": cited.time, "object": cited.object.value().ok()}));
    let (rule, started) = (rule_of(story), story.started.as_ref());
    json!({
        "finding": story.finding.as_ref().map(shapes::finding),
        "commands": commands.collect::<Vec<_>>(),
        "began": began.collect::<Vec<_>>(),
        "evidence": cited.collect::<Vec<_>>(),
        "queries": evidence_of(story).map(|evidence| &evidence.queries),
        "rule": {
            "name": rule,
            "version": started.and_then(|started| started.rules.get(rule)),
            "program": started.map(|started| &started.program),
        },
        "settings": story.settings,
    })
}
