//! Every entry since the first start, kept apart from the store, and two checks that rest on it.

use std::fmt;

use driftlog_engine::{CommandState, Decision, Engine, Entry, Input, Remedy, State, Time};
use driftlog_store::{Item, Recovery, Selection};
use fastrand::Rng;

use super::{Checked, require, store};
use crate::Tally;
use crate::disk::FakeDisk;
use crate::random::RngExt;

pub struct History {
    pub entries: Vec<Entry>,
    /// The last record that the store said was durable.
    pub committed: u64,
    folded: State,
    /// Evaluating afresh costs more than all the rest, so most runs do it for one entry in so many.
    afresh_one_in: u32,
    rng: Rng,
}

impl History {
    pub fn new(mut rng: Rng) -> History {
        let afresh_one_in = if rng.one_in(8) { 1 } else { 8 };
        History { entries: Vec::new(), committed: 0, folded: State::default(), afresh_one_in, rng }
    }

    /// An engine that knows only the state has no index of who read what, and evaluates every subject.
    pub fn take(&mut self, entry: Entry) -> Checked {
        if self.rng.one_in(self.afresh_one_in) {
            let afresh = Engine::new(self.folded.clone()).step(entry.batch.clone());
            let (found, wanted) = (Described(&entry), Described(&afresh));
            require!("incremental", afresh.decisions == entry.decisions, "{found}\nbut afresh {wanted}");
        }
        self.folded.apply(&entry);
        self.entries.push(entry);
        Ok(())
    }

    /// The remedies that a person rejected when they were half done.
    pub(super) fn abandoned(&self) -> impl Iterator<Item = &Remedy> {
        let decisions = self.entries.iter().flat_map(|entry| &entry.decisions);
        decisions.filter_map(|decision| match decision {
            Decision::Remedy(remedy) if remedy.state() == CommandState::Rejected => {
                (remedy.commands[0].state != CommandState::Rejected).then_some(&**remedy)
            }
            _ => None,
        })
    }

    pub(super) fn state(&self) -> &State {
        &self.folded
    }

    fn end(&self) -> u64 {
        self.entries.last().map_or(1, Entry::end)
    }

    /// What the store recovered from its last checkpoint must be what all entries since the first start lead to.
    pub fn recovered(&mut self, recovery: &Recovery, next: u64, disk: &FakeDisk, tally: &mut Tally) -> Checked {
        let damage = recovery.damage.iter().find(|damage| !damage.is_torn_tail);
        require!("store", damage.is_none(), "a crash left lasting damage: {damage:?}");
        require!("restart", next > self.committed, "records {next} to {} were committed, and lost", self.committed);
        if next < self.end() {
            tally.count("store: uncommitted entries lost");
            self.entries.retain(|entry| entry.batch.seq < next);
        } else if next > self.end() {
            // An entry can be on disk although appending it failed.
            let since = self.entries.last().map_or(Time::MIN, |entry| entry.batch.time);
            for item in store::read(disk, Selection::default().from(since))? {
                match item {
                    Item::Entry(entry) if entry.batch.seq == self.end() => self.entries.push(entry),
                    _ => {}
                }
            }
        }
        self.folded = State::default();
        self.entries.iter().for_each(|entry| self.folded.apply(entry));
        let is_same = self.end() == next && self.folded == recovery.state;
        require!("restart", is_same, "the state at record {next} is not the one that the history leads to");
        Ok(())
    }
}

/// An entry for a trace, with a line for each record.
pub struct Described<'a>(pub &'a Entry);

impl fmt::Display for Described<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Entry { batch, decisions } = self.0;
        write!(f, "record {} at {}", batch.seq, batch.time)?;
        for input in &batch.inputs {
            match input {
                Input::Event(event) => {
                    write!(f, "\n  < {:?} {} {}", event.change, event.object.key(), event.object.resource_version())?
                }
                other => write!(f, "\n  < {}", serde_json::json!(other.as_notice()))?,
            }
        }
        decisions.iter().try_for_each(|decision| match decision {
            Decision::Finding(found) => {
                write!(f, "\n  > {} {} {} {}", found.id, found.state, found.reason, found.subject.key)
            }
            Decision::Remedy(remedy) => {
                write!(f, "\n  > {} {}: {}, {:?}", remedy.id, remedy.state(), remedy.summary, remedy.hold)
            }
            other => write!(f, "\n  > {}", serde_json::json!(other)),
        })
    }
}
