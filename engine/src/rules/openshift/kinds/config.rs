//! The kinds that configure an OpenShift cluster: its version, its image mirrors and its image registry.

use serde_json::{Map, Value};

use crate::Name;
use crate::object::typed::{Conditions, projection};
use crate::rules::kubernetes::kinds::WithConditions;

const CONFIG: &str = "config.openshift.io";

projection! {
    pub(crate) struct ClusterVersion as (CONFIG, "v1", "ClusterVersion") { status: WithConditions }

    pub(crate) struct DigestMirrorSet as (CONFIG, "v1", "ImageDigestMirrorSet") { spec: DigestMirrorSetSpec }
    pub(crate) struct DigestMirrorSetSpec { image_digest_mirrors: Vec<Mirrors> }

    pub(crate) struct SourcePolicy as ("operator.openshift.io", "v1alpha1", "ImageContentSourcePolicy") {
        spec: SourcePolicySpec,
    }
    pub(crate) struct SourcePolicySpec { repository_digest_mirrors: Vec<Mirrors> }
    pub(crate) struct Mirrors { source: String, mirrors: Vec<String> }

    pub(crate) struct Registry as ("imageregistry.operator.openshift.io", "v1", "Config") {
        spec: RegistrySpec,
        status: RegistryStatus,
    }
    pub(crate) struct RegistrySpec { management_state: Name, storage: Map<String, Value> }
    pub(crate) struct RegistryStatus { observed_generation: i64, conditions: Conditions, storage: Map<String, Value> }
}
