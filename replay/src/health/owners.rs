//! Whom a failing object belongs to, and what its owner changed last.

use driftlog_engine::{Kind, ObjectKey, Query, State};
use serde_json::Value;

use super::Rollout;
use crate::{Noise, differences};

const HASH_LABELS: [&str; 2] = ["pod-template-hash", "controller-revision-hash"];

fn controller(key: &ObjectKey, object: &Value) -> Option<ObjectKey> {
    let owners = object["metadata"]["ownerReferences"].as_array()?;
    let owner = owners.iter().find(|owner| owner["controller"] == true)?;
    let kind = Kind::of(owner["apiVersion"].as_str()?, owner["kind"].as_str()?);
    // A static pod's owner is its node, and an operator's is not where people look for a workload.
    let is_workload =
        matches!(kind.group.as_str(), "apps" | "batch" | "apps.openshift.io") || kind.name == "ReplicationController";
    is_workload.then(|| Some(ObjectKey::new(kind, &key.namespace, owner["name"].as_str()?)))?
}

fn value(state: &State, key: &ObjectKey) -> Option<Value> {
    state.get(key)?.object.value().ok()
}

pub(super) fn top(state: &State, key: &ObjectKey, object: &Value) -> ObjectKey {
    let Some(owner) = controller(key, object) else { return key.clone() };
    if let Some(parent) = value(state, &owner) {
        return controller(&owner, &parent).unwrap_or(owner);
    }
    let hash = object["metadata"]["labels"]["pod-template-hash"].as_str().map(|hash| format!("-{hash}"));
    let deployment = hash.and_then(|hash| owner.name.strip_suffix(&hash).filter(|_| owner.kind.name == "ReplicaSet"));
    deployment.map(|name| ObjectKey::new(Kind::fixed("apps", "Deployment"), &key.namespace, name)).unwrap_or(owner)
}

/// Only if the newest revision is the one that fails: one of its pods is ailing, or it lacks ready ones.
pub(super) fn rollout<'a>(
    state: &State,
    owner: &ObjectKey,
    ailing: impl Iterator<Item = &'a ObjectKey>,
) -> Option<Rollout> {
    let (kind, template) = match owner.kind.name.as_str() {
        "Deployment" => ("ReplicaSet", "/spec/template"),
        "StatefulSet" | "DaemonSet" => ("ControllerRevision", "/data/spec/template"),
        _ => return None,
    };
    let versions = state.select(&Query::all(Kind::fixed("apps", kind), Some(&owner.namespace)));
    let candidates = versions.into_iter().filter(|version| version.object.key().name.starts_with(owner.name.as_str()));
    let mut revisions: Vec<(u64, Value)> = candidates
        .filter_map(|version| {
            let object =
                version.object.value().ok().filter(|object| controller(owner, object).as_ref() == Some(owner))?;
            let annotated = object["metadata"]["annotations"]["deployment.kubernetes.io/revision"].as_str();
            Some((object["revision"].as_u64().or_else(|| annotated?.parse().ok())?, object))
        })
        .collect();
    revisions.sort_by_key(|(number, _)| *number);
    let ((revision, newest), (previous, before)) = (revisions.pop()?, revisions.pop()?);
    let name = newest["metadata"]["name"].as_str()?;
    let is_its_pod = |pod: Value| {
        HASH_LABELS
            .iter()
            .filter_map(|label| pod["metadata"]["labels"][label].as_str())
            .any(|hash| name.ends_with(hash))
    };
    let is_short = newest["status"]["readyReplicas"].as_u64().unwrap_or_default()
        < newest["spec"]["replicas"].as_u64().unwrap_or_default();
    if !is_short && !ailing.filter(|key| key.kind.name == "Pod").filter_map(|key| value(state, key)).any(is_its_pod) {
        return None;
    }
    let mut changes = differences(before.pointer(template)?, newest.pointer(template)?, Noise::Hidden);
    changes.retain(|change| !HASH_LABELS.iter().any(|label| change.path.ends_with(label)));
    Some(Rollout { revision, previous, changes })
}
