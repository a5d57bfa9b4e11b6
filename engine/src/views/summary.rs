//! What a reader of stored rows must know about the state besides the rows.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::health;
use crate::{Ledger, State};

/// The time, which kinds were watched, and how many objects health looked at. It is small whatever the cluster's size.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StateSummary {
    pub(super) ledger: Ledger,
    pub(super) checked: BTreeMap<String, u64>,
}

impl StateSummary {
    /// Summarizes a state without looking at any object.
    pub fn of(state: &State) -> StateSummary {
        let counts = health::checked_kinds().map(|kind| (kind.name.to_string(), state.count(&kind) as u64));
        StateSummary {
            ledger: state.ledger().coverage_only(),
            checked: counts.filter(|(_, count)| *count > 0).collect(),
        }
    }

    /// A state that has the time and the coverage, and no objects, findings or settings.
    pub fn to_empty_state(&self) -> State {
        State::restore(self.ledger.clone(), [])
    }
}
