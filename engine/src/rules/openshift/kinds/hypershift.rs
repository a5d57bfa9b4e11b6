//! HyperShift's kinds and labels.

use crate::object::typed::{Conditions, Text, projection};
use crate::rules::kubernetes::kinds::WithConditions;
use crate::{Name, ObjectKey, Time};

const GROUP: &str = "hypershift.openshift.io";

/// The label and the taint that dedicate a node to one hosted cluster. The value is `NAMESPACE-NAME`.
pub(crate) const CLUSTER: &str = "hypershift.openshift.io/cluster";
/// The label of the nodes that run the request-serving components of a control plane, such as kube-apiserver.
pub(crate) const REQUEST_SERVING: &str = "hypershift.openshift.io/request-serving-component";
/// The label that two request-serving nodes share if they are meant to serve the same cluster.
pub(crate) const PAIR: &str = "osd-fleet-manager.openshift.io/paired-nodes";
/// The label with the size class of the clusters that a node can serve.
pub(crate) const NODE_SIZE: &str = "hypershift.openshift.io/cluster-size";

projection! {
    pub(crate) struct HostedCluster as (GROUP, "v1beta1", "HostedCluster") {
        spec: HostedClusterSpec,
        status: HostedClusterStatus,
    }
    pub(crate) struct HostedClusterSpec { paused_until: Text, release: Release }
    pub(crate) struct Release { image: String }
    pub(crate) struct HostedClusterStatus { conditions: Conditions, control_plane_version: Versions, version: Versions }
    pub(crate) struct Versions { history: Vec<Rollout> }
    pub(crate) struct Rollout { state: Name }

    pub(crate) struct Component as (GROUP, "v1beta1", "ControlPlaneComponent") { status: WithConditions }
}

impl HostedCluster {
    /// The end of the pause that `spec.pausedUntil` asks for, which may be in the past.
    pub fn paused_until(&self) -> Option<Time> {
        match self.spec.paused_until.as_str() {
            "true" | "True" => Some(Time::MAX),
            other => other.parse().ok(),
        }
    }

    /// Whether any rollout of a release has ever completed.
    pub fn has_completed_a_version(&self) -> bool {
        let mut history = self.status.control_plane_version.history.iter().chain(&self.status.version.history);
        history.any(|rollout| rollout.state == "Completed")
    }
}

/// The namespace that a HostedCluster's control plane runs in: `clusters-a-b` for `clusters/a.b`.
pub(crate) fn control_plane_namespace(cluster: &ObjectKey) -> String {
    format!("{}-{}", cluster.namespace, cluster.name.replace('.', "-"))
}
