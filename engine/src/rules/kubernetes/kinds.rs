//! Typed views of Kubernetes' own kinds, with the fields that several rules or views read.

use serde_json::Value;

use crate::Name;
use crate::object::typed::{Conditions, projection};

/// The label with a node's availability zone.
pub(crate) const ZONE: &str = "topology.kubernetes.io/zone";

projection! {
    pub(crate) struct Node as ("", "v1", "Node") { spec: NodeSpec, status: WithConditions }
    pub(crate) struct NodeSpec {
        unschedulable: bool,
        /// Each taint is kept with all its fields, because a merge patch replaces the whole list.
        taints: Vec<Value>,
    }
    pub(crate) struct WithConditions { conditions: Conditions }

    pub(crate) struct Deployment as ("apps", "v1", "Deployment") { spec: DeploymentSpec }
    pub(crate) struct DeploymentSpec { template: PodTemplate }
    pub(crate) struct PodTemplate { spec: PodSpec }
    pub(crate) struct PodSpec { containers: Vec<Container> }
    pub(crate) struct Container { name: Name, env: Vec<Variable> }
    pub(crate) struct Variable { name: Name, value: String, value_from: Option<serde::de::IgnoredAny> }
}

impl Deployment {
    /// The value of a container's environment variable, unless it comes from `valueFrom`. A missing `value` is an empty
    /// one, since the API server leaves those out. If the name appears twice, the last one counts.
    pub fn variable(&self, container: &str, name: &str) -> Option<&str> {
        let container = self.spec.template.spec.containers.iter().find(|found| found.name == container)?;
        let variable = container.env.iter().rfind(|variable| variable.name == name)?;
        variable.value_from.is_none().then_some(&variable.value)
    }
}
