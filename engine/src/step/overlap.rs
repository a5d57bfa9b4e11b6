//! Keeps one fault to one finding.
//!
//! A general rule says nothing about an object that a specific rule reports. And while a controller is reported as
//! silent, the objects that wait for it have no findings of their own.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::decider::Decider;
use super::evaluate::Evaluation;
use crate::rules::general::backlog::{self, Backlogs};
use crate::rules::{general, openshift};
use crate::state::Case;
use crate::{CaseId, Finding, FindingState, ObjectKey, Severity, State};

/// This is derived from the cases in the ledger.
#[derive(Default)]
pub(super) struct Overlaps {
    /// For each object, how many findings of specific rules are about it.
    reported: HashMap<ObjectKey, usize>,
    pub backlogs: Backlogs,
}

/// Which other finding would report a case's fault.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Overlap {
    None,
    SpecificRule,
    SilentController,
}

impl Overlaps {
    pub fn new(state: &State) -> Overlaps {
        let mut overlaps = Overlaps::default();
        for (id, case) in &state.ledger.cases {
            for key in reported_objects(case.finding.as_deref()) {
                *overlaps.reported.entry(key.clone()).or_default() += 1;
            }
            overlaps.backlogs.case_changed(state, id);
        }
        overlaps
    }

    pub fn of(&self, state: &State, id: &CaseId) -> Overlap {
        let yields = general::yields_to_specific_rules(&state.ledger.settings, &id.rule);
        if yields && self.reported.contains_key(&id.subject) {
            Overlap::SpecificRule
        } else if self.backlogs.folds(state, id) {
            Overlap::SilentController
        } else {
            Overlap::None
        }
    }

    /// Follows the change of a finding. Returns the objects that have gained their first report or lost their last.
    fn replace_finding(&mut self, old: Option<&Finding>, new: Option<&Finding>) -> Vec<ObjectKey> {
        let old = reported_objects(old);
        let new = reported_objects(new);
        let mut changed = Vec::new();
        for &key in new.difference(&old) {
            let count = self.reported.entry(key.clone()).or_default();
            *count += 1;
            changed.extend((*count == 1).then(|| key.clone()));
        }
        for &key in old.difference(&new) {
            let Some(count) = self.reported.get_mut(key) else { continue };
            *count -= 1;
            if *count == 0 {
                self.reported.remove(key);
                changed.push(key.clone());
            }
        }
        changed
    }
}

/// The OpenShift rules report one fault of several objects, such as a Subscription and its ClusterServiceVersions, so
/// all that they cite counts. A finding that only informs is no report of a fault.
fn reported_objects(finding: Option<&Finding>) -> BTreeSet<&ObjectKey> {
    let Some(finding) =
        finding.filter(|it| !general::RULES.iter().any(|rule| rule.name == it.rule) && it.severity > Severity::Info)
    else {
        return BTreeSet::new();
    };
    let cited = finding.evidence.objects.iter().filter(|_| openshift::has_rule(&finding.rule));
    cited.map(|cited| &cited.object.key).chain([&finding.subject.key]).collect()
}

impl Decider<'_> {
    /// Takes the fault out of an evaluation, and ends the case's finding, if another finding reports the same.
    pub fn yield_to_other_findings(
        &mut self,
        id: &CaseId,
        overlap: Overlap,
        case: &mut Case,
        evaluation: &mut Evaluation,
    ) {
        if !evaluation.subject.was_evaluated() {
            if evaluation.subject.is_gone() {
                backlog::unfold(case);
            }
            return;
        }

        let is_folded = overlap == Overlap::SilentController && evaluation.fault.is_some();
        match evaluation.subject.reference().filter(|_| is_folded) {
            Some(subject) => backlog::fold(case, subject, self.now),
            None => backlog::unfold(case),
        }
        if evaluation.fault.is_none() || overlap == Overlap::None {
            return;
        }

        evaluation.fault = None;
        evaluation.proposal = None;
        // A finding that opened earlier in this same batch was never recorded as open, so it ends as a pending one does.
        if let Some(finding) = &mut case.finding
            && !self.track_changes(id).was_open(&finding.id)
        {
            finding.state = FindingState::Pending;
        }
        let why = if is_folded { "one finding reports its silent controller" } else { "a specific rule reports it" };
        self.end_finding(id, case, why, None);
    }

    /// Updates the overlaps after a case was saved, and marks the cases that they affect.
    pub fn update_overlaps(&mut self, id: &CaseId, old_finding: Option<&Finding>) {
        let finding = self.state.ledger.cases.get(id).and_then(|case| case.finding.as_deref());
        for key in self.overlaps.replace_finding(old_finding, finding) {
            for rule in general::RULES {
                self.scheduler.mark_dirty_if_followed(self.state, &CaseId::new(rule.name, &key));
            }
        }
        for affected in self.overlaps.backlogs.case_changed(self.state, id) {
            self.scheduler.mark_dirty(&affected);
        }
    }
}
