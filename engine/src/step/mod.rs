//! The engine's one function: `step(state, batch) -> decisions`.
//!
//! ```text
//! inputs ─▶ dirty cases ─▶ evaluate ─▶ update the finding ─▶ propose a remedy ─▶ guardrails ─▶ write
//! ```
//!
//! A case is one rule on one subject. It is dirty when something that it depends on has changed: an object that it
//! read, a timer, a setting. Evaluating a case that is not dirty would change nothing, so the engine skips those.

pub(crate) mod case_map;
mod claims;
mod decider;
mod dirty;
mod dispatch;
mod driver;
mod evaluate;
mod findings;
mod goals;
mod handover;
mod notices;
mod orders;
mod overlap;
pub(crate) mod panics;
mod propose;
mod resolutions;
mod rules_by_kind;
mod scheduler;
mod unknown_outcome;
mod withdraw;

use std::collections::{BTreeMap, BTreeSet};

use claims::Claims;
use decider::Decider;
pub use driver::Driver;
use foldhash::HashMap;
pub(crate) use goals::REMEDY_UNFINISHED;
use overlap::Overlaps;
pub(crate) use resolutions::PLAIN_RESOLUTIONS;
use scheduler::Scheduler;

use crate::guardrails::Counters;
use crate::rules::framework::SeenEvent;
use crate::{Batch, CaseId, Entry, Id, Name, Notice, Skipped, State, Time};

/// The version of the engine's own logic. It is raised whenever the same inputs and rules could give other decisions.
pub(crate) const VERSION: u32 = 3;

/// Runs the rules and the guardrails on batches of inputs. [`Driver`] adds sequence numbers and timers.
pub struct Engine {
    state: State,
    // The other fields only save work. They are derived from the state and never stored.
    scheduler: Scheduler,
    claims: Claims,
    counters: Counters,
    overlaps: Overlaps,
    /// The case of each remedy in the ledger.
    remedy_cases: HashMap<Id, CaseId>,
}

impl Engine {
    /// An engine that continues from a state. It decides nothing until the next step, which evaluates every subject.
    pub fn new(state: State) -> Engine {
        let mut remedy_cases = HashMap::default();
        for (id, case) in &state.ledger.cases {
            remedy_cases.extend(case.remedies.iter().map(|remedy| (remedy.id.clone(), id.clone())));
        }
        let overlaps = Overlaps::new(&state);
        let mut scheduler = Scheduler::new(&state);
        overlaps.backlogs.reporters().for_each(|id| scheduler.mark_dirty(&id));
        Engine {
            scheduler,
            overlaps,
            claims: Claims::new(&state.ledger),
            counters: Counters::new(&state.ledger),
            remedy_cases,
            state,
        }
    }

    /// Applies a batch of inputs and decides. The result is the batch with its decisions, ready for the log.
    pub fn step(&mut self, batch: Batch) -> Entry {
        self.apply_inputs(&batch);
        self.advance_time();

        let mut decider = Decider::new(self);
        decider.handle_notices(&batch);
        // Every dirty case is evaluated before any remedy is proposed, so the order of evaluation decides nothing.
        // A remedy that advances can make cases dirty again.
        while decider.has_dirty_cases() {
            let evaluations = decider.evaluate_rules_and_update_findings();
            decider.propose_and_dispatch_remedies(evaluations);
        }

        Entry { decisions: decider.into_decisions(), batch }
    }

    /// Folds the inputs into the state, and marks as dirty the cases that the changed objects affect.
    fn apply_inputs(&mut self, batch: &Batch) {
        let mut events = Vec::new();
        self.state.apply_inputs(batch, |seq, event, previous| {
            events.push(SeenEvent { seq, change: event.change, object: event.object.clone(), previous });
        });

        if batch.inputs.iter().any(|input| matches!(input.as_notice(), Some(Notice::Settings(_)))) {
            self.scheduler.use_settings(&self.state);
        }
        for event in events {
            self.scheduler.object_changed(&self.state, &event);
            for id in self.overlaps.backlogs.object_changed(&self.state, event.object.key()) {
                self.scheduler.mark_dirty(&id);
            }
        }
    }

    /// Fires the timers that are due, and lets old writes drop out of the guardrails' counts.
    fn advance_time(&mut self) {
        self.scheduler.fire_timers(self.state.time());
        self.counters.advance_to(self.state.time());
    }

    /// The state after the last step.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// When the next step is due, even if no input comes.
    pub fn next_timer(&self) -> Option<Time> {
        if self.scheduler.has_dirty() { Some(self.state.time()) } else { self.scheduler.next_timer() }
    }

    /// The rules that lack a kind. To [`State::skipped`] it adds the kinds that a snapshot does not have in a namespace
    /// where a rule looked for them.
    pub fn skipped(&self) -> Vec<Skipped> {
        let mut missing: BTreeMap<Name, BTreeSet<Name>> = BTreeMap::new();
        for Skipped { rule, needs } in self.state.skipped().into_iter().chain(self.scheduler.unknown_kinds()) {
            missing.entry(rule).or_default().extend(needs);
        }
        let in_order = self.state.ledger.settings.all_rules().filter_map(|rule| missing.remove_entry(rule.name));
        in_order.map(|(rule, needs)| Skipped { rule, needs: needs.into_iter().collect() }).collect()
    }
}
