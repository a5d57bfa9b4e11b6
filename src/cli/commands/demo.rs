//! `driftlog demo`: prints the incidents that the simulation crate plays, and then what to ask the store.

use std::path::Path;

use anyhow::Result;
use driftlog_engine::{Time, health};
use driftlog_replay::{Investigator, Past, Recording};
use driftlog_simulation::demo::{self, Demo, Line, Summary};
use driftlog_store::Store;

use crate::cli::exit::EnvironmentError;
use crate::cli::global_args::GlobalArgs;
use crate::cli::time_arg;
use crate::render::terminal::why::{self, Context};
use crate::render::terminal::{Screen, Tone, program};
use crate::render::text::{count, shell_quoted};

pub fn run(globals: &GlobalArgs, screen: &mut Screen) -> Result<()> {
    let dir = globals.store_or("demo")?;
    let demo = Demo::open(&dir).map_err(with_exit_code)?;

    screen.heading(
        "driftlog demo: the cluster is simulated and the clock is fast. The engine, rules and store are real.",
    );
    screen.prose(
        "The mode is enforce. On your own cluster it is observe, which writes nothing, until you choose otherwise.",
    );
    let summary = demo.run(time_arg::now(), |line| print_line(screen, line)).map_err(with_exit_code)?;
    print_summary(screen, &summary, &dir);

    screen.blank();
    screen.heading(format_args!("And this is what `{} why` says of the outage:", program()));
    print_why(screen, &dir)
}

/// Converts the error to one of the types by which the exit code is chosen.
fn with_exit_code(error: demo::Error) -> anyhow::Error {
    match error {
        demo::Error::Store(error) => error.into(),
        demo::Error::Clear(folder, cause) => {
            EnvironmentError(format!("cannot clear {}: {cause}", folder.display())).into()
        }
        other => other.into(),
    }
}

fn print_line(screen: &mut Screen, line: Line) {
    match line {
        Line::Incident(number, title) => {
            screen.blank();
            screen.heading(format_args!("{number}. {title}"));
        }
        Line::Outage(title) => {
            screen.blank();
            screen.heading(title);
        }
        Line::Cluster(time, text) => screen.hanging(&prefix(time, "cluster"), Tone::Plain, text),
        Line::Decision(time, line) => screen.hanging(&prefix(time, line.event), tone_of(line.tone), &line.text),
        _ => {}
    }
}

/// The time of day and the event, such as `  09:03:00  found     `.
fn prefix(time: Time, event: &str) -> String {
    let timestamp = time.to_string();
    format!("  {}  {:9} ", timestamp.get(11..19).unwrap_or_default(), event.replace("awaiting-approval", "waiting"))
}

fn tone_of(tone: driftlog_daemon::Tone) -> Tone {
    match tone {
        driftlog_daemon::Tone::Good => Tone::Good,
        driftlog_daemon::Tone::Doubtful => Tone::Warning,
        driftlog_daemon::Tone::Bad => Tone::Bad,
        _ => Tone::Plain,
    }
}

fn print_summary(screen: &mut Screen, summary: &Summary, dir: &Path) {
    let found = count(summary.found, "fault");
    let applied = count(summary.applied, "command");
    screen.blank();
    screen.heading(format_args!("{found} found, {} resolved, {applied} applied. Ask the store:", summary.resolved));

    let explain = format!("explain {}", summary.node_finding);
    let view = format!("view mirrors --at {}", summary.mirrors_found_at.whole_seconds());
    screen.line(format_args!("  export DRIFTLOG_STORE={}", shell_quoted(&dir.to_string_lossy())));
    for command in ["findings --all", "audit", &explain, "history node serving-c", &view, "verify", "changes", "why"] {
        screen.line(format_args!("  {} {command}", program()));
    }
}

fn print_why(screen: &mut Screen, dir: &Path) -> Result<()> {
    let (past, result) = Past::read(&Recording::from(Store::open(dir)?), None, None)?;
    let now = result.state.time();
    let health = health(&result.state, now);
    let investigator = Investigator::new(&past, &result.state, &health, now);
    let context = Context { now, history_since: past.recorded_since(), source_flags: "", open_findings: &[] };
    for failure in &health.ailments {
        why::print(screen, &investigator.why(&failure.owner), &context);
    }
    Ok(())
}
