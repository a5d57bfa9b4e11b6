//! Holds a remedy while its own rule says that the cluster is not ready for it. For example, an operator is not
//! reinstalled while its catalog is unreachable.

use super::{GuardResult, PendingWrite};
use crate::{Guard, Hold};

pub(super) fn check(write: &PendingWrite) -> GuardResult {
    match write.wait {
        Some(wait) => Err(Hold { guard: Guard::Readiness, message: wait.why.clone(), until: wait.until }),
        None => Ok(None),
    }
}
