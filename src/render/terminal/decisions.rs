//! Findings and commands, for people.

use std::collections::HashMap;

use driftlog_engine::{
    Attempt, Command, CommandState, Finding, FindingState, Goal, GoalState, Guard, Hold, Remedy, Review, Severity, Time,
};

use super::{Cell, Screen, Table, Tone, age, count};

/// The moment that findings are shown for.
#[derive(Clone, Copy)]
pub struct Present {
    pub time: Time,
    /// A snapshot cannot show whether a fault will outlast its grace, so a pending one counts.
    pub is_snapshot: bool,
}

impl Present {
    pub fn is_silenced(self, finding: &Finding) -> bool {
        finding.silence.as_ref().is_some_and(|silence| self.time < silence.until)
    }

    pub fn counts(self, finding: &Finding) -> bool {
        let stands = finding.state == FindingState::Open || finding.state == FindingState::Pending && self.is_snapshot;
        stands && !self.is_silenced(finding)
    }

    fn state_of(self, finding: &Finding) -> &'static str {
        match finding.state {
            FindingState::Resolved => "resolved",
            _ if self.is_silenced(finding) => "silenced",
            FindingState::Pending if self.is_snapshot => "present at capture",
            state => state.as_str(),
        }
    }
}

/// What stands comes first, the worst and then the oldest of it at the top.
pub fn print_findings(screen: &mut Screen, findings: &[&Finding], remedies: &[&Remedy], present: Present) {
    let mut findings = findings.to_vec();
    findings.sort_by_key(|finding| {
        let severity = finding.resolved_at.is_none().then_some(std::cmp::Reverse(finding.severity));
        (finding.resolved_at.is_some(), !present.counts(finding), severity, finding.since)
    });
    let latest_remedies: HashMap<_, _> =
        remedies.iter().filter_map(|remedy| Some((remedy.finding.as_ref()?, remedy))).collect();
    let mut table = Table::new(["ID", "SEVERITY", "STATE", "FOR", "RULE", "SUBJECT"]);
    for finding in findings {
        let tone = match finding.severity {
            _ if !present.counts(finding) => Tone::Plain,
            Severity::Critical => Tone::Bad,
            Severity::Warning => Tone::Doubtful,
            _ => Tone::Plain,
        };
        table.row([
            Cell::from(&finding.id),
            Cell::toned(tone, finding.severity),
            present.state_of(finding).into(),
            age(finding.resolved_at.unwrap_or(present.time) - finding.since).into(),
            Cell::from(&finding.rule),
            Cell::from(&finding.subject.key),
        ]);
        table.note(format_args!("{}: {}", finding.reason, finding.message));
        if let Some(ending) = ending(finding) {
            table.note(ending);
            continue;
        }
        table.note(format_args!("Advice: {}", finding.advice));
        finding.escalation.iter().for_each(|why| table.note(format_args!("A person is needed: {why}")));
        silence(finding).into_iter().filter(|_| present.is_silenced(finding)).for_each(|text| table.note(text));
        if let Some(remedy) = latest_remedies.get(&finding.id) {
            table.note(format_args!("Command {} ({}): {}", remedy.id, remedy.state(), remedy.summary));
            remedy.hold.iter().filter(|hold| hold.guard != Guard::Mode).for_each(|hold| table.note(holding(hold)));
            match &remedy.goal {
                None => remedy.warnings.iter().for_each(|warning| table.note(format_args!("Warning: {warning}"))),
                Some(goal) if goal.state == GoalState::Awaited => table.note(format_args!("Goal {}", standing(goal))),
                // The finding's own message says what is missing.
                Some(_) => {}
            }
        }
    }
    table.print(screen);
}

/// Such as `awaited since 2026-03-02T09:00:00Z: the new Subscription has no CSV`.
pub fn standing(goal: &Goal) -> String {
    let preposition = if goal.state.is_open() { "since" } else { "at" };
    let state = if goal.state == GoalState::Overdue { "overdue, with no progress" } else { goal.state.as_str() };
    format!("{state} {preposition} {}{}", goal.since.whole_seconds(), because(&goal.message))
}

