//! The hosted clusters that the HyperShift scenarios share.

use crate::api_server::Address;

pub const NAMES: [&str; 2] = ["east", "west"];
pub const API_VERSION: &str = "hypershift.openshift.io/v1beta1";

pub fn address(name: &str) -> Address {
    Address::new(API_VERSION, "HostedCluster", "clusters", name)
}
