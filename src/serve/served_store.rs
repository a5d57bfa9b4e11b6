//! The store that both sites read, with a cache of the states that were asked for most recently.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use driftlog_adapters::ClockReading;
use driftlog_engine::Time;
use driftlog_replay::{ReplayResult, Scan};

use crate::analysis::Source;

const CACHED_STATES: usize = 3;

pub struct ServedStore {
    pub source: Arc<Source>,
    /// The moment to show when a request names none. `None` is the end of the recording.
    pub default_time: Option<Time>,
    /// The most recent comes first.
    cache: Mutex<VecDeque<CachedState>>,
}

struct CachedState {
    /// The moment that was asked for. `None` is the end of the recording.
    at: Option<Time>,
    /// The size of the log when the state was read.
    log_size: u64,
    result: Arc<ReplayResult>,
}

impl CachedState {
    fn answers(&self, at: Option<Time>, log_size: u64) -> bool {
        let is_same_moment = self.at == at || self.at.is_none() && self.result.last == at;
        // Once the log has passed a moment, records that are appended later cannot change the state at it.
        let is_final = at.is_some() && self.result.last > at;
        is_same_moment && (self.log_size == log_size || is_final)
    }
}

impl ServedStore {
    pub fn new(source: Source, default_time: Option<Time>) -> ServedStore {
        ServedStore { source: source.into(), default_time, cache: Mutex::default() }
    }

    /// The size of the log in bytes. It changes whenever a daemon appends, so it shows when to read again.
    pub fn log_size(&self) -> u64 {
        self.source.store.disk_use()[0]
    }

    /// Returns the state at a moment or, for `None`, at the end of the recording.
    pub fn state_at(&self, at: Option<Time>) -> Result<Arc<ReplayResult>> {
        // The lock is held while reading, because kubectl sends many requests for the same moment at once.
        let mut cache = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        let log_size = self.log_size();
        if let Some(cached) = cache.iter().find(|cached| cached.answers(at, log_size)) {
            return Ok(cached.result.clone());
        }

        let result = Arc::new(self.source.recording.state(Scan::state_at(at))?);
        cache.retain(|cached| cached.at != at);
        cache.truncate(CACHED_STATES - 1);
        cache.push_front(CachedState { at, log_size, result: result.clone() });
        Ok(result)
    }
}

/// Returns the moment that a state stands for. An empty recording stands for the present.
pub fn moment_of(result: &ReplayResult) -> Time {
    result.until.or(result.last).unwrap_or_else(|| ClockReading::local().wall)
}
