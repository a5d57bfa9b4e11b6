//! One row of the `health` view.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::workload::{self, NewestRevision};
use super::{Symptom, symptoms};
use crate::ObjectKey;
use crate::views::definition::RowContext;

/// A row has a failure, a revision or both. A Deployment that reports no failure itself has a revision if its pods fail.
#[derive(Serialize, Deserialize)]
pub(super) struct HealthRow {
    pub failure: Option<Failure>,
    pub newest_revision: Option<NewestRevision>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Failure {
    pub workload: ObjectKey,
    /// Never empty.
    pub symptoms: Vec<Symptom>,
    pub revision_hashes: Vec<String>,
}

pub(super) fn compute(cx: &RowContext) -> Option<Value> {
    let row = HealthRow {
        failure: failure(cx),
        newest_revision: if cx.is_requested { workload::newest_revision(cx, cx.key) } else { None },
    };
    (row.failure.is_some() || row.newest_revision.is_some()).then(|| json!(row))
}

fn failure(cx: &RowContext) -> Option<Failure> {
    let object = cx.subject_object()?;
    let symptoms = symptoms::of(object, &|since, span| cx.has_lasted(since, span))?;
    if symptoms.is_empty() {
        return None;
    }
    let workload = workload::workload_of(cx, object);
    cx.request(workload.clone());
    Some(Failure { workload, symptoms, revision_hashes: workload::revision_hashes(object) })
}

/// The columns show the first symptom, and `symptoms` has them all.
pub(super) fn display(key: &ObjectKey, stored: Value) -> Option<Value> {
    let Failure { workload, symptoms, .. } = serde_json::from_value::<HealthRow>(stored).ok()?.failure?;
    let first = symptoms.first()?;
    Some(json!({
        "group": key.kind.group,
        "kind": key.kind.name,
        "namespace": key.namespace,
        "name": key.name,
        "owner": {"group": workload.kind.group, "kind": workload.kind.name, "name": workload.name},
        "state": first.state,
        "reason": first.reason,
        "message": first.message,
        "symptoms": symptoms,
    }))
}
