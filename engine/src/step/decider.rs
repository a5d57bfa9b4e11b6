//! The work on one batch. Cases are changed in the ledger as it goes, and the decisions are the net change at the end.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::Engine;
use super::claims::Claims;
use super::dirty::is_custom;
use super::evaluate::Evaluation;
use super::goals::step_states;
use super::overlap::Overlaps;
use super::scheduler::Scheduler;
use crate::guardrails::Counters;
use crate::guardrails::fresh_read::FreshReads;
use crate::rules::custom::ParsedObjects;
use crate::state::Case;
use crate::{CaseId, Decision, FindingState, Id, Lesson, Memory, ReadResponse, Remedy, State, Time};

/// They are boxed because a B-tree's nodes are half empty, and a batch can have very many.
type Evaluations = BTreeMap<CaseId, Box<Evaluation>>;

/// Each of the other files in this folder adds the methods for one stage.
pub(super) struct Decider<'a> {
    pub state: &'a mut State,
    pub scheduler: &'a mut Scheduler,
    pub claims: &'a mut Claims,
    pub counters: &'a mut Counters,
    pub overlaps: &'a mut Overlaps,
    pub remedy_cases: &'a mut HashMap<Id, CaseId>,
    /// The time of the batch.
    pub now: Time,
    /// The responses to fresh reads that came in this batch, by remedy.
    pub read_responses: BTreeMap<Id, ReadResponse>,
    /// The reads and writes to send, in order.
    pub requests: Vec<Decision>,
    /// What the rules have learned, in order. The ledger has it already.
    pub lessons: Vec<Lesson>,
    /// What the custom rules have parsed for the subject that was evaluated last.
    pub parsed: ParsedObjects,
    changed_cases: BTreeMap<CaseId, CaseChanges>,
}

/// A case as it was before the batch, and what has been removed from it since.
pub(super) struct CaseChanges {
    before: Case,
    /// A decision for each finding that was resolved or dropped.
    pub ended_findings: Vec<Decision>,
    pub retired_remedies: Vec<Remedy>,
}

