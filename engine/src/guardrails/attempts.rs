//! Limits how many writes are sent for one finding before a person must approve more.

use super::{GuardResult, PendingWrite, hold};
use crate::rules::framework::count_of;
use crate::{Attempt, Guard, Outcome};

pub(super) fn check(write: &PendingWrite) -> GuardResult {
    let mut attempts = counted(write);
    if !write.is_first_step() {
        // A remedy that has begun must finish, so only refusals count against its later steps.
        attempts.retain(|attempt| attempt.outcome() == Some(Outcome::Refused));
    }
    let limit = write.limits().attempts;
    if attempts.len() < limit {
        return Ok(Some(format!("attempt {} of {limit}", attempts.len() + 1)));
    }

    let failure = attempts.last().filter(|last| last.outcome() != Some(Outcome::Applied));
    let cause = match failure.and_then(|last| last.answer.as_ref()) {
        Some(answer) => format!(" ({})", answer.message),
        None => String::new(),
    };
    let tried = count_of(attempts.len(), "attempt");
    Err(hold(Guard::Attempts, format!("{tried} did not mend it{cause}; approve the command to try again")))
}

/// The attempts that count against the limit, oldest first. Conflicts do not, and an approval restarts the count.
pub(super) fn counted<'a>(write: &'a PendingWrite) -> Vec<&'a Attempt> {
    let remedy = write.remedy;
    let mut attempts: Vec<&Attempt> = write.command().attempts.iter().collect();
    if write.is_first_step() && remedy.finding.is_some() {
        let others =
            write.case.remedies.iter().filter(|other| other.finding == remedy.finding && other.id != remedy.id);
        attempts.extend(others.flat_map(|other| &other.commands[0].attempts));
        attempts.extend(write.inherited().into_iter().flat_map(|inherited| &inherited.attempts));
        attempts.sort_by_key(|attempt| attempt.at);
        if write.inherited().is_some() {
            // A daemon that gets the Lease back is handed its own attempts too.
            attempts.dedup_by_key(|attempt| attempt.at);
        }
    } else if let Some(last) = attempts.iter().rposition(|attempt| attempt.outcome() == Some(Outcome::Applied)) {
        // Upkeep has no finding whose end would restart the count, so a success does.
        attempts.drain(..=last);
    }
    attempts.retain(|attempt| attempt.outcome() != Some(Outcome::Conflict) && Some(attempt.at) >= write.approved_at());
    attempts
}
