//! Keeps a remedy from beginning while another one is at work on its subject or on one of its targets.

use std::collections::BTreeSet;

use super::{GuardResult, PendingWrite, hold};
use crate::{CaseId, Guard, Hold, ObjectKey, Remedy};

pub(super) fn check(write: &PendingWrite) -> GuardResult {
    let remedy = write.remedy;
    if let Some(other) = write.case.remedies.iter().find(|other| other.id != remedy.id && other.is_busy()) {
        return Err(wait_for(other, "this subject"));
    }

    // The later steps of a remedy are not checked against its evidence again, so nothing else may change their targets
    // until it is done.
    let shares_a_target = |other: &Remedy| other.targets().any(|theirs| remedy.targets().any(|ours| ours == theirs));
    let other_ids = write.counters.targets.cases_sharing_a_target(remedy).into_iter().filter(|id| *id != write.id);
    let mut others = other_ids.filter_map(|id| write.ledger().cases.get(id)).flat_map(|case| &case.remedies);
    match others.find(|other| other.locks_its_targets() && shares_a_target(other)) {
        Some(other) => Err(wait_for(other, "the same object")),
        None => Ok(None),
    }
}

fn wait_for(other: &Remedy, what: &str) -> Hold {
    hold(Guard::Busy, format!("until command {} on {what} is over", other.id))
}

/// For each object, the cases that have a remedy which writes to it.
#[derive(Default)]
pub(crate) struct TargetIndex(BTreeSet<(ObjectKey, CaseId)>);

impl TargetIndex {
    pub(super) fn replace_remedies(&mut self, id: &CaseId, old: &[Remedy], new: &[Remedy]) {
        // A remedy's id is a hash that covers its targets, so the same ids mean the same targets.
        if old.iter().map(|remedy| &remedy.id).eq(new.iter().map(|remedy| &remedy.id)) {
            return;
        }
        for target in old.iter().flat_map(Remedy::targets) {
            self.0.remove(&(target.clone(), id.clone()));
        }
        for target in new.iter().flat_map(Remedy::targets) {
            self.0.insert((target.clone(), id.clone()));
        }
    }

    /// The cases for which this guardrail may answer differently after a case's remedies went from `old` to `new`.
    pub fn cases_affected_by(&self, old: &[Remedy], new: &[Remedy]) -> BTreeSet<&CaseId> {
        fn holders(remedies: &[Remedy]) -> impl Iterator<Item = &Remedy> {
            remedies.iter().filter(|remedy| remedy.locks_its_targets())
        }
        if holders(old).map(|remedy| &remedy.id).eq(holders(new).map(|remedy| &remedy.id)) {
            return BTreeSet::new();
        }
        holders(old).chain(holders(new)).flat_map(|holder| self.cases_sharing_a_target(holder)).collect()
    }

    fn cases_sharing_a_target(&self, remedy: &Remedy) -> BTreeSet<&CaseId> {
        let mut cases = BTreeSet::new();
        for target in remedy.targets() {
            // No rule has an empty name, so this sorts before every case with the target.
            let from_target = self.0.range((target.clone(), CaseId::new("", target))..);
            cases.extend(from_target.take_while(|(key, _)| key == target).map(|(_, id)| id));
        }
        cases
    }
}
