//! A registry operator that never copies a new Swift endpoint to its status.

use fastrand::Rng;
use serde_json::{Value, json};

use super::server::Address;
use super::{Server, Story, at, status_with};

pub struct Endpoint;

fn config() -> Address {
    at(("imageregistry.operator.openshift.io/v1", "Config"), "", "cluster")
}

fn storage(number: usize) -> Value {
    json!({"storage": {"swift": {"authURL": format!("https://keystone-{number}.test"), "container": "images"}}})
}

impl Story for Endpoint {
    fn rule(&self) -> &'static str {
        "storage-endpoint"
    }

    fn begin(&mut self, server: &mut Server) {
        let mut fields = status_with("StorageExists", true);
        json_patch::merge(&mut fields, &json!({"spec": storage(0), "status": storage(0)}));
        fields["spec"]["managementState"] = json!("Managed");
        server.put(&config(), fields);
    }

    fn strike(&mut self, server: &mut Server, _: &mut Rng) {
        let generation = server.version();
        server.put(&config(), json!({"metadata": {"generation": generation}, "spec": storage(generation)}));
    }

    fn reconcile(&mut self, server: &mut Server) {
        let generation = server.get(&config().key)["metadata"]["generation"].clone();
        server.put(&config(), json!({"status": {"observedGeneration": generation}}));
    }

    fn undo(&mut self, server: &mut Server) {
        server.put(&config(), json!({"status": storage(0)}));
    }

    fn broken(&self, server: &Server) -> Vec<String> {
        let config = server.get(&config().key);
        Vec::from_iter((config["spec"]["storage"] != config["status"]["storage"]).then(|| "cluster".into()))
    }
}
