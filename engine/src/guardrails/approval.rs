//! Holds a remedy that needs a person's approval and does not have it.

use super::{GuardResult, PendingWrite, breaker, hold, reason_suffix};
use crate::{Guard, Mode};

pub(super) fn check(write: &PendingWrite) -> GuardResult {
    if let Some(review) = write.remedy.approval() {
        return Ok(Some(format!("approved by {} at {}{}", review.by, review.at, reason_suffix(&review.reason))));
    }
    if let Some(why) = why_needed(write) {
        return Err(hold(Guard::Approval, format!("until a person approves it: {why}")));
    }
    if write.remedy.tripped {
        return Err(breaker::tripped_hold(write.remedy));
    }
    Ok(Some("not needed".into()))
}

fn why_needed<'a>(write: &'a PendingWrite) -> Option<&'a str> {
    if write.remedy.needs_approval {
        Some("this remedy needs that in every mode")
    } else if write.mode == Mode::Approve {
        Some("the mode is approve")
    } else if write.ledger().untrusted_takeover().is_some() {
        Some("the Lease was taken over from another store; `driftlog resume --enforce` ends this")
    } else if write.ledger().untrusted_loss().is_some() {
        Some("part of the log was lost, and maybe a pause with it; `driftlog resume --enforce` ends this")
    } else {
        write.inherited()?.caution.as_deref()
    }
}
