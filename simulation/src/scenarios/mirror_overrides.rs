//! The HyperShift operator does not pass a changed list of image mirrors on to its hosted clusters.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Scenario, hosted_cluster};
use crate::ApiServer;
use crate::api_server::Address;

/// The value of `OPENSHIFT_IMG_OVERRIDES` when there are no mirrors.
const NO_OVERRIDES: &str = "=";

pub struct StaleMirrors {
    clusters: &'static [&'static str],
    /// Whether the operator reads the mirrors only when it starts, rather than at each reconcile.
    needs_restart: bool,
    /// The overrides that the operator last read.
    cached_overrides: String,
    /// The spec of the operator's Deployment at the last reconcile. A change to it restarts the operator.
    operator_spec: Value,
}

impl StaleMirrors {
    pub fn new(clusters: &'static [&'static str], rng: &mut Rng) -> StaleMirrors {
        StaleMirrors {
            clusters,
            needs_restart: rng.bool(),
            cached_overrides: NO_OVERRIDES.into(),
            operator_spec: Value::Null,
        }
    }
}

fn operator() -> Address {
    Address::new("apps/v1", "Deployment", "hypershift", "operator")
}

fn control_plane(cluster: &str) -> Address {
    Address::new("apps/v1", "Deployment", &format!("clusters-{cluster}"), "control-plane-operator")
}

fn mirror_set() -> Address {
    Address::new("config.openshift.io/v1", "ImageDigestMirrorSet", "", "release")
}

fn wanted_overrides(server: &ApiServer) -> String {
    let mirror = server.get(&mirror_set().key)["spec"]["imageDigestMirrors"][0]["mirrors"][0].as_str();
    mirror.map_or(NO_OVERRIDES.into(), |mirror| format!("quay.test/ocp={mirror}"))
}

fn spec_with(overrides: &str) -> Value {
    let env = json!([{"name": "OPENSHIFT_IMG_OVERRIDES", "value": overrides}]);
    json!({"template": {"spec": {"containers": [{"name": "control-plane-operator", "env": env}]}}})
}

fn resource_version(server: &ApiServer, address: &Address) -> Option<u64> {
    server.get(&address.key)["metadata"]["resourceVersion"].as_str()?.parse().ok()
}

impl Scenario for StaleMirrors {
    fn rule(&self) -> &'static str {
        "mirror-overrides"
    }

    fn install(&mut self, server: &mut ApiServer) {
        server.apply(&operator(), json!({}));
        for cluster in self.clusters {
            server.apply(&hosted_cluster::address(cluster), json!({}));
            server.apply(&control_plane(cluster), json!({"spec": spec_with(NO_OVERRIDES)}));
        }
    }

    fn inject_fault(&mut self, server: &mut ApiServer, _: &mut Rng) {
        let mirrors = json!([{"source": "quay.test/ocp", "mirrors": [format!("mirror-{}.test", server.version())]}]);
        server.apply(&mirror_set(), json!({"spec": {"imageDigestMirrors": mirrors}}));
    }

    fn reconcile(&mut self, server: &mut ApiServer) {
        let operator_spec = server.get(&operator().key)["spec"].clone();
        let has_restarted = operator_spec != self.operator_spec;
        self.operator_spec = operator_spec;
        if has_restarted || !self.needs_restart {
            self.cached_overrides = wanted_overrides(server);
        }

        for cluster in self.clusters {
            // The operator does not watch the mirrors, so it reconciles only a cluster that changed after they did.
            let cluster_version = resource_version(server, &hosted_cluster::address(cluster));
            if has_restarted || cluster_version > resource_version(server, &mirror_set()) {
                server.apply(&control_plane(cluster), json!({"spec": spec_with(&self.cached_overrides)}));
            }
        }
    }

    fn undo_fix(&mut self, server: &mut ApiServer) {
        let annotations = json!({"driftlog/mirrors": null});
        server.apply(&hosted_cluster::address("east"), json!({"metadata": {"annotations": annotations}}));
    }

    fn faulty_subjects(&self, server: &ApiServer) -> Vec<String> {
        let wanted = spec_with(&wanted_overrides(server));
        let stale = self.clusters.iter().filter(|cluster| server.get(&control_plane(cluster).key)["spec"] != wanted);
        stale.map(|cluster| cluster.to_string()).collect()
    }
}
