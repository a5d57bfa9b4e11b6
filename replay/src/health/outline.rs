//! The few fields that tell whether an object is failing. The rest, which is most of it, is not parsed.

use driftlog_engine::Object;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Outline {
    metadata: Metadata,
    spec: Spec,
    #[serde(skip_serializing)]
    status: Value,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    creation_timestamp: Value,
    deletion_timestamp: Value,
    labels: Value,
    owner_references: Value,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Spec {
    replicas: Value,
}

pub(super) fn of(object: &Object) -> Option<Value> {
    let Ok(outline) = serde_json::from_slice::<Outline>(object.json()) else { return object.value().ok() };
    let mut value = serde_json::to_value(&outline).ok()?;
    value["status"] = outline.status;
    Some(value)
}
