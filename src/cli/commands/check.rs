//! `check`: lists a live cluster once, runs the rules over it, and prints the diagnosis. It writes nothing anywhere.

use std::convert::Infallible;

use anyhow::Result;
use driftlog_adapters::Observation;
use driftlog_daemon::snapshot_inputs;
use driftlog_engine::{Driver, Settings, State, Time, health};
use driftlog_replay::{Investigator, Past, ReplayStep, Report};
use serde_json::json;

use crate::analysis::blind_rules;
use crate::cli::args::{ConfigArgs, Namespaces, Output, as_in_kubectl};
use crate::cli::config::Loader;
use crate::cli::diagnosis::{Diagnosis, FailureThresholds};
use crate::cli::exit::Verdict;
use crate::cli::global_args::GlobalArgs;
use crate::cli::live::{self, LiveLook};
use crate::cli::time_arg;
use crate::render::decisions::AsOf;
use crate::render::health::OtherTrouble;
use crate::render::json::{self, Totals};
use crate::render::terminal::{Screen, warn};
use crate::render::text::count;

#[derive(clap::Args)]
#[command(mut_arg("namespaces", as_in_kubectl))]
pub struct Args {
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    only: Namespaces,
    #[command(flatten)]
    thresholds: FailureThresholds,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self, global: &GlobalArgs, screen: &mut Screen) -> Result<Verdict> {
        let settings = Loader { namespaces: self.only.namespaces, ..self.config.loader() }.load()?.observing();
        let LiveLook { server, observations, warnings } = live::look(global, &settings)?;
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

/// Runs the engine over the listed objects as one batch.
fn diagnose(settings: &Settings, observations: Vec<Observation>, now: Time) -> Diagnosis {
    let mut driver = Driver::new(State::default(), 1);
    let mut report = Report::default();
    let Ok(()) = driver.feed(now, snapshot_inputs(settings, observations), |entry, state| {
        report.apply(ReplayStep::Entry(entry, state));
        Ok::<_, Infallible>(())
    });

    let objects = driver.state().objects().count() as u64;
    let skipped = driver.engine().skipped();
    let health = health(driver.state(), now);
    let past = Past::of_state(driver.state());
    let causes = Investigator::new(&past, driver.state(), &health, now).likely_causes(&health);
    Diagnosis {
        report,
        blind_spots: blind_rules::worth_showing(&skipped, driver.state()),
        skipped,
        health,
        causes,
        other_trouble: OtherTrouble { counts_pending_findings: true, has_urgent_alert: false },
        as_of: AsOf { time: now, is_snapshot: true },
        totals: Totals { events: objects, objects },
    }
}
