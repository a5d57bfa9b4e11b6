//! `pause`, `resume` and `silence`, and what every order to the daemon has in common.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use driftlog_engine::{Action, Person, Span, State, Time};
use driftlog_replay::{Recording, Scan};
use driftlog_store::Store;

use super::check_rule;
use crate::cli::daemon::control::{self, Receipt, Request};
use crate::cli::exit::Environment;
use crate::cli::global_args::GlobalArgs;
use crate::cli::time_arg;
use crate::render::terminal::{Screen, warn};

/// Who gives an order, and why.
#[derive(clap::Args)]
pub struct Signature {
    /// Why, for the audit trail
    #[arg(long, default_value = "", hide_default_value = true)]
    reason: String,
    /// A file with your bearer token, for the cluster to vouch for you [default: the kubeconfig's token]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Your name, recorded as self-declared if there is no token [default: $USER]
    #[arg(long = "as", value_name = "NAME")]
    name: Option<String>,
}

/// A running daemon, and its state as of a moment ago.
pub struct Line {
    pub store: Store,
    pub state: State,
}

impl Line {
    /// The objects are read only for the kinds that rules read.
    pub fn open(place: &GlobalArgs) -> Result<Line> {
        let store = place.open_store()?;
        ask(&store, &Request::default())?;
        let state = Recording::from(store.clone()).state(Scan::state_at(None))?.state;
        Ok(Line { store, state })
    }

    pub fn give(&self, actions: Vec<Action>, signature: &Signature, place: &GlobalArgs) -> Result<Person> {
        give(&self.store, actions, signature, place)
    }
}

fn give(store: &Store, actions: Vec<Action>, signature: &Signature, place: &GlobalArgs) -> Result<Person> {
    let token = match (&signature.token_file, &store.manifest().cluster) {
        (Some(path), _) => {
            let read = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()));
            Some(read?.trim().into())
        }
        (None, Some(cluster)) => super::own_token::find(place, &cluster.server, &actions)?,
        (None, None) => None,
    };
    let login = || ["SUDO_USER", "USER", "LOGNAME"].iter().find_map(|name| std::env::var(name).ok());
    let request = Request {
        actions,
        reason: signature.reason.clone(),
        name: signature.name.clone().or_else(login).unwrap_or_default(),
        token,
        must_authenticate: signature.token_file.is_some(),
    };
    let receipt = ask(store, &request)?;
    receipt.unchecked.iter().for_each(|why| warn(format_args!("the daemon could not check your token: {why}")));
    Ok(receipt.by)
}

fn ask(store: &Store, request: &Request) -> Result<Receipt> {
    let absent = || Environment(format!("no daemon is running on the store {}", store.dir().display()));
    Ok(control::ask(store.dir(), request)?.ok_or_else(absent)?)
}

/// The one item whose id starts like `asked`. A step's id stands for its whole remedy.
pub fn by_prefix<T>(asked: &str, items: impl Iterator<Item = T>, id: impl Fn(&T) -> &str) -> Result<Option<T>> {
    let prefix = asked.split('-').next().unwrap_or_default().to_lowercase();
    ensure!(prefix.len() >= 4, "give at least the first four characters of an id");
    let mut fitting: Vec<T> = items.filter(|item| id(item).starts_with(&prefix)).collect();
    ensure!(fitting.len() < 2, "{asked:?} starts several ids: {}", Vec::from_iter(fitting.iter().map(id)).join(", "));
    Ok(fitting.pop())
}

#[derive(clap::Args)]
pub struct Deadline {
    /// For this long, such as 30m or 7d
    #[arg(long = "for", visible_alias = "duration", value_name = "DURATION", conflicts_with = "until")]
    span: Option<Span>,
    /// Until this time
    #[arg(long, value_name = "TIME", value_parser = time_arg::future)]
    until: Option<Time>,
}

