//! The data behind the timeline view: a lane for each object, with a mark for everything that happened to it.

mod inferred;
mod lane;
mod rollouts;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use driftlog_engine::{
    Change, Decision, Entry, HealthTracker, Id, Kind, Name, Object, ObjectHealth, ObjectKey, State, Time,
    differs_only_in_redaction, owners_of,
};
use lane::describe;
pub use lane::{Lane, Mark, MarkKind, ObjectStatus};
use rollouts::Rollouts;

use crate::query::triggers::BatchChanges;
use crate::{Gap, GapFinder, Recording, ReplayResult, ReplayStep, Report, Result, Revision, Scan, Tail};

/// How many of the changes that began a finding are kept.
const MAX_TRIGGERS: usize = 3;

/// A recording arranged for drawing. Start with the default or with [`Chart::after`], and call [`Chart::extend`].
#[derive(Default)]
pub struct Chart {
    lanes: BTreeMap<ObjectKey, Lane>,
    health: Option<HealthTracker>,
    rollouts: Rollouts,
    report: Report,
    triggers: HashMap<Id, Vec<Revision>>,
    gaps: GapFinder,
    tail: Tail,
    span: Option<(Time, Time)>,
    /// If this is set, the objects of other namespaces have no lane. It has the empty name for cluster-scoped objects.
    namespaces: Option<BTreeSet<Name>>,
}

impl Chart {
    /// A chart that starts from the state at `time`. On a long recording this saves time and memory.
    pub fn after(recording: &Recording, time: Time) -> Result<Chart> {
        Chart::default().starting_at(recording, time)
    }

    /// Like [`Chart::after`], with lanes only for the namespaces of these objects and for cluster-scoped objects. So
    /// their owners have lanes too.
    pub fn around(objects: &[ObjectKey], recording: &Recording, time: Time) -> Result<Chart> {
        let namespaces = objects.iter().map(|key| key.namespace.clone()).chain([Name::default()]).collect();
        Chart { namespaces: Some(namespaces), ..Chart::default() }.starting_at(recording, time)
    }

    fn starting_at(self, recording: &Recording, time: Time) -> Result<Chart> {
        let mut chart = Chart { tail: Tail::after(time), ..self };
        let result = recording.state(Scan::state_at(Some(time)))?;
        if result.first.is_some_and(|first| first <= time) {
            chart.apply(ReplayStep::Start(&result.state, 0));
            chart.span = Some((time, time));
        }
        Ok(chart)
    }

    /// Adds what has been recorded since the last call, up to `until`.
    pub fn extend(&mut self, recording: &Recording, until: Option<Time>) -> Result<ReplayResult> {
        let mut tail = self.tail;
        let result = tail.read(recording, Scan::default().until(until), |step| {
            self.apply(step);
            Ok(())
        });
        self.tail = tail;
        let reuses = self.rollouts.date_reuses(&self.lanes);
        self.add_marks(reuses);
        result
    }

    /// The times of the first and the last entry, or `None` if the chart is empty.
    pub fn span(&self) -> Option<(Time, Time)> {
        self.span
    }

    /// The lane of each object. Kubernetes Events have none: they are marks on the lane of the object they are about.
    pub fn lanes(&self) -> &BTreeMap<ObjectKey, Lane> {
        &self.lanes
    }

    /// The findings and remedies within the chart's period.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The periods in which a watch was down.
    pub fn gaps(&self) -> Vec<Gap> {
        self.gaps.clone().finish()
    }

    /// The first few changes after which the rule of a finding saw its fault. An object's first sighting is no change.
    pub fn triggers(&self, finding: &Id) -> &[Revision] {
        self.triggers.get(finding).map_or(&[], Vec::as_slice)
    }

    fn apply(&mut self, step: ReplayStep) {
        self.report.apply(step);
        self.gaps.apply(step);
        match step {
            ReplayStep::Start(state, _) if state.objects().next().is_some() => self.start_from(state),
            ReplayStep::Entry(entry, state) => self.add_entry(entry, state),
            _ => {}
        }
    }

    fn start_from(&mut self, state: &State) {
        self.extend_span(state.time());
        let changed = self.health.insert(track_health(state, &self.namespaces)).update(state);
        for version in state.objects() {
            self.add_version(&version.object, MarkKind::Seen, state);
        }
        changed.iter().for_each(|key| self.follow_health(key, state));
    }

    fn add_entry(&mut self, entry: &Entry, state: &State) {
        self.extend_span(entry.batch.time);
        self.keep_triggers(entry);
        let health = self.health.get_or_insert_with(|| track_health(state, &self.namespaces));
        health.apply(entry);
        let changed = health.update(state);

        for event in entry.batch.inputs.iter().filter_map(|input| input.as_event()) {
            if event.change.removes() {
                self.add_removal(event.object.key(), event.change, entry.batch.time);
            } else {
                self.add_version(&event.object, MarkKind::Changed, state);
            }
        }
        changed.iter().for_each(|key| self.follow_health(key, state));
    }

    fn extend_span(&mut self, time: Time) {
        self.span = Some((self.span.map_or(time, |(first, _)| first), time));
    }

    fn keep_triggers(&mut self, entry: &Entry) {
        let mut changes = None;
        for decision in &entry.decisions {
            match decision {
                Decision::Finding(finding) if !self.triggers.contains_key(&finding.id) => {
                    let changes = changes.get_or_insert_with(|| self.changes_in(entry));
                    let read = changes.read_for(&finding.evidence);
                    self.triggers.insert(finding.id.clone(), read.take(MAX_TRIGGERS).cloned().collect());
                }
                Decision::Dropped { finding, .. } => _ = self.triggers.remove(finding),
                _ => {}
            }
        }
    }

