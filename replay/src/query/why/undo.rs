//! Works out how to take a change back. Nothing here is sent.

use std::sync::Arc;

use driftlog_engine::{Change, Span};
use serde_json::{Value, json};

use super::Undo;
use super::evidence::{items, text};
use super::node::NODE;
use super::past::Past;
use crate::Edit;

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
    // No test of a JSON patch can say that a field is absent, so that is checked here.
    let would_overwrite = |step: &Value| {
        let pointer = text(&step["path"]);
        step["op"] == "add" && after.pointer(pointer).is_none() && current.pointer(pointer).is_some()
    };
    if items(&steps).any(would_overwrite) {
        return None;
    }

    let mut patch = Vec::new();
    for pointer in items(&steps).flat_map(|step| guards(text(&step["path"]), &after)) {
        let test = json!({"op": "test", "path": pointer, "value": after.pointer(&pointer)});
        if !patch.contains(&test) {
            patch.push(test);
        }
    }
    patch.extend(items(&steps).cloned());
    let patch = Value::from_iter(with_missing_maps(patch, &current));

    // A test of a redacted value would fail as surely as writing one would do harm.
    if patch.to_string().contains("[redacted") {
        return Some(Undo::RestoreRedacted);
    }
    let parsed: json_patch::Patch = serde_json::from_value(patch.clone()).ok()?;
    let applies = json_patch::patch(&mut current.clone(), &parsed).is_ok();
    (applies && !parsed.is_empty()).then_some(Undo::Patch(patch))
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
    guards.extend(object.pointer(pointer).map(|_| pointer.to_owned()));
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

/// Begins the patch by adding each of those maps that it writes to and that the object lacks.
fn with_missing_maps(patch: Vec<Value>, current: &Value) -> Vec<Value> {
    let pointers = METADATA_MAPS.map(|name| format!("/metadata/{name}")).into_iter();
    let is_needed = |pointer: &String| patch.iter().any(|step| text(&step["path"]).starts_with(pointer));
    let missing = pointers.filter(|pointer| current.pointer(pointer).is_none() && is_needed(pointer));
    let additions = Vec::from_iter(missing.map(|pointer| json!({"op": "add", "path": pointer, "value": {}})));
    [additions, patch].concat()
}
