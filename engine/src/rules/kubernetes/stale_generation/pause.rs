//! Detects that an object's controller was told not to reconcile it, so that its lag is no fault.
//!
//! Each operator has its own switch for that, but the names use few words: `strimzi.io/pause-reconciliation`,
//! `spec.suspend`, `cnpg.io/reconciliationLoop: disabled`. So this looks for those words instead of listing operators.

use serde_json::{Value, json};

use super::conditions;
use crate::object::untyped::as_text;
use crate::{Object, Time};

/// These words stop a controller wherever they appear in a name.
const PAUSE: [&str; 5] = ["pause", "paused", "suspend", "suspended", "unmanaged"];
/// These stop a controller only when they are the whole name.
const PAUSE_ALONE: [&str; 2] = ["ignore", "detached"];
/// These stop a controller only in a name that is also about reconciling, as in `skip-reconcile`.
const STOP: [&str; 9] = ["block", "skip", "disable", "disabled", "ignore", "stop", "stopped", "not", "no"];
/// The values that turn a switch off.
const OFF: [&str; 4] = ["false", "no", "off", "disabled"];

/// Says whether a time has come.
type HasPassed<'a> = &'a dyn Fn(Time) -> bool;

/// The annotation, label, field or condition that pauses the object, such as `spec.suspend=true`.
pub(crate) fn switch_of(object: &Object, status: &Value, has_passed: HasPassed) -> Option<String> {
    let text = object.text();
    // Only the plain fields of a spec can be switches, and the others can be large.
    let spec = text.root().get("spec").into_iter().flat_map(|spec| spec.fields());
    let switches = spec.filter(|(_, value)| !value.is_map() && !value.is_list());
    let switches: Value = switches.map(|(name, value)| (name, value.parse::<Value>())).collect();
    let metadata = |name| text.metadata_field(name).and_then(|map| map.parse::<Value>());
    let metadata = json!({"annotations": metadata("annotations"), "labels": metadata("labels")});
    find_switch(&metadata, &switches, status, has_passed)
}

fn find_switch(metadata: &Value, spec: &Value, status: &Value, has_passed: HasPassed) -> Option<String> {
    // `driftlog/paused` is addressed to driftlog and not to the controller, so it does not explain a lag.
    let mut annotations_and_labels = fields(&metadata["annotations"]).chain(fields(&metadata["labels"]));
    let in_metadata = annotations_and_labels
        .find(|(key, value)| !key.starts_with("driftlog/") && is_pause_switch(has_passed, key, value));
    if let Some((key, value)) = in_metadata {
        return Some(format!("{key}={}", as_text(value)));
    }

    // A spec can have other settings with these words, such as `pauseImage`, so the value must look like a switch too.
    let is_switch = |key: &str, value: &Value| match value {
        Value::Bool(_) => true,
        Value::String(text) => is_one_of(text, &["true", "false"]) || key.ends_with("Until") || !says_pause(key),
        _ => false,
    };
    let in_spec = fields(spec).find(|(key, value)| is_switch(key, value) && is_pause_switch(has_passed, key, value));
    if let Some((key, value)) = in_spec {
        return Some(format!("spec.{key}={}", as_text(value)));
    }
    let condition = conditions(status).find(|condition| reports_pause(condition))?;
    Some(format!("{}={}", as_text(&condition["type"]), as_text(&condition["status"])))
}

fn fields(map: &Value) -> impl Iterator<Item = (&str, &Value)> {
    map.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}

fn is_pause_switch(has_passed: HasPassed, key: &str, value: &Value) -> bool {
    let name = key.rsplit('/').next().unwrap_or(key);
    let value = as_text(value);
    if says_pause(name) {
        return match value.parse::<Time>() {
            Ok(end) if has_word(name, &["until"]) => !has_passed(end),
            _ => !is_one_of(&value, &OFF),
        };
    }
    let is_about_control = is_about_reconciling(name) || is_one_of(name, &["managed", "managementState"]);
    is_about_control && [&PAUSE[..], &STOP, &OFF].iter().any(|words| is_one_of(&value, words))
}

/// Strimzi has `ReconciliationPaused=True`, and Crossplane `Synced=False` with the reason `ReconcilePaused`.
fn reports_pause(condition: &Value) -> bool {
    let name = condition["type"].as_str().unwrap_or_default();
    let reason = condition["reason"].as_str().unwrap_or_default();
    if has_word(name, &PAUSE) {
        return condition["status"] == "True" || condition["status"] == true;
    }
    is_about_reconciling(reason) && has_word(reason, &PAUSE)
}

fn says_pause(name: &str) -> bool {
    has_word(name, &PAUSE) || is_one_of(name, &PAUSE_ALONE) || is_about_reconciling(name) && has_word(name, &STOP)
}

fn is_about_reconciling(name: &str) -> bool {
    has_word(name, &["reconcile", "reconciliation", "reconciling", "reconciler"])
}

fn is_one_of(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Whether a name contains one of the words. Words are separated by punctuation or by camelCase.
fn has_word(name: &str, wanted: &[&str]) -> bool {
    let is_same_word = |one: &u8, next: &u8| {
        one.is_ascii_alphabetic()
            && next.is_ascii_alphabetic()
            && !(one.is_ascii_lowercase() && next.is_ascii_uppercase())
    };
    let mut words = name.as_bytes().chunk_by(is_same_word);
    words.any(|word| wanted.iter().any(|wanted| wanted.as_bytes().eq_ignore_ascii_case(word)))
}
