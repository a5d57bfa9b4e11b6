//! Typed views of OpenShift's kinds, with the fields that several rules or views read.

pub(crate) mod config;
pub(crate) mod hypershift;
pub(crate) mod olm;
