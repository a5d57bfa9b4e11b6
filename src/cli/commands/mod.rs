//! One file for each subcommand, with its flags, its work and its output.

mod approve;
mod audit;
mod backtest;
mod changes;
mod check;
mod completions;
mod demo;
mod diff;
mod dismiss;
mod doctor;
mod explain;
mod export;
mod findings;
mod get;
mod history;
mod import;
mod logs;
mod mcp;
mod pause;
mod rbac;
mod reject;
mod replay;
mod report;
mod resume;
mod rules;
mod run;
mod serve;
mod silence;
mod silences;
mod status;
mod unsilence;
mod verify;
mod view;
mod why;

use std::path::PathBuf;

use anyhow::Result;

use super::exit::Verdict;
use super::global_args::GlobalArgs;
use super::logging::Style;
use crate::render::terminal::Screen;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Watch five incidents being found and fixed in a simulated cluster
    Demo,
    /// Record a cluster, find faults, and correct them if the mode allows
    Run(Box<run::Args>),
    /// Read a live cluster once, and say what is wrong
    Check(check::Args),
    /// Run this version's rules over captures or a store, and say what is wrong
    Replay(replay::Args),
    /// Say why an object is failing, or everything that is, and which change began it
    Why(why::Args),
    /// List what people and automation changed, in order of time
    Changes(changes::Args),
    /// Read captures into a store, which is faster to query
    Import(import::Args),
    /// Write a store, or a part of it, as watch events in JSON lines or as Parquet
    Export(export::Args),
    /// List the faults that the rules found
    Findings(findings::Args),
    /// List the corrective commands that were proposed, held or sent
    Audit(audit::Args),
    /// Show the cause, the evidence and the outcome of one finding or corrective command
    Explain(explain::Args),
    /// Show a view of the cluster, such as its nodes or its health
    View(view::Args),
    /// Show objects as they were at some moment
    Get(get::Args),
    /// Show each version of an object, and who wrote it
    History(history::Args),
    /// Show what changed between two moments
    Diff(diff::Args),
    /// Print a container's log from a capture
    Logs(logs::Args),
    /// Offer the read commands as tools to an assistant, over standard input and output
    Mcp(mcp::Args),
    /// Serve a recording to kubectl, and as a timeline in a browser
    Serve(serve::Args),
    /// Write a finding or a period as one HTML file, or as Markdown
    Report(report::Args),
    /// Check the hash chain, and derive every recorded decision again
    Verify(verify::Args),
    /// Show what other settings would have found and proposed
    Backtest(backtest::Args),
    /// List the rules, start one from a finding, or test them against captures
    #[command(subcommand)]
    Rules(rules::Command),
    /// Show the daemon's mode, watches, gaps, waiting approvals and disk use
    Status(status::Args),
    /// Allow a waiting corrective command to be sent
    Approve(approve::Args),
    /// Prevent a waiting corrective command from being sent
    Reject(reject::Args),
    /// Stop writing to the cluster, and keep recording
    Pause(pause::Args),
    /// End a pause
    Resume(resume::Args),
    /// Hide a finding, or all that match, and write nothing for them until some time
    Silence(silence::Args),
    /// List the silences that are in force
    Silences(silences::Args),
    /// Lift a silence
    Unsilence(unsilence::Args),
    /// Stop a general rule from expecting something of a kind, for good
    Dismiss(dismiss::Args),
    /// Print the least RBAC roles that a configuration needs
    Rbac(rbac::Args),
    /// Check access, kinds and disk, and say what to fix
    Doctor(doctor::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
}

impl Command {
    pub fn log_style(&self) -> Style {
        if let Command::Run(args) = self { args.log_format } else { Style::Brief }
    }

    /// The file that takes the place of standard output, if there is one.
    pub fn output_file(&self) -> Option<PathBuf> {
        if let Command::Report(args) = self { args.output_file() } else { None }
    }

    /// Runs the subcommand. `grammar` describes the whole command line, for `completions`.
    pub fn run(self, global: &GlobalArgs, screen: &mut Screen, grammar: fn() -> clap::Command) -> Result<Verdict> {
        match self {
            // These can fail a check, which gives exit code 1.
            Command::Check(args) => return args.run(global, screen),
            Command::Dismiss(args) => args.run(global, screen)?,
            Command::Doctor(args) => return args.run(global, screen),
            Command::Findings(args) => return args.run(global, screen),
            Command::Replay(args) => return args.run(global, screen),
            Command::Rules(command) => return command.run(global, screen),
            Command::Verify(args) => return args.run(global, screen),

            Command::Approve(args) => args.run(global, screen)?,
            Command::Audit(args) => args.run(global, screen)?,
            Command::Backtest(args) => args.run(global, screen)?,
            Command::Changes(args) => args.run(global, screen)?,
            Command::Completions(args) => args.run(grammar(), screen)?,
            Command::Demo => demo::run(global, screen)?,
            Command::Diff(args) => args.run(global, screen)?,
            Command::Explain(args) => args.run(global, screen)?,
            Command::Export(args) => args.run(global)?,
            Command::Get(args) => args.run(global, screen)?,
            Command::History(args) => args.run(global, screen)?,
            Command::Import(args) => args.run(global, screen)?,
            Command::Logs(args) => args.run(global, screen)?,
            Command::Mcp(args) => args.run(global)?,
            Command::Pause(args) => args.run(global, screen)?,
            Command::Rbac(args) => args.run(global, screen)?,
            Command::Reject(args) => args.run(global, screen)?,
            Command::Report(args) => args.run(global, screen)?,
            Command::Resume(args) => args.run(global, screen)?,
            Command::Run(args) => args.run(global)?,
            Command::Serve(args) => args.run(global, screen)?,
            Command::Silence(args) => args.run(global, screen)?,
            Command::Silences(args) => args.run(global, screen)?,
            Command::Status(args) => args.run(global, screen)?,
            Command::Unsilence(args) => args.run(global, screen)?,
            Command::View(args) => args.run(global, screen)?,
            Command::Why(args) => args.run(global, screen)?,
        }
        Ok(Verdict::Pass)
    }
}
