//! When the session makes the log durable and saves the views, and the one function that does it.

use driftlog_engine::Span;
use driftlog_store::Head;

use super::Session;
use super::clock::after;

/// A crash loses at most this much, and the watches fetch it again from the last durable position.
const COMMIT_WITHIN: Span = Span::millis(900);
const LOG_HEAD_EVERY: Span = Span::minutes(10);

/// Why the session commits, which decides what else it does.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Commit {
    /// Someone is waiting, so it only syncs the log.
    Sync,
    /// As `Sync`, and it writes the head into the log. Damage before the head then cannot pass for a write that a
    /// crash cut short.
    MarkHead,
    /// The deadline after an append has come. It syncs the log, and saves the rows of the views that have changed.
    Timed,
    /// As `Timed`, and it writes the head into the log and shows it in the daemon's output, to be kept as proof.
    LogHead,
}

/// The deadlines for commits, in steady time.
pub(super) struct CommitSchedule {
    /// Set by an append, until the next commit on a timer.
    timed_at: Option<Span>,
    log_head_at: Span,
}

impl CommitSchedule {
    pub fn new(now: Span) -> CommitSchedule {
        CommitSchedule { timed_at: None, log_head_at: after(now, LOG_HEAD_EVERY) }
    }

    pub fn note_append(&mut self, now: Span) {
        self.timed_at.get_or_insert(after(now, COMMIT_WITHIN));
    }

    pub fn deadline(&self) -> Span {
        self.timed_at.map_or(self.log_head_at, |timed_at| timed_at.min(self.log_head_at))
    }

    pub fn due(&self, now: Span) -> Option<Commit> {
        if self.log_head_at <= now {
            Some(Commit::LogHead)
        } else if self.timed_at.is_some_and(|timed_at| timed_at <= now) {
            Some(Commit::Timed)
        } else {
            None
        }
    }
}

impl Session {
    /// Makes everything that was recorded durable.
    ///
    /// Only the commits on a timer save the views, so that no watch, write or reply waits for that. One of them follows
    /// every entry within [`COMMIT_WITHIN`], even an entry that has been synced already.
    pub(super) fn commit(&mut self, commit: Commit) -> Result<Head, driftlog_store::Error> {
        let writer = self.recorder.writer();
        let head = match commit {
            Commit::Sync | Commit::Timed => writer.commit()?,
            Commit::MarkHead | Commit::LogHead => writer.mark_head()?,
        };

        self.offer_handover();

        if commit == Commit::LogHead {
            tracing::info!(%head, "keep this head elsewhere to prove the log later with `verify --expect`");
            self.commits.log_head_at = after(self.clock.steady(), LOG_HEAD_EVERY);
        }
        if matches!(commit, Commit::Timed | Commit::LogHead) {
            self.recorder.save_views()?;
            self.commits.timed_at = None;
        }
        Ok(head)
    }
}
