//! When the session makes the log durable, and the one function that does it.

use driftlog_engine::Span;
use driftlog_store::Head;

use super::Session;
use super::clock::after;

/// A crash loses at most this much, and the watches fetch it again from the last durable position.
const COMMIT_WITHIN: Span = Span::millis(900);
const LOG_HEAD_EVERY: Span = Span::minutes(10);

/// How much a commit does.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Commit {
    /// Sync what has been appended.
    Sync,
    /// Also write the head into the log. Damage before it then cannot pass for a write that a crash cut short.
    MarkHead,
    /// Also show the head in the daemon's own output, for someone to keep as proof.
    LogHead,
}

/// The deadlines for commits, in steady time.
pub(super) struct CommitSchedule {
    /// Set from the first append after a commit until the next commit.
    sync_at: Option<Span>,
    log_head_at: Span,
}

impl CommitSchedule {
    pub fn new(now: Span) -> CommitSchedule {
        CommitSchedule { sync_at: None, log_head_at: after(now, LOG_HEAD_EVERY) }
    }

    pub fn note_append(&mut self, now: Span) {
        self.sync_at.get_or_insert(after(now, COMMIT_WITHIN));
    }

    pub fn deadline(&self) -> Span {
        self.sync_at.map_or(self.log_head_at, |sync_at| sync_at.min(self.log_head_at))
    }

    pub fn due(&self, now: Span) -> Option<Commit> {
        if self.log_head_at <= now {
            Some(Commit::LogHead)
        } else if self.sync_at.is_some_and(|sync_at| sync_at <= now) {
            Some(Commit::Sync)
        } else {
            None
        }
    }
}

impl Session {
    /// Makes everything that was recorded durable.
    ///
    /// Every entry but the last of a session is followed by a call of this within [`COMMIT_WITHIN`]. That includes
    /// an entry with a write, which the recorder has synced by itself before the write could leave.
    pub(super) fn commit(&mut self, commit: Commit) -> Result<Head, driftlog_store::Error> {
        let writer = self.recorder.writer();
        let head = match commit {
            Commit::Sync => writer.commit()?,
            Commit::MarkHead | Commit::LogHead => writer.mark_head()?,
        };
        self.commits.sync_at = None;

        if commit == Commit::LogHead {
            tracing::info!(%head, "keep this head elsewhere to prove the log later with `verify --expect`");
            self.commits.log_head_at = after(self.clock.steady(), LOG_HEAD_EVERY);
        }
        Ok(head)
    }
}
