//! Reads the fields of a status other than its conditions: phases, states, flags and errors, at any depth.

use serde_json::{Map, Value};

use super::conditions;
use super::words::{Tone, Words};
use crate::views::health::sign::{Sign, Symptom};
use crate::views::health::status::{Subject, items, text, time};

/// A field whose name ends in one of these holds a word such as `Running`.
const STATES: &str = "phase state status health result";
/// A field with one of these in its name is about the past or about a wish, and not about the object now.
const NOT_CURRENT: &str = "last previous prev old history recent deprecated desired target expected requested spec";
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

/// The signs in the maps and lists under `status`. If the top of the status says nothing, they decide. Otherwise only
/// their failures count.
pub(super) fn nested(status: &Value, is_top_silent: bool) -> Vec<Sign> {
    let mut walk = Walk { is_top_silent, signs: Vec::new() };
    walk.visit_children(status, "", 0, false);
    walk.signs.retain(|sign| is_top_silent || sign.is_bad());
    walk.signs
}

/// A field such as `errorMessage` that has text. Operators often forget to clear it, so it counts only as a last resort.
pub(super) fn error(status: &Value) -> Option<Sign> {
    status.as_object()?.iter().find_map(|(name, value)| {
        let words = Words::of(name);
        let is_error = words.has("error errors err failure") && !words.has(NOT_CURRENT);
        let is_text = words.ends_with("error errors err message msg reason description");
        let first = items(value).next().unwrap_or(value);
        let message = [first, &first["message"]].into_iter().map(text).find(|message| !message.is_empty())?;
        (is_error && is_text).then(|| Sign::Failed(Symptom::new(name, message, None)))
    })
}

struct Walk {
    is_top_silent: bool,
    signs: Vec<Sign>,
}

impl Walk {
    fn visit_children(&mut self, parent: &Value, path: &str, depth: usize, is_in_list: bool) {
        for (name, child) in parent.as_object().into_iter().flatten() {
            let has_children = child.is_object() || child.is_array();
            if !has_children || depth == MAX_DEPTH || name == "conditions" || Words::of(name).has(NOT_CURRENT) {
                continue;
            }
            self.visit(child, &format!("{path}{name}."), depth + 1, is_in_list);
            for (index, item) in items(child).enumerate().filter(|(_, item)| item.is_object()) {
                self.visit(item, &format!("{path}{name}[{index}]."), depth + 1, true);
            }
        }
    }

    fn visit(&mut self, part: &Value, path: &str, depth: usize, is_in_list: bool) {
        let Some(fields) = part.as_object() else { return };
        self.signs.extend(conditions::signs(part, false));

        // A list often holds past attempts, such as a test's runs, whose failures the top of the status has weighed.
        if self.is_top_silent || !is_in_list {
            for (name, value) in fields {
                let sign = sign_of_field(&Words::of(name), &format!("{path}{name}"), value, fields);
                // One part that is paused or not yet ready says little about the whole.
                self.signs.extend(sign.filter(|sign| !matches!(sign, Sign::Paused(_) | Sign::NotReady(_))));
            }
        }
        self.visit_children(part, path, depth, is_in_list);
    }
}

fn sign_of_field(name: &Words, path: &str, value: &Value, siblings: &Map<String, Value>) -> Option<Sign> {
    let tone = match value {
        Value::String(state) if name.ends_with(STATES) && !name.has(NOT_CURRENT) => Words::of(state).tone()?,
        Value::Bool(true) if name.is("healthy ready readytouse") => Tone::Good,
        Value::Bool(false) if name.is("healthy") => Tone::Failure,
        Value::Bool(false) if name.is("ready readytouse") => Tone::Progress,
        Value::Bool(true) if name.is("failed degraded") => Tone::Failure,
        _ => return None,
    };
    let symptom = || {
        let value = value.as_str().map_or_else(|| value.to_string(), String::from);
        let sibling = |name: &str| siblings.get(name).unwrap_or(&Value::Null);
        let message = MESSAGES.iter().map(|name| text(sibling(name))).find(|message| !message.is_empty());
        let reason = Some(text(sibling("reason"))).filter(|reason| Some(*reason) != message);
        Symptom {
            state: format!("{path}={value}"),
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
