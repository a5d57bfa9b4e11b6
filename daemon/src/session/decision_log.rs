//! Describes the engine's decisions for people: one line when a finding or a command reaches a new state.

use std::collections::HashMap;

use driftlog_engine::{CommandState, Decision, Entry, Finding, FindingState, Guard, Id, Ledger, Notice, Remedy};

/// One line about a finding or a command, such as `applied: patch Config cluster (status): …`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct DecisionLine {
    /// How the reader should take it, which chooses a log level or a colour.
    pub tone: Tone,
    /// What happened: `found`, `resolved`, `needs a person`, or the new state of a command.
    pub event: &'static str,
    /// The id of the finding or the command.
    pub id: String,
    /// The rule that decided.
    pub rule: String,
    /// The object and the details.
    pub text: String,
}

/// How the reader should take a [`DecisionLine`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tone {
    /// It is for information, such as a command that observe mode only proposes.
    Plain,
    /// A fault has ended, or a command was applied.
    Good,
    /// A command is waiting for a person or a guardrail.
    Doubtful,
    /// A fault was found, or a command has failed.
    Bad,
}

/// Remembers what it last said about each finding and command, so that it does not repeat itself.
#[derive(Default)]
pub(super) struct DecisionLogger {
    /// By the id of a finding or a remedy, for as long as the ledger holds it.
    last_logged: HashMap<Id, Vec<(Topic, String)>>,
    /// The findings whose only command is in flight. The watch can show a write's effect before its answer comes, and
    /// then the `resolved` line waits here so that it follows the `applied` line.
    in_flight: HashMap<Id, Option<DecisionLine>>,
}

#[derive(PartialEq)]
enum Topic {
    Fault,
    Escalation,
    /// The command with this index in its remedy.
    Command(usize),
}

impl DecisionLogger {
    /// Counts all that is in the ledger as logged. Logged again, an applied command would look like a second write.
    pub fn resume(ledger: &Ledger) -> DecisionLogger {
        let mut logger = DecisionLogger::default();
        for finding in ledger.findings() {
            logger.finding_line(finding);
        }
        for remedy in ledger.remedies() {
            logger.remedy_lines(remedy);
        }
        logger
    }

    pub fn lines_for(&mut self, entry: &Entry) -> Vec<DecisionLine> {
        let is_start = || matches!(entry.batch.inputs.first().and_then(|it| it.as_notice()), Some(Notice::Started(_)));
        let mut lines = Vec::new();
        for decision in &entry.decisions {
            match decision {
                Decision::Finding(finding) => lines.extend(self.finding_line(finding)),
                // Every start holds the open commands until the watches are up, which is not worth a line.
                Decision::Remedy(remedy) if is_start() && remedy.state() == CommandState::Held => {}
                Decision::Remedy(remedy) => lines.extend(self.remedy_lines(remedy)),
                Decision::Retired { remedy: id, .. } | Decision::Dropped { finding: id, .. } => {
                    self.last_logged.remove(id);
                }
                _ => {}
            }
        }
        // A write's answer and its effect can come in one batch, and the cause should come first.
        lines.sort_by_key(|line| line.event != CommandState::Applied.as_str());
        lines
    }

    /// Remembers the `summary` of a topic, and returns whether it differs from the last one.
    fn update(&mut self, id: &Id, topic: Topic, summary: String) -> bool {
        // Most ids only ever have one topic, and there can be tens of thousands of them.
        let topics = self.last_logged.entry(id.clone()).or_insert_with(|| Vec::with_capacity(1));
        match topics.iter_mut().find(|(known, _)| *known == topic) {
            Some((_, last)) => std::mem::replace(last, summary) != *last,
            None => {
                topics.push((topic, summary));
                true
            }
        }
    }

    fn finding_line(&mut self, finding: &Finding) -> Option<DecisionLine> {
        let Finding { id, rule, subject, .. } = finding;
        let line = |tone, event, detail: &str| DecisionLine {
            tone,
            event,
            id: id.to_string(),
            rule: rule.to_string(),
            text: format!("{}: {detail}", subject.key),
        };
        match finding.state {
            FindingState::Pending => None,
            FindingState::Resolved => {
                self.last_logged.remove(id);
                let resolved = line(Tone::Good, "resolved", finding.resolution.as_deref().unwrap_or_default());
                let Some(deferred) = self.in_flight.get_mut(id) else { return Some(resolved) };
                *deferred = Some(resolved);
                None
            }
            _ => {
                let is_new_fault = self.update(id, Topic::Fault, finding.reason.to_string());
                match &finding.escalation {
                    Some(why) if self.update(id, Topic::Escalation, why.clone()) => {
                        Some(line(Tone::Bad, "needs a person", why))
                    }
                    _ if is_new_fault => Some(line(Tone::Bad, "found", &finding.message)),
                    _ => None,
                }
            }
        }
    }

    fn remedy_lines(&mut self, remedy: &Remedy) -> Vec<DecisionLine> {
        let mut lines = Vec::from_iter((0..remedy.commands.len()).filter_map(|index| self.command_line(remedy, index)));
        if let Some(finding) = &remedy.finding
            && remedy.commands.len() == 1
        {
            if remedy.state() == CommandState::Issued {
                self.in_flight.entry(finding.clone()).or_default();
            } else {
                lines.extend(self.in_flight.remove(finding).flatten());
            }
        }
        lines
    }

    fn command_line(&mut self, remedy: &Remedy, index: usize) -> Option<DecisionLine> {
        let command = &remedy.commands[index];
        let (tone, detail) = describe_state(remedy, index)?;

        let guard = remedy.hold.as_ref().filter(|_| command.state == CommandState::Held).map(|hold| hold.guard);
        let summary = format!("{} {guard:?} {}", command.state, command.attempts.len());
        if !self.update(&remedy.id, Topic::Command(index), summary) {
            return None;
        }

        let text = match detail {
            Some(detail) => format!("{command}: {detail}"),
            None => command.to_string(),
        };
        let event = command.state.as_str();
        Some(DecisionLine { tone, event, id: remedy.command_id(index), rule: remedy.rule.to_string(), text })
    }
}

/// The tone and the detail for the state that a command is in. `None` if that state is not worth a line.
fn describe_state(remedy: &Remedy, index: usize) -> Option<(Tone, Option<String>)> {
    let command = &remedy.commands[index];
    let summary = || Some(remedy.summary.clone());
    match command.state {
        CommandState::Applied if remedy.commands.len() > 1 => Some((Tone::Good, None)),
        CommandState::Applied => Some((Tone::Good, summary())),
        _ if remedy.next() != Some(index) => None,
        CommandState::Proposed | CommandState::Rejected | CommandState::Withdrawn => Some((Tone::Plain, summary())),
        CommandState::AwaitingApproval => Some((Tone::Doubtful, summary())),
        CommandState::Held => {
            // These two guardrails hold a command only for a moment, on its way to being sent.
            let hold = remedy.hold.as_ref().filter(|hold| !matches!(hold.guard, Guard::FreshRead | Guard::Deletion))?;
            Some((Tone::Doubtful, Some(hold.to_string())))
        }
        CommandState::Failed => Some((Tone::Bad, command.attempts.last().map(ToString::to_string))),
        CommandState::Unknown => {
            let answer = command.attempts.last().and_then(|attempt| attempt.answer.as_ref());
            Some((Tone::Bad, answer.map(|it| format!("{}; the cluster's state will show if it landed", it.message))))
        }
        _ => None,
    }
}
