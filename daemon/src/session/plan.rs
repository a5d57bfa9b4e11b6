//! What to watch, and from which position.

use driftlog_adapters::{Plan, VersionInventory};
use driftlog_engine::{KnownKind, Settings, State, WatchList, WatchPosition, needs};

/// No rule reads these, but on OpenShift they are the first place to look when something is unhealthy.
/// So they are watched with any `watch` list that does not exclude them.
const WATCHED_IF_INSTALLED: [&str; 2] =
    ["clusteroperators.config.openshift.io", "machineconfigpools.machineconfiguration.openshift.io"];

/// Engines before this version redacted less than the current one does.
const FIRST_ENGINE_WITH_CURRENT_REDACTION: u32 = 2;

/// What a daemon with these settings watches: the kinds that its rules read, and those that `watch` selects.
pub fn watch_plan(settings: &Settings) -> Plan {
    let list = WatchList::new(&settings.watch);
    let is_undecided =
        |KnownKind { kind, plural, .. }| !list.covers_group(&kind.group) && list.exclusion_of(&kind, plural).is_none();
    let optional = WATCHED_IF_INSTALLED.into_iter().filter(|name| KnownKind::named(name).is_some_and(is_undecided));
    Plan {
        needs: needs(settings).cloned().collect(),
        names: settings.watch.clone(),
        optional_names: optional.map(String::from).collect(),
        ..Plan::default()
    }
}

pub(super) fn log_overridden_exclusions(settings: &Settings) {
    for warning in settings.overridden_exclusions() {
        tracing::warn!("{warning}");
    }
}

/// As [`watch_plan`], with each watch going on from where `state` ends.
pub(super) fn resume_plan(settings: &Settings, state: &State) -> Plan {
    // Listing again redacts every object again, so a secret that an older engine missed leaves the live state.
    let last_start = state.ledger().started();
    let must_list = last_start.is_some_and(|started| started.engine < FIRST_ENGINE_WITH_CURRENT_REDACTION);

    let mut plan = watch_plan(settings);
    for (scope, coverage) in state.ledger().coverage() {
        let mut coverage = coverage.clone();
        if must_list {
            coverage.cursor = WatchPosition::default();
        }
        plan.cursors.insert(scope.clone(), coverage);

        let objects = state.select(&scope.into()).into_iter().map(|version| &*version.object);
        plan.censuses.insert(scope.clone(), VersionInventory::of(objects));
    }
    plan
}

#[cfg(test)]
mod tests {
    use driftlog_engine::{Batch, CoverageChange, Entry, Kind, Notice, Scope, Started, Time};

    use super::*;

    #[test]
    fn a_store_of_an_earlier_redaction_is_listed_again_and_any_other_is_resumed() {
        for (engine, cursor) in [(1, ""), (Started::current().engine, "7")] {
            let mut started = Started::current();
            started.engine = engine;
            let scope = Scope::new(Kind::of("v1", "ConfigMap"), None);
            let sight = CoverageChange::Listed { api_version: "v1".into(), version: "7".into() };
            let inputs = vec![Notice::Started(started).into(), Notice::Sight { scope: scope.clone(), sight }.into()];
            let mut state = State::default();
            state.apply(&Entry { batch: Batch { seq: 1, time: Time::default(), inputs }, decisions: Vec::new() });
            assert_eq!(&*resume_plan(&Settings::default(), &state).cursors[&scope].cursor, cursor);
        }
    }
}
