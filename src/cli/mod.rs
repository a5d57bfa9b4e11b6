//! The command line. `commands` has one file for each subcommand, and the other modules hold what those share.

mod args;
mod commands;
mod config;
mod diagnosis;
mod exit;
mod fleet;
mod global_args;
mod live;
mod logging;
mod memory;
mod orders;
mod permissions;
mod recording;
mod remote;
mod resource_names;
mod review;
mod rule_drafts;
mod rule_tests;
mod runtime;
mod stores;
mod time_arg;
mod views;
mod warnings;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use commands::Command;
use exit::{EnvironmentError, Verdict};
use global_args::GlobalArgs;
use remote::invocation::CommandLine;

use crate::render::terminal::Screen;
use crate::serve::port::protocol::JOB_ARGUMENT;

/// A flight recorder and autopilot for Kubernetes and OpenShift control planes.
#[derive(Parser)]
#[command(version, max_term_width = 110, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: GlobalArgs,
}

const AFTER_HELP: &str = "\
New here? `driftlog demo` needs no cluster.

Times: 2026-03-01T14:30:00Z, \"2026-03-01 14:30\" (local, unless it ends in UTC), \"yesterday 9:00\", 10m, \"2h ago\".
Exit codes: 0 done, 1 --fail-on met or verification failed, 2 bad usage or input, 3 the environment failed.";

/// Runs the subcommand that the process's arguments name.
pub fn run() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|first| first == JOB_ARGUMENT) {
        return exit::code(remote::job::read().and_then(|cli| cli.run(None)));
    }
    let mut grammar = grammar();
    let matches = grammar.get_matches_mut();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    exit::code(cli.run(CommandLine::of(&grammar, &matches)))
}

/// The description of the whole command line, with the global flags in each subcommand.
fn grammar() -> clap::Command {
    let mut grammar = Cli::command();
    grammar.build();
    grammar
}

impl Cli {
    /// With the `typed` line, the subcommand may be passed to a daemon.
    fn run(self, typed: Option<CommandLine>) -> anyhow::Result<Verdict> {
        let Cli { command, global } = self;
        logging::start(command.log_style());
        memory::configure(&command);

        let mut screen = Screen::stdout();
        let from_daemon = typed.map_or(Ok(None), |line| remote::client::run(line, &command, &global, &mut screen));
        let outcome = from_daemon.transpose().unwrap_or_else(|| command.run(&global, &mut screen, Cli::command));
        let written = screen.finish().map_err(|error| EnvironmentError(format!("cannot write the output: {error}")));
        let verdict = outcome?;
        written?;
        Ok(verdict)
    }
}
