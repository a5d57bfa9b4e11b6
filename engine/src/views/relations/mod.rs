//! The `relations` view: one row for each object that has owners, names other objects, or selects pods.

mod by_convention;
mod pod_spec;
mod reference;

use std::collections::BTreeSet;

pub use reference::{Reference, Relation, pod_template_pointer, references_of};
use serde_json::{Value, json};

use super::definition::{Definition, RowContext};
use crate::object::untyped::field;
use crate::{Name, Object, ObjectKey};

pub(super) static VIEW: Definition = Definition {
    columns: &["namespace", "kind", "name", "owners", "references", "selector"],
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

/// The label selector with which a Service, a NetworkPolicy or a PodDisruptionBudget chooses pods in its namespace.
/// It has `matchLabels` and `matchExpressions`.
pub fn pod_selector_of(object: &Object) -> Option<Value> {
    let kind = &object.key().kind;
    match (kind.group.as_str(), kind.name.as_str()) {
        ("", "Service") => {
            let labels: serde_json::Map<String, Value> = field(object, &["spec", "selector"])?;
            (!labels.is_empty()).then(|| json!({"matchLabels": labels}))
        }
        ("networking.k8s.io", "NetworkPolicy") => Some(field(object, &["spec", "podSelector"]).unwrap_or(json!({}))),
        ("policy", "PodDisruptionBudget") => field(object, &["spec", "selector"]),
        _ => None,
    }
}

/// Nearly every pod has a row, so it is stored small: lists in place of maps, and nothing that the row's key says.
/// What a workload makes from its template has the references of that template, so only the workload's row has them.
fn compute(cx: &RowContext) -> Option<Value> {
    let object = cx.subject_object()?;
    let owners = owners_of(object);
    let is_from_template = owners.iter().any(|owner| pod_template_pointer(&owner.key.kind).is_some());
    let references = if is_from_template { Vec::new() } else { references_of(object) };
    let references: BTreeSet<_> =
        references.iter().filter(|it| !it.is_guess).map(|it| (&it.target, it.relation.as_str())).collect();
    let selector = pod_selector_of(object);
    if owners.is_empty() && references.is_empty() && selector.is_none() {
        return None;
    }

    let owners = owners
        .iter()
        .map(|Owner { key, uid, is_controller }| json!([key.kind.group, key.kind.name, key.name, uid, is_controller]));
    let references = references
        .iter()
        .map(|(key, relation)| json!([key.kind.group, key.kind.name, key.namespace, key.name, relation]));
    Some(json!([Value::from_iter(owners), Value::from_iter(references), selector]))
}

fn display(key: &ObjectKey, stored: Value) -> Option<Value> {
    let owners = stored[0].as_array()?.iter().map(
        |owner| json!({"group": owner[0], "kind": owner[1], "name": owner[2], "uid": owner[3], "controller": owner[4]}),
    );
    let references = stored[1]
        .as_array()?
        .iter()
        .map(|it| json!({"group": it[0], "kind": it[1], "namespace": it[2], "name": it[3], "relation": it[4]}));
    Some(json!({
        "group": key.kind.group,
        "kind": key.kind.name,
        "namespace": key.namespace,
        "name": key.name,
        "owners": owners.collect::<Value>(),
        "references": references.collect::<Value>(),
        "selector": stored[2],
    }))
}
