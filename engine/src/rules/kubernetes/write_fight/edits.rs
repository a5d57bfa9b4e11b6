//! Finds the fields that one writer took from another between two versions of an object.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::object::diff::{Difference, Segment, overwrites};
use crate::object::managed_fields::ManagedFieldsEntry;
use crate::{Id, Object, ObjectText, Time};

const MAX_SHOWN_CHARS: usize = 100;
const ABSENT: &str = "absent";
const MAX_EDITS: usize = 32;

/// A field that changed, with its old side and its new side.
pub(super) struct Edit {
    pub path: String,
    pub sides: [Side; 2],
}

/// One value of a field and who wrote it. The rule stores this in its note, so the field names must stay.
#[derive(Serialize, Deserialize)]
pub(super) struct Side {
    pub hash: Id,
    pub shown: String,
    pub writer: Option<String>,
    /// The time in the writer's entry of managedFields.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub written_at: Option<Time>,
    /// The value is absent or empty, or it is the other side's list with some items removed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cleared: bool,
}

impl Side {
    fn new(value: &Option<Value>, other: &Option<Value>, owners: &[&ManagedFieldsEntry]) -> Side {
        let text = value.as_ref().map_or(ABSENT.into(), Value::to_string);
        let names = BTreeSet::from_iter(owners.iter().filter_map(|owner| owner.manager.as_deref()));
        let is_cleared = match (value, other) {
            (None | Some(Value::Null), _) => true,
            (Some(Value::String(text)), _) => text.is_empty(),
            (Some(Value::Array(kept)), Some(Value::Array(all))) => is_subsequence(kept, all),
            _ => false,
        };
        Side {
            hash: Id::of([text.as_str()]),
            shown: crate::shortened(&text, MAX_SHOWN_CHARS),
            writer: (!names.is_empty()).then(|| Vec::from_iter(names).join(" or ")),
            written_at: owners.iter().filter_map(|owner| owner.time).max(),
            is_cleared,
        }
    }

    pub fn is_switch(&self) -> bool {
        matches!(self.shown.trim_matches('"'), "true" | "false" | "True" | "False")
    }

    pub fn is_absent(&self) -> bool {
        self.shown == ABSENT
    }
}

fn is_subsequence(part: &[Value], whole: &[Value]) -> bool {
    let mut rest = whole.iter();
    part.iter().all(|item| rest.any(|candidate| candidate == item))
}

/// The kubelet and the node controller take turns writing these statuses whenever a node drops out. Admission
/// raises the usage of a quota for each new pod, and the quota controller lowers it for each that goes.
pub(super) fn has_shared_status(object: &Object) -> bool {
    matches!(object.key().kind.name.as_str(), "Node" | "Pod" | "ResourceQuota" | "ClusterResourceQuota")
}

/// The changes that may be part of a fight. It leaves out a writer's changes to its own fields, and changes to the
/// status unless two different writers are known.
pub(super) fn contested(before: &Object, after: &Object) -> Vec<Edit> {
    let [old_text, new_text] = [before, after].map(Object::text);
    let differences = overwrites(&old_text, &new_text, !has_shared_status(after));
    if differences.is_empty() {
        return Vec::new();
    }
    let old_entries = usable_entries(&old_text);
    let new_entries = usable_entries(&new_text);

    let edits = differences.into_iter().filter_map(|Difference { path, from, to }| {
        let old_owners = if from.is_some() { owners(&old_entries, &new_entries, &path) } else { Vec::new() };
        let new_owners = if to.is_some() { owners(&new_entries, &old_entries, &path) } else { Vec::new() };
        let old = Side::new(&from, &to, &old_owners);
        let new = Side::new(&to, &from, &new_owners);

        let is_status = path[0].is_key("status");
        let is_contested = match (&old.writer, &new.writer) {
            (Some(one), Some(other)) => one != other,
            (Some(_), None) => !is_status && !old_owners.iter().any(|owner| has_written_again(owner, &new_entries)),
            _ => !is_status,
        };
        let path = recorded_path(&path);
        // Cordoning and uncordoning are never a disagreement, however quickly a script does them.
        let is_cordon = path == "spec.unschedulable" && after.key().kind.name == "Node";
        (is_contested && !is_cordon).then_some(Edit { path, sides: [old, new] })
    });
    edits.take(MAX_EDITS).collect()
}

fn usable_entries(object: &ObjectText) -> Vec<ManagedFieldsEntry<'_>> {
    let mut entries = object.managed_fields();
    entries.retain(|entry| entry.manager.is_some() && !entry.field_set().is_null());
    entries
}

/// An entry that loses a field to another writer keeps its time. If it has a new time, its manager dropped the field.
fn has_written_again(entry: &ManagedFieldsEntry, later_entries: &[ManagedFieldsEntry]) -> bool {
    later_entries.iter().any(|later| later.is_same_entry(entry) && later.time > entry.time)
}

/// The entries that own the field. Of several, it prefers those whose field set differs in the other version.
fn owners<'a, 'json>(
    entries: &'a [ManagedFieldsEntry<'json>],
    other_version: &[ManagedFieldsEntry],
    path: &[Segment],
) -> Vec<&'a ManagedFieldsEntry<'json>> {
    let mut owners = Vec::from_iter(entries.iter().filter(|entry| entry.may_own(path)));
    let has_changed = |owner: &&ManagedFieldsEntry| {
        other_version.iter().all(|other| owner.manager != other.manager || owner.field_set() != other.field_set())
    };
    if owners.len() > 1 && owners.iter().any(has_changed) {
        owners.retain(has_changed);
    }
    owners
}

/// Writes a path as findings record it. Unlike the paths in `history`, it quotes a key that has a hyphen.
fn recorded_path(path: &[Segment]) -> String {
    let is_plain = |key: &str| key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let parts = path.iter().map(|segment| match segment {
        Segment::Key(key) if is_plain(key) => format!(".{key}"),
        Segment::Key(key) => format!("[{}]", Value::from(&**key)),
        Segment::Index(index) => format!("[{index}]"),
        Segment::Item(id) => format!("[{id}]"),
    });
    parts.collect::<String>().trim_start_matches('.').into()
}
