//! Finds the gaps in a recording: the periods in which the daemon was not watching a kind that it had listed before.

use std::collections::BTreeMap;

use driftlog_engine::{Input, Notice, Scope, State, Time, WatchStatus};
use serde::Serialize;

use crate::ReplayStep;

/// A period in which at least one watch was down. Overlapping outages of several scopes make one gap.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Gap {
    /// The last time at which the watches are known to have worked.
    pub from: Time,
    /// When the last of them came back, or `None` if the gap has not ended.
    pub to: Option<Time>,
    /// Why the first of them ended.
    pub reason: String,
    /// The scopes that had to be listed again, so the versions from within the gap are missing.
    pub relisted: Vec<String>,
    /// The scopes whose watch resumed where it had stopped, so no event is missing.
    pub resumed: Vec<String>,
}

impl Gap {
    fn starting(from: Time, reason: String) -> Gap {
        Gap { from, to: None, reason, relisted: Vec::new(), resumed: Vec::new() }
    }
}

/// Collects the gaps from the steps of a replay.
#[derive(Clone, Default)]
pub struct GapFinder {
    watches: BTreeMap<Scope, Watch>,
    gaps: Vec<Gap>,
    /// The time of the last entry, if it had no notice. The watches that are up were still so then.
    unchanged_at: Option<Time>,
}

#[derive(Clone)]
struct Watch {
    last_up: Time,
    /// Set while the watch is down.
    down_reason: Option<String>,
}

impl GapFinder {
    /// Takes the next step of the replay into account.
    pub fn apply(&mut self, step: ReplayStep) {
        match step {
            ReplayStep::Start(state, _) => self.update(state, None),
            ReplayStep::Entry(entry, state) => {
                let notices = || entry.batch.inputs.iter().filter_map(Input::as_notice);
                // Only a notice starts or ends a watch, and there are hundreds of them to look at.
                if notices().next().is_none() && !self.watches.is_empty() {
                    self.unchanged_at = Some(state.time());
                    return;
                }
                let stated_cause = notices().find_map(|notice| match notice {
                    Notice::Gap { reason } => Some(reason.as_str()),
                    _ => None,
                });
                // After a clean stop the watches are already down. If a start is what ends them, the daemon crashed.
                let crash = notices()
                    .any(|notice| matches!(notice, Notice::Started(_)))
                    .then_some("the daemon ended without a clean stop");
                self.update(state, stated_cause.or(crash));
            }
            ReplayStep::Mark(_) | ReplayStep::AuditLog(_) => {}
        }
    }

    /// `cause` is the reason to give for any watch that has just gone down.
    fn update(&mut self, state: &State, cause: Option<&str>) {
        if let Some(time) = self.unchanged_at.take() {
            self.watches
                .values_mut()
                .filter(|watch| watch.down_reason.is_none())
                .for_each(|watch| watch.last_up = time);
        }
        self.watches.retain(|scope, _| state.ledger().coverage_of(scope).is_some());
        for (scope, coverage) in state.ledger().coverage().filter(|(_, coverage)| coverage.known) {
            let is_down = matches!(coverage.status, WatchStatus::Down | WatchStatus::Forbidden);
            let Some(watch) = self.watches.get_mut(scope) else {
                let down_reason = is_down.then(|| coverage.message.clone());
                self.watches.insert(scope.clone(), Watch { last_up: coverage.since, down_reason });
                continue;
            };
            if is_down {
                watch.down_reason.get_or_insert_with(|| cause.unwrap_or(&coverage.message).into());
                continue;
            }

            let from = std::mem::replace(&mut watch.last_up, state.time());
            let Some(reason) = watch.down_reason.take().filter(|_| coverage.status == WatchStatus::Watching) else {
                continue;
            };

            // The watch has come back. Its outage extends the last gap if the two overlap.
            let overlapping = self.gaps.pop_if(|gap| gap.to >= Some(from));
            let mut gap = overlapping.unwrap_or_else(|| Gap::starting(from, reason));
            gap.from = gap.from.min(from);
            gap.to = gap.to.max(Some(coverage.since));
            let scopes = if coverage.resumed { &mut gap.resumed } else { &mut gap.relisted };
            scopes.push(scope.to_string());
            self.gaps.push(gap);
        }
    }

    /// The gaps, oldest first. The last one may not have ended.
    pub fn finish(mut self) -> Vec<Gap> {
        let ongoing = self.watches.into_values().filter_map(|watch| Some((watch.last_up, watch.down_reason?))).min();
        self.gaps.extend(ongoing.map(|(from, reason)| Gap::starting(from, reason)));
        self.gaps
    }
}
