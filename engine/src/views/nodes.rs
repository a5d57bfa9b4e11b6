//! The `nodes` view: one row for each Node, with the labels that reserve it for a hosted cluster.

use serde_json::{Value, json};

use super::definition::{Definition, RowContext};
use crate::object::typed::Projection;
use crate::rules::kubernetes::kinds::{Node, ZONE};
use crate::rules::openshift::kinds::hypershift::{CLUSTER, NODE_SIZE, PAIR, REQUEST_SERVING};

pub(super) static VIEW: Definition = Definition {
    columns: &["name", "status", "zone", "requestServing", "pair", "cluster", "size"],
    kind: || Node::KIND,
    is_subject: |kind| *kind == Node::KIND,
    compute,
    ..Definition::DEFAULTS
};

fn compute(cx: &RowContext) -> Option<Value> {
    let node = cx.subject::<Node>()?;
    let mut status = vec![if node.status.conditions.is_true("Ready") { "Ready" } else { "NotReady" }];
    if node.spec.unschedulable {
        status.push("SchedulingDisabled");
    }
    if node.meta.is_terminating() {
        status.push("Terminating");
    }

    Some(json!({
        "name": node.name(),
        "status": status.join(","),
        "zone": node.meta.label(ZONE),
        "requestServing": node.meta.label(REQUEST_SERVING).is_some(),
        "pair": node.meta.label(PAIR),
        "cluster": node.meta.label(CLUSTER),
        "size": node.meta.label(NODE_SIZE),
        "taints": node.spec.taints,
    }))
}
