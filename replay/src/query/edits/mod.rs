//! What people and automation changed: the versions in which an object's intent differs, each with its writer.

mod answers;
mod feed;

use std::sync::Arc;

use driftlog_engine::{
    Change, FieldChange, Kind, Name, Noise, Object, ObjectKey, Time, differences, is_manual_tool, managers_of_change,
    owners_of, pod_template_pointer,
};
pub use feed::EditFeed;
use serde_json::Value;

use super::history::revision::CLOCK_TOLERANCE;
use crate::Revision;

/// The creation or the deletion of an object, or a change of its [intent](Object::intent).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Edit {
    /// The object.
    pub object: ObjectKey,
    /// `Vanished` is a deletion that only a later list showed.
    pub change: Change,
    /// When it was recorded. If a list or a snapshot showed it later, this is the time that the object gives for it.
    pub time: Time,
    /// The number of its record in the log, or `None` if it is inferred from a workload's old revisions.
    pub seq: Option<u64>,
    /// The field managers that wrote it. A deletion, and most removals of a field, have none.
    pub managers: Vec<String>,
    /// The user who made it, if an audit log shows that.
    pub user: Option<Name>,
    /// The fields that it changed. For a new object, they are its differences from an earlier one of the same name.
    pub fields: Vec<FieldChange>,
    /// Whether a controller made it in answer to another change. Only an [`EditFeed`] works that out.
    pub is_answer: bool,
    /// The earliest time at which it may have been made.
    pub(crate) earliest: Time,
    pub(crate) before: Option<Arc<Object>>,
    pub(crate) after: Option<Arc<Object>>,
}

impl Edit {
    /// `None` if the revision changed no intent. `recorded_since` is the start of the recording, and `last_seen` the
    /// time of the object's previous revision.
    pub(crate) fn of(revision: &Revision, recorded_since: Time, last_seen: Option<Time>) -> Option<Edit> {
        let object = &revision.object;
        let change = change_of_intent(revision, recorded_since)?;
        let mut edit = Edit {
            object: object.key().clone(),
            change,
            time: revision.time,
            seq: Some(revision.seq),
            managers: Vec::new(),
            user: revision.user.clone(),
            fields: Vec::new(),
            is_answer: false,
            earliest: revision.time,
            before: revision.comparable_previous(),
            after: Some(object.clone()),
        };
        if change.removes() {
            edit.before = edit.after.take();
            if change == Change::Vanished {
                edit.earliest = last_seen.unwrap_or(recorded_since);
            }
            return Some(edit);
        }

        let intents = edit.before.as_ref().map(|before| [before.intent(), object.intent()]);
        if let Some([before, after]) = &intents {
            edit.fields = differences(before, after, Noise::Hidden);
        }
        let written_at = if change == Change::Added {
            edit.managers = creators(object);
            object.created_at()
        } else {
            edit.fields.first()?;
            edit.managers = writers_of_intent([edit.before.as_deref()?, object], intents?);
            let entries = object.writers().filter(|(manager, _)| edit.managers.iter().any(|own| own == manager));
            entries.filter_map(|(_, time)| time).max()
        };
        // Old API servers do not always renew the time of a manager's entry.
        edit.time = earlier_of(revision.time, written_at, last_seen);
        edit.earliest = edit.time;
        Some(edit)
    }

    /// The user if an audit log names one, and otherwise the field managers.
    pub fn writer(&self) -> Option<String> {
        let managers = || (!self.managers.is_empty()).then(|| self.managers.join(", "));
        self.user.as_ref().map(Name::to_string).or_else(managers)
    }

    /// The object that was created or deleted. It is `None` for a modification, and for an edit from an [`EditFeed`].
    pub fn whole_object(&self) -> Option<&Object> {
        self.before.as_deref().xor(self.after.as_deref())
    }

    /// Whether a person made it, going by the tool or by the user's name.
    pub(crate) fn is_by_person(&self) -> bool {
        self.managers.iter().any(|manager| is_manual_tool(manager))
            || self.user.as_ref().is_some_and(is_person) && !self.is_by_built_in_controller()
    }
}

/// The time that an object states for something, if that is clearly before it was recorded, as in a snapshot. A time
/// before `last_seen` is stale, since the version of then would have shown it.
pub(crate) fn earlier_of(recorded: Time, stated: Option<Time>, last_seen: Option<Time>) -> Time {
    stated.filter(|time| *time + CLOCK_TOLERANCE < recorded && Some(*time) >= last_seen).unwrap_or(recorded)
}

/// Kubernetes keeps the prefix `system:` for its components and for ServiceAccounts.
fn is_person(user: &Name) -> bool {
    !user.starts_with("system:") || user == "system:admin"
}

/// An object that finalizers hold was deleted when it got its `deletionTimestamp`, and not when it finally went.
fn change_of_intent(revision: &Revision, recorded_since: Time) -> Option<Change> {
    let previous = revision.previous.as_ref().filter(|_| !revision.is_recreated());
    let was_terminating = previous.is_some_and(|previous| previous.deleted_at().is_some());
    if revision.change == Change::Forgotten || was_terminating {
        return None;
    }
    if revision.change.removes() {
        return Some(revision.change);
    }
    if revision.object.deleted_at().is_some() {
        return previous.map(|_| Change::Deleted);
    }
    if previous.is_some() {
        return Some(Change::Modified);
    }

    // The first list shows every object as added, and a snapshot may hold objects that are newer than its own time.
    let is_later = revision.time > recorded_since;
    let is_new = match revision.object.created_at() {
        Some(created) => created > recorded_since || !revision.is_first_seen(),
        None => revision.change == Change::Added,
    };
    (is_later && is_new || revision.is_recreated()).then_some(Change::Added)
}

/// The managers with the oldest entries. A list may show a new object only after others have written to it.
fn creators(object: &Object) -> Vec<String> {
    let first = object.writers().map(|(_, time)| time).min();
    let mut managers = Vec::from_iter(object.writers().filter(|it| Some(it.1) == first).map(|it| it.0.to_owned()));
    managers.dedup();
    managers
}

/// The field managers that wrote the differences between the intents of two versions.
pub(crate) fn writers_of_intent(versions: [&Object; 2], mut intents: [Value; 2]) -> Vec<String> {
    for (version, intent) in versions.iter().zip(&mut intents) {
        intent["metadata"]["managedFields"] = version.managed_fields_value();
    }
    Vec::from_iter(managers_of_change(&intents[0], &intents[1]))
}

/// Whether objects of this kind only report what happens, and hold nobody's intent.
pub(crate) fn is_report(kind: &Kind) -> bool {
    matches!(
        (kind.group.as_str(), kind.name.as_str()),
        ("" | "events.k8s.io", "Event") | ("coordination.k8s.io", "Lease") | ("metrics.k8s.io", _)
    )
}

/// Whether this is a Pod or a ReplicaSet that a controller has named. It tells without reading the object.
pub(crate) fn is_generated(key: &ObjectKey) -> bool {
    matches!(&*key.kind.name, "Pod" | "ReplicaSet") && key.stem() != key.name
}

/// The key of the Namespace that an object is in.
pub(crate) fn namespace_of(key: &ObjectKey) -> ObjectKey {
    ObjectKey::new(Kind::fixed("", "Namespace"), "", &key.namespace)
}

/// The workload that made this object from its template, such as the ReplicaSet of a Pod.
pub(crate) fn template_owner(object: &Object) -> Option<ObjectKey> {
    let mut owners = owners_of(object).into_iter();
    owners.find(|owner| owner.is_controller && pod_template_pointer(&owner.key.kind).is_some()).map(|owner| owner.key)
}
