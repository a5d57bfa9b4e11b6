//! `check`: lists a live cluster once, runs the rules over it, and prints the diagnosis. It writes nothing anywhere.

use std::collections::BTreeSet;
use std::convert::Infallible;

use anyhow::{Result, ensure};
use driftlog_adapters::{Connection, Observation};
use driftlog_daemon::{snapshot_inputs, watch_plan};
use driftlog_engine::{
    CoverageChange, Driver, Kind, Redactor, Scope, Settings, State, Time, WatchList, health, health_kinds, needs,
};
use driftlog_replay::{ReplayStep, Report};
use serde_json::json;

use crate::cli::args::{ConfigArgs, Namespaces, Output, as_in_kubectl};
use crate::cli::blind_spots;
use crate::cli::config::Loader;
use crate::cli::diagnosis::{Diagnosis, FailureThresholds};
use crate::cli::exit::{EnvironmentError, Verdict};
use crate::cli::global_args::GlobalArgs;
use crate::cli::resource_names::resource;
use crate::cli::runtime::block_on;
use crate::cli::time_arg;
use crate::render::decisions::AsOf;
use crate::render::health::OtherTrouble;
use crate::render::json::{self, Totals};
use crate::render::terminal::{Screen, warn};
use crate::render::text::count;

const NAMESPACE_ADVICE: &str = "this account may not list across the cluster; for its own namespaces, pass -n NAME";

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
        let Listing { server, observations, down_groups } = block_on(list_cluster(global, &settings))??;

        let mut warnings = failures_to_list(&observations, &settings);
        if !observations.iter().any(|observation| matches!(observation, Observation::Listed { .. })) {
            let why = warnings.first().map_or("it serves none of the kinds", String::as_str);
            return Err(EnvironmentError(format!("nothing can be listed at {server}: {why}")).into());
        }
        warnings
            .extend(down_groups.iter().map(|group| format!("the API group {group} is left out: it does not answer")));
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

struct Listing {
    server: String,
    observations: Vec<Observation>,
    /// The API groups that a pattern selects, and that could not be asked for their kinds.
    down_groups: Vec<String>,
}

/// Lists each kind that `run` would record.
async fn list_cluster(global: &GlobalArgs, settings: &Settings) -> Result<Listing> {
    let redactor = Redactor::new(driftlog_store::random_key()?).with(settings.redact.clone());
    let connection = Connection::open(&global.target()).await?;
    for name in &settings.namespaces {
        // A list in a misspelt namespace succeeds, and would show nothing failing.
        ensure!(connection.has_namespace(name).await.unwrap_or(true), "the cluster has no namespace {name}");
    }

    let list = WatchList::new(&settings.watch);
    let mut plan = watch_plan(settings);
    let mut down_groups = Vec::new();
    if list.patterns().is_empty() {
        // A list of names says what the daemon keeps, and must not blind the health summary.
        plan.optional_names.extend(health_kinds().map(|kind| resource(&kind)));
    } else {
        let unread = connection.catalog().await?.unread_groups.into_iter();
        down_groups.extend(unread.filter(|group| list.covers_group(group)).map(String::from));
    }
    let observations = connection.snapshot_in(&settings.namespaces, &plan, &redactor).await?;
    Ok(Listing { server: connection.server().into(), observations, down_groups })
}

/// Returns a warning for each scope that could not be listed, but only one for all the forbidden kinds that no rule
/// reads.
fn failures_to_list(observations: &[Observation], settings: &Settings) -> Vec<String> {
    let is_read = |scope: &Scope| {
        needs(settings).any(|need| need.kind == scope.kind && (need.namespace.is_none() || need.scope() == *scope))
    };
    let mut warnings = Vec::new();
    let mut forbidden = BTreeSet::new();
    for observation in observations {
        let Observation::Sight { scope, sight } = observation else { continue };
        match sight {
            CoverageChange::Forbidden { .. } if !is_read(scope) => _ = forbidden.insert(&scope.kind),
            CoverageChange::Forbidden { message } | CoverageChange::Lost { message } => {
                warnings.push(format!("{scope} is left out: {message}"));
            }
            _ => {}
        }
    }

    if settings.namespaces.is_empty() && forbidden.contains(&Kind::of("v1", "Pod")) {
        warnings.insert(0, NAMESPACE_ADVICE.into());
    }
    if !forbidden.is_empty() {
        let some = Vec::from_iter(forbidden.iter().take(5).map(ToString::to_string)).join(", ");
        warnings.push(format!("left out as forbidden: {}, such as {some}", count(forbidden.len(), "kind")));
    }
    warnings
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
    Diagnosis {
        report,
        blind_spots: blind_spots::worth_showing(&skipped, driver.state()),
        skipped,
        health: health(driver.state(), now),
        other_trouble: OtherTrouble { counts_pending_findings: true, has_urgent_alert: false },
        as_of: AsOf { time: now, is_snapshot: true },
        totals: Totals { events: objects, objects },
    }
}