impl<'a> Decider<'a> {
    pub fn new(engine: &'a mut Engine) -> Decider<'a> {
        Decider {
            now: engine.state.time(),
            state: &mut engine.state,
            scheduler: &mut engine.scheduler,
            claims: &mut engine.claims,
            counters: &mut engine.counters,
            overlaps: &mut engine.overlaps,
            remedy_cases: &mut engine.remedy_cases,
            read_responses: BTreeMap::new(),
            requests: Vec::new(),
            lessons: Vec::new(),
            parsed: ParsedObjects::default(),
            changed_cases: BTreeMap::new(),
        }
    }

    pub fn has_dirty_cases(&self) -> bool {
        self.scheduler.has_dirty()
    }

    /// Returns the last evaluation of each case that was dirty.
    pub fn evaluate_rules_and_update_findings(&mut self) -> Evaluations {
        let mut evaluations = BTreeMap::new();
        while self.has_dirty_cases() {
            let evaluated = self.evaluate_dirty_cases(&mut evaluations);
            // These are looked up before any finding of this round changes. Otherwise a case that is not dirty, which
            // only a rebuilt engine evaluates, would yield to a finding that the next round takes back.
            let overlaps = Vec::from_iter(evaluated.keys().map(|id| self.overlaps.of(self.state, id)));
            for ((id, mut evaluation), overlap) in evaluated.into_iter().zip(overlaps) {
                let mut case = self.load_case(&id);
                self.detect_late_deletes(&mut case);
                self.yield_to_other_findings(&id, overlap, &mut case, &mut evaluation);
                let is_kept_by_remedy = self.follow_goal(&id, &mut case, &mut evaluation);
                if !is_kept_by_remedy {
                    self.update_finding(&id, &mut case, &mut evaluation);
                }
                self.withdraw_unwanted_remedies(&id, &mut case, &evaluation);
                self.save_case(&id, case);
                evaluations.insert(id, evaluation);
            }
        }
        evaluations
    }

    /// A custom rule that has nothing on its subject is finished at once, and its `earlier` evaluation is dropped. With
    /// hundreds of rules, that is nearly every case.
    fn evaluate_dirty_cases(&mut self, earlier: &mut Evaluations) -> Evaluations {
        let mut evaluations = BTreeMap::new();
        while let Some(id) = self.scheduler.pop_dirty() {
            let evaluation = self.evaluate(&id);
            let wants_nothing = evaluation.fault.is_none() && evaluation.proposal.is_none();
            if wants_nothing && is_custom(&id.rule) && !self.state.ledger.cases.contains_key(&id) {
                self.scheduler.set_dependencies(&id, &evaluation.reads, evaluation.wake);
                evaluations.remove(&id);
                earlier.remove(&id);
            } else {
                evaluations.insert(id, Box::new(evaluation));
            }
        }
        evaluations
    }

    pub fn propose_and_dispatch_remedies(&mut self, evaluations: Evaluations) {
        for (id, mut evaluation) in evaluations {
            let mut case = self.load_case(&id);
            let steps_before = step_states(&case);

            self.propose_remedy(&id, &mut case, &evaluation);
            self.dispatch_remedies(&id, &mut case, &mut evaluation);
            self.withdraw_unwanted_remedies(&id, &mut case, &evaluation);

            // A goal's message describes the next step, so it must be worked out again when that changes.
            if step_states(&case) != steps_before {
                self.scheduler.mark_dirty(&id);
            }
            self.save_case(&id, case);
            self.scheduler.set_dependencies(&id, &evaluation.reads, evaluation.wake);
        }
    }

    /// The changes to each case, in the order of their ids, then the lessons, and then the requests.
    pub fn into_decisions(self) -> Vec<Decision> {
        let mut decisions = Vec::new();
        let empty = Case::default();
        for (id, changes) in self.changed_cases {
            let after = self.state.ledger.cases.get(&id).unwrap_or(&empty);
            changes.add_decisions(&id, after, &mut decisions);
        }
        decisions.extend(self.lessons.into_iter().map(|lesson| Decision::Learned(Box::new(lesson))));
        decisions.extend(self.requests);
        decisions
    }

    /// A copy of a case, to change and then give to [`Decider::save_case`].
    pub fn load_case(&self, id: &CaseId) -> Case {
        self.state.ledger.cases.get(id).cloned().unwrap_or_default()
    }

    /// Puts a case in the ledger, and updates everything that is derived from the ledger.
    pub fn save_case(&mut self, id: &CaseId, mut case: Case) {
        if case.memory.is_empty() {
            // This clears the uid, so that all empty memories are equal.
            case.memory = Memory::default();
        }
        let old = self.state.ledger.cases.get(id);
        if old.map_or(case.is_empty(), |old| *old == case) {
            return;
        }

        let old_remedies = old.map(|old| old.remedies.as_slice()).unwrap_or_default();
        for remedy in old_remedies {
            self.remedy_cases.remove(&remedy.id);
        }
        self.remedy_cases.extend(case.remedies.iter().map(|remedy| (remedy.id.clone(), id.clone())));
        self.counters.replace_remedies(id, old_remedies, &case.remedies, self.now);
        for other in self.counters.targets.cases_affected_by(old_remedies, &case.remedies) {
            self.scheduler.mark_dirty(other);
        }
        for waiting in self.claims.replace_remedies(id, old_remedies, &case.remedies) {
            self.scheduler.mark_dirty(&waiting);
        }

        self.track_changes(id);
        case.remedies.shrink_to_fit();
        let cases = &mut self.state.ledger.cases;
        let old = if case.is_empty() { cases.remove(id) } else { cases.insert(id.clone(), case) };
        self.update_overlaps(id, old.and_then(|old| old.finding).as_deref());
    }

    /// The changes to a case in this batch. The first call remembers the case as it is, so it must come before any
    /// change is saved.
    pub fn track_changes(&mut self, id: &CaseId) -> &mut CaseChanges {
        self.changed_cases.entry(id.clone()).or_insert_with(|| CaseChanges {
            before: self.state.ledger.cases.get(id).cloned().unwrap_or_default(),
            ended_findings: Vec::new(),
            retired_remedies: Vec::new(),
        })
    }

    pub fn fresh_reads(&mut self) -> FreshReads<'_> {
        FreshReads { state: self.state, responses: &mut self.read_responses, requests: &mut self.requests }
    }
}

impl CaseChanges {
    /// Whether this finding was open before the batch.
    pub fn was_open(&self, finding: &Id) -> bool {
        self.before.finding.as_ref().is_some_and(|it| it.id == *finding && it.state == FindingState::Open)
    }

    /// Adds the decisions that turn the case as it was before the batch into `after`.
    fn add_decisions(self, id: &CaseId, after: &Case, decisions: &mut Vec<Decision>) {
        let CaseChanges { before, ended_findings, retired_remedies } = self;

        let has_finding_changed = !ended_findings.is_empty() || after.finding != before.finding;
        decisions.extend(ended_findings);
        if has_finding_changed && let Some(finding) = &after.finding {
            decisions.push(Decision::Finding(finding.clone()));
        }

        let if_changed =
            |remedy: &Remedy| (!before.remedies.contains(remedy)).then(|| Decision::Remedy(Box::new(remedy.clone())));
        decisions.extend(retired_remedies.iter().filter_map(if_changed));
        for remedy in retired_remedies {
            decisions.push(Decision::Retired { case: id.clone(), remedy: remedy.id });
        }
        decisions.extend(after.remedies.iter().filter_map(if_changed));

        if after.memory != before.memory {
            decisions.push(Decision::Memory { case: id.clone(), memory: after.memory.clone() });
        }
    }
}
