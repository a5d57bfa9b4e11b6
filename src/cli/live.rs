//! Lists a live cluster once, for the subcommands that need no store.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use driftlog_adapters::{Connection, Observation};
use driftlog_daemon::watch_plan;
use driftlog_engine::{CoverageChange, Kind, Redactor, Scope, Settings, WatchList, health_kinds, needs};

use super::exit::EnvironmentError;
use super::global_args::GlobalArgs;
use super::resource_names::resource;
use super::runtime::block_on;
use crate::render::text::count;

const NAMESPACE_ADVICE: &str = "this account may not list across the cluster; for its own namespaces, pass -n NAME";

pub struct LiveLook {
    pub server: String,
    pub observations: Vec<Observation>,
    /// What could not be listed. They are not printed yet.
    pub warnings: Vec<String>,
}

/// Fails if nothing at all can be listed.
pub fn look(global: &GlobalArgs, settings: &Settings) -> Result<LiveLook> {
    let Listing { server, observations, down_groups } = block_on(list_cluster(global, settings))??;

    let mut warnings = failures_to_list(&observations, settings);
    if !observations.iter().any(|observation| matches!(observation, Observation::Listed { .. })) {
        let why = warnings.first().map_or("it serves none of the kinds", String::as_str);
        return Err(EnvironmentError(format!("nothing can be listed at {server}: {why}")).into());
    }
    warnings.extend(down_groups.iter().map(|group| format!("the API group {group} is left out: it does not answer")));
    Ok(LiveLook { server, observations, warnings })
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
