//! Works out how to take a change back. Nothing here is sent.

use std::sync::Arc;

use driftlog_engine::{Change, Span};
use serde_json::{Value, json};

use super::Undo;
use super::node::NODE;
use super::past::Past;
use crate::Edit;
use crate::query::fields::{items, text};

/// Nobody reads a longer patch before they paste it.
const MAX_STEPS: usize = 100;

pub(super) fn of(edit: &Edit, past: &Past) -> Option<Undo> {
    // A controller would only do the same again, and creating a Node does not bring back its machine.
    if edit.is_by_built_in_controller() || edit.object.kind == NODE && edit.after.is_none() {
        return None;
    }
    Some(match (&edit.before, &edit.after) {
        // The edit that stands for a change of the status has one version on both sides.
        (Some(before), Some(after)) if Arc::ptr_eq(before, after) => return None,
        (Some(before), Some(after)) => patch(edit, before.intent(), after.intent(), past).unwrap_or(Undo::Edit),
        (None, _) => Undo::Delete,
        // A vanished object was last seen at the earliest time at which it may have gone.
        (_, None) if edit.change == Change::Vanished => Undo::Recreate(edit.earliest),
        (_, None) => Undo::Recreate(edit.time - Span::from_micros(1)),
    })
}

/// `None` if the change is very large, or if the same fields have been changed again.
fn patch(edit: &Edit, before: Value, after: Value, past: &Past) -> Option<Undo> {
    let (mut before, mut after) = (with_metadata_maps(before), with_metadata_maps(after));
    // Creating an object again gives it new defaults, such as a Service's address, which cannot be patched.
    if edit.change == Change::Added {
        for value in [&mut before, &mut after].into_iter().filter_map(|it| it.get_mut("spec")?.as_object_mut()) {
            value.retain(|name, _| !name.starts_with("clusterIP"));
        }
    }

    let steps = serde_json::to_value(json_patch::diff(&after, &before)).ok()?;
    if items(&steps).count() > MAX_STEPS {
        return None;
    }
    let current = past.last_version(&edit.object)?.value().ok()?;
    let mut patch = Vec::from_iter(missing_maps(&steps, &current));
    for pointer in items(&steps).flat_map(|step| guards(text(&step["path"]), &after)) {
        let test = json!({"op": "test", "path": pointer, "value": after.pointer(&pointer)});
        if !patch.contains(&test) {
            patch.push(test);
        }
    }
    patch.extend(items(&steps).cloned());
    let patch = Value::from(patch);

    // A test of a redacted value would fail as surely as writing one would do harm.
    if patch.to_string().contains("[redacted") {
        return Some(Undo::RestoreRedacted);
    }
    (items(&steps).next().is_some() && applies(&patch, current)).then_some(Undo::Patch(patch))
}

/// Unlike RFC 6902, the API server lets a test for null pass where the field is absent.
fn applies(patch: &Value, mut object: Value) -> bool {
    items(patch).all(|step| {
        if step["op"] == "test" && step["value"].is_null() {
            return object.pointer(text(&step["path"])).is_none_or(Value::is_null);
        }
        serde_json::from_value(step.clone()).is_ok_and(|step| json_patch::patch(&mut object, &[step]).is_ok())
    })
}

/// The places whose values must be unchanged for a step at `pointer` to mean the same. A patch goes by position, so
/// each list item on the way is tested by its name, and a list whose items have none is tested whole.
fn guards(pointer: &str, object: &Value) -> Vec<String> {
    let mut guards = Vec::new();
    for (end, _) in pointer.match_indices('/') {
        let list = &pointer[..end];
        if !object.pointer(list).is_some_and(Value::is_array) {
            continue;
        }
        let item_end = pointer[end + 1..].find('/').map_or(pointer.len(), |length| end + 1 + length);
        let name = format!("{}/name", &pointer[..item_end]);
        if item_end == pointer.len() || object.pointer(&name).is_none() {
            guards.push(list.to_owned());
            return guards;
        }
        guards.push(name);
    }
    guards.push(pointer.to_owned());
    guards
}

const METADATA_MAPS: [&str; 2] = ["labels", "annotations"];

/// An intent lacks the bookkeeping annotations, so a patch must never add or remove one of these maps as a whole.
fn with_metadata_maps(mut intent: Value) -> Value {
    for name in METADATA_MAPS {
        if intent["metadata"][name].is_null() {
            intent["metadata"][name] = json!({});
        }
    }
    intent
}

/// The steps that add each of those maps which the patch writes to and the object lacks, if it still lacks it then.
fn missing_maps(steps: &Value, current: &Value) -> impl Iterator<Item = Value> {
    let pointers = METADATA_MAPS.map(|name| format!("/metadata/{name}")).into_iter();
    let is_needed = |pointer: &String| items(steps).any(|step| text(&step["path"]).starts_with(pointer));
    let missing = pointers.filter(move |pointer| current.pointer(pointer).is_none() && is_needed(pointer));
    missing.flat_map(|pointer| {
        [json!({"op": "test", "path": pointer, "value": null}), json!({"op": "add", "path": pointer, "value": {}})]
    })
}
