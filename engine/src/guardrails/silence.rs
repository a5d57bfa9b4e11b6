//! Holds the remedy of a finding that a person has silenced. A write that needs no finding is not held.

use super::{GuardResult, PendingWrite, hold_until, reason_suffix};
use crate::Guard;

pub(super) fn check(write: &PendingWrite) -> GuardResult {
    let finding = write.case.finding.as_ref().filter(|_| write.remedy.finding.is_some());
    let Some(silence) = finding.and_then(|finding| finding.silence.as_ref()) else { return Ok(None) };
    let message = format!("silenced by {}{}", silence.by, reason_suffix(&silence.reason));
    Err(hold_until(Guard::Silence, message, write.ledger().recorded_time(silence.until)))
}
