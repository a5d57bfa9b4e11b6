//! Parses the few fields that tell whether an object is failing, and skips the rest, which is most of it.

use serde_json::Value;

use crate::{Object, Time};

/// The status stays untyped, so that a field of the wrong type does not hide the others.
pub(super) fn status_of(object: &Object) -> Value {
    object.root().get("status").and_then(|status| status.parse()).unwrap_or_default()
}

pub(super) fn wanted_replicas(object: &Object) -> Option<u64> {
    object.root().get("spec")?.get("replicas")?.parse()
}

/// The empty string for a field that is absent or not a string.
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default().trim()
}

pub(super) fn time(value: &Value) -> Option<Time> {
    value.as_str()?.parse().ok()
}

/// No items for a field that is absent or not a list.
pub(super) fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
