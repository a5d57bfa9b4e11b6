//! The five views: what each rule's corner of the cluster looks like, one row an object.

use serde_json::{Value, json};

use crate::object::typed::Projection;
use crate::reads::Reader;
use crate::record::words;
use crate::rules::kubernetes::node::{Node, ZONE};
use crate::rules::openshift::kinds::config::Registry;
use crate::rules::openshift::kinds::hypershift::{
    CLUSTER, Component, HostedCluster, NODE_SIZE, PAIR, REQUEST_SERVING, control_plane_namespace,
};
use crate::rules::openshift::kinds::olm::{Csv, Subscription};
use crate::rules::openshift::{mirror_overrides, operator_upgrade, premature_available, storage_endpoint};
use crate::{Kind, Query, State};

words! {
    pub enum View {
        Components = "components",
        Nodes = "nodes",
        Mirrors = "mirrors",
        Storage = "storage",
        Operators = "operators",
    }
}

/// The name of a field in a view's rows.
pub type Column = &'static str;

impl View {
    /// The fields that a table shows, in order. Rows may have more.
    pub fn columns(self) -> &'static [Column] {
        match self {
            View::Components => {
                &["namespace", "name", "available", "rolloutComplete", "hostedCluster", "clusterAvailable", "message"]
            }
            View::Nodes => &["name", "status", "zone", "requestServing", "pair", "cluster", "size"],
            View::Mirrors => &["namespace", "name", "state", "missing", "surplus"],
            View::Storage => &["name", "managementState", "backend", "storageExists", "state", "drift"],
            View::Operators => &["namespace", "subscription", "csv", "phase", "replaces", "planPhase", "reason"],
        }
    }

    /// The kind that the rows are about.
    pub fn kind(self) -> Kind {
        match self {
            View::Components => Component::KIND,
            View::Nodes => Node::KIND,
            View::Mirrors => HostedCluster::KIND,
            View::Storage => Registry::KIND,
            View::Operators => Csv::KIND,
        }
    }

    /// The rows, by namespace and name, and a line for each object that could not be read.
    pub fn rows(self, state: &State) -> (Vec<Value>, Vec<String>) {
        let reader = Reader::new(state);
        let rows = match self {
            View::Components => components(&reader),
            View::Nodes => nodes(&reader),
            View::Mirrors => mirrors(&reader),
            View::Storage => storage(&reader),
            View::Operators => operators(&reader),
        };
        (rows, reader.into_reads().unreadable.iter().map(|(key, error)| format!("{key}: {error}")).collect())
    }
}

fn components(reader: &Reader) -> Vec<Value> {
    let clusters = reader.all::<HostedCluster>().into_iter();
    let owners: std::collections::BTreeMap<_, _> = clusters.map(|c| (control_plane_namespace(c.key()), c)).collect();
    let rows = reader.all::<Component>().into_iter().map(|component| {
        let (conditions, owner) = (&component.status.conditions, owners.get(component.namespace()));
        json!({
            "namespace": component.namespace(),
            "name": component.name(),
            "available": conditions.status("Available"),
            "rolloutComplete": conditions.status("RolloutComplete"),
            "hostedCluster": owner.map(|owner| owner.key().path()),
            "clusterAvailable": owner.and_then(|owner| owner.status.conditions.status("Available")),
            "initialRolloutComplete": owner.and_then(|owner| owner.status.conditions.status(premature_available::GATE)),
            "message": conditions.get("Available").filter(|found| !found.is_true()).map(|found| found.words()),
        })
    });
    rows.collect()
}

