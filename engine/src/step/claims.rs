//! Lets only one case at a time propose a given change.
//!
//! Several subjects can want the same write, such as a restart of the operator that manages them all. The first case
//! to propose it claims it, and the others wait until that remedy is withdrawn or retired.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::{CaseId, CommandState, Id, Ledger, Remedy};

/// No decision may depend on the order of the hash maps.
#[derive(Default)]
pub(super) struct Claims {
    /// For each change, the case that has a remedy for it.
    holders: HashMap<Id, CaseId>,
    /// For each change, the other cases that want it.
    waiting: HashMap<Id, BTreeSet<CaseId>>,
}

impl Claims {
    pub fn new(ledger: &Ledger) -> Claims {
        let mut claims = Claims::default();
        for (id, case) in &ledger.cases {
            claims.replace_remedies(id, &[], &case.remedies);
        }
        claims
    }

    /// Follows a change to the remedies of one case. Returns the cases that waited for a claim that it has released.
    pub fn replace_remedies(&mut self, id: &CaseId, old: &[Remedy], new: &[Remedy]) -> Vec<CaseId> {
        let old = claimed_changes(old);
        let new = claimed_changes(new);

        let mut released = Vec::new();
        for change in old.difference(&new) {
            self.holders.remove(*change);
            released.extend(self.waiting.remove(*change).unwrap_or_default());
        }
        for change in new.difference(&old) {
            self.holders.insert((*change).clone(), id.clone());
        }
        released
    }

    /// Returns whether another case has claimed the change. If so, this case joins those that wait for it.
    pub fn wait_if_claimed(&mut self, change: &Id, id: &CaseId) -> bool {
        let is_claimed = self.holders.get(change).is_some_and(|holder| holder != id);
        if is_claimed {
            self.waiting.entry(change.clone()).or_default().insert(id.clone());
        }
        is_claimed
    }
}

fn claimed_changes(remedies: &[Remedy]) -> BTreeSet<&Id> {
    remedies.iter().filter(|remedy| remedy.state() != CommandState::Withdrawn).map(|remedy| &remedy.change).collect()
}
