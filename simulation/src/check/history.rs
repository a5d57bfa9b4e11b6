//! Keeps every entry since the first start outside the store, for the checkers `incremental` and `restart`.

use std::borrow::Cow;

use driftlog_engine::{
    Action, CommandState, Decision, Engine, Entry, Finding, FindingState, Input, Notice, Remedy, State, Time,
    WriteRequest,
};
use driftlog_store::{Head, Item, Recovery, Selection};
use fastrand::Rng;
use serde_json::json;

use super::{Checked, EntryTrace, fail, require, store};
use crate::Tally;
use crate::disk::FakeDisk;
use crate::random::RngExt;

pub struct History {
    pub entries: Vec<Entry>,
    /// The last record that the session said was durable.
    pub committed: u64,
    /// The head of the log at the last clean stop.
    pub head_at_stop: Option<Head>,
    /// The state that the entries lead to.
    state: State,
    /// The checker `incremental` costs more than all the others, so most runs apply it to one entry in this many.
    recheck_one_in: u32,
    rng: Rng,
}

impl History {
    pub fn new(mut rng: Rng) -> History {
        let recheck_one_in = if rng.one_in(8) { 1 } else { 8 };
        History { entries: Vec::new(), committed: 0, head_at_stop: None, state: State::default(), recheck_one_in, rng }
    }

    /// Adds an entry that the session has appended to its log.
    pub fn append(&mut self, entry: Entry) -> Checked {
        if self.rng.one_in(self.recheck_one_in) {
            // A new engine has no index of which rule read what, so it evaluates every subject.
            let full = Engine::new(self.state.clone()).step(entry.batch.clone());
            require!(
                "incremental",
                full.decisions == entry.decisions,
                "{}\nbut a full evaluation gives {}\n{}",
                EntryTrace(&entry),
                EntryTrace(&full),
                first_difference(&entry, &full)
            );
        }
        self.state.apply(&entry);
        self.entries.push(entry);
        Ok(())
    }

    /// The newest entry that decided on this write.
    pub fn entry_of_write(&self, write: &WriteRequest) -> Checked<&Entry> {
        let is_it = |decision: &Decision| matches!(decision, Decision::Write(decided) if **decided == *write);
        match self.entries.iter().rfind(|entry| entry.decisions.iter().any(is_it)) {
            Some(entry) => Ok(entry),
            None => fail("durable-intent", format!("no entry has the write of {}", write.remedy)),
        }
    }

    /// The newest entry that has this order.
    pub fn entry_of_order(&self, action: &Action) -> Checked<&Entry> {
        let is_it = |input: &Input| matches!(input.as_notice(), Some(Notice::Order(order)) if order.action == *action);
        match self.entries.iter().rfind(|entry| entry.batch.inputs.iter().any(is_it)) {
            Some(entry) => Ok(entry),
            None => fail("durable-intent", format!("{action:?} was acknowledged, and no entry has it")),
        }
    }

    pub fn last_finding(&self) -> Option<&Finding> {
        self.entries.iter().flat_map(|entry| &entry.decisions).rev().find_map(|decision| match decision {
            Decision::Finding(finding) => Some(&**finding),
            _ => None,
        })
    }

    /// Counts the lessons and the open findings of the general rules. Most of these rules send no write to count.
    pub fn count_general_decisions(&self, tally: &mut Tally) {
        for decision in self.entries.iter().flat_map(|entry| &entry.decisions) {
            tally.count(match decision {
                Decision::Learned(_) => "general: lesson",
                Decision::Finding(finding) if finding.state == FindingState::Open => match finding.reason.as_str() {
                    "OldValueInChild" => "general: old value in a child",
                    "OldValueInStatus" => "general: old value in the status",
                    "ChildNeverSeen" => "general: child never seen",
                    "NoChildWritten" => "general: no child written",
                    "ChildNotReplaced" => "general: child not replaced",
                    "PodsHaveOldConfig" => "general: old configuration",
                    "PartNeverReady" => "general: ready too early",
                    "ProgressingTooLong" => "general: progressing too long",
                    "NoStatus" => "general: no status",
                    "RewrittenInALoop" => "general: hot loop",
                    "ControllerNotAnswering" => "general: silent controller",
                    _ => continue,
                },
                _ => continue,
            });
        }
    }

