//! `step(state, batch) -> decisions`.
//!
//! ```text
//! inputs ─▶ cases that read what changed ─▶ evaluate ─▶ finding ─▶ propose ─▶ guards ─▶ read afresh ─▶ write
//! ```
//!
//! A case is one rule on one subject. Going over a case that nothing has touched changes nothing, which is why
//! evaluating only the touched ones equals evaluating them all.

mod dispatch;
mod doubt;
mod driver;
mod effects;
mod evaluate;
mod finding;
mod freshness;
mod goals;
mod guards;
mod index;
mod interests;
mod limits;
mod notices;
pub(crate) mod panics;
mod propose;
mod remedy_index;
mod usage;

use std::collections::{BTreeMap, BTreeSet};

pub use driver::Driver;
use index::Index;
use remedy_index::RemedyIndex;
use usage::Usage;

use crate::state::Case;
use crate::{
    Batch, CaseId, CommandState, Decision, Entry, Hold, Id, Input, Name, Notice, Reading, Remedy, Skipped, State, Time,
};

/// Raised whenever the same inputs and rules could give other decisions.
pub(crate) const VERSION: u32 = 2;

pub struct Engine {
    state: State,
    index: Index,
    remedies: RemedyIndex,
    usage: Usage,
}

impl Engine {
    /// Goes on from a state. Nothing is decided until the next step, which looks at every subject.
    pub fn new(state: State) -> Engine {
        let index = Index::new(&state);
        let remedies = RemedyIndex::of(&state.ledger);
        let usage = Usage::of(&state.ledger);
        Engine { state, index, remedies, usage }
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    /// When a step is due even if no input comes.
    pub fn next_timer(&self) -> Option<Time> {
        if self.index.has_dirty() { Some(self.state.time()) } else { self.index.next_timer() }
    }

    /// The time of an empty batch that must be stepped before a batch with this time and these inputs.
    /// No timer fires for the time in which the daemon was not running.
    fn timer_before(&self, time: Time, inputs: &[Input]) -> Option<Time> {
        let restarts = || matches!(inputs.first().and_then(Input::as_notice), Some(Notice::Started(_)));
        self.next_timer().filter(|due| *due < time && !restarts())
    }

    /// Applies the inputs, fires the timers that are due, and decides.
    pub fn step(&mut self, batch: Batch) -> Entry {
        let Engine { state, index, usage, .. } = self;
        let mut changed = Vec::new();
        state.apply_inputs(&batch, |event, previous| changed.push((event.object.clone(), event.change, previous)));
        if batch.inputs.iter().any(|input| matches!(input.as_notice(), Some(Notice::Settings(_)))) {
            index.follow(&state.ledger.settings);
        }
        for (object, change, previous) in changed {
            index.object_changed(state, &object, change, previous.as_ref());
        }
        index.fire_timers(state.time());
        usage.advance_to(state.time());
        let mut step = Step::new(self);
        for notice in batch.inputs.iter().filter_map(Input::as_notice) {
            step.take_notice(notice);
        }
        while step.index.has_dirty() {
            step.round();
        }
        Entry { decisions: step.into_decisions(), batch }
    }

    /// As [`State::skipped`], and also the kinds that a snapshot lacks in a namespace where a rule looked.
    pub fn skipped(&self) -> Vec<Skipped> {
        let mut lacking: BTreeMap<Name, BTreeSet<Name>> = BTreeMap::new();
        let everywhere = self.state.skipped().into_iter().map(|skipped| (skipped.rule, skipped.needs));
        for (rule, needs) in everywhere.chain(self.index.lacking()) {
            lacking.entry(rule).or_default().extend(needs);
        }
        let in_order = self.state.ledger.settings.all_rules().filter_map(|rule| lacking.remove_entry(rule.name));
        in_order.map(|(rule, needs)| Skipped { rule, needs: needs.into_iter().collect() }).collect()
    }
}

/// The work of one batch. Cases change in the ledger as it goes; the decisions are the difference at the end.
struct Step<'a> {
    state: &'a mut State,
    index: &'a mut Index,
    remedies: &'a mut RemedyIndex,
    usage: &'a mut Usage,
    now: Time,
    readings: BTreeMap<Id, Reading>,
    changes: BTreeMap<CaseId, Changes>,
    requests: Vec<Decision>,
}

/// A case as it was before the step, and what has left it since.
#[derive(Default)]
struct Changes {
    before: Case,
    ended: Vec<Decision>,
    retired: Vec<Remedy>,
}

