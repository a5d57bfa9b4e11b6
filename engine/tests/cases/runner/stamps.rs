//! Adds to an object what an API server would: its generation, its time of creation and who wrote it when.

use driftlog_engine::Time;
use serde_json::{Value, json};

/// `before` is null for a new object. The entries of managedFields have no field sets.
pub fn stamp(before: &Value, after: &mut Value, manager: &str, now: Time) {
    let now = json!(now.whole_seconds());
    let without_status = |object: &Value| {
        let mut rest = object.clone();
        json_patch::merge(&mut rest, &json!({"status": null}));
        rest
    };
    let writes = [
        (without_status(before) != without_status(after), Value::Null),
        (before["status"] != after["status"], json!("status")),
    ];

    let mut entries = after["metadata"]["managedFields"].as_array().cloned().unwrap_or_default();
    for (_, subresource) in writes.into_iter().filter(|(is_written, _)| *is_written) {
        entries.retain(|entry| entry["manager"] != manager || entry["subresource"] != subresource);
        entries.push(json!({"manager": manager, "operation": "Update", "subresource": subresource, "time": now}));
    }
    let has_new_spec = before["spec"] != after["spec"];

    let metadata = &mut after["metadata"];
    metadata["managedFields"] = entries.into();
    if metadata["creationTimestamp"].is_null() {
        metadata["creationTimestamp"] = now;
    }
    if has_new_spec {
        metadata["generation"] = json!(metadata["generation"].as_u64().unwrap_or(0) + 1);
    }
}
