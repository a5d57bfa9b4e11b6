//! The times in which the daemon did not see a kind that it had seen before.

use std::collections::BTreeMap;

use driftlog_engine::{Input, Notice, Scope, State, Time, WatchStatus};
use serde::Serialize;

use crate::ReplayStep;

/// Scopes that were down at the same time make one gap.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Gap {
    pub from: Time,
    /// `None` if it has not ended.
    pub to: Option<Time>,
    pub reason: String,
    /// The scopes that were listed again, and so lack the versions in between.
    pub relisted: Vec<String>,
    /// The scopes that caught up on every event.
    pub resumed: Vec<String>,
}

#[derive(Clone, Default)]
pub struct GapFinder {
    /// For each known scope: the last moment at which it was watched, and why it is not now.
    scopes: BTreeMap<Scope, (Time, Option<String>)>,
    gaps: Vec<Gap>,
}

impl GapFinder {
    pub fn apply(&mut self, moment: ReplayStep) {
        match moment {
            ReplayStep::Start(state, _) => self.look(state, None),
            ReplayStep::Entry(entry, state) => {
                let notices = || entry.batch.inputs.iter().filter_map(Input::as_notice);
                let told = notices()
                    .find_map(|notice| if let Notice::Gap { reason } = notice { Some(reason.as_str()) } else { None });
                // A clean stop would have ended the watches before this start did.
                let crash = notices()
                    .any(|notice| matches!(notice, Notice::Started(_)))
                    .then_some("the daemon ended without a clean stop");
                self.look(state, told.or(crash));
            }
            ReplayStep::Mark(_) => {}
        }
    }

    fn look(&mut self, state: &State, cause: Option<&str>) {
        self.scopes.retain(|scope, _| state.ledger().coverage_of(scope).is_some());
        for (scope, coverage) in state.ledger().coverage().filter(|(_, coverage)| coverage.known) {
            let is_down = matches!(coverage.status, WatchStatus::Down | WatchStatus::Forbidden);
            let Some((last_watched, why)) = self.scopes.get_mut(scope) else {
                self.scopes.insert(scope.clone(), (coverage.since, is_down.then(|| coverage.message.clone())));
                continue;
            };
            if is_down {
                why.get_or_insert_with(|| cause.unwrap_or(&coverage.message).into());
                continue;
            }
            let from = std::mem::replace(last_watched, state.time());
            let Some(reason) = why.take().filter(|_| coverage.status == WatchStatus::Watching) else { continue };
            if self.gaps.last().is_none_or(|gap| gap.to < Some(from)) {
                self.gaps.push(Gap { from, to: None, reason, relisted: Vec::new(), resumed: Vec::new() });
            }
            if let Some(gap) = self.gaps.last_mut() {
                (gap.from, gap.to) = (gap.from.min(from), gap.to.max(Some(coverage.since)));
                if coverage.resumed { &mut gap.resumed } else { &mut gap.relisted }.push(scope.to_string());
            }
        }
    }

    /// Oldest first. The last may still be going on.
    pub fn finish(mut self) -> Vec<Gap> {
        let ongoing = self.scopes.into_values().filter_map(|(from, why)| Some((from, why?))).min();
        self.gaps.extend(ongoing.map(|(from, reason)| Gap {
            from,
            to: None,
            reason,
            relisted: Vec::new(),
            resumed: Vec::new(),
        }));
        self.gaps
    }
}
