//! Leaves out the versions that would fill the store and tell little: the renewals of Leases, and most versions of an
//! object that churns.
//!
//! It stands between the watches and the engine, so the engine, the log and `verify` all see the same inputs. It keeps
//! the newest version of each object that it has left out, and may release that version later.

mod budgets;
mod coalescer;
mod leases;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use budgets::KindBudgets;
use coalescer::Coalescer;
use driftlog_adapters::Observation;
use driftlog_engine::{AuditedWrite, Bookmark, Input, Kind, Notice, Scope, Settings, Span, State, Time, needs};
use driftlog_store::Recorder;
use leases::LeaseFilter;

use super::inputs;

/// All methods but those that append need a batch that has no event from a watch yet.
pub(super) struct Thinning {
    leases: LeaseFilter,
    budgets: KindBudgets,
    coalescer: Coalescer,
    /// What the rules and the guardrails read. A write is checked against these objects, so none is ever delayed.
    needed: Vec<Scope>,
}

impl Thinning {
    pub fn new(settings: &Settings, state: &State, now: Span) -> Thinning {
        Thinning {
            leases: LeaseFilter::new(settings, state, now),
            budgets: KindBudgets::new(settings, state, now),
            coalescer: Coalescer::new(settings, now),
            needed: needed_scopes(settings),
        }
    }

    /// Adds to the batch those inputs of an observation that are to be recorded now.
    pub fn append(&mut self, observation: Observation, state: &State, now: Span, batch: &mut Vec<Input>) {
        let is_list = matches!(observation, Observation::Listed { .. });
        self.leases.observe(&observation, state, now);

        let mut all = Vec::new();
        inputs::append(observation, state, &mut all);
        for input in all {
            match input {
                Input::Event(event) if event.object.key().kind == Kind::LEASE => {
                    self.leases.append(event, is_list, now, batch);
                }
                Input::Event(event) if !is_list => {
                    let key = event.object.key();
                    let may_wait =
                        self.budgets.is_exceeded(&key.kind) && !self.needed.iter().any(|scope| scope.contains(key));
                    self.coalescer.append(event, may_wait, batch);
                }
                input => batch.push(input),
            }
        }
    }

    /// Adds to the batch who made each write to a recorded object. Even the name of any other is not ours to keep.
    /// Where a kind churns, its controllers' updates are left out like the versions that they made.
    pub fn append_audited(&self, writes: Vec<(Time, AuditedWrite)>, state: &State, batch: &mut Vec<Input>) {
        for (time, write) in writes {
            let mut scopes = state.ledger().coverage().filter(|(_, coverage)| coverage.known).map(|(scope, _)| scope);
            let is_in = |scope: &Scope| scope.namespace.as_ref().is_none_or(|namespace| *namespace == write.namespace);
            let Some(scope) = scopes.find(|scope| write.is_to_kind(&scope.kind) && is_in(scope)) else { continue };
            let is_routine = write.actor.starts_with("system:") && ["update", "patch"].contains(&&*write.verb);
            if !(is_routine && self.budgets.is_exceeded(&scope.kind)) {
                batch.push(Notice::Audited { write, time }.into());
            }
        }
    }

    /// The steady time at which [`Thinning::review`] has work to do, even if no event arrives.
    pub fn deadline(&self) -> Option<Span> {
        (self.budgets.is_any_exceeded() || self.coalescer.has_waiting()).then(|| self.coalescer.interval_end())
    }

    /// Begins the next batch with whatever has become due. `is_caught_up` says that no event is queued.
    pub fn review(&mut self, recorder: &mut Recorder, now: Span, is_caught_up: bool, batch: &mut Vec<Input>) {
        let written = recorder.writer().take_bytes_by_kind();
        self.budgets.update(recorder.size_limit(), written, now, batch);
        self.coalescer.end_interval_if_due(now, batch);
        if is_caught_up {
            self.leases.find_lapses(now, batch);
        }
        keep_cursors(recorder.state(), batch);
    }

    /// Releases the waiting versions of the objects that the observation would compare with the state.
    pub fn release_before(&mut self, observation: &Observation, state: &State, batch: &mut Vec<Input>) {
        if let Observation::Listed { scope, .. } | Observation::Sight { scope, .. } = observation {
            self.coalescer.release(|key| scope.contains(key), batch);
            keep_cursors(state, batch);
        }
    }

    /// Releases every waiting version but the renewals of Leases, which the next start lists again.
    pub fn release_all(&mut self, state: &State, batch: &mut Vec<Input>) {
        self.coalescer.release(|_| true, batch);
        keep_cursors(state, batch);
    }

    /// A rule in the new settings may read what is waiting, so that is released first.
    pub fn apply_settings(&mut self, settings: &Settings, state: &State, now: Span, batch: &mut Vec<Input>) {
        self.leases.apply_settings(settings, batch);
        self.release_all(state, batch);
        self.budgets.apply_settings(settings);
        self.coalescer = Coalescer::new(settings, now);
        self.needed = needed_scopes(settings);
    }
}

fn needed_scopes(settings: &Settings) -> Vec<Scope> {
    needs(settings).map(|need| need.scope()).collect()
}

/// An event moves its watch's cursor, so a version that is recorded late would move it back, and a restart would record
/// later events twice. This adds a bookmark with the furthest position for each scope that has an event in the batch.
fn keep_cursors(state: &State, batch: &mut Vec<Input>) {
    let mut bookmarks = BTreeMap::new();
    for object in batch.iter().filter_map(Input::as_event).map(|event| &event.object) {
        let key = object.key();
        let mut scopes = [None, Some(&*key.namespace)].into_iter().map(|it| Scope::new(key.kind.clone(), it));
        let Some((coverage, scope)) = scopes.find_map(|it| Some((state.ledger().coverage_of(&it)?, it))) else {
            continue;
        };
        let bookmark = Bookmark::new(scope.clone(), &coverage.api_version, &coverage.cursor, false);
        let bookmark = bookmarks.entry(scope).or_insert(bookmark);
        if object.is_at_least(&bookmark.version) {
            bookmark.version = object.resource_version().into();
        }
    }
    batch.extend(bookmarks.into_values().map(|bookmark| Notice::Bookmark(bookmark).into()));
}
