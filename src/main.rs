//! The `driftlog` command: its subcommands, their output, and the daemon's wiring.

mod archive;
mod commands;
mod config;
mod daemon;
mod demo;
mod exit;
mod logging;
mod output;
mod page;
mod permissions;
mod place;
mod printers;
mod private_file;
mod report;
mod serve;
mod source;
mod tables;
mod timeline;
mod when;

use std::process::ExitCode;

use clap::Parser;

use crate::output::Screen;

/// Objects are made on one thread and dropped on another, which the system's allocator is slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A flight recorder and autopilot for Kubernetes and OpenShift control planes.
#[derive(Parser)]
#[command(version, max_term_width = 110, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    #[command(flatten)]
    place: place::Place,
}

const AFTER_HELP: &str = "\
New here? `driftlog demo` needs no cluster.

Times: 2026-03-01T14:30:00Z, \"2026-03-01 14:30\" (local, unless it ends in UTC), \"yesterday 9:00\", 10m, \"2h ago\".
Exit codes: 0 done, 1 --fail-on met or verification failed, 2 bad usage or input, 3 the environment failed.";

fn main() -> ExitCode {
    let Cli { command, place } = Cli::parse();
    logging::start(command.log_style());
    let mut screen = Screen::stdout();
    let outcome = command.run(&place, &mut screen);
    let written = screen.finish();
    exit::code(outcome.and_then(|verdict| Ok(written.map(|()| verdict)?)))
}
