//! What `approve` and `reject` share: both show the exact change first, and the order covers only what was shown.

use std::collections::HashMap;
use std::io::{self, IsTerminal};

use anyhow::{Context, Result, bail, ensure};
use driftlog_engine::{Action, CommandState, Finding, Remedy, State};

use super::args::check_rule;
use super::global_args::GlobalArgs;
use super::orders::{Author, DaemonClient, find_by_id, without_step};
use crate::render::changes::{self, Length};
use crate::render::decisions;
use crate::render::terminal::{self, FIELD_DETAIL_INDENT, Screen, inform};
use crate::render::text::count;

#[derive(clap::Args)]
pub struct ReviewArgs {
    /// The ids of corrective commands or of their findings. The first four or more characters are enough
    #[arg(value_name = "ID", required_unless_present = "rule", conflicts_with = "rule")]
    ids: Vec<String>,
    /// Take all the waiting corrective commands of this rule
    #[arg(long)]
    rule: Option<String>,
    /// Do not ask for confirmation
    #[arg(short, long)]
    yes: bool,
    /// Only show the change
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
    #[command(flatten)]
    author: Author,
}

/// What the person decides.
#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    Approve,
    Reject,
}

impl ReviewArgs {
    pub fn review(self, answer: Answer, global: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        let daemon = DaemonClient::new(global, &self.author)?;
        let state = daemon.state()?;
        let remedies = self.chosen_remedies(answer, &state)?;

        let findings: HashMap<_, _> = state.ledger().findings().map(|finding| (&finding.id, finding)).collect();
        for remedy in &remedies {
            let finding = remedy.finding.as_ref().and_then(|id| findings.get(id).copied());
            print_remedy(screen, remedy, finding, &state);
        }
        screen.flush();
        if self.dry_run {
            return Ok(());
        }

        let (verb, past_tense) = match answer {
            Answer::Approve => ("Approve", "Approved"),
            Answer::Reject => ("Reject", "Rejected"),
        };
        let commands = count(remedies.len(), "command");
        self.confirm(&format!("{verb} {commands}?"), &remedies)?;

        let actions = remedies.iter().map(|remedy| match answer {
            Answer::Approve => Action::Approve { remedy: remedy.id.clone() },
            Answer::Reject => Action::Reject { remedy: remedy.id.clone() },
        });
        let by = daemon.send(actions.collect())?;
        screen.prose(format_args!("{past_tense} {commands}, as {by}."));
        Ok(())
    }

    fn chosen_remedies<'a>(&self, answer: Answer, state: &'a State) -> Result<Vec<&'a Remedy>> {
        let Some(rule) = &self.rule else {
            return self.ids.iter().map(|id| waiting_remedy(id, answer, state)).collect();
        };
        check_rule(Some(rule), state, state.ledger().remedies().map(|remedy| remedy.rule.as_str()))?;
        let remedies: Vec<&Remedy> =
            state.ledger().remedies().filter(|remedy| remedy.rule == rule && remedy.awaits_person()).collect();
        ensure!(!remedies.is_empty(), "no corrective command of that rule is waiting for approval; see `status`");
        Ok(remedies)
    }

    /// Fails unless the person has consented to exactly these remedies.
    fn confirm(&self, question: &str, remedies: &[&Remedy]) -> Result<()> {
        if self.yes {
            return Ok(());
        }
        if io::stdin().is_terminal() {
            inform(format_args!("{question} [y/N]"));
            let reply = io::stdin().lines().next().transpose()?.unwrap_or_default();
            ensure!(["y", "yes"].contains(&reply.trim().to_lowercase().as_str()), "cancelled; nothing was recorded");
            return Ok(());
        }

        // A remedy's id is a hash of its change, so typing it is consent. The name of a rule or the id of a finding
        // could stand for a change that the person has never seen.
        let is_named = |remedy: &&Remedy| self.ids.iter().any(|id| remedy.id.as_str().starts_with(without_step(id)));
        ensure!(
            remedies.iter().all(is_named),
            "there is no terminal to ask for confirmation; pass --yes, or the ids of the corrective commands themselves"
        );
        Ok(())
    }
}

/// Returns the remedy with this id, or the latest remedy of the finding with this id, if it can take the answer.
fn waiting_remedy<'a>(id: &str, answer: Answer, state: &'a State) -> Result<&'a Remedy> {
    let ledger = state.ledger();
    let remedy = match find_by_id(id, ledger.findings(), |finding| finding.id.as_str())? {
        Some(finding) => {
            let of_finding = ledger.remedies().filter(|remedy| remedy.finding.as_ref() == Some(&finding.id));
            of_finding.last().with_context(|| format!("finding {} has no corrective command", finding.id))?
        }
        None => find_by_id(id, ledger.remedies(), |remedy| remedy.id.as_str())?
            .with_context(|| format!("no waiting command has the id {id:?}; `status` lists those that wait"))?,
    };

    if remedy.can_be_reviewed() || answer == Answer::Reject && remedy.goal_is_overdue() {
        return Ok(remedy);
    }
    if remedy.state() == CommandState::Proposed {
        let why = remedy.hold.as_ref().map_or("it is only proposed", |hold| &hold.message);
        bail!("command {} cannot be sent, even with approval: {why}", remedy.id);
    }
    bail!("command {} is {}, so it is not waiting for approval", remedy.id, remedy.state())
}

fn print_remedy(screen: &mut Screen, remedy: &Remedy, finding: Option<&Finding>, state: &State) {
    screen.heading(format_args!("Corrective command {} of {}: {}", remedy.id, remedy.rule, remedy.summary));
    if let Some(finding) = finding {
        screen.field("Fault", format_args!("{}: {}", finding.subject.key, finding.message));
    }
    screen.field("Impact", remedy.impact);
    for warning in &remedy.warnings {
        screen.field("Warning", warning);
    }
    if let Some(hold) = &remedy.hold {
        screen.field("Now", hold);
    }

    for step in decisions::steps(remedy) {
        let command = step.command();
        let uid = &command.target.uid;
        let uid = if uid.is_empty() { String::new() } else { format!(", uid {uid}") };
        screen.field(&step.label(), format_args!("{command}{uid}"));

        let target = state.get(&command.target.key).and_then(|version| version.object.value().ok());
        terminal::changes::print(screen, FIELD_DETAIL_INDENT, &changes::of_command(command, target), Length::Full);
    }
    screen.blank();
}
