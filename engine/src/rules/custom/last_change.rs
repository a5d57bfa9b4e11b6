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
    /// The uid of the object. It is empty while a related object does not exist.
    uid: Name,
    hash: Id,
    owners: Owners,
    changed_at: Time,
    /// It is empty if the writer is not known.
    changed_by: Name,
    /// The rule saw the change. If not, `changed_at` is the latest time at which it can have happened.
    is_observed: bool,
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
        for entry in object.managed_fields().into_iter().filter(|entry| entry.may_own(&path)) {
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
        let history =
            FieldHistory::next(noted.remove(&field.to_string()), field, object_named(&field.object), cx.now());
        results.push((field.variable(), history.result()));
        histories.insert(field.to_string(), history);
    }
    cx.set_note(NOTE, serde_json::json!(histories));
    results
}

impl FieldHistory {
    /// `earlier` is what the last evaluation knew.
    fn next(earlier: Option<FieldHistory>, field: &TrackedField, object: Option<&Object>, now: Time) -> FieldHistory {
        let json = object.map(json_of).unwrap_or_default();
        let value = field.value_in(&json);
        let uid = Name::from(object.map_or("", Object::uid));
        let hash = Id::of([value.to_string().as_str()]);
        let owners = object.filter(|_| !value.is_null()).map(|object| field.owners_in(object)).unwrap_or_default();

        let Some(earlier) = earlier.filter(|earlier| earlier.uid == uid) else {
            let changed_at = owners.values().flatten().max().map_or(now, |latest| now.min(*latest));
            let changed_by = only(owners.keys());
            return FieldHistory { uid, hash, owners, changed_at, changed_by, is_observed: false };
        };
        if earlier.hash == hash {
            return FieldHistory { owners, ..earlier };
        }

        // Whoever sets a value becomes its only owner. A map or a list may also have lost a part, which leaves no
        // trace, so there the writer must be an owner whose entry shows a new write.
        let is_scalar = !value.is_object() && !value.is_array();
        let may_have_written =
            |manager: &&Name| is_scalar && owners.len() == 1 || earlier.owners.get(*manager) != owners.get(*manager);
        let changed_by = only(owners.keys().filter(may_have_written));
        FieldHistory { uid, hash, owners, changed_at: now, changed_by, is_observed: true }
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
