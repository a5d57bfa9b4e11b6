//! One of a hosted cluster's two request-serving nodes is replaced, and nobody labels the new one.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Scenario, hosted_cluster, status_with};
use crate::ApiServer;
use crate::api_server::Address;
use crate::random::RngExt;

const CLUSTER_LABEL: &str = "hypershift.openshift.io/cluster";

pub struct ReplacedNode {
    clusters: &'static [&'static str],
    /// For each cluster, how often its second node has been replaced.
    replacements: Vec<u32>,
}

impl ReplacedNode {
    pub fn new(clusters: &'static [&'static str]) -> ReplacedNode {
        ReplacedNode { clusters, replacements: vec![0; clusters.len()] }
    }

    fn second_node(&self, cluster: usize) -> Address {
        node(&format!("{}-b{}", self.clusters[cluster], self.replacements[cluster]))
    }
}

fn node(name: &str) -> Address {
    Address::new("v1", "Node", "", name)
}

fn unlabelled_node(cluster: &str, zone: &str) -> Value {
    let mut fields = status_with("Ready", true);
    fields["metadata"]["labels"] = json!({
        "hypershift.openshift.io/request-serving-component": "true",
        "osd-fleet-manager.openshift.io/paired-nodes": cluster,
        "topology.kubernetes.io/zone": zone,
    });
    fields
}

fn labelled_node(cluster: &str, zone: &str) -> Value {
    let mut fields = unlabelled_node(cluster, zone);
    fields["metadata"]["labels"][CLUSTER_LABEL] = json!(format!("clusters-{cluster}"));
    fields
}

impl Scenario for ReplacedNode {
    fn rule(&self) -> &'static str {
        "request-serving-nodes"
    }

    fn install(&mut self, server: &mut ApiServer) {
        for (index, cluster) in self.clusters.iter().enumerate() {
            let annotations = json!({
                "hypershift.openshift.io/topology": "dedicated-request-serving-components",
                "hypershift.openshift.io/cluster-scheduled": "true",
            });
            server.apply(&hosted_cluster::address(cluster), json!({"metadata": {"annotations": annotations}}));
            server.apply(&node(&format!("{cluster}-a")), labelled_node(cluster, "a"));
            server.apply(&self.second_node(index), labelled_node(cluster, "b"));
        }
    }

    fn inject_fault(&mut self, server: &mut ApiServer, rng: &mut Rng) {
        let index = rng.index(self.clusters.len());
        server.delete(&self.second_node(index).key);
        self.replacements[index] += 1;
        server.apply(&self.second_node(index), unlabelled_node(self.clusters[index], "b"));
    }

    fn undo_fix(&mut self, server: &mut ApiServer) {
        server.apply(&self.second_node(0), json!({"metadata": {"labels": {CLUSTER_LABEL: null}}}));
    }

    fn faulty_subjects(&self, server: &ApiServer) -> Vec<String> {
        let mut faulty = Vec::new();
        for (index, cluster) in self.clusters.iter().enumerate() {
            let labels = &server.get(&self.second_node(index).key)["metadata"]["labels"];
            if labels[CLUSTER_LABEL] != format!("clusters-{cluster}") {
                faulty.push(cluster.to_string());
            }
        }
        faulty
    }
}
