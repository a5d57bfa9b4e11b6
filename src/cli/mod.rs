//! The command line. `commands` has one file for each subcommand, and the other modules hold what those share.

mod args;
mod commands;
mod config;
mod diagnosis;
mod exit;
mod global_args;
mod live;
mod logging;
mod orders;
mod permissions;
mod recording;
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

use clap::{CommandFactory, Parser};
use commands::Command;
use exit::EnvironmentError;
use global_args::GlobalArgs;

use crate::render::terminal::Screen;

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
    let Cli { command, global } = Cli::parse();
    logging::start(command.log_style());

    let mut screen = Screen::stdout();
    let outcome = command.run(&global, &mut screen, Cli::command);
    let written = screen.finish().map_err(|error| EnvironmentError(format!("cannot write the output: {error}")));
    exit::code(outcome.and_then(|verdict| {
        written?;
        Ok(verdict)
    }))
}
