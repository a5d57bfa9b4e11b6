//! The addresses of a Queue and of the objects around it.

use driftlog_engine::Kind;
use serde_json::{Value, json};

use crate::api_server::Address;

/// The name of the kind in the `watch` setting.
pub const RESOURCE: &str = "queues.broker.example.com";
const API_VERSION: &str = "broker.example.com/v1";
const NAMESPACE: &str = "mail";

/// The queues that can exist.
pub const NAMES: [&str; 5] = ["bounces", "inbox", "outbox", "retries", "spam"];
pub const FIRST_IMAGE: &str = "registry.test/broker:1.0.0";
/// A pod with this image never becomes ready.
pub const BROKEN_IMAGE: &str = "registry.test/broker:broken";
/// A pod with this image becomes ready, and crashes a moment later.
pub const CRASHING_IMAGE: &str = "registry.test/broker:crashing";

pub fn kind() -> Kind {
    Kind::of(API_VERSION, "Queue")
}

pub fn queue(name: &str) -> Address {
    Address::new(API_VERSION, "Queue", NAMESPACE, name)
}

/// People write this ConfigMap, and the queue's pod takes its variables from it.
pub fn settings(name: &str) -> Address {
    Address::new("v1", "ConfigMap", NAMESPACE, &format!("{name}-settings"))
}

/// The operator writes this ConfigMap, and nothing refers to it. In some runs it does not even name its owner.
pub fn policy(name: &str) -> Address {
    Address::new("v1", "ConfigMap", NAMESPACE, &format!("{name}-policy"))
}

pub fn deployment(name: &str) -> Address {
    Address::new("apps/v1", "Deployment", NAMESPACE, name)
}

pub fn pod(name: &str) -> Address {
    Address::new("v1", "Pod", NAMESPACE, &format!("{name}-5d8f7-x2k8p"))
}

/// The metadata of a child of this queue.
pub fn owned_by(queue: &Value) -> Value {
    let owner = json!({
        "apiVersion": API_VERSION,
        "kind": "Queue",
        "name": queue["metadata"]["name"],
        "uid": queue["metadata"]["uid"],
        "controller": true,
    });
    json!({"ownerReferences": [owner]})
}
