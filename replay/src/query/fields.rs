//! Reads JSON fields leniently: one that is absent or has the wrong type counts as empty.

use driftlog_engine::Time;
use serde_json::Value;

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn trimmed(value: &Value) -> &str {
    text(value).trim()
}

pub(super) fn time(value: &Value) -> Option<Time> {
    value.as_str()?.parse().ok()
}

pub(super) fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
