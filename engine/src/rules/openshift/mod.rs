//! The rules for OpenShift, HyperShift and the Operator Lifecycle Manager (OLM).

pub(crate) mod hooks;
pub(crate) mod kinds;

rule_modules! {
    mirror_overrides,
    request_serving_nodes,
    premature_available,
    operator_upgrade,
    storage_endpoint,
}