    /// The remedies that a person rejected when they were half done.
    pub(super) fn abandoned_remedies(&self) -> impl Iterator<Item = &Remedy> {
        let decisions = self.entries.iter().flat_map(|entry| &entry.decisions);
        decisions.filter_map(|decision| match decision {
            Decision::Remedy(remedy) if remedy.state() == CommandState::Rejected => {
                (remedy.commands[0].state != CommandState::Rejected).then_some(&**remedy)
            }
            _ => None,
        })
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    /// The state as it was after the entry that ends with this record.
    pub(super) fn state_after(&self, seq: u64) -> Cow<'_, State> {
        let count = self.entries.partition_point(|entry| entry.batch.seq <= seq);
        if count == self.entries.len() { Cow::Borrowed(&self.state) } else { Cow::Owned(fold(&self.entries[..count])) }
    }

    /// The number that the next record must have.
    fn next_seq(&self) -> u64 {
        self.entries.last().map_or(1, Entry::end)
    }

    /// A clean stop must be recorded, and must leave every entry on disk.
    pub fn check_clean_stop(&mut self, head: Head, disk: &FakeDisk) -> Checked {
        self.committed = head.seq();
        self.head_at_stop = Some(head);
        let is_start_or_stop = |notice: &&Notice| matches!(notice, Notice::Started(_) | Notice::Stopped);
        let notices = self.entries.iter().flat_map(|entry| &entry.batch.inputs).filter_map(Input::as_notice);
        let is_recorded = notices.rev().find(is_start_or_stop) == Some(&Notice::Stopped);
        require!("restart", is_recorded, "the session stopped, and did not record that");
        self.entries.last().map_or(Ok(()), |last| store::entry_is_durable(last, disk, "the store was closed"))
    }

    /// The state that the store recovered from its last checkpoint must be the one that all entries since the first
    /// start lead to. `next_seq` is the number that the store will give its next record.
    pub fn check_recovery(
        &mut self,
        recovery: &Recovery,
        next_seq: u64,
        disk: &FakeDisk,
        tally: &mut Tally,
    ) -> Checked {
        let damage = recovery.damage.iter().find(|damage| !damage.is_torn_tail);
        require!("store", damage.is_none(), "a crash left lasting damage: {damage:?}");
        let committed = self.committed;
        require!("restart", next_seq > committed, "records {next_seq} to {committed} were committed, and are lost");

        if next_seq < self.next_seq() {
            tally.count("store: uncommitted entries lost");
            self.entries.retain(|entry| entry.batch.seq < next_seq);
            self.state = fold(&self.entries);
        } else if next_seq > self.next_seq() {
            // An entry can be on disk although appending it failed.
            self.append_from(disk)?;
        }

        let is_same = self.next_seq() == next_seq && self.state == recovery.state;
        require!("restart", is_same, "the state at record {next_seq} is not the one that the history leads to");
        Ok(())
    }

    /// Adds the entries that are on the disk and that the session did not hand over.
    fn append_from(&mut self, disk: &FakeDisk) -> Checked {
        let since = self.entries.last().map_or(Time::MIN, |entry| entry.batch.time);
        for item in store::read(disk, Selection::default().from(since))? {
            if let Item::Entry(entry) = item
                && entry.batch.seq == self.next_seq()
            {
                self.state.apply(&entry);
                self.entries.push(entry);
            }
        }
        Ok(())
    }
}

/// A trace leaves out most of a finding and of a remedy, so two entries that differ can look the same in it.
fn first_difference(recorded: &Entry, full: &Entry) -> String {
    let patch = json_patch::diff(&json!(recorded.decisions), &json!(full.decisions));
    format!("The first difference is {}", json!(patch.first()))
}

fn fold(entries: &[Entry]) -> State {
    let mut state = State::default();
    for entry in entries {
        state.apply(entry);
    }
    state
}
