//! The image registry's operator never copies a new Swift endpoint to its status.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Scenario, status_with};
use crate::ApiServer;
use crate::api_server::Address;

pub struct StaleEndpoint;

fn config() -> Address {
    Address::new("imageregistry.operator.openshift.io/v1", "Config", "", "cluster")
}

/// Each number gives another endpoint.
fn storage(number: usize) -> Value {
    json!({"storage": {"swift": {"authURL": format!("https://keystone-{number}.test"), "container": "images"}}})
}

impl Scenario for StaleEndpoint {
    fn rule(&self) -> &'static str {
        "storage-endpoint"
    }

    fn install(&mut self, server: &mut ApiServer) {
        let mut fields = status_with("StorageExists", true);
        json_patch::merge(&mut fields, &json!({"spec": storage(0), "status": storage(0)}));
        fields["spec"]["managementState"] = json!("Managed");
        server.apply(&config(), fields);
    }

    fn inject_fault(&mut self, server: &mut ApiServer, _: &mut Rng) {
        let generation = server.version();
        server.apply(&config(), json!({"metadata": {"generation": generation}, "spec": storage(generation)}));
    }

    fn reconcile(&mut self, server: &mut ApiServer) {
        let generation = server.get(&config().key)["metadata"]["generation"].clone();
        server.apply(&config(), json!({"status": {"observedGeneration": generation}}));
    }

    fn undo_fix(&mut self, server: &mut ApiServer) {
        server.apply(&config(), json!({"status": storage(0)}));
    }

    fn faulty_subjects(&self, server: &ApiServer) -> Vec<String> {
        let config = server.get(&config().key);
        if config["spec"]["storage"] == config["status"]["storage"] { Vec::new() } else { vec!["cluster".into()] }
    }
}
