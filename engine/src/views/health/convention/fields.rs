//! Reads the fields of a status other than its conditions: phases, states, flags and errors, at any depth.

use serde_json::{Map, Value};

use super::conditions;
use super::words::{Tone, Words};
use crate::object::untyped::as_text;
use crate::views::health::sign::{Sign, Symptom};
use crate::views::health::status::{Subject, items, text, time};

/// A field whose name ends in one of these holds a word such as `Running`.
const STATES: &str = "phase state status health result compliant compliance";
/// A field with one of these in its name is about the past or about a wish, and not about the object now.
const NOT_CURRENT: &str = "previous prev old history recent deprecated desired target expected requested spec template \
    attempts runs operations revisions events transitions backups measurements";
const MESSAGES: [&str; 7] =
    ["message", "errorMessage", "errorDescription", "error", "failureReason", "phaseReason", "reason"];
const MAX_DEPTH: usize = 5;

/// The signs in the fields directly under `status`.
pub(super) fn at_top(subject: &Subject, is_ready: bool) -> Vec<Sign> {
    let Some(status) = subject.status.as_object() else { return Vec::new() };
    let has_plain_state = status.iter().any(|(name, value)| Words::of(name).is(STATES) && value.is_string());
    let mut signs = Vec::new();
    for (name, value) in status {
        let words = Words::of(name);
        let Some(sign) = sign_of_field(&words, name, value, status) else { continue };
        match sign {
            Sign::Failed(_) => signs.push(sign),
            // Beside `phase`, a field such as `backupStatus` is only about a part.
            _ if has_plain_state && !words.is(STATES) => {}
            Sign::Progress(symptom, _) | Sign::NotReady(symptom) if is_ready => signs.push(Sign::Busy(symptom)),
            Sign::Progress(symptom, limit) => {
                // A phase seldom says when it began. It began no later than the last write, and a first step began
                // with the object.
                let created_at = subject.object.created_at().filter(|_| Words::of(text(value)).says_first_step());
                let since = symptom.since.or(subject.object.last_written_at()).or(created_at);
                signs.push(Sign::Progress(Symptom { since, ..symptom }, limit));
            }
            _ => signs.push(sign),
        }
    }
    signs
}

/// The signs in the maps and lists under `status`.
pub(super) fn nested(status: &Value) -> Vec<Sign> {
    let mut signs = Vec::new();
    for (path, part, fields) in parts(status) {
        signs.extend(conditions::signs(part, false));
        for (name, value) in fields {
            let sign = sign_of_field(&Words::of(name), &format!("{path}{name}"), value, fields);
            // One part that is not yet ready says little about the whole.
            signs.extend(sign.filter(|sign| !matches!(sign, Sign::NotReady(_))));
        }
    }
    signs.retain(|sign| !matches!(sign, Sign::Paused(_)));
    signs
}

/// Whether the object is a task that has ended well. The failures in its parts are then attempts that were repeated.
pub(in crate::views::health) fn has_ended_well(status: &Value) -> bool {
    let mut states = status.as_object().into_iter().flatten().filter(|(name, _)| Words::of(name).is(STATES));
    states.any(|(_, state)| Words::of(text(state)).is("succeeded successful completed complete"))
}

/// A field such as `errorMessage` that has text. Operators often forget to clear it, so it counts only as a last resort.
pub(super) fn error(status: &Value) -> Option<Sign> {
    let top = status.as_object().map(|fields| (String::new(), status, fields));
    top.into_iter().chain(parts(status)).find_map(|(path, _, fields)| {
        fields.iter().find_map(|(name, value)| {
            let words = Words::of(name);
            let is_error = words.has("error errors err failure problems") && !words.has(NOT_CURRENT);
            let is_text = words.ends_with("error errors err problems message msg reason description summary");
            let first = items(value).next().unwrap_or(value);
            let message = [first, &first["message"]].into_iter().map(text).find(|message| !message.is_empty())?;
            (is_error && is_text).then(|| Sign::Failed(Symptom::new(format!("{path}{name}"), message, None)))
        })
    })
}

/// The failure in a status that has nothing but a `reason` or a `message` to go by.
pub(super) fn complaint(status: &Value) -> Option<Sign> {
    let (reason, message) = (text(&status["reason"]), text(&status["message"]));
    let words = Words::of(&crate::shortened(message, 300));
    // A message such as "0 failed" is no complaint, so the word must stand where an error puts it.
    let is_error = words.starts_with("error failed unable cannot") || words.ends_with("error") && !words.is_negation();
    let symptom = Symptom { reason: reason.into(), ..Symptom::new("Error", message, None) };
    (is_error || Words::of(reason).tone() == Some(Tone::Failure)).then_some(Sign::Failed(symptom))
}

/// A map inside the status, with its path, which ends in a dot.
type Part<'a> = (String, &'a Value, &'a Map<String, Value>);

fn parts(status: &Value) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    if let Some(fields) = status.as_object() {
        add_parts(fields, "", MAX_DEPTH, &mut parts);
    }
    parts
}

fn add_parts<'a>(fields: &'a Map<String, Value>, path: &str, depth_left: usize, parts: &mut Vec<Part<'a>>) {
    let containers =
        fields.iter().filter(|(name, child)| *name != "conditions" && (child.is_object() || child.is_array()));
    for (name, child) in containers.filter(|_| depth_left > 0) {
        // `lastOperation` is about now, but `lastFailedBackup` stays after later successes.
        let words = Words::of(name);
        if words.has(NOT_CURRENT) || words.has("last") && (words.says_failure() || words.ends_with(STATES)) {
            continue;
        }
        let listed = items(child).enumerate().map(|(index, item)| (format!("{path}{name}[{index}]."), item));
        for (path, part) in listed.chain([(format!("{path}{name}."), child)]) {
            if let Some(fields) = part.as_object() {
                parts.push((path.clone(), part, fields));
                add_parts(fields, &path, depth_left - 1, parts);
            }
        }
    }
}

/// `lastState` is the one before the present, but `lastObservedState` is the newest that is known.
fn is_current(name: &Words) -> bool {
    !name.has(NOT_CURRENT) && (!name.has("last") || name.has("observed operation sync reconcile"))
}

fn sign_of_field(name: &Words, path: &str, value: &Value, siblings: &Map<String, Value>) -> Option<Sign> {
    let tone = match value {
        Value::String(state) if name.ends_with(STATES) && is_current(name) => Words::of(state).tone()?,
        Value::Bool(true) if name.is("healthy valid pass passed ready readytouse") => Tone::Good,
        Value::Bool(false) if name.is("healthy valid pass passed") => Tone::Failure,
        Value::Bool(false) if name.is("ready readytouse") => Tone::Progress,
        Value::Bool(true) if name.is("failed degraded") => Tone::Failure,
        _ => return None,
    };
    let symptom = || {
        let sibling = |name: &str| siblings.get(name).unwrap_or(&Value::Null);
        let message = MESSAGES.iter().map(|name| text(sibling(name))).find(|message| !message.is_empty());
        let reason = Some(text(sibling("reason"))).filter(|reason| Some(*reason) != message);
        Symptom {
            state: format!("{path}={}", as_text(value)),
            reason: reason.unwrap_or_default().into(),
            message: message.unwrap_or_default().into(),
            since: time(sibling("lastTransitionTime")),
        }
    };
    Some(match tone {
        Tone::Failure => Sign::Failed(symptom()),
        Tone::Pause => Sign::Paused(symptom()),
        Tone::Progress => Sign::progress(symptom()),
        Tone::NotGood => Sign::NotReady(symptom()),
        Tone::Good => Sign::Good,
    })
}