    /// This must run before the entry's events reach the lanes, while those still have the previous versions.
    fn changes_in(&self, entry: &Entry) -> BatchChanges {
        let revisions = entry.batch.numbered().filter_map(|(seq, input)| {
            let mut revision = Revision::new(entry.batch.time, seq, input.as_event()?);
            revision.previous = self.lanes.get(revision.object.key()).and_then(|lane| lane.latest.clone());
            Some(revision)
        });
        BatchChanges::new(revisions.filter(|revision| !revision.is_first_seen()).collect())
    }

    fn add_removal(&mut self, key: &ObjectKey, change: Change, time: Time) {
        if self.has_lane(key) {
            let kind = if change == Change::Forgotten { MarkKind::Seen } else { MarkKind::Deleted };
            self.rollouts.forget(key);
            let lane = self.lane(key);
            lane.latest = None;
            lane.add(Mark::new(time, kind, None).with_status(ObjectStatus::Gone));
        }
    }

    fn add_version(&mut self, object: &Arc<Object>, kind: MarkKind, state: &State) {
        let key = object.key();
        let time = state.time();
        if is_event(&key.kind) {
            return self.add_marks(inferred::from_event(object, time));
        }
        if !self.has_lane(key) {
            return;
        }

        let health = self.health_of(key, state);
        let mut mark = health_mark(time, kind, health.as_ref());
        let previous = self.lane(key).latest.replace(object.clone());
        match &previous {
            Some(previous) if differs_only_in_redaction(previous, object) => mark.kind = MarkKind::Seen,
            Some(previous) => mark.is_status_only = previous.differs_only_in_status(object),
            None => {
                mark.kind = if inferred::is_new(object, time) { MarkKind::Created } else { MarkKind::Seen };
                // If an earlier object with this name was recorded, inferred marks could contradict its real ones.
                if !self.lane(key).marks().iter().any(|mark| mark.standing == Some(ObjectStatus::Gone)) {
                    self.add_marks(inferred::from_object(object, health.as_ref(), time));
                }
            }
        }

        if !mark.is_status_only {
            self.lane(key).owner = main_owner(object);
        }
        let rollout = self.rollouts.apply(object, time);
        self.add_marks(rollout);
        self.add_health_mark(key, mark, health.as_ref());
    }

    /// Adds a mark if the object's health changed without a new version of it: through its parts, or as time passed.
    fn follow_health(&mut self, key: &ObjectKey, state: &State) {
        if !self.has_lane(key) {
            return;
        }
        let time = state.time();
        let health = self.health_of(key, state);
        let status = health.as_ref().map_or(ObjectStatus::Gone, |health| ObjectStatus::of(health.status));
        let drawn = self.lanes.get(key).and_then(|lane| lane.status_mark(time)?.standing);
        if status == drawn.unwrap_or(ObjectStatus::Gone) {
            return;
        }

        // Each kind has a list of its own, so a workload may be recorded before the pods that show its failure.
        let recorded_since = self.span.map_or(time, |(first, _)| first);
        let onset = health.as_ref().and_then(|health| inferred::onset(health, recorded_since));
        self.add_marks(onset.map(|mark| (key.clone(), mark)));
        let mark = health_mark(time, MarkKind::Condition, health.as_ref()).with_status(status);
        self.add_health_mark(key, mark, health.as_ref());
    }

    fn health_of(&self, key: &ObjectKey, state: &State) -> Option<ObjectHealth> {
        self.health.as_ref()?.health_of(key, state)
    }

    fn add_health_mark(&mut self, key: &ObjectKey, mark: Mark, health: Option<&ObjectHealth>) {
        let lane = self.lane(key);
        if mark.standing == Some(ObjectStatus::Failing) {
            lane.failed_under = health.and_then(|health| health.part_of.clone());
        }
        lane.add(mark);
    }

    fn add_marks(&mut self, marks: impl IntoIterator<Item = (ObjectKey, Mark)>) {
        for (key, mark) in marks {
            if self.is_in_namespaces(&key) {
                self.lane(&key).add(mark);
            }
        }
    }

    fn has_lane(&self, key: &ObjectKey) -> bool {
        !is_event(&key.kind) && self.is_in_namespaces(key)
    }

    fn is_in_namespaces(&self, key: &ObjectKey) -> bool {
        self.namespaces.as_ref().is_none_or(|namespaces| namespaces.contains(&key.namespace))
    }

    fn lane(&mut self, key: &ObjectKey) -> &mut Lane {
        self.lanes.entry(key.clone()).or_default()
    }
}

fn track_health(state: &State, namespaces: &Option<BTreeSet<Name>>) -> HealthTracker {
    match namespaces {
        Some(namespaces) => HealthTracker::in_namespaces(state, namespaces.clone()),
        None => HealthTracker::new(state),
    }
}

fn health_mark(time: Time, kind: MarkKind, health: Option<&ObjectHealth>) -> Mark {
    let note = health.and_then(|health| health.symptoms.first()).map(describe);
    let status = health.map_or(ObjectStatus::Present, |health| ObjectStatus::of(health.status));
    Mark::new(time, kind, note).with_status(status)
}

fn main_owner(object: &Object) -> Option<ObjectKey> {
    owners_of(object).into_iter().min_by_key(|owner| !owner.is_controller).map(|owner| owner.key)
}

fn is_event(kind: &Kind) -> bool {
    kind.name == "Event" && matches!(kind.group.as_str(), "" | "events.k8s.io")
}