impl<'a> Step<'a> {
    fn new(Engine { state, index, remedies, usage }: &'a mut Engine) -> Step<'a> {
        Step {
            now: state.time(),
            state,
            index,
            remedies,
            usage,
            readings: BTreeMap::new(),
            changes: BTreeMap::new(),
            requests: Vec::new(),
        }
    }

    /// Every rule has its say before anything is proposed, so that the order of evaluation decides nothing.
    fn round(&mut self) {
        let mut judged = BTreeMap::new();
        while self.index.has_dirty() {
            let mut evaluated = BTreeMap::new();
            while let Some(id) = self.index.pop_dirty() {
                let draft = self.evaluate(&id);
                evaluated.insert(id, draft);
            }
            for (id, mut draft) in evaluated {
                let mut case = self.case(&id);
                self.notice_late_deletes(&mut case);
                if !self.follow_goal(&id, &mut case, &mut draft) {
                    self.update_finding(&id, &mut case, &mut draft);
                }
                self.withdraw(&id, &mut case, &draft);
                self.put(&id, case);
                judged.insert(id, draft);
            }
        }
        for (id, mut draft) in judged {
            let mut case = self.case(&id);
            let before = stages(&case);
            self.propose(&id, &mut case, &draft);
            self.dispatch(&id, &mut case, &mut draft);
            self.withdraw(&id, &mut case, &draft);
            // What a goal still lacks depends on where its steps stand.
            if stages(&case) != before {
                self.index.touch(&id);
            }
            self.put(&id, case);
            self.index.record(id, draft);
        }
    }

    fn case(&self, id: &CaseId) -> Case {
        self.state.ledger.cases.get(id).cloned().unwrap_or_default()
    }

    fn changes_of(&mut self, id: &CaseId) -> &mut Changes {
        let before = || self.state.ledger.cases.get(id).cloned().unwrap_or_default();
        self.changes.entry(id.clone()).or_insert_with(|| Changes { before: before(), ..Changes::default() })
    }

    fn put(&mut self, id: &CaseId, mut case: Case) {
        if case.memory.is_empty() {
            case.memory = Default::default();
        }
        let old = self.state.ledger.cases.get(id);
        if old.map_or(case.is_empty(), |old| *old == case) {
            return;
        }
        self.index.update_claims(id, old, &case);
        let old = old.map_or(&[][..], |old| &old.remedies);
        old.iter().for_each(|remedy| self.usage.remove_remedy(remedy));
        case.remedies.iter().for_each(|remedy| self.usage.add_remedy(remedy, self.now));
        self.remedies.replace(id, old, &case.remedies);
        if !holders(old).map(|remedy| &remedy.id).eq(holders(&case.remedies).map(|remedy| &remedy.id)) {
            for holder in holders(old).chain(holders(&case.remedies)) {
                self.remedies.sharing_a_target(holder).into_iter().for_each(|other| self.index.touch(other));
            }
        }
        self.changes_of(id);
        if case.is_empty() {
            self.state.ledger.cases.remove(id);
        } else {
            self.state.ledger.cases.insert(id.clone(), case);
        }
    }

    fn into_decisions(self) -> Vec<Decision> {
        let (mut decisions, nothing) = (Vec::new(), Case::default());
        for (id, Changes { before, ended, retired }) in self.changes {
            let after = self.state.ledger.cases.get(&id).unwrap_or(&nothing);
            let changed = |remedy: &&Remedy| !before.remedies.contains(remedy);
            let recorded = |remedy: &Remedy| Decision::Remedy(Box::new(remedy.clone()));
            let has_ended = !ended.is_empty();
            decisions.extend(ended);
            if has_ended || after.finding != before.finding {
                decisions.extend(after.finding.clone().map(|finding| Decision::Finding(Box::new(finding))));
            }
            decisions.extend(retired.iter().filter(changed).map(recorded));
            decisions.extend(retired.iter().map(|r| Decision::Retired { case: id.clone(), remedy: r.id.clone() }));
            decisions.extend(after.remedies.iter().filter(changed).map(recorded));
            if after.memory != before.memory {
                decisions.push(Decision::Memory { case: id.clone(), memory: after.memory.clone() });
            }
        }
        decisions.extend(self.requests);
        decisions
    }
}

/// The remedies that keep others from beginning on their targets.
fn holders(remedies: &[Remedy]) -> impl Iterator<Item = &Remedy> {
    remedies.iter().filter(|remedy| remedy.holds_its_targets())
}

/// Where a remedy of several steps stands: its next step, that step's state, and what holds it.
type Stage = (Option<usize>, CommandState, Option<Hold>);

/// The stages of the remedies that have begun.
fn stages(case: &Case) -> Vec<Stage> {
    let has_begun = |remedy: &&Remedy| remedy.commands.len() > 1 && remedy.next() != Some(0);
    case.remedies.iter().filter(has_begun).map(|remedy| (remedy.next(), remedy.state(), remedy.hold.clone())).collect()
}
