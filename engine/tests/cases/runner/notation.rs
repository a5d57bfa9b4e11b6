//! The short notation in which cases write objects and changes to them. It is a merge patch, except at the top level:
//!
//! - `like: alias` starts from that entry of `objects.yaml`; by default an alias starts from its own. An object that
//!   gives its `apiVersion` and `kind` needs no entry.
//! - `name`, `namespace`, `labels` and `annotations` are those of the metadata. The name defaults to the alias.
//! - `conditions: {Type: True}` or `{Type: {status: False, reason: …}}` sets one of `status.conditions`; null removes it.
//! - `by: manager` sets the generation, the time of creation and managedFields as a server would for that writer.
//! - `owner: alias` gives a new object that owner.
//! - Any other key is a path with dots, in which a number is an index into a list.
//!
//! Anywhere, `h/` stands for HyperShift's prefix in a key, and `+5m` or `-5m` for a time from the start of the case.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use driftlog_engine::{Span, Time};
use serde_json::{Value, json};

static FIXTURES: LazyLock<BTreeMap<String, Value>> =
    LazyLock::new(|| serde_saphyr::from_str(include_str!("../objects.yaml")).unwrap());

/// When every case starts, which is a Monday.
pub fn start_time() -> Time {
    "2026-03-02T09:00:00Z".parse().unwrap()
}

/// A new object: the fixture for the alias, with these changes.
pub fn build(alias: &str, changes: &Value) -> Value {
    let mut object = match changes["like"].as_str() {
        Some(other) => from_fixture(other),
        None if changes["kind"].is_string() && !FIXTURES.contains_key(alias) => json!({}),
        None => from_fixture(alias),
    };
    change(&mut object, changes);
    if object["metadata"]["name"].is_null() {
        object["metadata"]["name"] = json!(alias);
    }
    object
}

/// The `apiVersion` that the fixtures give to this kind.
pub fn api_version_of(kind: &str) -> Option<&'static str> {
    FIXTURES.values().find(|fixture| fixture["kind"] == kind)?["apiVersion"].as_str()
}

fn from_fixture(alias: &str) -> Value {
    let fixture = FIXTURES.get(alias).unwrap_or_else(|| panic!("objects.yaml has no {alias}"));
    let mut object = fixture["like"].as_str().map_or(json!({}), from_fixture);
    change(&mut object, fixture);
    object
}

pub fn change(object: &mut Value, changes: &Value) {
    for (key, value) in expand(changes).as_object().into_iter().flatten() {
        match key.as_str() {
            "like" | "by" | "owner" => {}
            "name" | "namespace" | "labels" | "annotations" => set(object, &format!("metadata.{key}"), value),
            "conditions" => {
                for (name, wanted) in value.as_object().unwrap() {
                    set_condition(object, name, wanted);
                }
            }
            path => set(object, path, value),
        }
    }
}

fn set(object: &mut Value, path: &str, value: &Value) {
    let Some((first, rest)) = path.split_once('.') else { return json_patch::merge(object, &json!({path: value})) };
    match first.parse::<usize>() {
        Ok(index) => set(&mut object[index], rest, value),
        Err(_) => set(&mut object[first], rest, value),
    }
}

fn set_condition(object: &mut Value, name: &str, wanted: &Value) {
    let mut conditions = object["status"]["conditions"].as_array().cloned().unwrap_or_default();
    conditions.retain(|condition| condition["type"] != name);
    if !wanted.is_null() {
        let mut condition = if wanted.is_object() { wanted.clone() } else { json!({"status": wanted}) };
        if let Some(status) = condition["status"].as_bool() {
            condition["status"] = json!(if status { "True" } else { "False" });
        }
        condition["type"] = json!(name);
        conditions.push(condition);
    }
    object["status"]["conditions"] = conditions.into();
}

/// Spells out `h/` and the relative times.
pub fn expand(value: &Value) -> Value {
    let key =
        |key: &String| key.strip_prefix("h/").map_or(key.clone(), |rest| format!("hypershift.openshift.io/{rest}"));
    match value {
        Value::Object(fields) => fields.iter().map(|(name, value)| (key(name), expand(value))).collect(),
        Value::Array(items) => items.iter().map(expand).collect(),
        Value::String(text) => match text.split_at_checked(1).map(|(sign, span)| (sign, span.parse::<Span>())) {
            Some(("+", Ok(span))) => json!(start_time() + span),
            Some(("-", Ok(span))) => json!(start_time() - span),
            _ => value.clone(),
        },
        _ => value.clone(),
    }
}
