//! The `driftlog` command: its subcommands, their output, and the daemon's wiring.

mod cli;
mod export;
mod render;
mod serve;

use std::process::ExitCode;

use clap::Parser;

use crate::cli::global_args::GlobalArgs;
use crate::cli::{commands, exit, logging};
use crate::render::terminal::Screen;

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
    place: GlobalArgs,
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
