//! What is known at one moment: a fold over inputs and decisions that never runs a rule.

mod coverage;
mod ledger;
mod objects;
mod position;
mod terms;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use coverage::{Coverage, WatchStatus};
pub(crate) use ledger::{Case, RECENT_WRITES, Written};
pub use ledger::{Ledger, Pause};
use objects::Objects;
pub use objects::Version;
pub use position::WatchPosition;
pub(crate) use terms::Term;

use crate::{Batch, Change, Entry, Event, Input, Kind, Object, ObjectKey, Query, Scope, Skipped, Time};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct State {
    objects: Objects,
    pub(crate) ledger: Ledger,
}

impl State {
    /// The state that a checkpoint describes.
    pub fn restore(ledger: Ledger, versions: impl IntoIterator<Item = Version>) -> State {
        let mut state = State { objects: Objects::default(), ledger };
        for version in versions {
            state.objects.insert(version);
        }
        state
    }

    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// The time of the last batch.
    pub fn time(&self) -> Time {
        self.ledger.time
    }

    pub fn get(&self, key: &ObjectKey) -> Option<&Version> {
        self.objects.get(key)
    }

    /// The objects that match, by namespace and name.
    pub fn select(&self, query: &Query) -> Vec<&Version> {
        self.objects.select(query).collect()
    }

    /// The first `most` of [`State::select`], at no cost for the others.
    pub(crate) fn select_first(&self, query: &Query, most: usize) -> Vec<&Version> {
        self.objects.select(query).take(most).collect()
    }

    /// The number of objects of a kind, which is known without visiting them.
    pub(crate) fn count(&self, kind: &Kind) -> usize {
        self.objects.count(kind)
    }

    /// Every object, by kind, namespace and name.
    pub fn objects(&self) -> impl Iterator<Item = &Version> {
        self.objects.iter()
    }

    /// Folds in a recorded entry.
    pub fn apply(&mut self, entry: &Entry) {
        self.apply_inputs(&entry.batch, |_, _| {});
        for decision in &entry.decisions {
            self.ledger.apply_decision(decision);
        }
    }

    /// Calls `changed` with each event and the version that it replaced.
    pub(crate) fn apply_inputs(&mut self, batch: &Batch, mut changed: impl FnMut(&Event, Option<Arc<Object>>)) {
        self.ledger.time = self.ledger.time.max(batch.time);
        for (seq, input) in batch.numbered() {
            match input {
                Input::Event(event @ Event { change, object, .. }) => {
                    let previous = if change.removes() {
                        self.objects.remove(object.key())
                    } else {
                        self.objects.insert(Version { seq, object: object.clone() })
                    };
                    if !matches!(change, Change::Vanished | Change::Forgotten) {
                        self.ledger.advance_cursor(object);
                    }
                    changed(event, previous.map(|version| version.object));
                }
                Input::Notice(notice) => self.ledger.apply_notice(notice),
                Input::Omitted => {}
            }
        }
    }

    /// The events that turn the known objects of `scope` into a complete list of it.
    pub fn differences(&self, scope: &Scope, listed: Vec<Arc<Object>>) -> Vec<Event> {
        let present: BTreeSet<&ObjectKey> = listed.iter().map(|object| object.key()).collect();
        let gone = self.select(&scope.into()).into_iter().filter(|known| !present.contains(known.object.key()));
        let mut events: Vec<Event> = gone.map(|known| Event::new(Change::Vanished, known.object.clone())).collect();
        for object in listed {
            match self.get(object.key()).map(|known| &known.object) {
                None => events.push(Event::new(Change::Added, object)),
                Some(known) if known.uid() != object.uid() => {
                    events.extend([Event::new(Change::Vanished, known.clone()), Event::new(Change::Added, object)]);
                }
                // Equal versions can differ in content after etcd was restored, so the bytes decide.
                Some(known) if known.has_same_content(&object) => {}
                Some(_) => events.push(Event::new(Change::Modified, object)),
            }
        }
        events
    }

    /// The rules that lack a kind, because it is unknown or its watch is down.
    pub fn skipped(&self) -> Vec<Skipped> {
        let active =
            self.ledger.settings.all_rules().filter(|rule| self.ledger.settings.mode_of(rule.name) != crate::Mode::Off);
        let skipped = active.map(|rule| {
            let lacking = rule.needs.iter().filter(|need| !self.ledger.sees_any(need));
            Skipped { rule: rule.name.into(), needs: lacking.map(|need| need.kind.name.clone()).collect() }
        });
        skipped.filter(|skipped| !skipped.needs.is_empty()).collect()
    }
}
