//! The most likely cause of each failure in a health report, for one line under that failure.

use std::collections::BTreeMap;

use driftlog_engine::{Health, ObjectKey, Span, State, Time};

use super::{Cause, Investigator, Past};
use crate::{Recording, ReplayResult, ReplayStep, Result};

/// A health report must be quick whatever a store holds, so only this much of its log is read.
const LOOKBACK: Span = Span::days(1);
const MAX_FAILURES: usize = 200;

/// The best cause of each failing workload or object that has one.
pub type LikelyCauses = BTreeMap<ObjectKey, Cause>;

impl Investigator<'_> {
    /// The best cause of each of the oldest failures in the report.
    pub fn likely_causes(&self, health: &Health) -> LikelyCauses {
        let failing = health.ailments.iter().take(MAX_FAILURES).map(|resource| &resource.owner);
        failing.filter_map(|key| Some((key.clone(), self.why(key).causes.into_iter().next()?))).collect()
    }
}

/// Goes along with a replay that is run for another purpose, and finds the causes afterwards.
pub struct CauseFinder<'a> {
    recording: &'a Recording,
    /// Captures may be readable only once. A store is read again, and only if something is failing.
    past_of_captures: Option<Past>,
}

impl<'a> CauseFinder<'a> {
    /// Prepares for a replay of this recording.
    pub fn new(recording: &'a Recording) -> CauseFinder<'a> {
        let is_store = matches!(recording.source(), Recording::Store(_));
        CauseFinder { recording, past_of_captures: (!is_store).then(|| Past::new(recording)) }
    }

    /// Takes the next step of the replay.
    pub fn apply(&mut self, step: ReplayStep) {
        self.past_of_captures.iter_mut().for_each(|past| past.apply(step));
    }

    /// `result` is that of the replay, and `health` is for the time `now`.
    pub fn finish(self, result: &ReplayResult, health: &Health, now: Time) -> Result<LikelyCauses> {
        let find = |past: &Past, state: &State| Investigator::new(past, state, health, now).likely_causes(health);
        match self.past_of_captures {
            _ if health.ailments.is_empty() => Ok(LikelyCauses::new()),
            Some(past) => Ok(find(&past, &result.state)),
            None => {
                let since = now.min(result.last.unwrap_or(now)) - LOOKBACK;
                let (past, result) = Past::read(self.recording, Some(since), Some(now))?;
                Ok(find(&past, &result.state))
            }
        }
    }
}
