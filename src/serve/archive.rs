//! What both servers read: one store, and the states of it that were asked for last.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use driftlog_engine::Time;
use driftlog_replay::{Captures, Reached, Recording, Scan};
use driftlog_store::Store;

use crate::cli::time_arg;

const STATES_KEPT: usize = 3;

pub struct Archive {
    pub recording: Recording,
    store: Store,
    /// What the store was imported from.
    pub captures: Option<Captures>,
    /// The moment of those who name none. `None` is the end of the recording.
    pub at: Option<Time>,
    /// What the import could not read.
    pub problems: Vec<String>,
    recent: Mutex<VecDeque<Kept>>,
}

struct Kept {
    asked: Option<Time>,
    size: u64,
    reached: Arc<Reached>,
}

impl Archive {
    pub fn new(store: Store, captures: Option<Captures>, at: Option<Time>, problems: Vec<String>) -> Archive {
        Archive { recording: store.clone().into(), store, captures, at, problems, recent: Mutex::default() }
    }

    /// Changes whenever a daemon appends.
    pub fn size(&self) -> u64 {
        self.store.disk_use()[0]
    }

    pub fn state_at(&self, asked: Option<Time>) -> Result<Arc<Reached>> {
        // Held while reading: kubectl asks for one moment many times at once.
        let mut recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        let size = self.size();
        let is_settled = |kept: &Kept| asked.is_some() && kept.reached.last > asked;
        let fits = |kept: &&Kept| {
            (kept.asked == asked || kept.asked.is_none() && kept.reached.last == asked)
                && (kept.size == size || is_settled(kept))
        };
        if let Some(kept) = recent.iter().find(fits) {
            return Ok(kept.reached.clone());
        }
        let reached = Arc::new(self.recording.state(Scan::state_at(asked))?);
        recent.retain(|kept| kept.asked != asked);
        recent.truncate(STATES_KEPT - 1);
        recent.push_front(Kept { asked, size, reached: reached.clone() });
        Ok(reached)
    }
}

/// The moment that a state stands for.
pub fn moment_of(reached: &Reached) -> Time {
    reached.until.or(reached.last).unwrap_or_else(time_arg::now)
}