impl Deadline {
    fn time(&self) -> Result<Option<Time>> {
        let now = time_arg::now();
        let until = self.until.or(self.span.map(|span| now + span));
        ensure!(until.is_none_or(|until| until > now), "that time has passed already");
        Ok(until)
    }
}

#[derive(clap::Args)]
pub struct Pause {
    /// Only this rule [default: all]
    #[arg(long)]
    rule: Option<String>,
    #[command(flatten)]
    deadline: Deadline,
    #[command(flatten)]
    signature: Signature,
}

impl Pause {
    pub fn run(self, place: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        let until = self.deadline.time()?;
        let action = Action::Pause { rule: self.rule.as_deref().map(Into::into), until };
        // The daemon checks the rule's name, since reading the store would take longer the worse the incident is.
        let by = give(&place.open_store()?, vec![action], &self.signature, place)?;
        let end = until.map_or("`driftlog resume`".into(), |until| until.whole_seconds().to_string());
        screen.prose(format_args!("Paused {} until {end}, as {by}.", self.rule.as_deref().unwrap_or("every rule")));
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Resume {
    /// Lift no pause, but let enforce mode send unasked again after a takeover of the Lease or damage to the log
    #[arg(long, conflicts_with = "rule")]
    enforce: bool,
    /// Lift only the pause of this rule [default: every pause]
    #[arg(long)]
    rule: Option<String>,
    #[command(flatten)]
    signature: Signature,
}

impl Resume {
    pub fn run(self, place: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        let line = Line::open(place)?;
        if self.enforce {
            let ledger = line.state.ledger();
            let causes = [ledger.untrusted_takeover(), ledger.untrusted_loss()].into_iter().flatten();
            let actions = Vec::from_iter(causes.map(|cause| Action::Trust { takeover: cause.into() }));
            if actions.is_empty() {
                screen.prose("No takeover of the Lease or damage to the log holds enforce mode back.");
                return Ok(());
            }
            let by = line.give(actions, &self.signature, place)?;
            screen.prose(format_args!("Enforce mode sends unasked again, as {by}."));
            return Ok(());
        }
        let paused: Vec<Option<&str>> =
            line.state.ledger().pauses(time_arg::now()).map(|pause| pause.rule.as_deref()).collect();
        check_rule(self.rule.as_deref(), &line.state, paused.contains(&self.rule.as_deref()))?;
        if let Some(rule) = self.rule.as_ref().filter(|_| paused.contains(&None)) {
            bail!("every rule is paused, so {rule} cannot be resumed alone; resume all, then pause the others");
        }
        if !paused.iter().any(|paused| self.rule.is_none() || *paused == self.rule.as_deref()) {
            screen.prose(self.rule.map_or("Nothing is paused.".into(), |rule| format!("{rule} is not paused.")));
            return Ok(());
        }
        let by =
            line.give(vec![Action::Resume { rule: self.rule.as_deref().map(Into::into) }], &self.signature, place)?;
        screen.prose(format_args!("Resumed {}, as {by}.", self.rule.as_deref().unwrap_or("every rule")));
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Silence {
    /// The finding's id, or enough of its start
    id: String,
    #[command(flatten)]
    deadline: Deadline,
    #[command(flatten)]
    signature: Signature,
}

impl Silence {
    pub fn run(self, place: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        let until = self.deadline.time()?.context("a silence must end: pass --until TIME or --for DURATION")?;
        let line = Line::open(place)?;
        let finding = by_prefix(&self.id, line.state.ledger().findings(), |finding| finding.id.as_str())?;
        let finding =
            finding.with_context(|| format!("no standing finding has the id {:?}; see `findings`", self.id))?;
        let by = line.give(vec![Action::Silence { finding: finding.id.clone(), until }], &self.signature, place)?;
        let what = format!("{} on {}", finding.reason, finding.subject.key);
        screen.prose(format_args!("Silenced {what} until {}, as {by}.", until.whole_seconds()));
        Ok(())
    }
}
