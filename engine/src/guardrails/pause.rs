//! Holds every command of a rule while `driftlog pause` is in force for that rule or for all rules.

use super::{GuardResult, PendingWrite, hold, hold_until, reason_suffix};
use crate::{Guard, Pause, Time};

pub(super) fn check(write: &PendingWrite) -> GuardResult {
    let applies = |pause: &&Pause| pause.rule.as_ref().is_none_or(|rule| *rule == write.id.rule);
    let pauses = write.ledger().pauses(write.time_of_day()).filter(applies);
    let Some(longest) = pauses.max_by_key(|pause| pause.until.unwrap_or(Time::MAX)) else {
        return Ok(Some("not paused".into()));
    };

    let message = format!("paused by {}{}", longest.by, reason_suffix(&longest.reason));
    Err(match longest.until {
        Some(until) => hold_until(Guard::Pause, message, write.ledger().recorded_time(until)),
        None => hold(Guard::Pause, format!("until resumed: {message}")),
    })
}
