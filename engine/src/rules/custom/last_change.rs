//! `lastChange(object.spec.replicas)`: when a field last changed, and which field manager changed it.
//!
//! An object says neither. Its managedFields only give the owners of a field, and when each of them last wrote any
//! field. So the rule keeps a note on each subject, with a hash of every field that it asks about. Notes are recorded,
//! so the answer is the same after a restart, and after the change itself has expired from the log.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::sync::Arc;

use cel::Value;
use chrono::DateTime;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::values::json_of;
use crate::object::diff::Segment;
use crate::redact::without_hashes;
use crate::rules::framework::Context;
use crate::{Id, Name, Object, Time};

pub(super) const FUNCTION_NAME: &str = "lastChange";
/// The note with the [`FieldHistory`] of each tracked field.
pub(super) const NOTE: &str = "last-changes";

/// The argument of a call to `lastChange`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct TrackedField {
    /// `object`, or the name of an entry of `related`.
    pub object: String,
    pub path: Vec<PathStep>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum PathStep {
    Key(String),
    Index(usize),
}

/// The field managers that own a field or a part of it, each with the time of its latest write.
type Owners = BTreeMap<Name, Option<Time>>;

/// What is known of one field.
#[derive(Serialize, Deserialize)]
struct FieldHistory {
    latest: FieldState,
    changed_at: Time,
    /// It is empty if the writer is not known.
    changed_by: Name,
    /// The rule saw the change. If not, `changed_at` is the latest time at which it can have happened.
    is_observed: bool,
}

/// One field in one version of an object.
#[derive(Serialize, Deserialize)]
struct FieldState {
    /// The uid of the object. It is empty while a related object does not exist.
    uid: Name,
    hash: Id,
    is_scalar: bool,
    owners: Owners,
    /// The object's resourceVersion, if the value is redacted. For every field, it would change the note too often.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    redacted_in: Option<Name>,
}

impl TrackedField {
    /// The name under which the interpreter holds the result of the call.
    pub fn variable(&self) -> String {
        format!("{FUNCTION_NAME}:{self}")
    }

    /// Null if the field is absent.
    fn value_in<'a>(&self, object: &'a Json) -> &'a Json {
        self.path.iter().fold(object, |parent, step| match step {
            PathStep::Key(key) => &parent[key],
            PathStep::Index(index) => &parent[index],
        })
    }

    fn owners_in(&self, object: &Object) -> Owners {
        let path = Vec::from_iter(self.path.iter().map(|step| match step {
            PathStep::Key(key) => Segment::Key(key.into()),
            PathStep::Index(index) => Segment::Index(*index),
        }));
        let mut owners = Owners::new();
        for entry in object.text().managed_fields().into_iter().filter(|entry| entry.may_own(&path)) {
            // One manager can have several entries, such as one for the status.
            let latest = owners.entry(entry.manager.unwrap_or_default()).or_default();
            *latest = entry.time.max(*latest);
        }
        owners
    }
}

impl fmt::Display for TrackedField {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.object)?;
        self.path.iter().try_for_each(|step| match step {
            PathStep::Key(key) => write!(f, "[{key:?}]"),
            PathStep::Index(index) => write!(f, "[{index}]"),
        })
    }
}

/// Compares each field with the subject's note, and brings the note up to date. Returns the result of each call, with
/// the name of its variable.
pub(super) fn update<'a>(
    cx: &Context,
    subject: &Object,
    fields: &BTreeSet<TrackedField>,
    object_named: impl Fn(&str) -> Option<&'a Object>,
) -> Vec<(String, Value)> {
    if fields.is_empty() {
        cx.remove_note(NOTE);
        return Vec::new();
    }
    let mut noted: BTreeMap<String, FieldHistory> =
        cx.note(subject, NOTE).and_then(|note| serde_json::from_str(&note).ok()).unwrap_or_default();

    let mut histories = BTreeMap::new();
    let mut results = Vec::new();
    for field in fields {
        let latest = FieldState::of(field, object_named(&field.object));
        let history = FieldHistory::next(noted.remove(&field.to_string()), latest, cx.now());
        results.push((field.variable(), history.result()));
        histories.insert(field.to_string(), history);
    }
    cx.set_note(NOTE, serde_json::json!(histories));
    results
}

