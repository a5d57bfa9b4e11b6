//! Plays Kubernetes for the queues: the garbage collector, the Deployment controller and the kubelet.

use serde_json::{Value, json};

use super::objects::{self, BROKEN_IMAGE, CRASHING_IMAGE};
use crate::ApiServer;

const CONTROLLER_MANAGER: &str = "kube-controller-manager";
/// The annotation in which a pod notes the version of the settings that it started with.
const STARTED_WITH: &str = "started-with";

pub fn reconcile(server: &mut ApiServer, name: &str) {
    collect_garbage(server, name);

    let address = objects::deployment(name);
    let deployment = server.get(&address.key).clone();
    if deployment.is_null() {
        server.delete(&objects::pod(name).key);
        return;
    }
    let generation = &deployment["metadata"]["generation"];
    let pod_spec = &deployment["spec"]["template"]["spec"];
    let is_new = deployment["status"]["observedGeneration"] != *generation;
    if is_new {
        replace_pod(server, name, pod_spec);
    }

    let image = &pod_spec["containers"][0]["image"];
    let ready = u32::from(image != BROKEN_IMAGE && (image != CRASHING_IMAGE || is_new));
    let status = json!({
        "observedGeneration": generation,
        "replicas": 1,
        "updatedReplicas": 1,
        "readyReplicas": ready,
        "availableReplicas": ready,
    });
    server.apply_tracked(CONTROLLER_MANAGER, &address, json!({"status": status}));
}

/// Whether the queue's pod started before the last change of its settings.
pub fn has_old_settings(server: &ApiServer, name: &str) -> bool {
    let pod = server.get(&objects::pod(name).key);
    !pod.is_null() && pod["metadata"]["annotations"][STARTED_WITH] != *settings_version(server, name)
}

fn settings_version<'a>(server: &'a ApiServer, name: &str) -> &'a Value {
    &server.get(&objects::settings(name).key)["metadata"]["resourceVersion"]
}

fn collect_garbage(server: &mut ApiServer, name: &str) {
    let uid = server.get(&objects::queue(name).key)["metadata"]["uid"].clone();
    for child in [objects::policy(name), objects::deployment(name)] {
        let owner = &server.get(&child.key)["metadata"]["ownerReferences"][0];
        if !owner.is_null() && owner["uid"] != uid {
            server.delete(&child.key);
        }
    }
}

fn replace_pod(server: &mut ApiServer, name: &str, spec: &Value) {
    let address = objects::pod(name);
    let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": format!("{name}-5d8f7")});
    let running = json!({"running": {"startedAt": server.now().whole_seconds()}});
    let pod = json!({
        "metadata": {"ownerReferences": [owner], "annotations": {STARTED_WITH: settings_version(server, name)}},
        "spec": spec,
        "status": {"phase": "Running", "containerStatuses": [{"name": "broker", "state": running}]},
    });
    server.delete(&address.key);
    server.apply(&address, pod);
}
