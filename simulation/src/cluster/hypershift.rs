//! The three faults of hosted clusters: stale mirrors, an unlabelled node, and `Available` said too early.

use fastrand::Rng;
use serde_json::{Value, json};

use super::server::Address;
use super::{Server, Story, at, condition, status_with};
use crate::Dice;

pub const CLUSTERS: [&str; 2] = ["east", "west"];
const API: &str = "hypershift.openshift.io/v1beta1";
const OWNER: &str = "hypershift.openshift.io/cluster";

fn hosted(name: &str) -> Address {
    at((API, "HostedCluster"), "clusters", name)
}

pub struct Mirrors {
    pub clusters: &'static [&'static str],
    /// The operator reads the policies only at its start, rather than at each reconcile.
    pub needs_restart: bool,
    pub known: String,
    pub restarted: Value,
}

fn operator() -> Address {
    at(("apps/v1", "Deployment"), "hypershift", "operator")
}

fn control_plane(cluster: &str) -> Address {
    at(("apps/v1", "Deployment"), &format!("clusters-{cluster}"), "control-plane-operator")
}

fn policy() -> Address {
    at(("config.openshift.io/v1", "ImageDigestMirrorSet"), "", "release")
}

fn wanted_overrides(server: &Server) -> String {
    let mirror = server.get(&policy().key)["spec"]["imageDigestMirrors"][0]["mirrors"][0].as_str();
    mirror.map_or("=".into(), |mirror| format!("quay.test/ocp={mirror}"))
}

fn overriding(value: &str) -> Value {
    let env = json!([{"name": "OPENSHIFT_IMG_OVERRIDES", "value": value}]);
    json!({"template": {"spec": {"containers": [{"name": "control-plane-operator", "env": env}]}}})
}

impl Story for Mirrors {
    fn rule(&self) -> &'static str {
        "mirror-overrides"
    }

    fn begin(&mut self, server: &mut Server) {
        server.put(&operator(), json!({}));
        for cluster in self.clusters {
            server.put(&hosted(cluster), json!({}));
            server.put(&control_plane(cluster), json!({"spec": overriding("=")}));
        }
    }

    fn strike(&mut self, server: &mut Server, _: &mut Rng) {
        let mirrors = json!([{"source": "quay.test/ocp", "mirrors": [format!("mirror-{}.test", server.version())]}]);
        server.put(&policy(), json!({"spec": {"imageDigestMirrors": mirrors}}));
    }

    fn reconcile(&mut self, server: &mut Server) {
        let restarted = server.get(&operator().key)["spec"].clone();
        let has_restarted = std::mem::replace(&mut self.restarted, restarted) != self.restarted;
        if has_restarted || !self.needs_restart {
            self.known = wanted_overrides(server);
        }
        for cluster in self.clusters {
            // The operator reconciles a cluster that has changed since the policy did.
            let version =
                |of: Address| server.get(&of.key)["metadata"]["resourceVersion"].as_str()?.parse::<u64>().ok();
            if has_restarted || version(hosted(cluster)) > version(policy()) {
                server.put(&control_plane(cluster), json!({"spec": overriding(&self.known)}));
            }
        }
    }

    fn undo(&mut self, server: &mut Server) {
        server.put(&hosted("east"), json!({"metadata": {"annotations": {"driftlog/mirrors": null}}}));
    }

    fn broken(&self, server: &Server) -> Vec<String> {
        let wanted = overriding(&wanted_overrides(server));
        let stale = self.clusters.iter().filter(|cluster| server.get(&control_plane(cluster).key)["spec"] != wanted);
        stale.map(|cluster| cluster.to_string()).collect()
    }
}

pub struct Nodes {
    pub clusters: &'static [&'static str],
    /// For each cluster, how often its second node was replaced.
    pub generation: [u32; 2],
}

impl Nodes {
    fn second(&self, index: usize) -> Address {
        at(("v1", "Node"), "", &format!("{}-b{}", self.clusters[index], self.generation[index]))
    }
}

fn node(cluster: &str, zone: &str, is_labelled: bool) -> Value {
    let mut fields = status_with("Ready", true);
    fields["metadata"] = json!({"labels": {
        OWNER: is_labelled.then(|| format!("clusters-{cluster}")),
        "hypershift.openshift.io/request-serving-component": "true",
        "osd-fleet-manager.openshift.io/paired-nodes": cluster,
        "topology.kubernetes.io/zone": zone,
    }});
    fields
}

impl Story for Nodes {
    fn rule(&self) -> &'static str {
        "request-serving-nodes"
    }

    fn begin(&mut self, server: &mut Server) {
        for (index, cluster) in self.clusters.iter().enumerate() {
            let annotations = json!({
                "hypershift.openshift.io/topology": "dedicated-request-serving-components",
                "hypershift.openshift.io/cluster-scheduled": "true",
            });
            server.put(&hosted(cluster), json!({"metadata": {"annotations": annotations}}));
            server.put(&at(("v1", "Node"), "", &format!("{cluster}-a")), node(cluster, "a", true));
            server.put(&self.second(index), node(cluster, "b", true));
        }
    }

    fn strike(&mut self, server: &mut Server, rng: &mut Rng) {
        let index = rng.pick(&[0, self.clusters.len() - 1]);
        server.remove(&self.second(index).key);
        self.generation[index] += 1;
        server.put(&self.second(index), node(self.clusters[index], "b", false));
    }

    fn undo(&mut self, server: &mut Server) {
        server.put(&self.second(0), json!({"metadata": {"labels": {OWNER: null}}}));
    }

    fn broken(&self, server: &Server) -> Vec<String> {
        let owner = |index| &server.get(&self.second(index).key)["metadata"]["labels"][OWNER];
        let short =
            self.clusters.iter().enumerate().filter(|(index, name)| *owner(*index) != format!("clusters-{name}"));
        short.map(|(_, name)| name.to_string()).collect()
    }
}

/// The cluster `north` is created again and again, and says `Available` at once.
pub struct Rollout;

fn component() -> Address {
    at((API, "ControlPlaneComponent"), "clusters-north", "etcd")
}

impl Story for Rollout {
    fn rule(&self) -> &'static str {
        "premature-available"
    }

    fn begin(&mut self, _: &mut Server) {}

    fn strike(&mut self, server: &mut Server, _: &mut Rng) {
        server.remove(&hosted("north").key);
        server.put(&component(), status_with("Available", false));
        server.put(&hosted("north"), status_with("Available", true));
    }

    fn reconcile(&mut self, server: &mut Server) {
        server.patch(&component().key, &status_with("Available", true));
    }

    fn undo(&mut self, server: &mut Server) {
        server.patch(&hosted("north").key, &status_with("Available", true));
    }

    fn broken(&self, server: &Server) -> Vec<String> {
        let gate = condition("InitialRolloutComplete", true);
        let is_gate = |found: &Value| found["type"] == gate["type"] && found["status"] == gate["status"];
        let conditions = server.get(&hosted("north").key)["status"]["conditions"].as_array();
        Vec::from_iter(conditions.filter(|conditions| !conditions.iter().any(is_gate)).map(|_| "north".into()))
    }
}