pub fn ending(finding: &Finding) -> Option<String> {
    let how = finding.resolution.as_deref().unwrap_or("the fault cleared");
    finding.resolved_at.map(|at| format!("Resolved at {}: {how}", at.whole_seconds()))
}

pub fn silence(finding: &Finding) -> Option<String> {
    let silence = finding.silence.as_ref()?;
    Some(format!("Silenced until {} by {}{}", silence.until.whole_seconds(), silence.by, because(&silence.reason)))
}

pub fn print_commands(screen: &mut Screen, steps: &[(&Remedy, usize)]) {
    let mut table = Table::new(["ID", "DECIDED", "STATE", "RULE", "COMMAND"]);
    for &(remedy, index) in steps {
        let command = &remedy.commands[index];
        table.row([
            Cell::from(remedy.command_id(index)),
            remedy.decided_at.whole_seconds().into(),
            Cell::toned(tone_of(command.state), command.state),
            Cell::from(&remedy.rule),
            action(command).into(),
        ]);
        if index == 0 {
            table.note(&remedy.summary);
            remedy.review.iter().for_each(|review| table.note(reviewed(review)));
        }
        let hold = remedy.hold.iter().filter(|hold| is_next(remedy, index) && hold.guard != Guard::Mode);
        hold.for_each(|hold| table.note(holding(hold)));
        if let Some(last) = command.attempts.last().filter(|_| command.state != CommandState::Applied) {
            table.note(format_args!("{}, the last: {}", count(command.attempts.len(), "send"), answer(last)));
        }
        if let Some(goal) = remedy.goal.as_ref().filter(|_| index + 1 == remedy.commands.len()) {
            table.note(format_args!("Goal {}", standing(goal)));
        }
    }
    table.print(screen);
}

pub fn tone_of(state: CommandState) -> Tone {
    match state {
        CommandState::Applied => Tone::Good,
        CommandState::Failed | CommandState::Unknown => Tone::Bad,
        CommandState::AwaitingApproval | CommandState::Held | CommandState::Conflict => Tone::Doubtful,
        _ => Tone::Plain,
    }
}

pub fn steps(remedy: &Remedy) -> impl Iterator<Item = (&Remedy, usize)> {
    (0..remedy.commands.len()).map(move |index| (remedy, index))
}

/// Whether this is the first step that is not done, which is the one that a hold is about.
pub fn is_next(remedy: &Remedy, index: usize) -> bool {
    remedy.commands.iter().position(|command| command.state != CommandState::Applied) == Some(index)
}

/// `patch Config cluster (status)`.
pub fn action(command: &Command) -> String {
    let subresource = command.subresource.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    format!("{} {}{subresource}", command.verb, command.target.key)
}

pub fn holding(hold: &Hold) -> String {
    let until = hold.until.map(|until| format!(", until {}", until.whole_seconds())).unwrap_or_default();
    format!("Held by the {} guardrail{until}: {}", hold.guard, hold.message)
}

pub fn reviewed(review: &Review) -> String {
    let verdict = if review.approved { "Approved" } else { "Rejected" };
    format!("{verdict} by {} at {}{}", review.by, review.at.whole_seconds(), because(&review.reason))
}

pub fn because(reason: &str) -> String {
    if reason.is_empty() { String::new() } else { format!(": {reason}") }
}

pub fn answer(attempt: &Attempt) -> String {
    let Some(answer) = &attempt.answer else { return "no answer yet".into() };
    let code = answer.code.map(|code| format!(" (HTTP {code})")).unwrap_or_default();
    let settled = match attempt.took_effect {
        Some(true) => "; the cluster then showed the change",
        Some(false) => "; the cluster then showed no change",
        None => "",
    };
    format!("{}{code}{}{settled}", answer.outcome, because(&answer.message))
}
