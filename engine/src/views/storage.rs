//! The `storage` view: one row for the image registry, comparing the storage in its status with that in its spec.

use serde_json::{Value, json};

use super::definition::{Definition, RowContext};
use crate::object::typed::Projection;
use crate::rules::openshift::kinds::config::Registry;
use crate::rules::openshift::storage_endpoint;

pub(super) static VIEW: Definition = Definition {
    columns: &["name", "managementState", "backend", "storageExists", "state", "drift"],
    kind: || Registry::KIND,
    is_subject: |kind| *kind == Registry::KIND,
    compute,
    ..Definition::DEFAULTS
};

fn compute(cx: &RowContext) -> Option<Value> {
    let registry = cx.subject::<Registry>()?;
    let drift: Vec<String> = storage_endpoint::drift(&registry).into_iter().map(|drift| drift.text).collect();
    Some(json!({
        "name": registry.name(),
        "managementState": registry.spec.management_state,
        "backend": storage_endpoint::backends(&registry.spec.storage),
        "storageExists": registry.status.conditions.status("StorageExists"),
        "state": if drift.is_empty() { "InStep" } else { "Drifted" },
        "drift": drift,
        "spec": registry.spec.storage,
        "status": registry.status.storage,
    }))
}
