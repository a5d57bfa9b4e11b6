//! The rules for OpenShift, HyperShift and the Operator Lifecycle Manager.

pub(crate) mod kinds;
pub(crate) mod mirror_overrides;
pub(crate) mod operator_upgrade;
pub(crate) mod premature_available;
pub(crate) mod request_serving_nodes;
pub(crate) mod storage_endpoint;
