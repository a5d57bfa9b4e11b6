//! Nothing is sent in the modes `off` and `observe`.
//!
//! In those modes a remedy's first step is only proposed and never reaches the guardrails. So this holds the later
//! steps of a remedy that began before the mode was lowered.

use super::{GuardResult, PendingWrite, hold};
use crate::{Guard, Mode};

pub(super) fn check(write: &PendingWrite) -> GuardResult {
    if write.mode < Mode::Approve {
        return Err(hold(Guard::Mode, format!("half done, until the mode is no longer {}", write.mode)));
    }
    Ok(Some(write.mode.to_string()))
}
