//! HyperShift's kinds and labels.

use crate::object::typed::{Conditions, Text, projection};
use crate::rules::kubernetes::kinds::WithConditions;
use crate::{Name, ObjectKey, Time};

const GROUP: &str = "hypershift.openshift.io";

pub(crate) const CLUSTER: &str = "hypershift.openshift.io/cluster";
pub(crate) const REQUEST_SERVING: &str = "hypershift.openshift.io/request-serving-component";
pub(crate) const PAIR: &str = "osd-fleet-manager.openshift.io/paired-nodes";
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
    /// The end of the pause that `spec.pausedUntil` asks for, past or not.
    pub fn paused_until(&self) -> Option<Time> {
        match self.spec.paused_until.as_str() {
            "true" | "True" => Some(Time::MAX),
            other => other.parse().ok(),
        }
    }

    pub fn has_completed_a_version(&self) -> bool {
        let mut history = self.status.control_plane_version.history.iter().chain(&self.status.version.history);
        history.any(|rollout| rollout.state == "Completed")
    }
}

pub(crate) fn control_plane_namespace(cluster: &ObjectKey) -> String {
    format!("{}-{}", cluster.namespace, cluster.name.replace('.', "-"))
}
