//! `approve` and `reject`: the exact change is shown first, and the order covers only what was shown.

use std::collections::HashMap;
use std::io::{self, IsTerminal};

use anyhow::{Context, Result, bail, ensure};
use driftlog_engine::{Action, CommandState, Finding, Remedy, State};

use super::check_rule;
use super::orders::{Line, Signature, by_prefix};
use crate::cli::global_args::GlobalArgs;
use crate::render::terminal::changes::{self, Length};
use crate::render::terminal::decisions::{action, holding};
use crate::render::terminal::{Screen, count, tell};

#[derive(clap::Args)]
pub struct Args {
    /// The ids of commands or of their findings, or enough of their starts
    #[arg(value_name = "ID", required_unless_present = "rule", conflicts_with = "rule")]
    ids: Vec<String>,
    /// All the waiting commands of this rule
    #[arg(long)]
    rule: Option<String>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Only show the change
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
    #[command(flatten)]
    signature: Signature,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    Approve,
    Reject,
}

impl Args {
    pub fn run(self, answer: Answer, place: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        let line = Line::open(place)?;
        check_rule(self.rule.as_deref(), &line.state, false)?;
        let remedies = match &self.rule {
            Some(rule) => {
                line.state.ledger().remedies().filter(|remedy| remedy.rule == rule && remedy.awaits_person()).collect()
            }
            None => self.ids.iter().map(|id| waiting(id, answer, &line.state)).collect::<Result<Vec<_>>>()?,
        };
        ensure!(!remedies.is_empty(), "no command of that rule waits for a person; see `status`");
        let findings: HashMap<_, _> = line.state.ledger().findings().map(|finding| (&finding.id, finding)).collect();
        for remedy in &remedies {
            show(screen, remedy, remedy.finding.as_ref().and_then(|id| findings.get(id).copied()), &line.state);
        }
        screen.flush();
        let [verb, done] = if answer == Answer::Approve { ["Approve", "Approved"] } else { ["Reject", "Rejected"] };
        let these = count(remedies.len(), "command");
        if self.dry_run {
            return Ok(());
        }
        // A command's id is a hash of its change, so naming it is consent. A rule or a finding may want anything.
        let is_named = |remedy: &&Remedy| {
            self.ids.iter().any(|id| remedy.id.as_str().starts_with(id.split('-').next().unwrap_or(id)))
        };
        if !self.yes && io::stdin().is_terminal() {
            tell(format_args!("{verb} {these}? [y/N]"));
            let reply = io::stdin().lines().next().transpose()?.unwrap_or_default();
            ensure!(["y", "yes"].contains(&reply.trim().to_lowercase().as_str()), "nothing was recorded");
        } else if !self.yes {
            ensure!(
                remedies.iter().all(is_named),
                "there is no terminal to ask on; pass --yes, or the commands' own ids"
            );
        }
        let actions = remedies.iter().map(|remedy| match answer {
            Answer::Approve => Action::Approve { remedy: remedy.id.clone() },
            Answer::Reject => Action::Reject { remedy: remedy.id.clone() },
        });
        let by = line.give(actions.collect(), &self.signature, place)?;
        screen.prose(format_args!("{done} {these}, as {by}."));
        Ok(())
    }
}

fn waiting<'a>(id: &str, answer: Answer, state: &'a State) -> Result<&'a Remedy> {
    let ledger = state.ledger();
    let remedy = match by_prefix(id, ledger.findings(), |finding| finding.id.as_str())? {
        Some(finding) => {
            let its = ledger.remedies().filter(|remedy| remedy.finding.as_ref() == Some(&finding.id));
            Some(its.last().with_context(|| format!("finding {} has no command", finding.id))?)
        }
        None => by_prefix(id, ledger.remedies(), |remedy| remedy.id.as_str())?,
    };
    let remedy =
        remedy.with_context(|| format!("no waiting command has the id {id:?}; `status` lists those that wait"))?;
    match remedy.state() {
        _ if remedy.can_be_reviewed() || answer == Answer::Reject && remedy.goal_is_overdue() => Ok(remedy),
        CommandState::Proposed => {
            let why = remedy.hold.as_ref().map_or("it is only proposed", |hold| &hold.message);
            bail!("command {} cannot be sent, approved or not: {why}", remedy.id)
        }
        state => bail!("command {} is {state}, so it waits for no one", remedy.id),
    }
}

fn show(screen: &mut Screen, remedy: &Remedy, finding: Option<&Finding>, state: &State) {
    screen.heading(format_args!("Command {} of {}: {}", remedy.id, remedy.rule, remedy.summary));
    finding
        .iter()
        .for_each(|finding| screen.field("Fault", format_args!("{}: {}", finding.subject.key, finding.message)));
    screen.field("Impact", remedy.impact);
    remedy.warnings.iter().for_each(|warning| screen.field("Warning", warning));
    remedy.hold.iter().for_each(|hold| screen.field("Now", holding(hold)));
    for (index, command) in remedy.commands.iter().enumerate() {
        let label = if remedy.commands.len() == 1 { "Change".into() } else { format!("Step {}", index + 1) };
        let uid = Some(&command.target.uid).filter(|uid| !uid.is_empty()).map(|uid| format!(", uid {uid}"));
        screen.field(&label, format_args!("{}{}", action(command), uid.unwrap_or_default()));
        let target = state.get(&command.target.key).and_then(|version| version.object.value().ok());
        changes::print(screen, 14, &changes::of_command(command, target), Length::Full);
    }
    screen.blank();
}
