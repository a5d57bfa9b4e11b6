//! A hosted cluster is created again and again, and says `Available` before its components are.

use fastrand::Rng;
use serde_json::Value;

use super::{Scenario, hosted_cluster, status_with};
use crate::ApiServer;
use crate::api_server::Address;

const NAME: &str = "north";

pub struct EarlyAvailable;

fn cluster() -> Address {
    hosted_cluster::address(NAME)
}

fn component() -> Address {
    Address::new(hosted_cluster::API_VERSION, "ControlPlaneComponent", "clusters-north", "etcd")
}

impl Scenario for EarlyAvailable {
    fn rule(&self) -> &'static str {
        "premature-available"
    }

    fn inject_fault(&mut self, server: &mut ApiServer, _: &mut Rng) {
        server.delete(&cluster().key);
        server.apply(&component(), status_with("Available", false));
        server.apply(&cluster(), status_with("Available", true));
    }

    fn reconcile(&mut self, server: &mut ApiServer) {
        server.patch(&component().key, &status_with("Available", true));
    }

    /// A merge patch replaces the whole list of conditions, which removes the one that driftlog added.
    fn undo_fix(&mut self, server: &mut ApiServer) {
        server.patch(&cluster().key, &status_with("Available", true));
    }

    fn faulty_subjects(&self, server: &ApiServer) -> Vec<String> {
        let is_complete =
            |condition: &Value| condition["type"] == "InitialRolloutComplete" && condition["status"] == "True";
        match server.get(&cluster().key)["status"]["conditions"].as_array() {
            Some(conditions) if !conditions.iter().any(is_complete) => vec![NAME.into()],
            _ => Vec::new(),
        }
    }
}
