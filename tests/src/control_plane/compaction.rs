//! Compacts etcd on demand, as the API server does every five minutes.

use serde_json::json;

use super::ControlPlane;
use crate::fixtures::config_map;
use crate::http_client::agent;

impl ControlPlane {
    /// Compacts etcd. For a kind that has no watch cache, a watch from any earlier resource version then fails.
    pub fn compact(&self) {
        let write = || self.apply(&config_map("default/compaction", &fastrand::u64(..).to_string()));
        // A watch resumes at the revision after its resource version, so that revision must be compacted too.
        write();
        let request = json!({"revision": write()["metadata"]["resourceVersion"], "physical": true});
        let url = format!("http://127.0.0.1:{}/v3/kv/compaction", self.ports.etcd);
        let answer = agent().post(url).send(request.to_string()).expect("etcd answers");
        assert!(answer.status().is_success(), "etcd did not compact: {answer:?}");
    }
}
