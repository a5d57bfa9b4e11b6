//! Prints the tables of findings and of corrective commands.

use std::cmp::Reverse;
use std::collections::HashMap;

use driftlog_engine::{Authorization, CommandState, Finding, GoalState, Guard, Hold, Remedy, Severity, Skipped, Time};

use super::{Cell, Screen, Table, Tone};
use crate::render::decisions::{self, AsOf, Step};
use crate::render::text::{age, count};

/// Prints the active findings first, by severity and then by age, and the resolved ones last.
pub fn print_findings(screen: &mut Screen, findings: &[&Finding], remedies: &[&Remedy], as_of: AsOf) {
    let mut findings = findings.to_vec();
    findings.sort_by_key(|finding| {
        let is_resolved = finding.resolved_at.is_some();
        let severity = (!is_resolved).then_some(Reverse(finding.severity));
        (is_resolved, !as_of.is_active(finding), severity, finding.since)
    });
    let latest_remedies: HashMap<_, _> =
        remedies.iter().filter_map(|remedy| Some((remedy.finding.as_ref()?, remedy))).collect();

    let mut table = Table::new(["ID", "SEVERITY", "STATE", "FOR", "RULE", "SUBJECT"]);
    for finding in findings {
        let tone = match finding.severity {
            _ if !as_of.is_active(finding) => Tone::Plain,
            Severity::Critical => Tone::Bad,
            Severity::Warning => Tone::Warning,
            _ => Tone::Plain,
        };
        table.row([
            Cell::from(&finding.id),
            Cell::toned(tone, finding.severity),
            as_of.state_of(finding).into(),
            age(finding.resolved_at.unwrap_or(as_of.time) - finding.since).into(),
            Cell::from(&finding.rule),
            Cell::from(&finding.subject.key),
        ]);
        table.note(format_args!("{}: {}", finding.reason, finding.message));
        if let Some(resolution) = decisions::resolution(finding) {
            table.note(resolution);
            continue;
        }

        table.note(format_args!("Advice: {}", finding.advice));
        if let Some(why) = &finding.escalation {
            table.note(format_args!("A person is needed: {why}"));
        }
        if let Some(silence) = decisions::silence(finding).filter(|_| as_of.is_silenced(finding)) {
            table.note(silence);
        }
        if let Some(remedy) = latest_remedies.get(&finding.id) {
            note_remedy(&mut table, remedy);
        }
    }
    table.print(screen);
}

fn note_remedy(table: &mut Table, remedy: &Remedy) {
    table.note(format_args!("Corrective command {} ({}): {}", remedy.id, remedy.state(), remedy.summary));
    note_hold(table, remedy.hold.as_ref());
    match &remedy.goal {
        None => {
            for warning in &remedy.warnings {
                table.note(format_args!("Warning: {warning}"));
            }
        }
        Some(goal) if goal.state == GoalState::Awaited => table.note(format_args!("Goal {}", decisions::goal(goal))),
        // For a goal in another state, the finding's own message says what is missing.
        Some(_) => {}
    }
}

/// A hold by the mode is left out, since the command's state (`proposed` or `awaiting-approval`) already says so.
fn note_hold(table: &mut Table, hold: Option<&Hold>) {
    if let Some(hold) = hold.filter(|hold| hold.guard != Guard::Mode) {
        table.note(hold);
    }
}

pub fn print_commands(screen: &mut Screen, steps: &[Step]) {
    let mut table = Table::new(["ID", "DECIDED", "STATE", "RULE", "WRITE"]);
    for step in steps {
        let remedy = step.remedy;
        let command = step.command();
        table.row([
            Cell::from(step.id()),
            remedy.decided_at.whole_seconds().into(),
            Cell::toned(tone_of(command.state), command.state),
            Cell::from(&remedy.rule),
            Cell::from(command),
        ]);

        if step.index == 0 {
            table.note(&remedy.summary);
            if let Some(review) = &remedy.review {
                table.note(decisions::review(review));
            }
        }
        note_hold(&mut table, step.hold());
        if let Some(last) = command.attempts.last().filter(|_| command.state != CommandState::Applied) {
            let attempts = count(command.attempts.len(), "attempt");
            table.note(format_args!("{attempts}, the last: {last}"));
        }
        if let Some(goal) = remedy.goal.as_ref().filter(|_| step.index + 1 == remedy.commands.len()) {
            table.note(format_args!("Goal {}", decisions::goal(goal)));
        }
    }
    table.print(screen);
}

/// Prints nothing if there are none.
pub fn print_refused_orders(screen: &mut Screen, orders: &[&(Time, Authorization)]) {
    if orders.is_empty() {
        return;
    }
    let mut table = Table::new(["REFUSED", "ASKED BY", "ORDER"]);
    for (at, order) in orders {
        table.row([Cell::from(at.whole_seconds()), Cell::from(&order.by.name), Cell::from(&order.action)]);
        table.note(format_args!("Not allowed: {}", order.verdict));
    }
    screen.blank();
    table.print(screen);
}

fn tone_of(state: CommandState) -> Tone {
    match state {
        CommandState::Applied => Tone::Good,
        CommandState::Failed | CommandState::Unknown => Tone::Bad,
        CommandState::AwaitingApproval | CommandState::Held | CommandState::Conflict => Tone::Warning,
        _ => Tone::Plain,
    }
}

/// Prints the rules that could not run in full, each with the kinds that it lacked.
pub fn print_skipped_rules(screen: &mut Screen, skipped: &[Skipped]) {
    screen.fields("Blind spots", skipped.iter().map(decisions::missing_data));
}
