//! Replays a recording entry by entry, and rebuilds the cluster's state along the way.

mod from_captures;
mod from_store;
pub(crate) mod read_ahead;
mod result;
mod scan;
mod tail;

use std::sync::Arc;

use driftlog_engine::{Entry, State};
use driftlog_store::Store;
pub use result::ReplayResult;
pub use scan::Scan;
pub use tail::Tail;

use crate::merge::rerun::Rerun;
use crate::{Captures, Result, TimedWrite};

/// The history of one cluster. Every query works on both forms.
#[derive(Clone)]
#[non_exhaustive]
pub enum Recording {
    /// A store that the daemon or an import wrote.
    Store(Store),
    /// Files that were collected from a cluster. They are parsed again for each query.
    Captures(Box<Captures>),
    /// Either of those, with an audit log that only says who made its changes.
    WithAuditLog(Box<Recording>, Arc<[TimedWrite]>),
}

impl From<Store> for Recording {
    fn from(store: Store) -> Recording {
        Recording::Store(store)
    }
}

impl From<Captures> for Recording {
    fn from(captures: Captures) -> Recording {
        Recording::Captures(Box::new(captures))
    }
}

/// What [`Recording::read`] passes to its visitor.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum ReplayStep<'a> {
    /// The replay starts from this state, or jumps to it because the entries before it were skipped, expired or
    /// damaged. The number is that of the next record.
    Start(&'a State, u64),
    /// An entry of the log, and the state after it.
    Entry(&'a Entry, &'a State),
    /// The state at the time that was given to [`Scan::after`].
    Mark(&'a State),
    /// The writes of [`Recording::WithAuditLog`]. They come before every other step.
    AuditLog(&'a [TimedWrite]),
}

type StepVisitor<'a> = &'a mut dyn FnMut(ReplayStep) -> Result<()>;

impl Recording {
    /// Replays the part of the recording that `scan` selects, and calls `visit` for each step in order of time. An
    /// error from `visit` ends the replay.
    pub fn read(&self, scan: Scan, mut visit: impl FnMut(ReplayStep) -> Result<()>) -> Result<ReplayResult> {
        match self {
            Recording::Store(store) => from_store::read(store, scan, &mut visit),
            Recording::Captures(captures) => from_captures::read(captures, scan, &mut visit),
            Recording::WithAuditLog(recording, writes) => {
                visit(ReplayStep::AuditLog(writes))?;
                recording.read(scan, &mut visit as StepVisitor)
            }
        }
    }

    /// The store or the captures, without an audit log that was put beside them.
    pub fn source(&self) -> &Recording {
        if let Recording::WithAuditLog(recording, _) = self { recording.source() } else { self }
    }

    /// The store, unless the recording consists of captures.
    pub(crate) fn store(&self) -> Option<&Store> {
        if let Recording::Store(store) = self.source() { Some(store) } else { None }
    }

    /// Like [`Recording::read`], for a caller that needs only the final state.
    pub fn state(&self, scan: Scan) -> Result<ReplayResult> {
        self.read(scan, |_| Ok(()))
    }
}

/// Fires the timers that are due by the end of the scan, and moves the final state into `result`.
fn finish_rerun(mut rerun: Rerun, result: &mut ReplayResult, visit: StepVisitor) -> Result<()> {
    if let Some(until) = result.until {
        rerun.feed(until, Vec::new(), &mut |entry, state| visit(ReplayStep::Entry(entry, state)))?;
    }
    result.skipped = rerun.skipped();
    result.state = rerun.driver.into_state();
    Ok(())
}