impl FieldState {
    fn of(field: &TrackedField, object: Option<&Object>) -> FieldState {
        let json = object.map(json_of).unwrap_or_default();
        let value = field.value_in(&json);
        let text = value.to_string();
        FieldState {
            uid: object.map_or("", Object::uid).into(),
            hash: Id::of([text.as_str()]),
            is_scalar: !value.is_object() && !value.is_array(),
            owners: object.filter(|_| !value.is_null()).map(|object| field.owners_in(object)).unwrap_or_default(),
            redacted_in: object.filter(|_| without_hashes(&text) != text).map(|it| it.resource_version().into()),
        }
    }

    /// A new redaction key or setting changes the recorded value although nobody wrote it.
    fn has_same_value(&self, later: &FieldState) -> bool {
        let is_only_redacted_differently = match (&self.redacted_in, &later.redacted_in) {
            (None, None) => false,
            (Some(version), Some(later_version)) => version == later_version && !version.is_empty(),
            _ => self.owners == later.owners && !self.owners.is_empty(),
        };
        self.hash == later.hash || is_only_redacted_differently
    }

    /// Whoever sets a value becomes its only owner. A map or a list may also have lost a part, which leaves no trace,
    /// so there the writer must be an owner whose entry shows a new write.
    fn writer_since(&self, earlier: &FieldState) -> Name {
        let is_taken_over = self.is_scalar && self.owners.len() == 1;
        let has_written = |manager: &&Name| earlier.owners.get(*manager) != self.owners.get(*manager);
        only(self.owners.keys().filter(|manager| is_taken_over || has_written(manager)))
    }
}

impl FieldHistory {
    /// `earlier` is what the last evaluation knew.
    fn next(earlier: Option<FieldHistory>, latest: FieldState, now: Time) -> FieldHistory {
        let Some(earlier) = earlier.filter(|earlier| earlier.latest.uid == latest.uid) else {
            let changed_at = latest.owners.values().flatten().max().map_or(now, |last_write| now.min(*last_write));
            let changed_by = only(latest.owners.keys());
            return FieldHistory { latest, changed_at, changed_by, is_observed: false };
        };
        if earlier.latest.has_same_value(&latest) {
            return FieldHistory { latest, ..earlier };
        }
        let changed_by = latest.writer_since(&earlier.latest);
        FieldHistory { latest, changed_at: now, changed_by, is_observed: true }
    }

    fn result(&self) -> Value {
        let time = DateTime::from_timestamp_micros(self.changed_at.micros()).unwrap_or_default();
        Value::from(HashMap::from([
            ("time", Value::Timestamp(time.fixed_offset())),
            ("by", Value::String(Arc::new(self.changed_by.to_string()))),
            ("observed", Value::Bool(self.is_observed)),
        ]))
    }
}

/// The manager, or the empty name unless there is exactly one.
fn only<'a>(managers: impl Iterator<Item = &'a Name>) -> Name {
    match Vec::from_iter(managers)[..] {
        [manager] => manager.clone(),
        _ => Name::default(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Redactor;

    #[test]
    fn a_new_redaction_key_is_no_change_of_a_secret_but_a_new_value_is() {
        let field = TrackedField { object: "object".into(), path: vec![PathStep::Key("data".into())] };
        let state = |key: u8, version: &str, password: &str| {
            let metadata = json!({"name": "s", "uid": "u", "resourceVersion": version});
            let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": {"p": password}});
            FieldState::of(&field, Some(&Redactor::new([key; 32]).object(secret.to_string().as_bytes()).unwrap()))
        };
        let first = state(1, "1", "b2xk");
        let rekeyed = state(2, "1", "b2xk");
        assert!(first.hash != rekeyed.hash && first.has_same_value(&rekeyed));
        assert!(!first.has_same_value(&state(1, "2", "bmV3")));
    }
}
