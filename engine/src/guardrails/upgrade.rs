//! Holds a disruptive remedy while the cluster is being upgraded.

use super::{GuardResult, PendingWrite, hold};
use crate::Guard;
use crate::rules::openshift::facts::is_upgrading;

pub(super) fn check(write: &PendingWrite) -> GuardResult {
    if !write.is_disruptive() {
        return Ok(None);
    }
    if is_upgrading(write.state) {
        return Err(hold(Guard::Upgrade, "until the ClusterVersion is no longer Progressing"));
    }
    Ok(Some("no ClusterVersion is Progressing".into()))
}
