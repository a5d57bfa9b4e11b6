//! The operator's reconcile loop, with its bugs.

use serde_json::{Value, json};

use super::objects::{self, NAMES, owned_by};
use crate::ApiServer;
use crate::api_server::Address;

const MANAGER: &str = "queue-operator";

#[derive(Clone, Copy, PartialEq)]
pub enum Bug {
    /// It creates children and never updates them, but says that it has observed each generation.
    IgnoresChanges,
    /// It leaves the old image in the status.
    KeepsOldStatus,
    /// It creates only the Deployment, and only for a new queue.
    ForgetsChildren,
    /// It does not roll the pod when the settings change.
    ReadsSettingsOnce,
    /// It says Ready without looking at the Deployment.
    ReadyTooEarly,
    /// It never notices that a rollout has ended.
    NeverFinishes,
    /// It writes the time into the status of the first queue at each reconcile.
    RewritesStatus,
    /// It does nothing at all.
    Hangs,
}

/// Without `owns_policy`, only the writer and the timing link a policy to its queue.
pub fn reconcile(server: &mut ApiServer, name: &str, bug: Option<Bug>, owns_policy: bool) {
    let queue = server.get(&objects::queue(name).key).clone();
    if queue.is_null() || queue["spec"]["paused"] == true || bug == Some(Bug::Hangs) {
        return;
    }

    let children = [
        (objects::policy(name), wanted_policy(&queue, owns_policy)),
        (objects::deployment(name), wanted_deployment(server, name, &queue, bug)),
    ];
    for (address, fields) in children {
        if may_write(server, &queue, &address, bug) {
            server.apply_tracked(MANAGER, &address, fields);
        }
    }
    write_status(server, name, &queue, bug);
}

/// After a restart the operator rewrites each policy. That also ends a finding which rests on a chance precedent, as
/// when an edit of the description was once followed by an unrelated write.
pub fn restart(server: &mut ApiServer) {
    let stamp = json!({"metadata": {"annotations": {"operator-started-at": server.now()}}});
    for policy in NAMES.map(objects::policy) {
        if !server.get(&policy.key).is_null() {
            server.apply_tracked(MANAGER, &policy, stamp.clone());
        }
    }
}

fn may_write(server: &ApiServer, queue: &Value, child: &Address, bug: Option<Bug>) -> bool {
    let exists = !server.get(&child.key).is_null();
    match bug {
        Some(Bug::IgnoresChanges) => !exists,
        Some(Bug::ForgetsChildren) => exists || queue["status"].is_null() && child.key.kind.name == "Deployment",
        _ => true,
    }
}

/// The policy has the retention in another unit, so nothing but precedents can show that a change was ignored.
fn wanted_policy(queue: &Value, is_owned: bool) -> Value {
    let days = queue["spec"]["retention"].as_u64().unwrap_or_default();
    let metadata = if is_owned { owned_by(queue) } else { json!({}) };
    json!({"metadata": metadata, "data": {"expiry": format!("{}h", days * 24)}})
}

fn wanted_deployment(server: &ApiServer, name: &str, queue: &Value, bug: Option<Bug>) -> Value {
    let settings = objects::settings(name).key;
    let container = json!({
        "name": "broker",
        "image": queue["spec"]["image"],
        "envFrom": [{"configMapRef": {"name": settings.name}}],
    });
    let mut template = json!({"spec": {"containers": [container]}});
    if bug != Some(Bug::ReadsSettingsOnce) {
        let version = &server.get(&settings)["metadata"]["resourceVersion"];
        template["metadata"] = json!({"annotations": {"settings-version": version}});
    }
    json!({"metadata": owned_by(queue), "spec": {"replicas": 1, "template": template}})
}

fn write_status(server: &mut ApiServer, name: &str, queue: &Value, bug: Option<Bug>) {
    let deployment = server.get(&objects::deployment(name).key);
    let is_rolled_out = deployment["status"]["readyReplicas"] == 1
        && deployment["status"]["observedGeneration"] == deployment["metadata"]["generation"];
    let old = &queue["status"]["conditions"][0];
    let is_ready = match bug {
        Some(Bug::ReadyTooEarly) => true,
        Some(Bug::ForgetsChildren) if deployment.is_null() => old["status"] == "True",
        Some(Bug::NeverFinishes) => is_rolled_out && old["status"] == "True",
        _ => is_rolled_out,
    };

    let now = json!(server.now().whole_seconds());
    let (truth, reason) = if is_ready { ("True", "Serving") } else { ("False", "Progressing") };
    let since = if old["status"] == truth { &old["lastTransitionTime"] } else { &now };
    let mut status = json!({
        "observedGeneration": queue["metadata"]["generation"],
        "conditions": [{"type": "Ready", "status": truth, "reason": reason, "lastTransitionTime": since}],
    });
    if bug != Some(Bug::KeepsOldStatus) {
        status["image"] = queue["spec"]["image"].clone();
    }
    if bug == Some(Bug::RewritesStatus) && name == NAMES[0] {
        status["reconciledAt"] = json!(server.now());
    }
    server.apply_tracked(MANAGER, &objects::queue(name), json!({"status": status}));
}
