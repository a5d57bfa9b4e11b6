//! Warnings that a question is about something that the recording lacks, so that an empty answer proves nothing.

use driftlog_engine::{Coverage, Kind, Query, State, Time, WatchStatus};
use driftlog_replay::KindName;

use super::objects::resource;

/// `pods were not recorded` or `only some pods were recorded`, unless the state has all of them. The caller adds what
/// follows from that. The state must hold the kind's objects.
pub fn shortfall(kind: &Kind, namespace: Option<&str>, state: &State) -> Option<String> {
    if state.ledger().knows(kind, namespace) {
        return None;
    }
    let resource = resource(kind);
    let has_objects = |namespace| !state.select(&Query::all(kind.clone(), namespace)).is_empty();
    if !is_known_anywhere(kind, state) && !has_objects(None) {
        return Some(format!("{resource} were not recorded"));
    }
    // Cluster-wide objects have the empty namespace, and are shown whichever one is asked for.
    Some(match namespace.filter(|_| !has_objects(namespace) && !has_objects(Some(""))) {
        Some(namespace) => format!("{resource} were not recorded in namespace {namespace}"),
        None => format!("only some {resource} were recorded"),
    })
}

/// `pods were last captured at …`, if there is a snapshot after `time` and the kind is in none of those.
pub fn since(time: Time, kind: &Kind, namespace: Option<&str>, state: &State) -> Option<String> {
    // A stream of events is captured too, from its first event on. It has no API version, or else a position.
    let is_snapshot = |coverage: &Coverage| {
        coverage.status == WatchStatus::Captured && !coverage.api_version.is_empty() && coverage.cursor.is_empty()
    };
    state.ledger().coverage().find(|(_, coverage)| is_snapshot(coverage) && coverage.since > time)?;
    let is_asked = |own: Option<&str>| own.zip(namespace).is_none_or(|(own, asked)| own == asked);
    let of_kind =
        state.ledger().coverage().filter(|(scope, _)| scope.kind == *kind && is_asked(scope.namespace.as_deref()));
    let last = of_kind.map(|(_, coverage)| if is_snapshot(coverage) { coverage.since } else { Time::MAX }).max()?;
    (last <= time).then(|| format!("{} were last captured at {last}", resource(kind)))
}

fn is_known_anywhere(kind: &Kind, state: &State) -> bool {
    state.ledger().coverage().any(|(scope, coverage)| scope.kind == *kind && coverage.known)
}

/// A warning if the name fits no kind that was recorded.
pub fn kind(name: &KindName, state: &State) -> Option<String> {
    let known = state.ledger().coverage().filter(|(_, coverage)| coverage.known).map(|(scope, _)| &scope.kind);
    let mut recorded = known.chain(state.objects().map(|version| &version.object.key().kind));
    (!recorded.any(|kind| name.fits(kind))).then(|| format!("no kind called \"{name}\" was recorded"))
}

/// A warning if nothing of the namespace was recorded. The state must hold every kind.
pub fn namespace(name: &str, state: &State) -> Option<String> {
    let is_covered =
        state.ledger().coverage().any(|(scope, coverage)| coverage.known && scope.namespace.as_deref() == Some(name));
    let mut keys = state.objects().map(|version| version.object.key());
    let has_objects = keys.any(|key| key.namespace == name || key.kind.name == "Namespace" && key.name == name);
    (!is_covered && !has_objects).then(|| format!("nothing was recorded in namespace {name}"))
}

/// A warning if the rule reads a kind that was not recorded.
pub fn for_rule(rule: &str, state: &State) -> Option<String> {
    let needs = state.ledger().settings().rule_named(rule)?.needs.iter();
    let lacking: Vec<String> =
        needs.filter(|need| !is_known_anywhere(&need.kind, state)).map(|need| resource(&need.kind)).collect();
    (!lacking.is_empty())
        .then(|| format!("{rule} reads what was not recorded, so it may have missed a fault: {}", lacking.join("; ")))
}
