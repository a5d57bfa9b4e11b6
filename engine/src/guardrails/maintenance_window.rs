//! Holds a disruptive remedy outside the maintenance window, if one is configured.

use super::{GuardResult, PendingWrite, hold_until};
use crate::{Guard, State, Time};

pub(super) fn check(write: &PendingWrite) -> GuardResult {
    let Some(window) = &write.limits().maintenance_window else { return Ok(None) };
    if !write.is_disruptive() {
        return Ok(None);
    }

    let (opens, _) = window.current_or_next(write.time_of_day());
    if opens > write.time_of_day() {
        let message = format!("outside the maintenance window {window}");
        return Err(hold_until(Guard::Window, message, write.ledger().recorded_time(opens)));
    }
    Ok(Some(format!("inside {window}")))
}

/// When the current or the next maintenance window closes, in recorded time.
pub(crate) fn closes_at(state: &State) -> Option<Time> {
    let ledger = &state.ledger;
    let window = ledger.settings.guardrails.maintenance_window.as_ref()?;
    let (_, closes) = window.current_or_next(ledger.time_of_day(state.time()));
    Some(ledger.recorded_time(closes))
}
