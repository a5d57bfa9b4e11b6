//! The `relations` view: one row for each object that has owners.

use serde_json::{Value, json};

use super::definition::{Definition, RowContext};
use crate::{Name, Object, ObjectKey};

pub(super) static VIEW: Definition = Definition {
    columns: &["namespace", "kind", "name", "owners"],
    is_subject: |_| true,
    reads: |_| true,
    compute,
    display,
    ..Definition::DEFAULTS
};

/// An object that another one names in its `ownerReferences`. It may have been deleted, or never recorded.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Owner {
    /// A reference has no namespace, so this has that of the owned object, unless the kind is known to have none.
    pub key: ObjectKey,
    /// Empty if the reference has none.
    pub uid: Name,
    /// Whether this is the one owner that manages the object.
    pub is_controller: bool,
}

/// The owners of an object, in the order of its `ownerReferences`.
pub fn owners_of(object: &Object) -> Vec<Owner> {
    let owners = object.owner_references().into_iter().map(|reference| {
        let is_namespaced = !reference.kind.is_known_to_be_cluster_scoped();
        let namespace = if is_namespaced { object.key().namespace.as_str() } else { "" };
        Owner {
            key: ObjectKey::new(reference.kind, namespace, &reference.name),
            uid: reference.uid,
            is_controller: reference.is_controller,
        }
    });
    owners.collect()
}

/// Nearly every pod has a row, so it is stored small: a list for each owner, and nothing that the row's key says.
fn compute(cx: &RowContext) -> Option<Value> {
    let owners = owners_of(cx.subject_object()?);
    let stored = owners
        .iter()
        .map(|Owner { key, uid, is_controller }| json!([key.kind.group, key.kind.name, key.name, uid, is_controller]));
    (!owners.is_empty()).then(|| stored.collect())
}

fn display(key: &ObjectKey, stored: Value) -> Option<Value> {
    let owners = stored.as_array()?.iter().map(
        |owner| json!({"group": owner[0], "kind": owner[1], "name": owner[2], "uid": owner[3], "controller": owner[4]}),
    );
    Some(json!({
        "group": key.kind.group,
        "kind": key.kind.name,
        "namespace": key.namespace,
        "name": key.name,
        "owners": owners.collect::<Value>(),
    }))
}
