//! Waits between the attempts of a command, twice as long each time. An approval ends the wait.

use super::{GuardResult, PendingWrite, attempts, hold_until};
use crate::{Guard, Outcome, Span};

/// A conflict usually passes as soon as the watch shows the target's new version.
const FIRST_CONFLICT_BACKOFF: Span = Span::millis(100);
/// The same request is likely to be refused again, so a refusal waits this many times longer than a failure.
const REFUSAL_FACTOR: i64 = 6;
const MAX_DOUBLINGS: usize = 9;

pub(super) fn check(write: &PendingWrite) -> GuardResult {
    let sent = &write.command().attempts;
    let inherited = write.inherited().filter(|_| write.is_first_step()).and_then(|it| it.attempts.last());
    let last = inherited.into_iter().chain(sent.last()).max_by_key(|attempt| attempt.at);
    let Some(last) = last.filter(|last| Some(last.at) >= write.approved_at()) else { return Ok(None) };

    let usual = backoff(write.limits().backoff, attempts::counted(write).len());
    let (wait, why) = match last.outcome() {
        Some(Outcome::Conflict) => {
            let in_a_row = sent.iter().rev().take_while(|attempt| attempt.outcome() == Some(Outcome::Conflict)).count();
            (backoff(FIRST_CONFLICT_BACKOFF, in_a_row), "the target changed under the last send")
        }
        Some(Outcome::Refused) => (usual.times(REFUSAL_FACTOR), "the server refused the last attempt"),
        Some(Outcome::Applied) => (usual, "the last attempt was undone"),
        Some(Outcome::Unknown) => (usual, "the last attempt got no answer, and the change is not there"),
        Some(Outcome::Failed) | None => (usual, "the last attempt failed"),
    };
    if write.now() < last.at + wait {
        return Err(hold_until(Guard::Backoff, why, last.at + wait));
    }
    Ok(Some(format!("waited {wait} since the last send")))
}

/// The wait after this many attempts.
fn backoff(first: Span, attempts: usize) -> Span {
    first.doubled(attempts.saturating_sub(1).min(MAX_DOUBLINGS))
}
