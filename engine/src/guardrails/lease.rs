//! Only the daemon that holds the Lease may write. If the log has no Lease notice, as in a replay, this check passes.

use super::{GuardResult, PendingWrite, hold};
use crate::Guard;

pub(super) fn check(write: &PendingWrite) -> GuardResult {
    let Some(lease) = write.ledger().lease() else { return Ok(None) };
    match &lease.obstacle {
        Some(obstacle) => Err(hold(Guard::Lease, format!("until this daemon holds the Lease: {obstacle}"))),
        None => Ok(Some("held".into())),
    }
}
