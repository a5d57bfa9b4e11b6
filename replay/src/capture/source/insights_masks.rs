//! Restores the values that an Insights archive masks with x's, if another snapshot has them.
//!
//! Otherwise each mask would show up as a change between the two snapshots.

use std::sync::Arc;

use driftlog_engine::Object;
use serde_json::Value;

use crate::capture::snapshot::Snapshot;

/// Fills in masked values from the first of the unmasked snapshots that has the same object.
pub(super) fn fill(masked: &mut Snapshot, unmasked: &[&Snapshot]) {
    for object in masked.objects.values_mut() {
        let mut copies = unmasked.iter().filter_map(|snapshot| snapshot.objects.get(object.key()));
        let Some(copy) = copies.find(|copy| copy.uid() == object.uid()) else { continue };
        if !copy.resource_version().is_empty() && copy.resource_version() == object.resource_version() {
            *object = copy.clone();
        } else if let Some(filled) = filled(object, copy) {
            *object = Arc::new(filled);
        }
    }
}

/// Returns `None` if no value could be filled in.
fn filled(masked: &Object, unmasked: &Object) -> Option<Object> {
    let before = masked.value().ok()?;
    let mut after = before.clone();
    fill_value(&mut after, &unmasked.value().ok()?);
    if after == before {
        return None;
    }
    Some(Object::from_store(masked.key().clone(), serde_json::to_vec(&after).ok()?.into()))
}

fn fill_value(masked: &mut Value, unmasked: &Value) {
    match (masked, unmasked) {
        (Value::String(masked), Value::String(unmasked)) if could_hide(masked, unmasked) => masked.clone_from(unmasked),
        (Value::Array(masked), Value::Array(unmasked)) => {
            for (masked, unmasked) in masked.iter_mut().zip(unmasked) {
                fill_value(masked, unmasked);
            }
        }
        (Value::Object(masked), Value::Object(_)) => {
            for (name, masked) in masked {
                fill_value(masked, &unmasked[name]);
            }
        }
        _ => {}
    }
}

/// Whether masking `value` could give `mask`. A mask has an x for each byte, but keeps the punctuation of an address.
fn could_hide(mask: &str, value: &str) -> bool {
    let hides = |(masked, unmasked): (u8, u8)| masked == b'x' || masked == unmasked && unmasked.is_ascii_punctuation();
    // The mask of a secret was redacted like a real secret, so the two redaction markers differ.
    let is_redacted =
        |text: &str| (text.starts_with("[redacted:") || text.starts_with("[hashed:")) && text.ends_with(']');
    mask.len() == value.len() && mask.bytes().zip(value.bytes()).all(hides) || is_redacted(mask) && is_redacted(value)
}
