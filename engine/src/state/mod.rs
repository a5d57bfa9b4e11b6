//! What is known at one moment. It is built by applying inputs and decisions in order, which never runs a rule.

mod coverage;
mod expectations;
mod handover;
mod index_keys;
mod leases;
mod ledger;
mod objects;
mod position;
mod silences;
mod ties;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use coverage::{Coverage, WatchStatus};
pub(crate) use expectations::{Dismissal, Expectation, Expectations};
pub(crate) use index_keys::IndexKey;
pub(crate) use ledger::{Case, RECENT_WRITES, RecentWrite};
pub use ledger::{Ledger, Pause};
use objects::Objects;
pub use objects::Version;
pub use position::WatchPosition;
pub(crate) use ties::Tie;

use crate::{Batch, Change, Entry, Event, Input, Kind, Mode, Object, ObjectKey, Query, Scope, Skipped, Time};

/// The objects and the [`Ledger`] as of one record of the log.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct State {
    objects: Objects,
    pub(crate) ledger: Ledger,
}

impl State {
    /// Rebuilds the state from the parts that a checkpoint stores.
    pub fn restore(ledger: Ledger, versions: impl IntoIterator<Item = Version>) -> State {
        let mut state = State { objects: Objects::default(), ledger };
        for version in versions {
            state.objects.insert(version);
        }
        state
    }

    /// Everything in the state other than the objects.
    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// The time of the last batch.
    pub fn time(&self) -> Time {
        self.ledger.time
    }

    /// The current version of an object.
    pub fn get(&self, key: &ObjectKey) -> Option<&Version> {
        self.objects.get(key)
    }

    /// The objects that match a query, ordered by namespace and name.
    pub fn select(&self, query: &Query) -> Vec<&Version> {
        self.objects.select(query).collect()
    }

    /// The first `most` results of [`State::select`]. It does not visit the others.
    pub(crate) fn select_first(&self, query: &Query, most: usize) -> Vec<&Version> {
        self.objects.select(query).take(most).collect()
    }

    /// The number of objects of each kind, which is known without visiting them.
    pub(crate) fn counts(&self) -> impl Iterator<Item = (&Kind, usize)> {
        self.objects.counts()
    }

    /// The objects of the key's kind and namespace whose names start with the key's name.
    pub(crate) fn with_name_prefix(&self, prefix: &ObjectKey) -> Vec<&Version> {
        self.objects.with_name_prefix(prefix).collect()
    }

    /// The objects of any kind that have this tie, in one namespace or in all.
    pub(crate) fn tied(&self, tie: Tie, namespace: Option<&str>) -> impl Iterator<Item = &Version> + use<'_> {
        self.objects.tied(tie, namespace.map(Into::into))
    }

    /// Every object, ordered by kind, namespace and name.
    pub fn objects(&self) -> impl Iterator<Item = &Version> {
        self.objects.iter()
    }

    /// Applies a recorded entry: first its inputs, and then its decisions.
    pub fn apply(&mut self, entry: &Entry) {
        self.apply_inputs(&entry.batch, |_, _, _| {});
        for decision in &entry.decisions {
            self.ledger.apply_decision(decision);
        }
    }

    /// Applies a batch, and calls `changed` with each event, its number and the version that it replaced.
    pub(crate) fn apply_inputs(&mut self, batch: &Batch, mut changed: impl FnMut(u64, &Event, Option<Arc<Object>>)) {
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
                    self.ledger.end_lapse(event);
                    changed(seq, event, previous.map(|version| version.object));
                }
                Input::Notice(notice) => self.ledger.apply_notice(notice),
                Input::Omitted => {}
            }
        }
    }

    /// The events that bring the known objects of `scope` in line with `listed`, a complete list of that scope.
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
                // After etcd is restored, one resourceVersion can have other content, so the content is compared.
                Some(known) if known.has_same_content(&object) => {}
                Some(_) => events.push(Event::new(Change::Modified, object)),
            }
        }
        events
    }

    /// Whether this is the state before the first record. It holds the default `watch` list of the release that wrote
    /// it, which decides nothing and is replaced by the first batch.
    pub fn is_initial(&self) -> bool {
        let mut initial = State::default();
        initial.ledger.settings.watch.clone_from(&self.ledger.settings.watch);
        *self == initial
    }

    /// The enabled rules that lack a kind, because it was never recorded or its watch is down.
    pub fn skipped(&self) -> Vec<Skipped> {
        let settings = &self.ledger.settings;
        let active = settings.all_rules().filter(|rule| settings.mode_of(rule.name) != Mode::Off);
        let skipped = active.map(|rule| {
            let lacking = rule.needs.iter().filter(|need| !self.ledger.is_current_somewhere(need));
            Skipped { rule: rule.name.into(), needs: lacking.map(|need| need.kind.name.clone()).collect() }
        });
        skipped.filter(|skipped| !skipped.needs.is_empty()).collect()
    }
}
