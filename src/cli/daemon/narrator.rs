//! Tells what the engine decides, one line for each thing that a person would call news.

use std::collections::HashMap;

use driftlog_engine::{CommandState, Decision, Entry, Finding, FindingState, Guard, Id, Ledger, Notice, Remedy};

use crate::render::terminal::Tone;
use crate::render::terminal::decisions::{action, answer, holding, is_next};

pub struct News {
    pub tone: Tone,
    /// What happened, in a word or two.
    pub event: &'static str,
    pub id: String,
    pub rule: String,
    pub text: String,
}

/// Remembers the last thing said of each finding and each step, for as long as the ledger holds it.
#[derive(Default)]
pub struct Narrator {
    said: HashMap<Id, HashMap<usize, String>>,
    /// Findings whose one command is in flight. The watch can outrun the answer, so their resolution waits here.
    in_flight: HashMap<Id, Option<News>>,
}

/// The two things that are said of a finding, in place of a step's index.
const FAULT: usize = 0;
const ESCALATION: usize = 1;

impl Narrator {
    /// What an earlier run did is not news: told again, an applied step would read as a second write.
    pub fn knowing(ledger: &Ledger) -> Narrator {
        let mut narrator = Narrator::default();
        ledger.findings().for_each(|finding| drop(narrator.of_finding(finding)));
        ledger.remedies().for_each(|remedy| drop(narrator.of_remedy(remedy)));
        narrator
    }

    pub fn tell(&mut self, entry: &Entry) -> Vec<News> {
        let mut news = Vec::new();
        // Every start is blind until its watches are up.
        let is_start = entry.batch.inputs.iter().any(|input| matches!(input.as_notice(), Some(Notice::Started(_))));
        for decision in &entry.decisions {
            match decision {
                Decision::Finding(finding) => news.extend(self.of_finding(finding)),
                Decision::Remedy(remedy) if is_start && remedy.state() == CommandState::Held => {}
                Decision::Remedy(remedy) => news.extend(self.of_remedy(remedy)),
                Decision::Retired { remedy: id, .. } | Decision::Dropped { finding: id, .. } => {
                    drop(self.said.remove(id))
                }
                _ => {}
            }
        }
        // An answer and its effect can come in one batch, and the cause reads better first.
        news.sort_by_key(|news| news.event != CommandState::Applied.as_str());
        news
    }

    fn is_new(&mut self, id: &Id, index: usize, gist: String) -> bool {
        self.said.entry(id.clone()).or_default().insert(index, gist.clone()) != Some(gist)
    }

    fn of_finding(&mut self, finding: &Finding) -> Option<News> {
        let Finding { id, rule, subject, .. } = finding;
        let news = |tone, event, words: &str| News {
            tone,
            event,
            id: id.to_string(),
            rule: rule.to_string(),
            text: format!("{}: {words}", subject.key),
        };
        match finding.state {
            FindingState::Pending => None,
            FindingState::Resolved => {
                self.said.remove(id);
                let resolved = news(Tone::Good, "resolved", finding.resolution.as_deref().unwrap_or_default());
                let Some(later) = self.in_flight.get_mut(id) else { return Some(resolved) };
                *later = Some(resolved);
                None
            }
            _ => {
                let is_new = self.is_new(id, FAULT, finding.reason.to_string());
                match &finding.escalation {
                    Some(why) if self.is_new(id, ESCALATION, why.clone()) => {
                        Some(news(Tone::Bad, "needs a person", why))
                    }
                    _ => is_new.then(|| news(Tone::Bad, "found", &finding.message)),
                }
            }
        }
    }

    fn of_remedy(&mut self, remedy: &Remedy) -> Vec<News> {
        let mut news = Vec::from_iter((0..remedy.commands.len()).filter_map(|index| self.of_step(remedy, index)));
        match remedy.finding.as_ref().filter(|_| remedy.commands.len() == 1) {
            Some(id) if remedy.state() == CommandState::Issued => _ = self.in_flight.entry(id.clone()).or_default(),
            Some(id) => news.extend(self.in_flight.remove(id).flatten()),
            None => {}
        }
        news
    }

    fn of_step(&mut self, remedy: &Remedy, index: usize) -> Option<News> {
        let command = &remedy.commands[index];
        let hold = remedy.hold.as_ref();
        let (tone, detail) = match command.state {
            CommandState::Applied if remedy.commands.len() > 1 => (Tone::Good, None),
            CommandState::Applied => (Tone::Good, Some(remedy.summary.clone())),
            _ if !is_next(remedy, index) => return None,
            CommandState::Proposed | CommandState::Rejected | CommandState::Withdrawn => {
                (Tone::Plain, Some(remedy.summary.clone()))
            }
            CommandState::AwaitingApproval => (Tone::Doubtful, Some(remedy.summary.clone())),
            // These last a moment, on the way to every send.
            CommandState::Held => match hold.filter(|hold| !matches!(hold.guard, Guard::FreshRead | Guard::Deletion)) {
                Some(hold) => (Tone::Doubtful, Some(holding(hold))),
                None => return None,
            },
            CommandState::Failed => (Tone::Bad, command.attempts.last().map(answer)),
            CommandState::Unknown => {
                let why = command.attempts.last().and_then(|attempt| attempt.answer.as_ref());
                (Tone::Bad, why.map(|why| format!("{}; the cluster's state will show if it landed", why.message)))
            }
            _ => return None,
        };
        let guard = hold.filter(|_| command.state == CommandState::Held).map(|hold| hold.guard);
        let gist = format!("{} {guard:?} {}", command.state, command.attempts.len());
        self.is_new(&remedy.id, index, gist).then(|| News {
            tone,
            event: command.state.as_str(),
            id: remedy.command_id(index),
            rule: remedy.rule.to_string(),
            text: detail.map_or(action(command), |detail| format!("{}: {detail}", action(command))),
        })
    }
}

impl News {
    pub fn log(&self) {
        let News { tone, event, id, rule, text } = self;
        match tone {
            Tone::Bad | Tone::Doubtful => tracing::warn!(%rule, %id, "{event}: {text}"),
            _ => tracing::info!(%rule, %id, "{event}: {text}"),
        }
    }
}
