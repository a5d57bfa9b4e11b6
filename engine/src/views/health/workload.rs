//! Finds the workload that a failing object belongs to, and what changed in that workload's newest revision.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::status::{Subject, annotation, field, label};
use crate::object::typed::Projection;
use crate::reads::Reader;
use crate::rules::kubernetes::kinds::Deployment;
use crate::views::owners_of;
use crate::{FieldChange, Kind, Noise, Object, ObjectKey, Query, differences};

pub(super) const REPLICA_SET: Kind = Kind::fixed("apps", "ReplicaSet");
const CONTROLLER_REVISION: Kind = Kind::fixed("apps", "ControllerRevision");
const SELECTABLE: [Kind; 4] = [
    Deployment::KIND,
    Kind::fixed("apps", "StatefulSet"),
    Kind::fixed("apps", "DaemonSet"),
    Kind::fixed("apps.openshift.io", "DeploymentConfig"),
];
/// In a namespace with more workloads of a kind, only the one with the selecting object's own name is tried.
const MAX_WORKLOADS_SEARCHED: usize = 200;

const TEMPLATE_HASH: &str = "pod-template-hash";
/// A pod has one of these labels, and the name of its revision ends with the value.
const HASH_LABELS: [&str; 2] = [TEMPLATE_HASH, "controller-revision-hash"];

/// A workload's newest revision, compared with the one before.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct NewestRevision {
    pub name: String,
    pub number: u64,
    pub previous: u64,
    pub lacks_ready_pods: bool,
    changes: Vec<StoredChange>,
}

/// Each value is in a list of one, because JSON could not otherwise tell an absent field from a null one.
#[derive(PartialEq, Serialize, Deserialize)]
struct StoredChange {
    path: String,
    from: Option<[Value; 1]>,
    to: Option<[Value; 1]>,
}

impl NewestRevision {
    pub fn into_changes(self) -> Vec<FieldChange> {
        let changes = self.changes.into_iter().map(|StoredChange { path, from, to }| FieldChange {
            path,
            from: from.map(|[value]| value),
            to: to.map(|[value]| value),
        });
        changes.collect()
    }
}

/// The controlling owner, if it is a workload. A static pod's owner is its Node, and people do not look for a failing
/// workload under the custom resource that an operator made it from.
pub(super) fn controlling_workload(object: &Object) -> Option<ObjectKey> {
    let key = owners_of(object).into_iter().find(|owner| owner.is_controller)?.key;
    let is_in_workload_group = matches!(key.kind.group.as_str(), "apps" | "batch" | "apps.openshift.io");
    (is_in_workload_group || key.kind.name == "ReplicationController").then_some(key)
}

/// The Deployment of a pod's ReplicaSet, the CronJob of its Job, and so on. An object with no such owner is its own.
pub(super) fn workload_of(reader: &Reader, object: &Object) -> ObjectKey {
    let Some(owner) = controlling_workload(object) else { return object.key().clone() };
    if let Some(parent) = reader.object(&owner) {
        return controlling_workload(parent).unwrap_or(owner);
    }

    // Where ReplicaSets were not recorded, the Deployment's name is the ReplicaSet's without the hash.
    let hash = label(object, TEMPLATE_HASH).filter(|_| owner.kind.name == REPLICA_SET.name);
    let deployment = hash.and_then(|hash| owner.name.strip_suffix(&format!("-{hash}")));
    deployment.map(|name| ObjectKey::new(Deployment::KIND, &owner.namespace, name)).unwrap_or(owner)
}

/// The hashes that tie a pod to a revision of its workload.
pub(super) fn revision_hashes(object: &Object) -> Vec<String> {
    if object.key().kind.name != "Pod" {
        return Vec::new();
    }
    HASH_LABELS.iter().filter_map(|name| label(object, name)).map(String::from).collect()
}

/// A workload in the subject's namespace whose pods have all of these labels.
pub(super) fn selected_workload<'a>(subject: &Subject<'a>, labels: &Value) -> Option<&'a Object> {
    let wanted = labels.as_object().filter(|labels| !labels.is_empty())?;
    let is_selected = |workload: &&Object| {
        let labels: Value = field(workload, &["spec", "template", "metadata", "labels"]).unwrap_or_default();
        wanted.iter().all(|(name, value)| labels[name] == *value)
    };
    let key = subject.object.key();
    SELECTABLE.into_iter().find_map(|kind| {
        let namesake = subject.cx.object(&ObjectKey::new(kind.clone(), &key.namespace, &key.name));
        namesake.filter(is_selected).or_else(|| {
            let all = subject.cx.select_up_to(Query::all(kind, Some(&key.namespace)), MAX_WORKLOADS_SEARCHED)?;
            all.into_iter().map(|version| &*version.object).find(is_selected)
        })
    })
}

/// The workload of a ReplicaSet or a ControllerRevision.
pub(super) fn owner_of_revision(object: &Object) -> Option<ObjectKey> {
    let kind = &object.key().kind;
    if *kind == REPLICA_SET || *kind == CONTROLLER_REVISION { controlling_workload(object) } else { None }
}

/// `None` unless the workload has at least two revisions.
pub(super) fn newest_revision(reader: &Reader, workload: &ObjectKey) -> Option<NewestRevision> {
    let (kind, template) = match workload.kind.name.as_str() {
        "Deployment" => (REPLICA_SET, "/spec/template"),
        "StatefulSet" | "DaemonSet" => (CONTROLLER_REVISION, "/data/spec/template"),
        _ => return None,
    };
    let mut revisions = revisions_of(reader, workload, kind);
    let (number, newest) = revisions.pop()?;
    let (previous, before) = revisions.pop()?;
    let name = newest.key().name.to_string();
    let newest = newest.value().ok()?;
    let before = before.value().ok()?;

    let changes = differences(before.pointer(template)?, newest.pointer(template)?, Noise::Hidden).into_iter();
    let changes = changes.filter(|change| !HASH_LABELS.iter().any(|label| change.path.ends_with(label)));
    let changes = changes.map(|change| StoredChange {
        path: change.path,
        from: change.from.map(|value| [value]),
        to: change.to.map(|value| [value]),
    });
    let ready = newest["status"]["readyReplicas"].as_u64().unwrap_or_default();
    let wanted = newest["spec"]["replicas"].as_u64().unwrap_or_default();
    Some(NewestRevision { name, number, previous, lacks_ready_pods: ready < wanted, changes: changes.collect() })
}

/// The revisions with their numbers, oldest first.
///
/// Only the workload's own revisions are recorded as read, so that those of its neighbours do not recompute its row.
/// [`owner_of_revision`] reports a new one.
fn revisions_of<'a>(reader: &Reader<'a>, workload: &ObjectKey, kind: Kind) -> Vec<(u64, &'a Object)> {
    let mut revisions = Vec::new();
    for version in reader.state.with_name_prefix(&ObjectKey::new(kind, &workload.namespace, &workload.name)) {
        let object = &*version.object;
        if controlling_workload(object).as_ref() == Some(workload) {
            reader.note_query(Query::one(object.key()));
            revisions.extend(revision_number(object).map(|number| (number, object)));
        }
    }
    revisions.sort_by_key(|(number, _)| *number);
    revisions
}

fn revision_number(object: &Object) -> Option<u64> {
    if object.key().kind == CONTROLLER_REVISION {
        return object.text().root().get("revision")?.parse();
    }
    annotation(object, "deployment.kubernetes.io/revision")?.parse().ok()
}
