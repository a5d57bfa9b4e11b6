//! Keeps a short form of every change, for the page's feed of changes.

use anyhow::Result;
use driftlog_engine::{Object, Span, Time};
use driftlog_replay::{Chart, EditFeed, MarkKind, Recording, Scan, Tail};

use super::summaries::ChangeSummary;
use crate::analysis::Moment;

/// An audit event that names a change's user comes well within this time.
const WRITE_MEMORY: Span = Span::minutes(60);

pub struct Feed {
    edits: EditFeed<fn(&Object) -> bool>,
    scan: Scan,
    tail: Tail,
    /// Oldest first.
    changes: Vec<ChangeSummary>,
    /// The changes for which a user or a prompt may still be recorded. They are worked out anew after each read.
    provisional: Vec<ChangeSummary>,
    earlier_rollouts: Vec<ChangeSummary>,
}

impl Feed {
    pub fn new(since: Option<Time>) -> Feed {
        Feed {
            edits: EditFeed::new(since, |_| true),
            scan: since.into_iter().fold(Scan::default(), Scan::after),
            tail: Tail::default(),
            changes: Vec::new(),
            provisional: Vec::new(),
            earlier_rollouts: Vec::new(),
        }
    }

    /// Adds what has been recorded since the last call.
    pub fn read_on(&mut self, recording: &Recording) -> Result<()> {
        let result = self.tail.read(recording, self.scan.clone(), |step| {
            self.edits.apply(step, &mut |edit| self.changes.push(ChangeSummary::of_edit(&edit)));
            Ok(())
        })?;
        self.changes.sort_by_key(ChangeSummary::order);
        self.provisional.clear();
        self.edits.clone().settle(Time::MAX, &mut |edit| self.provisional.push(ChangeSummary::of_edit(&edit)));
        if let Some(last) = result.last {
            self.edits.forget_writes_before(last - WRITE_MEMORY);
        }
        Ok(())
    }

    /// Adds the rollouts from before the recording, which are the only changes that a snapshot shows.
    pub fn add_earlier_rollouts(&mut self, chart: &Chart, latest: &Moment) -> Result<()> {
        let deployments = chart.lanes().iter().filter(|(key, _)| key.kind.name == "Deployment");
        let marks = deployments.flat_map(|(key, lane)| lane.marks().iter().map(move |mark| (key, mark)));
        let rollouts = Vec::from_iter(marks.filter(|(_, mark)| mark.is_inferred && mark.kind == MarkKind::Rollout));
        if rollouts.len() == self.earlier_rollouts.len() {
            return Ok(());
        }

        let investigator = latest.investigator()?;
        self.earlier_rollouts.clear();
        for of_one in rollouts.chunk_by(|(one, _), (next, _)| one == next) {
            let edits = if of_one.len() > 1 { investigator.earlier_rollouts(of_one[0].0) } else { Vec::new() };
            self.earlier_rollouts.extend(of_one.iter().map(|(key, mark)| {
                let edit = edits.iter().find(|edit| edit.time == mark.time);
                edit.map_or_else(|| ChangeSummary::of_inferred_rollout(key, mark), ChangeSummary::of_edit)
            }));
        }
        Ok(())
    }

    pub fn unsorted(&self) -> impl Iterator<Item = &ChangeSummary> {
        self.earlier_rollouts.iter().chain(&self.changes).chain(&self.provisional)
    }

    /// Every change, newest first.
    pub fn newest_first(&self) -> Vec<&ChangeSummary> {
        let mut all = Vec::from_iter(self.unsorted());
        all.sort_by_key(|change| change.order());
        all.reverse();
        all
    }

    /// The change that was recorded at this time, in the record with this number.
    pub fn find(&self, time: Time, record: u64) -> Option<&ChangeSummary> {
        let from_then_on = &self.changes[self.changes.partition_point(|change| change.time < time.micros())..];
        let at_that_time = from_then_on.iter().take_while(|change| change.time == time.micros());
        at_that_time.chain(&self.provisional).find(|change| change.record == Some(record))
    }

    /// How many routine changes of ReplicaSets and Pods are left out.
    pub fn routine_count(&self) -> u64 {
        self.edits.routine_count()
    }
}
