//! Prints the answer of `why`: the symptoms, the chain, the causes, and last what to do.

use driftlog_engine::{Finding, ObjectKey, Time};
use driftlog_replay::{Cause, Crash, SubjectState, Why};

use super::{FIELD_DETAIL_INDENT, Screen, Tone, changes, program};
use crate::render::changes::Length;
use crate::render::why::{self, Group};
use crate::render::{edits, health};

/// How many groups of failures are explained in full. Each of the others gets a line or two.
const MAX_EXPLAINED: usize = 8;
const MAX_FIELDS: usize = 8;
const MAX_LINKS: usize = 12;

/// What the answers have in common.
pub struct Context<'a> {
    pub now: Time,
    /// When the history begins, or `None` if there is only one moment.
    pub history_since: Option<Time>,
    /// The flags that make another subcommand read the same recording, each with a space before it.
    pub source_flags: &'a str,
    pub open_findings: &'a [&'a Finding],
}

pub fn print_groups(screen: &mut Screen, groups: &[Group], context: &Context) {
    for (index, Group { shared, members }) in groups.iter().enumerate() {
        let first = members[0];
        if (1..=MAX_EXPLAINED).contains(&index) {
            screen.blank();
        }
        if let Some(shared) = shared.filter(|_| members.len() > 1) {
            screen.hanging("", Tone::Bad, why::group_title(shared, members.len()));
            screen.indented(4, health::names(members.iter().map(|why| why.subject.to_string())));
            screen.blank();
        }
        if index < MAX_EXPLAINED {
            print(screen, first, context);
        } else {
            screen.hanging("", Tone::Bad, why::title(first, context.now));
            screen
                .indented(4, first.causes.first().map_or("No recorded change explains it.".into(), why::likely_cause));
        }
    }
}

pub fn print(screen: &mut Screen, answer: &Why, context: &Context) {
    let is_well = answer.state == SubjectState::NotFailing;
    screen.hanging("", if is_well { Tone::Strong } else { Tone::Bad }, why::title(answer, context.now));
    screen.fields("Symptoms", health::symptom_lines(&answer.subject, &answer.symptoms));
    screen.fields("Events", health::event_lines(&answer.subject, &answer.events, context.now));
    answer.crashes.iter().for_each(|crash| print_crash(screen, crash));
    let findings = context.open_findings.iter().filter(|finding| why::is_in_chain(answer, &finding.subject.key));
    screen.fields("Findings", findings.map(|it| format!("{} on {}: {}", it.id, it.subject.key, it.message)));
    screen.fields("Chain", answer.chain.iter().take(MAX_LINKS).map(why::link));

    for (index, cause) in answer.causes.iter().enumerate() {
        print_cause(screen, if index == 0 { "Cause" } else { "Or else" }, cause);
    }
    if answer.causes.is_empty() && !is_well {
        screen.field("Cause", why::no_cause(answer.since, context.history_since));
    }
    let is_cause = |object: &ObjectKey| answer.causes.iter().any(|cause| cause.edit.object == *object);
    screen.fields("Missing", answer.missing.iter().filter(|it| !is_cause(&it.object)).map(why::missing));
    let others = answer.unrelated.iter().map(why::unrelated);
    screen.fields(if is_well { "Changed" } else { "Not causes" }, others);
    if !answer.unrecorded.is_empty() {
        screen.field("Unrecorded", health::names(answer.unrecorded.iter().map(|kind| kind.name.to_string())));
    }
    print_advice(screen, answer, context);
}

fn print_crash(screen: &mut Screen, crash: &Crash) {
    screen.field("Last exit", why::crash(crash));
    screen.fields("Its log", why::log_lines(crash));
}

fn print_cause(screen: &mut Screen, label: &str, cause: &Cause) {
    let source = match cause.edit.seq {
        Some(seq) => format!("record {seq}"),
        None => "inferred from its revisions".into(),
    };
    screen.hanging(&format!("{label:12}"), Tone::Strong, format_args!("{} ({source})", edits::sentence(&cause.edit)));
    let fields = &cause.edit.fields;
    changes::print(screen, FIELD_DETAIL_INDENT, &fields[..fields.len().min(MAX_FIELDS)], Length::Brief);
    if fields.len() > MAX_FIELDS {
        screen.indented(FIELD_DETAIL_INDENT, format_args!("and {} more in -o json", fields.len() - MAX_FIELDS));
    }
    screen.field("  Effect", &cause.link);
    screen.field("  Certainty", why::certainty(cause));
}

fn print_advice(screen: &mut Screen, answer: &Why, context: &Context) {
    let driftlog = |arguments: &str| format!("{} {arguments}{}", program(), context.source_flags);
    let cause = answer.causes.first();
    let Some((advice, command)) = cause.and_then(|cause| why::undo(cause, &driftlog)) else {
        return screen.fields("What to do", answer.advice.iter().map(ToString::to_string));
    };
    screen.field("What to do", advice);
    command.into_iter().for_each(|command| screen.line(format_args!("{:FIELD_DETAIL_INDENT$}{command}", "")));
}
