//! The children that the operator wants a Cache to have.

use serde_json::{Value, json};

/// It has the size in another unit, so nothing but precedents can show that a change of the size was ignored.
pub fn limits(cache: &Value) -> Value {
    let bytes = cache["spec"]["megabytes"].as_u64().unwrap_or_default() << 20;
    json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": metadata(cache, &format!("{}-limits", name_of(cache))),
        "data": {"maxmemory": bytes.to_string()},
    })
}

/// The version of the `settings` is in the pod template, so that a change of them rolls the pods.
pub fn deployment(cache: &Value, settings: Option<&Value>) -> Value {
    let labels = json!({"cache": name_of(cache)});
    let container = json!({
        "name": "cache",
        "image": cache["spec"]["image"],
        "envFrom": [{"configMapRef": {"name": settings_name(cache)}}],
    });
    let mut template = json!({"metadata": {"labels": labels}, "spec": {"containers": [container]}});
    if let Some(settings) = settings {
        template["metadata"]["annotations"] = json!({"settings-version": settings["metadata"]["resourceVersion"]});
    }
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": metadata(cache, name_of(cache)),
        "spec": {"replicas": 1, "selector": {"matchLabels": labels}, "template": template},
    })
}

pub fn settings_name(cache: &Value) -> String {
    format!("{}-settings", name_of(cache))
}

/// Whether `actual` has all that `wanted` has. The server adds defaults, so the two are never equal.
pub fn satisfies(actual: &Value, wanted: &Value) -> bool {
    match wanted {
        Value::Object(fields) => fields.iter().all(|(name, field)| satisfies(&actual[name], field)),
        Value::Array(items) => items.iter().enumerate().all(|(index, item)| satisfies(&actual[index], item)),
        _ => actual == wanted,
    }
}

fn name_of(cache: &Value) -> &str {
    cache["metadata"]["name"].as_str().expect("a stored object has a name")
}

fn metadata(cache: &Value, name: &str) -> Value {
    let owner = json!({
        "apiVersion": cache["apiVersion"],
        "kind": cache["kind"],
        "name": name_of(cache),
        "uid": cache["metadata"]["uid"],
        "controller": true,
    });
    json!({"namespace": cache["metadata"]["namespace"], "name": name, "ownerReferences": [owner]})
}
