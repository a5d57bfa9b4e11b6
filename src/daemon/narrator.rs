//! Tells what the engine decides, one line for each thing that a person would call news.

use std::collections::HashMap;

use driftlog_engine::{CommandState, Decision, Entry, Finding, FindingState, Guard, Id, Remedy};

use crate::output::Tone;
use crate::output::decisions::{action, answer, holding, is_next};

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
}

impl Narrator {
    pub fn tell(&mut self, entry: &Entry) -> Vec<News> {
        let mut news = Vec::new();
        for decision in &entry.decisions {
            match decision {
                Decision::Finding(finding) => news.extend(self.of_finding(finding)),
                Decision::Remedy(remedy) => {
                    news.extend((0..remedy.commands.len()).filter_map(|index| self.of_step(remedy, index)));
                }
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
        let subject = &finding.subject.key;
        let (tone, event, words) = match (finding.state, &finding.escalation) {
            (FindingState::Pending, _) => return None,
            (FindingState::Resolved, _) => (Tone::Good, "resolved", finding.resolution.as_deref().unwrap_or_default()),
            (_, Some(why)) => (Tone::Bad, "needs a person", why.as_str()),
            (_, None) => (Tone::Bad, "found", finding.message.as_str()),
        };
        if finding.state == FindingState::Resolved {
            self.said.remove(&finding.id);
        } else if !self.is_new(&finding.id, 0, format!("{event} {}", finding.reason)) {
            return None;
        }
        Some(News {
            tone,
            event,
            id: finding.id.to_string(),
            rule: finding.rule.to_string(),
            text: format!("{subject}: {words}"),
        })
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
            CommandState::Failed | CommandState::Unknown => (Tone::Bad, command.attempts.last().map(answer)),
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
