//! Rebuilds audit events from GKE's Cloud Audit Logs entries, which lack the request's URI.

use serde_json::{Value, json};

use super::ExportEntry;

/// Identifies the CSV that the Logs Explorer offers. It cannot be used, because it splits objects up or omits them.
pub(super) const CSV_COLUMN: &str = "protoPayload.methodName";

const DRY_RUN_LABEL: &str = "command.gke.io/dryRun";

pub(super) fn entry(json: &str) -> ExportEntry {
    let Ok(mut entry) = serde_json::from_str::<Value>(json) else {
        return ExportEntry::Broken("the log entry is nested too deeply, or has a number that is too large".into());
    };
    let request = take_body(&mut entry, "/protoPayload/request");
    let response = take_body(&mut entry, "/protoPayload/response");
    let payload = &entry["protoPayload"];
    let method = payload["methodName"].as_str().unwrap_or_default();
    if payload["serviceName"] != "k8s.io" && !method.starts_with("io.k8s.") {
        return ExportEntry::OtherLog;
    }

    let identity = &payload["authenticationInfo"];
    let is_in_progress = entry["operation"]["first"] == true && entry["operation"]["last"] != true;
    // This is a gRPC status code. Success is zero, and is often omitted.
    let has_failed = payload["status"]["code"].as_f64().is_some_and(|code| code != 0.0);
    let event = json!({
        "stage": if is_in_progress { "ResponseStarted" } else { "ResponseComplete" },
        "verb": method.rsplit('.').next(),
        "requestURI": entry["labels"][DRY_RUN_LABEL].is_string().then_some("?dryRun=All"),
        "user": {"username": identity["principalEmail"].as_str().or(identity["principalSubject"].as_str())},
        "objectRef": object_ref(payload["resourceName"].as_str().unwrap_or_default()),
        "responseStatus": {"code": if has_failed { 500 } else { 200 }},
        "requestObject": request,
        "responseObject": response,
        "stageTimestamp": entry["timestamp"],
    });

    let labels = &entry["resource"]["labels"];
    let cluster = labels["cluster_name"].as_str().map(|name| match labels["location"].as_str() {
        Some(location) => format!("{name} in {location}"),
        None => name.into(),
    });
    ExportEntry::Event { json: event.to_string(), cluster }
}

/// Builds an event's `objectRef` from a name such as `apps/v1/namespaces/shop/deployments/web/scale`.
fn object_ref(resource_name: &str) -> Option<Value> {
    let segments: Vec<&str> = resource_name.split('/').collect();
    let [group, version, path @ ..] = segments.as_slice() else { return None };
    let (namespace, path) = match path {
        ["namespaces", _, "finalize" | "status"] => ("", path),
        ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (*namespace, rest),
        _ => ("", path),
    };
    let segment = |index: usize| path.get(index).copied().unwrap_or_default();
    Some(json!({
        "apiGroup": if *group == "core" { "" } else { group },
        "apiVersion": version,
        "namespace": namespace,
        "resource": segment(0),
        "name": segment(1),
        "subresource": segment(2),
    }))
}

/// Takes a request or a response out of the entry, and undoes its conversion to a protobuf `Struct`.
fn take_body(entry: &mut Value, pointer: &str) -> Value {
    let mut take_body = entry.pointer_mut(pointer).map(Value::take).unwrap_or_default();
    if let Some(fields) = take_body.as_object_mut() {
        fields.remove("@type");
    }
    restore_integers(&mut take_body);
    take_body
}

/// A `Struct` has only doubles, and some exports write three replicas as `3.0`.
fn restore_integers(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) = number.as_f64().filter(|double| (*double as i64) as f64 == *double) {
                *value = (whole as i64).into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(restore_integers),
        Value::Object(fields) => fields.values_mut().for_each(restore_integers),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_loses_what_cloud_logging_added() {
        let mut entry =
            json!({"response": {"@type": "apps.k8s.io/v1.Deployment", "spec": {"counts": [3.0, 0.5, 1e300]}}});
        assert_eq!(take_body(&mut entry, "/response"), json!({"spec": {"counts": [3, 0.5, 1e300]}}));
    }
}
