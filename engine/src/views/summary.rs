//! What a reader of stored rows must know about the state besides the rows.

use serde::{Deserialize, Serialize};

use super::health;
use crate::{FindingState, Kind, Ledger, Scope, State, WatchStatus};

/// The time, which kinds were watched, and how many objects each has. It is small whatever the cluster's size.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StateSummary {
    pub(super) ledger: Ledger,
    pub(super) kinds: Vec<KindSummary>,
    /// The settings that narrowed the recording.
    pub(super) filters: Vec<String>,
    /// The keys of the `health` setting that select no recorded kind, as a misspelt one does.
    pub(super) unused_checks: Vec<String>,
    /// The scopes that have a health and could not be listed.
    pub(super) unseen: Vec<Scope>,
    pub(super) open_findings: u64,
    pub(super) pending_findings: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct KindSummary {
    pub kind: Kind,
    pub objects: u64,
    pub has_health: bool,
}

impl StateSummary {
    /// Summarizes a state without looking at any object.
    pub fn of(state: &State) -> StateSummary {
        let ledger = state.ledger();
        let kinds = state.counts().map(|(kind, objects)| KindSummary {
            kind: kind.clone(),
            objects: objects as u64,
            has_health: health::is_judged(kind, state),
        });
        // The settings choose what a daemon records, but not what a capture holds.
        let is_watched =
            ledger.coverage().any(|(_, it)| matches!(it.status, WatchStatus::Watching | WatchStatus::Down));
        let findings = |state| ledger.findings().filter(|finding| finding.state == state).count() as u64;
        let listed = ledger.coverage().map(|(scope, _)| &scope.kind);
        let recorded = Vec::from_iter(listed.chain(state.counts().map(|(kind, _)| kind)));
        let unlisted = ledger.coverage().filter(|(_, it)| it.status == WatchStatus::Forbidden || !it.known);
        let unseen = unlisted.map(|(scope, _)| scope).filter(|scope| health::is_judged(&scope.kind, state));
        StateSummary {
            unseen: unseen.cloned().collect(),
            unused_checks: ledger.settings().health.patterns_without(&recorded),
            ledger: ledger.coverage_only(),
            kinds: kinds.collect(),
            filters: if is_watched { ledger.settings().recording_limits() } else { Vec::new() },
            open_findings: findings(FindingState::Open),
            pending_findings: findings(FindingState::Pending),
        }
    }

    /// A state that has the time and the coverage, and no objects, findings or settings.
    pub fn to_empty_state(&self) -> State {
        State::restore(self.ledger.clone(), [])
    }
}
