//! The process in which the daemon runs one caller's subcommand.

use anyhow::{Context, Result};
use clap::FromArgMatches;

use super::invocation::CommandLine;
use crate::cli::global_args::Caller;
use crate::cli::{Cli, grammar};
use crate::render::terminal::Terminal;
use crate::serve::port::protocol::Job;

/// Reads the job from standard input, and returns the command line to run.
pub fn read() -> Result<Cli> {
    yield_to_the_daemon();
    let Job { invocation, store, visibility } = serde_json::from_reader(std::io::stdin().lock())?;
    Terminal::assume(invocation.terminal);

    let grammar = grammar();
    let words = std::iter::once("driftlog".into()).chain(invocation.arguments);
    let matches = grammar.clone().try_get_matches_from(words).map_err(|error| {
        let mistake = error.to_string();
        let mistake = mistake.lines().next().unwrap_or_default().trim_start_matches("error: ");
        anyhow::anyhow!("the daemon has driftlog {}, which says: {mistake}", env!("CARGO_PKG_VERSION"))
    })?;
    CommandLine::of(&grammar, &matches).context("there is no subcommand")?.check()?;

    let mut cli = Cli::from_arg_matches(&matches)?;
    cli.global.daemon = invocation.daemon;
    cli.global.caller = Some(Caller { store, visibility, namespace: invocation.namespace });
    Ok(cli)
}

/// When processor time or memory runs short, the recording goes on and the query waits or dies.
fn yield_to_the_daemon() {
    _ = rustix::process::nice(10);
    #[cfg(target_os = "linux")]
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
}
