//! The `mirrors` view: one row for each HostedCluster, comparing its mirrors with the management cluster's policies.

use serde_json::{Value, json};

use super::definition::{Definition, RowContext};
use crate::object::typed::Projection;
use crate::rules::openshift::kinds::hypershift::HostedCluster;
use crate::rules::openshift::mirror_overrides::{self, Pairs};

pub(super) static VIEW: Definition = Definition {
    columns: &["namespace", "name", "state", "missing", "surplus"],
    kind: || HostedCluster::KIND,
    is_subject: |kind| *kind == HostedCluster::KIND,
    compute,
    ..Definition::DEFAULTS
};

fn compute(cx: &RowContext) -> Option<Value> {
    let cluster = cx.subject::<HostedCluster>()?;
    let wanted = mirror_overrides::wanted(cx);
    let actual = mirror_overrides::actual(cx, cluster);
    let [missing, surplus] = actual.as_ref().map(|actual| wanted.compare(actual)).unwrap_or_default();
    let state = if !missing.is_empty() || !surplus.is_empty() {
        "Stale"
    } else if actual.is_some() && wanted.complete {
        "InStep"
    } else {
        "Unknown"
    };

    Some(json!({
        "namespace": cluster.namespace(),
        "name": cluster.name(),
        "state": state,
        "wanted": as_text(&wanted.pairs),
        "actual": actual.as_ref().map(as_text),
        "missing": missing,
        "surplus": surplus,
    }))
}

fn as_text(pairs: &Pairs) -> Vec<String> {
    pairs.iter().map(|(source, mirror)| format!("{source}={mirror}")).collect()
}
