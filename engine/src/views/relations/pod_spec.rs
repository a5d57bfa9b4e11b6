//! The objects that a pod's spec names.

use serde_json::Value;

use super::reference::{CONFIG_MAP, Reference, References, Relation, SECRET};
use crate::Kind;
use crate::object::untyped::items;

pub(super) fn add(references: &mut References, spec: &Value) {
    for container in items(&spec["initContainers"]).chain(items(&spec["containers"])) {
        add_environment(references, container);
    }
    for volume in items(&spec["volumes"]) {
        add_volume(references, volume);
    }
    add_pull_secrets(references, spec);

    let needed_for_admission = [
        (Kind::fixed("", "ServiceAccount"), "serviceAccountName"),
        (Kind::fixed("scheduling.k8s.io", "PriorityClass"), "priorityClassName"),
        (Kind::fixed("node.k8s.io", "RuntimeClass"), "runtimeClassName"),
    ];
    for (kind, field) in needed_for_admission {
        references.add(Relation::Admission, kind, &spec[field]);
    }
}

/// The kubelet tries to pull without a Secret that is missing, so each one is optional.
pub(super) fn add_pull_secrets(references: &mut References, holder: &Value) {
    for secret in items(&holder["imagePullSecrets"]) {
        if let Some(reference) = references.add(Relation::PullSecret, SECRET, &secret["name"]) {
            reference.is_optional = true;
        }
    }
}

fn add_environment(references: &mut References, container: &Value) {
    let whole =
        items(&container["envFrom"]).flat_map(|it| [(CONFIG_MAP, &it["configMapRef"]), (SECRET, &it["secretRef"])]);
    let variables = items(&container["env"]).map(|variable| &variable["valueFrom"]);
    let single = variables.flat_map(|it| [(CONFIG_MAP, &it["configMapKeyRef"]), (SECRET, &it["secretKeyRef"])]);
    for (kind, source) in whole.chain(single) {
        if let Some(reference) = references.add(Relation::Environment, kind, &source["name"]) {
            reference.container = container["name"].as_str().map(Into::into);
            narrow(reference, source);
        }
    }
}

fn add_volume(references: &mut References, volume: &Value) {
    for holder in [volume].into_iter().chain(items(&volume["projected"]["sources"])) {
        let sources = [
            (CONFIG_MAP, &holder["configMap"], "name"),
            (SECRET, &holder["secret"], "secretName"),
            (SECRET, &holder["secret"], "name"),
            (SECRET, &holder["csi"]["nodePublishSecretRef"], "name"),
            (Kind::fixed("", "PersistentVolumeClaim"), &holder["persistentVolumeClaim"], "claimName"),
        ];
        for (kind, source, field) in sources {
            if let Some(reference) = references.add(Relation::Volume, kind, &source[field]) {
                narrow(reference, source);
            }
        }
    }
}

/// Notes which keys the source takes, and whether it may be absent.
fn narrow(reference: &mut Reference, source: &Value) {
    let keys = items(&source["items"]).chain([source]).filter_map(|item| item["key"].as_str());
    reference.keys = keys.map(Into::into).collect();
    reference.is_optional = source["optional"] == true;
}