fn nodes(reader: &Reader) -> Vec<Value> {
    let rows = reader.all::<Node>().into_iter().map(|node| {
        let ready = node.status.conditions.is_true("Ready");
        let words = [
            (ready, "Ready"),
            (!ready, "NotReady"),
            (node.spec.unschedulable, "SchedulingDisabled"),
            (node.meta.is_terminating(), "Terminating"),
        ];
        let status: Vec<&str> = words.iter().filter(|(applies, _)| *applies).map(|(_, word)| *word).collect();
        json!({
            "name": node.name(),
            "status": status.join(","),
            "zone": node.meta.label(ZONE),
            "requestServing": node.meta.label(REQUEST_SERVING).is_some(),
            "pair": node.meta.label(PAIR),
            "cluster": node.meta.label(CLUSTER),
            "size": node.meta.label(NODE_SIZE),
            "taints": node.spec.taints,
        })
    });
    rows.collect()
}

fn mirrors(reader: &Reader) -> Vec<Value> {
    let wanted = mirror_overrides::wanted(reader);
    let spell = |pairs: &mirror_overrides::Pairs| Vec::from_iter(pairs.iter().map(|(s, m)| format!("{s}={m}")));
    let rows = reader.all::<HostedCluster>().into_iter().map(|cluster| {
        let actual = mirror_overrides::actual(reader, cluster);
        let [missing, surplus] = actual.as_ref().map(|actual| wanted.compare(actual)).unwrap_or_default();
        let state = match () {
            () if !missing.is_empty() || !surplus.is_empty() => "Stale",
            () if actual.is_some() && wanted.complete => "InStep",
            () => "Unknown",
        };
        json!({
            "namespace": cluster.namespace(),
            "name": cluster.name(),
            "state": state,
            "wanted": spell(&wanted.pairs),
            "actual": actual.as_ref().map(spell),
            "missing": missing,
            "surplus": surplus,
        })
    });
    rows.collect()
}

fn storage(reader: &Reader) -> Vec<Value> {
    let rows = reader.all::<Registry>().into_iter().map(|registry| {
        let drift: Vec<String> = storage_endpoint::drift(&registry).into_iter().map(|drift| drift.text).collect();
        json!({
            "name": registry.name(),
            "managementState": registry.spec.management_state,
            "backend": storage_endpoint::backends(&registry.spec.storage),
            "storageExists": registry.status.conditions.status("StorageExists"),
            "state": if drift.is_empty() { "InStep" } else { "Drifted" },
            "drift": drift,
            "spec": registry.spec.storage,
            "status": registry.status.storage,
        })
    });
    rows.collect()
}

/// One row for each CSV that is not a copy, and one for each Subscription that has none of them.
fn operators(reader: &Reader) -> Vec<Value> {
    let text = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    let mut unmatched = reader.all::<Subscription>();
    let mut rows = Vec::new();
    for version in reader.state.select(&Query::all(Csv::KIND, None)) {
        let Some(csv) = operator_upgrade::original(reader, &version.object) else { continue };
        let (subscription, plan) =
            (operator_upgrade::subscription_of(reader, csv), operator_upgrade::plan_of(reader, csv));
        unmatched.retain(|other| Some(other.key()) != subscription.map(|own| own.key()));
        rows.push(json!({
            "namespace": csv.namespace(),
            "subscription": subscription.map(|subscription| subscription.name()),
            "csv": csv.name(),
            "phase": text(&csv.status.phase),
            "replaces": text(&csv.spec.replaces),
            "installPlan": plan.map(|plan| plan.name()),
            "planPhase": plan.and_then(|plan| text(&plan.status.phase)),
            "reason": text(&csv.status.reason),
            "message": text(&csv.status.message),
        }));
    }
    rows.extend(unmatched.into_iter().map(|subscription| {
        json!({
            "namespace": subscription.namespace(),
            "subscription": subscription.name(),
            "csv": text(&subscription.status.installed_csv),
            "phase": null,
            "replaces": null,
            "installPlan": null,
            "planPhase": null,
            "reason": text(&subscription.status.state),
            "message": null,
        })
    }));
    rows.sort_by_key(|row| row["namespace"].as_str().map(String::from));
    rows
}
