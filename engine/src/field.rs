//! Compares a merge patch with an object, field by field.

use std::collections::BTreeSet;

use serde_json::Value;

/// The parts of a patch that are conditions rather than changes.
const PRECONDITIONS: [[&str; 2]; 2] = [["metadata", "uid"], ["metadata", "resourceVersion"]];

/// The first field of `patch` that `object` does not have as the patch sets it, as a dotted path.
pub fn first_unmet(patch: &Value, object: &Value) -> Option<String> {
    unmet(patch, object).first().map(|path| path.join("."))
}

fn unmet<'a>(patch: &'a Value, object: &Value) -> Vec<Vec<&'a str>> {
    fn walk<'a>(patch: &'a Value, object: &Value, path: &mut Vec<&'a str>, found: &mut Vec<Vec<&'a str>>) {
        if let Value::Object(fields) = patch {
            for (name, wanted) in fields {
                path.push(name);
                walk(wanted, &object[name], path, found);
                path.pop();
            }
        } else if !holds(object, patch) && !PRECONDITIONS.iter().any(|condition| condition == &path[..]) {
            found.push(path.clone());
        }
    }
    let mut found = Vec::new();
    walk(patch, object, &mut Vec::new(), &mut found);
    found
}

/// A server may add defaults to list items and reorder them.
fn holds(actual: &Value, wanted: &Value) -> bool {
    match (actual, wanted) {
        (_, Value::Object(fields)) => fields.iter().all(|(name, value)| holds(&actual[name], value)),
        (Value::Array(actual), Value::Array(wanted)) => wanted.iter().all(|w| actual.iter().any(|a| holds(a, w))),
        _ => actual == wanted,
    }
}

/// The field managers that set a field of `patch` to some other value in `object`.
///
/// Removing a field or a list item leaves no trace in `managedFields`, so such a writer stays unknown.
pub(crate) fn overwriters(patch: &Value, object: &Value) -> BTreeSet<String> {
    let overwritten = unmet(patch, object)
        .into_iter()
        .filter(|path| !matches!(path.iter().fold(object, |value, name| &value[*name]), Value::Null | Value::Array(_)));
    overwritten.flat_map(|path| managers(object, &path)).collect()
}

/// The field managers of the values that differ between two versions. Empty if fields were only removed.
pub fn managers_of_change(before: &Value, after: &Value) -> BTreeSet<String> {
    let changed = unmet(after, before).into_iter().filter(|path| !path.starts_with(&["metadata", "managedFields"]));
    // Several managers can own parts of one list; the writer is the one whose entry moved too.
    let moved = |entry: &&Value| !entries(before).any(|old| old == *entry || has_only_lost_fields(old, entry));
    let moved: Vec<&Value> = entries(after).filter(moved).collect();
    let owners: BTreeSet<String> = changed.flat_map(|path| managers(after, &path)).collect();
    let writers: BTreeSet<String> =
        owners.iter().filter(|owner| moved.iter().any(|entry| entry["manager"] == **owner)).cloned().collect();
    if writers.is_empty() && owners.len() == 1 { owners } else { writers }
}

/// A write takes fields from other managers, whose entries then shrink and keep their time.
fn has_only_lost_fields(old: &Value, new: &Value) -> bool {
    ["manager", "operation", "time"].iter().all(|field| old[field] == new[field])
        && new["fieldsV1"].to_string().len() < old["fieldsV1"].to_string().len()
}

fn entries(object: &Value) -> impl Iterator<Item = &Value> {
    object["metadata"]["managedFields"].as_array().into_iter().flatten()
}

fn managers(object: &Value, path: &[&str]) -> Vec<String> {
    entries(object)
        .filter(|entry| path.iter().try_fold(&entry["fieldsV1"], |set, name| set.get(format!("f:{name}"))).is_some())
        .filter_map(|entry| entry["manager"].as_str().map(String::from))
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pruned_field_is_unmet_but_a_new_version_is_not() {
        let patch = json!({"metadata": {"resourceVersion": "1"}, "spec": {"a": 1, "list": [{"k": "v"}]}});
        let reply = json!({"metadata": {"resourceVersion": "2"}, "spec": {"a": 1, "list": [{"k": "v", "added": 1}]}});
        assert_eq!(first_unmet(&patch, &reply), None);
        assert_eq!(first_unmet(&patch, &json!({"spec": {"a": 1, "list": []}})).as_deref(), Some("spec.list"));
    }

    #[test]
    fn only_the_owner_of_an_overwritten_value_is_named() {
        let object = json!({"spec": {"url": "old"}, "metadata": {"managedFields": [
            {"manager": "rival", "fieldsV1": {"f:spec": {"f:url": {}}}},
            {"manager": "newest", "fieldsV1": {"f:spec": {"f:other": {}}}}]}});
        assert_eq!(overwriters(&json!({"spec": {"url": "new"}}), &object), BTreeSet::from(["rival".into()]));
        assert_eq!(overwriters(&json!({"spec": {"removed": "x"}}), &object), BTreeSet::new());
    }
}
