//! Holds the remedy of a finding that is silenced. A write that needs no finding is not held.

use super::{GuardResult, PendingWrite, hold, hold_until, reason_suffix};
use crate::{Guard, Time};

pub(super) fn check(write: &PendingWrite) -> GuardResult {
    let finding = write.case.finding.as_ref().filter(|_| write.remedy.finding.is_some());
    let Some(silence) = finding.and_then(|finding| finding.silence.as_ref()) else { return Ok(None) };
    let message = format!("silenced by {}{}", silence.author(), reason_suffix(&silence.reason));
    if silence.configured && silence.until == Time::MAX {
        return Err(hold(Guard::Silence, message));
    }
    Err(hold_until(Guard::Silence, message, write.ledger().recorded_time(silence.until)))
}
