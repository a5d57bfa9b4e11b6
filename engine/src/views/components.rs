//! The `components` view: one row for each ControlPlaneComponent, beside the status of its HostedCluster.

use serde_json::{Value, json};

use super::definition::{Definition, RowContext};
use crate::object::typed::Projection;
use crate::reads::{Reader, Typed};
use crate::rules::openshift::kinds::hypershift::{Component, HostedCluster, control_plane_namespace};
use crate::rules::openshift::premature_available;

pub(super) static VIEW: Definition = Definition {
    columns: &["namespace", "name", "available", "rolloutComplete", "hostedCluster", "clusterAvailable", "message"],
    kind: || Component::KIND,
    is_subject: |kind| *kind == Component::KIND,
    compute,
    ..Definition::DEFAULTS
};

fn compute(cx: &RowContext) -> Option<Value> {
    let component = cx.subject::<Component>()?;
    let conditions = &component.status.conditions;
    let cluster = hosted_cluster_in(cx, component.namespace());
    let cluster_condition = |name| cluster?.fields().status.conditions.status(name);
    Some(json!({
        "namespace": component.namespace(),
        "name": component.name(),
        "available": conditions.status("Available"),
        "rolloutComplete": conditions.status("RolloutComplete"),
        "hostedCluster": cluster.map(|cluster| cluster.key().path()),
        "clusterAvailable": cluster_condition("Available"),
        "initialRolloutComplete": cluster_condition(premature_available::GATE),
        "message": conditions.get("Available").filter(|found| !found.is_true()).map(|found| found.message_or_reason()),
    }))
}

/// Finds the cluster whose control plane runs in a namespace such as `clusters-shop`.
///
/// It first tries each hyphen as the end of the cluster's own namespace. Reading every cluster would make a change to
/// one of them recompute the components of all. That is needed only for a name with dots, which become hyphens.
fn hosted_cluster_in<'a>(reader: &Reader<'a>, namespace: &str) -> Option<Typed<'a, HostedCluster>> {
    let mut hyphens = namespace.match_indices('-');
    let by_name = hyphens.find_map(|(at, _)| reader.get::<HostedCluster>(&namespace[..at], &namespace[at + 1..]));
    by_name.or_else(|| {
        let mut with_dots = reader.all::<HostedCluster>().into_iter().filter(|cluster| cluster.name().contains('.'));
        with_dots.find(|cluster| control_plane_namespace(cluster.key()) == namespace)
    })
}
