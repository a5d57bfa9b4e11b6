//! Warnings that a question is about something that was not recorded, so that an empty answer proves nothing.

use driftlog_engine::{Coverage, Kind, KindName, Query, State, Time, WatchStatus};

use crate::cli::resource_names::resource;

/// Returns a phrase such as `pods were not recorded` or `only some pods were recorded`, unless all of them were.
///
/// The caller adds what follows from that. The state must have been read with the objects of this kind.
pub fn objects(kind: &Kind, namespace: Option<&str>, state: &State) -> Option<String> {
    if state.ledger().knows(kind, namespace) {
        return None;
    }
    let resource = resource(kind);
    let has_objects = |namespace| !state.select(&Query::all(kind.clone(), namespace)).is_empty();
    if !is_listed_anywhere(kind, state) && !has_objects(None) {
        return Some(format!("{resource} were not recorded"));
    }
    // Cluster-scoped objects have the empty namespace, and are shown whichever namespace is asked for.
    Some(match namespace {
        Some(name) if !has_objects(namespace) && !has_objects(Some("")) => {
            format!("{resource} were not recorded in namespace {name}")
        }
        _ => format!("only some {resource} were recorded"),
    })
}

/// Returns `pods were last captured at …`, if there are snapshots after `time` and none of them holds the kind.
pub fn in_snapshots_after(time: Time, kind: &Kind, namespace: Option<&str>, state: &State) -> Option<String> {
    // A stream of events also has the status `Captured`. Unlike a snapshot, it has a cursor or lacks an API version.
    let is_snapshot = |coverage: &Coverage| {
        coverage.status == WatchStatus::Captured && !coverage.api_version.is_empty() && coverage.cursor.is_empty()
    };
    if !state.ledger().coverage().any(|(_, coverage)| is_snapshot(coverage) && coverage.since > time) {
        return None;
    }

    let is_asked_for = |covered: Option<&str>| covered.zip(namespace).is_none_or(|(covered, asked)| covered == asked);
    let of_kind =
        state.ledger().coverage().filter(|(scope, _)| scope.kind == *kind && is_asked_for(scope.namespace.as_deref()));
    let last = of_kind.map(|(_, coverage)| if is_snapshot(coverage) { coverage.since } else { Time::MAX }).max()?;
    (last <= time).then(|| format!("{} were last captured at {last}", resource(kind)))
}

/// Returns a warning if the name fits no kind that was recorded.
pub fn kind(name: &KindName, state: &State) -> Option<String> {
    let listed = state.ledger().coverage().filter(|(_, coverage)| coverage.known).map(|(scope, _)| &scope.kind);
    let mut recorded = listed.chain(state.objects().map(|version| &version.object.key().kind));
    (!recorded.any(|kind| name.fits(kind))).then(|| format!("no kind called \"{name}\" was recorded"))
}

/// Returns a warning if nothing was recorded in the namespace. The state must have been read with every kind.
pub fn namespace(name: &str, state: &State) -> Option<String> {
    let is_listed =
        state.ledger().coverage().any(|(scope, coverage)| coverage.known && scope.namespace.as_deref() == Some(name));
    let mut keys = state.objects().map(|version| version.object.key());
    let has_objects = keys.any(|key| key.namespace == name || key.kind.name == "Namespace" && key.name == name);
    (!is_listed && !has_objects).then(|| format!("nothing was recorded in namespace {name}"))
}

/// Returns a warning if the rule reads a kind that was not recorded.
pub fn for_rule(rule: &str, state: &State) -> Option<String> {
    let needs = state.ledger().settings().rule_named(rule)?.needs.iter();
    let missing: Vec<String> =
        needs.filter(|need| !is_listed_anywhere(&need.kind, state)).map(|need| resource(&need.kind)).collect();
    if missing.is_empty() {
        return None;
    }
    Some(format!("{rule} reads kinds that were not recorded, so it may have missed a fault: {}", missing.join("; ")))
}

/// Whether the kind was listed in full in at least one namespace.
fn is_listed_anywhere(kind: &Kind, state: &State) -> bool {
    state.ledger().coverage().any(|(scope, coverage)| scope.kind == *kind && coverage.known)
}
