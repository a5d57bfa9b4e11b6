//! Reads fields of an object's tree that may be absent or of another type.

use driftlog_engine::Time;
use serde_json::Value;

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default().trim()
}

pub(crate) fn time(value: &Value) -> Option<Time> {
    value.as_str()?.parse().ok()
}

pub(crate) fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
