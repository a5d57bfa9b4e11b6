//! Finds the fields that identify the items of a list, so that inserting one item does not change all the later ones.

use std::collections::HashSet;

use serde_json::Value;

use crate::object::json::Json;

/// The candidates, best first. A recording has no schema that would name a list's merge key.
const KEYS: [&[&str]; 13] = [
    &["mountPath"],
    &["name"],
    &["type"],
    &["key"],
    &["key", "effect"],
    &["containerPort"],
    &["port"],
    &["ip"],
    &["source"],
    &["uid"],
    &["kind", "name"],
    &["manager", "operation"],
    &["version", "startedTime"],
];

/// Identifies each item of both lists, as in `name=web`, by the first key that is unique in both.
pub(super) fn identify(before: &[Json], after: &[Json]) -> Option<(Vec<String>, Vec<String>)> {
    KEYS.iter().find_map(|key| Some((unique_ids(key, before)?, unique_ids(key, after)?)))
}

fn unique_ids(key: &[&str], items: &[Json]) -> Option<Vec<String>> {
    let ids: Vec<String> = items.iter().map(|item| id(key, *item)).collect::<Option<_>>()?;
    let is_unique = ids.iter().collect::<HashSet<_>>().len() == ids.len();
    is_unique.then_some(ids)
}

fn id(key: &[&str], item: Json) -> Option<String> {
    let parts = key.iter().map(|field| match &*item.get(field)?.to_value()? {
        Value::String(text) => Some(format!("{field}={text}")),
        Value::Number(number) => Some(format!("{field}={number}")),
        _ => None,
    });
    Some(parts.collect::<Option<Vec<_>>>()?.join(","))
}
