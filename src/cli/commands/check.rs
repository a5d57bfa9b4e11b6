//! `check`: lists a live cluster once, runs the rules over it, and prints the diagnosis. It writes nothing anywhere.

use std::convert::Infallible;

use anyhow::Result;
use driftlog_adapters::{Connection, Observation, Plan};
use driftlog_daemon::snapshot_inputs;
use driftlog_engine::{CoverageChange, Driver, Redactor, Settings, State, Time, health, health_kinds, needs};
use driftlog_replay::{ReplayStep, Report};
use serde_json::json;

use crate::cli::args::{ConfigArgs, Output};
use crate::cli::diagnosis::{Diagnosis, FailureThresholds};
use crate::cli::exit::{EnvironmentError, Verdict};
use crate::cli::global_args::GlobalArgs;
use crate::cli::resource_names::resource;
use crate::cli::runtime::block_on;
use crate::cli::time_arg;
use crate::render::decisions::AsOf;
use crate::render::json::{self, Totals};
use crate::render::terminal::{Screen, warn};
use crate::render::text::count;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    thresholds: FailureThresholds,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self, global: &GlobalArgs, screen: &mut Screen) -> Result<Verdict> {
        let settings = self.config.loader().load()?.observing();
        let (server, observations) = block_on(list_cluster(global, &settings))??;

        let warnings: Vec<String> = observations.iter().filter_map(failure_to_list).collect();
        if !observations.iter().any(|observation| matches!(observation, Observation::Listed { .. })) {
            let why = warnings.first().map_or("it serves none of the kinds", String::as_str);
            return Err(EnvironmentError(format!("nothing can be listed at {server}: {why}")).into());
        }
        warnings.iter().for_each(warn);

        let now = time_arg::now();
        let diagnosis = diagnose(&settings, observations, now);
        if self.output.is_json() {
            screen.json(&json::merge(diagnosis.json(), json!({"at": now, "server": server, "warnings": warnings})))?;
        } else {
            let objects = count(diagnosis.totals.objects, "object");
            screen.field("Read", format_args!("{server}: {objects} as of {}", now.whole_seconds()));
            diagnosis.print(screen);
        }
        Ok(diagnosis.verdict(&self.thresholds))
    }
}

/// Lists each kind that the rules or the health summary read. Returns the server's URL and what was listed.
async fn list_cluster(global: &GlobalArgs, settings: &Settings) -> Result<(String, Vec<Observation>)> {
    let redactor = Redactor::new(driftlog_store::random_key()?).with(settings.redact.clone());
    let names = health_kinds().map(|kind| resource(&kind)).collect();
    let plan = Plan { needs: needs(settings).cloned().collect(), names, ..Plan::default() };

    let connection = Connection::open(&global.target()).await?;
    let observations = connection.snapshot(&plan, &redactor).await?;
    Ok((connection.server().into(), observations))
}

fn failure_to_list(observation: &Observation) -> Option<String> {
    match observation {
        Observation::Sight {
            scope,
            sight: CoverageChange::Forbidden { message } | CoverageChange::Lost { message },
        } => Some(format!("{scope} is left out: {message}")),
        _ => None,
    }
}

/// Runs the engine over the listed objects as one batch.
fn diagnose(settings: &Settings, observations: Vec<Observation>, now: Time) -> Diagnosis {
    let mut driver = Driver::new(State::default(), 1);
    let mut report = Report::default();
    let Ok(()) = driver.feed(now, snapshot_inputs(settings, observations), |entry, state| {
        report.apply(ReplayStep::Entry(entry, state));
        Ok::<_, Infallible>(())
    });

    let objects = driver.state().objects().count() as u64;
    Diagnosis {
        report,
        skipped: driver.engine().skipped(),
        health: health(driver.state(), now),
        as_of: AsOf { time: now, is_snapshot: true },
        totals: Totals { events: objects, objects },
    }
}
