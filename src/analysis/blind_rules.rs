//! Chooses which of the rules that lacked data are worth a line. Those for a platform that the cluster lacks are not.

use driftlog_engine::{Kind, Skipped, State, WatchStatus, rule_named};

const HYPERSHIFT: &str = "hypershift.openshift.io";

pub fn worth_showing(skipped: &[Skipped], state: &State) -> Vec<Skipped> {
    let has_hypershift = has_trace_of(state, HYPERSHIFT, "hypershift");
    let has_openshift = has_trace_of(state, "openshift.io", "openshift") || has_trace_of(state, "coreos.com", "olm");
    let is_relevant = |skipped: &&Skipped| {
        let Some(rule) = rule_named(&skipped.rule) else { return true };
        let reads = |group: &str| rule.needs.iter().any(|need| need.kind.group.ends_with(group));
        if reads(HYPERSHIFT) {
            has_hypershift
        } else {
            has_openshift || !reads("openshift.io") && !reads("operators.coreos.com")
        }
    };
    skipped.iter().filter(is_relevant).cloned().collect()
}

/// Whether the cluster has a kind or a definition of the API group, or a namespace whose name has this start.
fn has_trace_of(state: &State, group: &str, namespace: &str) -> bool {
    let is_of_group = |kind: &Kind| kind.group.ends_with(group);
    let mut served = state.ledger().coverage().filter(|(_, coverage)| coverage.status != WatchStatus::NotInstalled);
    served.any(|(scope, _)| is_of_group(&scope.kind))
        || state.objects().map(|version| version.object.key()).any(|key| match key.kind.name.as_str() {
            "CustomResourceDefinition" => key.name.ends_with(group),
            "Namespace" => key.name.starts_with(namespace),
            _ => is_of_group(&key.kind) || key.namespace.starts_with(namespace),
        })
}
