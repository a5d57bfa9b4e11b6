//! Reads `metadata.managedFields`, in which the API server notes which client wrote each field.
//!
//! [`ManagedFieldsEntry`] is the parser. [`summary`] is its fast path for the facts that every event needs, and
//! [`attribution`] uses the entries to name the writer of a change.

mod attribution;
mod managers;
pub(super) mod summary;

use std::borrow::Cow;
use std::cell::OnceCell;

pub use attribution::managers_of_change;
pub(crate) use attribution::overwriters;
pub use managers::is_manual_tool;
use serde_json::{Map, Value};

use super::diff::Segment;
use super::json::Json;
use crate::{Name, Object, ObjectText, Time};

/// One entry of managedFields. A field that is absent or has the wrong type is `None`.
pub(crate) struct ManagedFieldsEntry<'a> {
    /// The client that wrote, such as `kubectl-edit`.
    pub manager: Option<Name>,
    /// `Apply` or `Update`.
    pub operation: Option<Name>,
    pub subresource: Option<Name>,
    /// When the manager last changed one of its fields, in whole seconds by the server's clock.
    pub time: Option<Time>,
    source: Json<'a>,
    fields_v1: Option<Json<'a>>,
    /// `fields_v1` is most of an entry, so it is parsed only when a caller asks about it.
    field_set: OnceCell<Option<Cow<'a, Value>>>,
}

impl Object {
    /// `metadata.managedFields`, or null. It parses nothing else.
    pub fn managed_fields_value(&self) -> Value {
        self.text().metadata_field("managedFields").and_then(Json::parse).unwrap_or_default()
    }
}

impl ObjectText {
    /// The entries of `metadata.managedFields`. They are read again on each call.
    pub(crate) fn managed_fields(&self) -> Vec<ManagedFieldsEntry<'_>> {
        self.metadata_field("managedFields").map(ManagedFieldsEntry::list).unwrap_or_default()
    }
}

impl<'a> ManagedFieldsEntry<'a> {
    fn list(list: Json<'a>) -> Vec<Self> {
        list.items().into_iter().map(Self::read).collect()
    }

    fn read(source: Json<'a>) -> Self {
        let mut entry = ManagedFieldsEntry {
            manager: None,
            operation: None,
            subresource: None,
            time: None,
            source,
            fields_v1: None,
            field_set: OnceCell::new(),
        };
        for (name, value) in source.fields() {
            match &*name {
                "manager" => entry.manager = value.parse(),
                "operation" => entry.operation = value.parse(),
                "subresource" => entry.subresource = value.parse(),
                "time" => entry.time = value.parse(),
                "fieldsV1" => entry.fields_v1 = Some(value),
                _ => {}
            }
        }
        entry
    }

    /// The entry's `fieldsV1`, or null if it has none.
    pub fn field_set(&self) -> &Value {
        self.field_set.get_or_init(|| self.fields_v1?.to_value()).as_deref().unwrap_or(&Value::Null)
    }

    /// Whether the field set names the field at `path`, such as `["metadata", "labels", "tier"]`, or a part of it.
    pub fn names_field(&self, path: &[&str]) -> bool {
        !self.field_set_at(path).is_null()
    }

    /// Whether the field set names `item` in the set at `path`, such as a finalizer in `["metadata", "finalizers"]`.
    pub fn names_set_item(&self, path: &[&str], item: &str) -> bool {
        !self.field_set_at(path)[format!("v:{}", Value::from(item))].is_null()
    }

    fn field_set_at(&self, path: &[&str]) -> &Value {
        path.iter().fold(self.field_set(), |set, name| &set[format!("f:{name}")])
    }

    /// Whether the manager may own the value at `path`, either by name or as part of an atomic value.
    /// A field set names list items by keys that only the schema knows, so a position matches any item.
    pub fn may_own(&self, path: &[Segment]) -> bool {
        may_contain(self.field_set(), path)
    }

    /// Whether `other` is this entry in another version of the object.
    pub fn is_same_entry(&self, other: &ManagedFieldsEntry) -> bool {
        self.manager == other.manager && self.operation == other.operation && self.subresource == other.subresource
    }
}

fn may_contain(set: &Value, path: &[Segment]) -> bool {
    let Some((segment, rest)) = path.split_first() else { return true };
    let contains_rest = |member: &Value| member.as_object().is_some_and(Map::is_empty) || may_contain(member, rest);
    match segment {
        Segment::Key(key) => set.get(format!("f:{key}")).is_some_and(contains_rest),
        Segment::Index(_) | Segment::Item(_) => {
            set.as_object().into_iter().flatten().any(|(name, member)| name != "." && contains_rest(member))
        }
    }
}
