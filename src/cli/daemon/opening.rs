//! What a session begins with: what to watch, the gaps to record, and what to say of the store that it found.

use std::collections::BTreeSet;

use driftlog_adapters::{Census, Plan};
use driftlog_engine::{
    Coverage, FindingState, Input, Ledger, Mode, Notice, Position, Scope, Settings, State, WatchStatus, needs,
};
use driftlog_store::Recovery;

use super::health::Condition;
use crate::render::terminal::count;

/// No rule reads these, but on OpenShift they are the first place to look for ill health.
const WHERE_INSTALLED: [&str; 2] =
    ["clusteroperators.config.openshift.io", "machineconfigpools.machineconfiguration.openshift.io"];

const FIRST_ENGINE_OF_THIS_REDACTION: u32 = 2;

pub fn plan(settings: &Settings) -> Plan {
    let (names, optional_names) = (settings.watch.clone(), WHERE_INSTALLED.map(String::from).into());
    Plan { needs: needs(settings).cloned().collect(), names, optional_names, ..Plan::default() }
}

/// The plan that goes on from where `state` ends.
pub fn resuming_plan(settings: &Settings, state: &State) -> Plan {
    let census = |scope: &Scope| Census::of(state.select(&scope.into()).into_iter().map(|version| &*version.object));
    let coverage = || state.ledger().coverage();
    // A new list has every object redacted again, so that what an earlier engine let through leaves the live state.
    let must_list = state.ledger().started().is_some_and(|started| started.engine < FIRST_ENGINE_OF_THIS_REDACTION);
    let cursor = |seen: &Coverage| {
        let mut seen = seen.clone();
        if must_list {
            seen.cursor = Position::default();
        }
        seen
    };
    Plan {
        cursors: coverage().map(|(scope, seen)| (scope.clone(), cursor(seen))).collect(),
        censuses: coverage().map(|(scope, _)| (scope.clone(), census(scope))).collect(),
        ..plan(settings)
    }
}

/// Why the record is broken before a start, where the store is the cause.
pub fn gap(health: Condition, recovery: &Recovery) -> Option<Input> {
    let reason = match (recovery.damage.iter().find(|damage| !damage.is_torn_tail), health) {
        (Some(damage), _) => format!("the log is damaged: {damage}"),
        (None, Condition::StoreFailed { cause, .. }) => format!("the store failed: {cause}"),
        _ => return None,
    };
    Some(Notice::Gap { reason }.into())
}

pub fn log_ready(state: &State) {
    let watches = state.ledger().coverage().filter(|(_, coverage)| coverage.status == WatchStatus::Watching);
    let kinds = BTreeSet::from_iter(watches.map(|(scope, _)| &scope.kind));
    tracing::info!("ready: following {} of {}", count(state.objects().count(), "object"), count(kinds.len(), "kind"));
}

pub fn log_leftovers(ledger: &Ledger) {
    let open = ledger.findings().filter(|finding| finding.state == FindingState::Open).count();
    if open > 0 {
        let waiting = count(ledger.remedies().filter(|remedy| remedy.awaits_person()).count(), "command");
        tracing::warn!("from the last run: {}, and {waiting} waiting for a person", count(open, "open finding"));
    }
}

/// `observe mode, with storage-endpoint in enforce mode`.
pub fn modes(settings: &Settings) -> String {
    let exception = |name| match (settings.mode_of(name), &settings.rule(name).selector) {
        (mode, Some(selector)) if mode > Mode::Observe => Some(format!("{name} in {mode} mode for {selector} only")),
        (mode, _) => (mode != settings.mode).then(|| format!("{name} in {mode} mode")),
    };
    let own: Vec<String> = settings.all_rules().filter_map(|rule| exception(rule.name)).collect();
    format!("{} mode{}{}", settings.mode, if own.is_empty() { "" } else { ", with " }, own.join(" and "))
}

pub fn log_recovery(recovery: &Recovery) {
    for damage in &recovery.damage {
        if damage.is_torn_tail {
            tracing::info!("the last run ended in mid-write; the unfinished bytes are set aside: {damage}");
        } else {
            tracing::error!("part of the log cannot be read; its bytes are kept, and the rest is served: {damage}");
        }
    }
    if recovery.lost.is_some() {
        tracing::warn!(
            "a pause may be among the lost records, so each command needs approval until `driftlog resume --enforce`"
        );
    }
    if let Some(why) = &recovery.views_rebuilt {
        tracing::info!("the views are rebuilt from the log: {why}");
    }
}

#[cfg(test)]
mod tests {
    use driftlog_engine::{Batch, Entry, Kind, Sight, Started, Time};

    use super::*;

    #[test]
    fn a_store_of_an_earlier_redaction_is_listed_again_and_any_other_is_resumed() {
        for (engine, cursor) in [(1, ""), (Started::current().engine, "7")] {
            let mut started = Started::current();
            started.engine = engine;
            let scope = Scope::new(Kind::of("v1", "ConfigMap"), None);
            let sight = Sight::Listed { api_version: "v1".into(), version: "7".into() };
            let inputs = vec![Notice::Started(started).into(), Notice::Sight { scope: scope.clone(), sight }.into()];
            let mut state = State::default();
            state.apply(&Entry { batch: Batch { seq: 1, time: Time::default(), inputs }, decisions: Vec::new() });
            assert_eq!(&*resuming_plan(&Settings::default(), &state).cursors[&scope].cursor, cursor);
        }
    }
}
