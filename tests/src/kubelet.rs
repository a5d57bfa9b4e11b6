//! Stands in for the kubelets: it runs no container, but reports each new pod as started.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{ControlLoop, ControlPlane};

/// A pod with this image starts, and never becomes ready.
pub const UNREADY_IMAGE: &str = "registry.example.com/never-ready:1.0.0";

impl ControlPlane {
    /// Starts every pod, for as long as the result is kept.
    pub fn start_kubelet(&self) -> ControlLoop {
        ControlLoop::start(self, |api| {
            for pod in api.list("v1", "Pod").iter().filter(|pod| pod["status"]["phase"] == "Pending") {
                api.try_patch_as("kubelet", pod, json!({"status": running_status(pod)}));
            }
        })
    }
}

fn running_status(pod: &Value) -> Value {
    let now = Timestamp::now().strftime("%FT%TZ").to_string();
    let container = &pod["spec"]["containers"][0];
    let is_ready = container["image"] != UNREADY_IMAGE;
    json!({
        "phase": "Running",
        "conditions": [{"type": "Ready", "status": if is_ready { "True" } else { "False" }, "lastTransitionTime": now}],
        "containerStatuses": [{
            "name": container["name"],
            "image": container["image"],
            "ready": is_ready,
            "state": {"running": {"startedAt": now}},
        }],
    })
}
