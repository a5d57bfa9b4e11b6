//! The fields that the OpenShift rules and views read from each kind.

pub(crate) mod config;
pub(crate) mod hypershift;
pub(crate) mod olm;
