//! One file for each subcommand: its arguments, its work and its output.

mod audit;
mod backtest;
mod check;
mod diagnosis;
mod diff;
mod doctor;
mod explain;
mod export;
mod findings;
mod get;
mod history;
mod import;
mod objects;
mod orders;
mod own_token;
mod period;
mod rbac;
mod redaction_key;
mod replay;
mod report;
mod review;
mod rules;
mod status;
mod unrecorded;
mod verify;
mod view;

use anyhow::{Result, anyhow};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use driftlog_engine::State;

use crate::cli::config;
use crate::cli::daemon;
use crate::cli::demo;
use crate::cli::exit::Verdict;
use crate::cli::global_args::GlobalArgs;
use crate::cli::logging::Style;
use crate::render::terminal::Screen;
use crate::serve;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Watch five incidents being found and fixed in a simulated cluster
    Demo,
    /// Record a cluster, find faults, and correct them if the mode allows
    Run(daemon::Args),
    /// Take one read-only look at a live cluster, and say what is wrong
    Check(check::Args),
    /// Run today's rules over captures or a store, and say what is wrong
    Replay(replay::Args),
    /// Put captures into a store, to ask many questions quickly
    Import(import::Args),
    /// Write a store, or a part of it, as watch events in JSON lines
    Export(export::Args),
    /// List what was found
    Findings(findings::Args),
    /// List the commands that were proposed, held or sent
    Audit(audit::Args),
    /// Tell the whole story of one finding or command
    Explain(explain::Args),
    /// Show components, nodes, mirrors, storage, operators or health
    View(view::Args),
    /// Show objects as they were at some moment
    Get(get::Args),
    /// Show each version of an object, and who wrote it
    History(history::Args),
    /// Show what changed between two moments
    Diff(diff::Args),
    /// Serve the past to kubectl, and as a timeline in a browser
    Serve(serve::Args),
    /// Write a finding or a period as one HTML file, or as Markdown
    Report(report::Args),
    /// Check the hash chain, and derive every recorded decision again
    Verify(verify::Args),
    /// Show what other settings would have found and proposed
    Backtest(backtest::Args),
    /// List the rules, or test them against captures
    #[command(subcommand)]
    Rules(rules::Command),
    /// Show the daemon's mode, watches, gaps, waiting approvals and disk use
    Status(status::Args),
    /// Let a waiting command be sent
    Approve(review::Args),
    /// Keep a waiting command from being sent
    Reject(review::Args),
    /// Stop sending commands, and go on recording
    Pause(orders::Pause),
    /// Lift a pause
    Resume(orders::Resume),
    /// Hide an accepted finding, and send nothing for it, until some time
    Silence(orders::Silence),
    /// Print the roles that a configuration needs, and no more
    Rbac(rbac::Args),
    /// Check access, kinds and disk, and say what to fix
    Doctor(doctor::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

impl Command {
    pub fn log_style(&self) -> Style {
        if let Command::Run(args) = self { args.log_format } else { Style::Brief }
    }

    pub fn run(self, place: &GlobalArgs, screen: &mut Screen) -> Result<Verdict> {
        match self {
            Command::Check(args) => return args.run(place, screen),
            Command::Replay(args) => return args.run(place, screen),
            Command::Verify(args) => return args.run(place, screen),
            Command::Findings(args) => return args.run(place, screen),
            Command::Rules(command) => return command.run(screen),
            Command::Doctor(args) => return args.run(place, screen),
            Command::Demo => demo::run(place, screen),
            Command::Run(args) => daemon::run(place, args),
            Command::Rbac(args) => args.run(place, screen),
            Command::Completions { shell } => completions(shell, screen),
            Command::Import(args) => args.run(place, screen),
            Command::Export(args) => args.run(place),
            Command::Audit(args) => args.run(place, screen),
            Command::Explain(args) => args.run(place, screen),
            Command::View(args) => args.run(place, screen),
            Command::Get(args) => args.run(place, screen),
            Command::History(args) => args.run(place, screen),
            Command::Diff(args) => args.run(place, screen),
            Command::Serve(args) => args.run(place, screen),
            Command::Report(args) => args.run(place, screen),
            Command::Backtest(args) => args.run(place, screen),
            Command::Status(args) => args.run(place, screen),
            Command::Approve(args) => args.run(review::Answer::Approve, place, screen),
            Command::Reject(args) => args.run(review::Answer::Reject, place, screen),
            Command::Pause(args) => args.run(place, screen),
            Command::Resume(args) => args.run(place, screen),
            Command::Silence(args) => args.run(place, screen),
        }
        .map(|()| Verdict::Pass)
    }
}

/// Parses one of the engine's words, and lets the help list them.
pub fn one_of<T>(all: &'static [T], spell: fn(T) -> &'static str) -> impl TypedValueParser<Value = T>
where
    T: Copy + Send + Sync + std::str::FromStr<Err = driftlog_engine::ParseError> + 'static,
{
    PossibleValuesParser::new(all.iter().copied().map(spell)).try_map(|word| word.parse::<T>())
}

fn completions(shell: clap_complete::Shell, screen: &mut Screen) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut <crate::Cli as clap::CommandFactory>::command(), "driftlog", &mut script);
    String::from_utf8(script)?.lines().for_each(|line| screen.line(line));
    Ok(())
}

/// Refuses a misspelt `--rule`. A rule that a user has since removed is known by what it decided.
fn check_rule(name: Option<&str>, state: &State, has_decided: bool) -> Result<()> {
    let unknown = name.filter(|_| !has_decided).and_then(|name| config::unknown_rule(name, state.ledger().settings()));
    unknown.map_or(Ok(()), |words| Err(anyhow!("--rule: {words}")))
}

/// Prints more warnings, and adds them to those for the JSON.
fn warn_and_keep(warnings: &mut Vec<String>, more: impl IntoIterator<Item = String>) {
    warnings.extend(more.into_iter().inspect(|warning| crate::render::terminal::warn(warning)));
}
