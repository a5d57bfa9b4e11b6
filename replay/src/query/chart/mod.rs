//! The data behind the timeline view: a lane for each object, with a mark for everything that happened to it.

mod inferred;

use std::collections::BTreeMap;
use std::sync::Arc;

use driftlog_engine::{Change, Event, Kind, Object, ObjectKey, Symptom, Time, differs_only_in_redaction, symptoms_of};
use serde::Serialize;

use crate::{Gap, GapFinder, Recording, ReplayResult, ReplayStep, Report, Result, Scan, Tail};

const MAX_NOTE_LENGTH: usize = 300;

/// A recording arranged for drawing. Start with the default or with [`Chart::after`], and call [`Chart::extend`].
#[derive(Default)]
pub struct Chart {
    lanes: BTreeMap<ObjectKey, Lane>,
    report: Report,
    gaps: GapFinder,
    tail: Tail,
    span: Option<(Time, Time)>,
}

/// The row of one object in a [`Chart`].
#[derive(Debug, Default)]
pub struct Lane {
    marks: Vec<Mark>,
    has_failed: bool,
    has_warnings: bool,
    /// `None` while the object does not exist.
    latest: Option<Arc<Object>>,
}

/// One point on a [`Lane`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Mark {
    /// When it happened.
    pub time: Time,
    /// What happened.
    pub kind: MarkKind,
    /// The object's status from here on. `None` means that it is unchanged.
    pub standing: Option<ObjectStatus>,
    /// The time comes from a timestamp inside an object, rather than from an event that was recorded then.
    pub is_inferred: bool,
    /// A short description, such as the reason and message of a condition.
    pub note: Option<Box<str>>,
}

/// What a [`Mark`] stands for, from least to most important. Where marks overlap, draw the greatest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum MarkKind {
    /// The object entered or left the recording, without being changed itself.
    Seen,
    /// A normal Kubernetes Event about the object, or a container that exited successfully.
    Event,
    /// A condition changed its status.
    Condition,
    /// The object was modified.
    Changed,
    /// The object was created.
    Created,
    /// A Deployment got a new ReplicaSet.
    Rollout,
    /// The object was deleted.
    Deleted,
    /// A Kubernetes Event of type Warning about the object, or a container that failed.
    Warning,
}

/// Whether an object exists and is healthy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ObjectStatus {
    /// It does not exist, or is not recorded any more.
    Gone,
    /// It exists, and driftlog does not check the health of its kind.
    Present,
    /// It exists and has no symptoms.
    Healthy,
    /// It has at least one symptom.
    Failing,
}

impl Chart {
    /// A chart that starts from the state at `time`. On a long recording this saves time and memory.
    pub fn after(recording: &Recording, time: Time) -> Result<Chart> {
        let mut chart = Chart { tail: Tail::after(time), ..Chart::default() };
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

    fn apply(&mut self, step: ReplayStep) {
        self.report.apply(step);
        self.gaps.apply(step);
        match step {
            ReplayStep::Start(state, _) if state.objects().next().is_some() => {
                self.extend_span(state.time());
                for version in state.objects() {
                    self.add_version(&version.object, MarkKind::Seen, state.time());
                }
            }
            ReplayStep::Entry(entry, _) => {
                self.extend_span(entry.batch.time);
                for event in entry.batch.inputs.iter().filter_map(|input| input.as_event()) {
                    self.add_event(event, entry.batch.time);
                }
            }
            _ => {}
        }
    }

    fn extend_span(&mut self, time: Time) {
        self.span = Some((self.span.map_or(time, |(first, _)| first), time));
    }

    fn add_event(&mut self, event: &Event, time: Time) {
        let key = event.object.key();
        if !event.change.removes() {
            return self.add_version(&event.object, MarkKind::Changed, time);
        }
        if !is_event(&key.kind) {
            let kind = if event.change == Change::Forgotten { MarkKind::Seen } else { MarkKind::Deleted };
            let lane = self.lane(key);
            lane.latest = None;
            lane.add(Mark { time, kind, standing: Some(ObjectStatus::Gone), is_inferred: false, note: None });
        }
    }

    fn add_version(&mut self, object: &Arc<Object>, mut kind: MarkKind, time: Time) {
        let key = object.key();
        if is_event(&key.kind) {
            return self.add_marks(inferred::from_event(object, time));
        }

        let symptoms = symptoms_of(object, time);
        if let Some(previous) = self.lane(key).latest.replace(object.clone()) {
            if differs_only_in_redaction(&previous, object) {
                kind = MarkKind::Seen;
            }
        } else {
            let past = inferred::from_object(object, symptoms.as_deref().unwrap_or_default(), time);
            kind = if past.is_new { MarkKind::Created } else { MarkKind::Seen };
            let has_history = self.lane(key).marks.iter().any(|mark| mark.standing.is_some());
            // If an earlier object with this name was recorded, inferred marks could contradict its real ones.
            if !has_history {
                self.add_marks(past.marks);
            }
        }

        let (standing, note) = match symptoms.as_deref() {
            None => (ObjectStatus::Present, None),
            Some([]) => (ObjectStatus::Healthy, None),
            Some([first, ..]) => (ObjectStatus::Failing, Some(describe(first))),
        };
        self.lane(key).add(Mark { time, kind, standing: Some(standing), is_inferred: false, note });
    }

    fn add_marks(&mut self, marks: Vec<(ObjectKey, Mark)>) {
        for (key, mark) in marks {
            self.lane(&key).add(mark);
        }
    }

    fn lane(&mut self, key: &ObjectKey) -> &mut Lane {
        self.lanes.entry(key.clone()).or_default()
    }
}

impl Lane {
    /// The marks, oldest first.
    pub fn marks(&self) -> &[Mark] {
        &self.marks
    }

    /// Whether the object was failing at any time.
    pub fn has_failed(&self) -> bool {
        self.has_failed
    }

    /// Whether any mark is a [`MarkKind::Warning`].
    pub fn has_warnings(&self) -> bool {
        self.has_warnings
    }

    fn add(&mut self, mark: Mark) {
        self.has_failed |= mark.standing == Some(ObjectStatus::Failing);
        self.has_warnings |= mark.kind == MarkKind::Warning;
        let at = self.marks.partition_point(|earlier| earlier.time <= mark.time);
        let mut same_time = self.marks[..at].iter().rev().take_while(|earlier| earlier.time == mark.time);
        // Every version of an Event repeats the time of its first occurrence, which needs only one mark.
        if !(mark.is_inferred && same_time.any(|earlier| (earlier.kind, &earlier.note) == (mark.kind, &mark.note))) {
            self.marks.insert(at, mark);
        }
    }
}

fn is_event(kind: &Kind) -> bool {
    kind.name == "Event" && matches!(kind.group.as_str(), "" | "events.k8s.io")
}

fn describe(symptom: &Symptom) -> Box<str> {
    note(&[&symptom.state, &symptom.reason, &symptom.message])
}

/// Joins the parts that are not empty with colons, and shortens the result.
fn note(parts: &[&str]) -> Box<str> {
    let text = parts.iter().filter(|part| !part.is_empty()).copied().collect::<Vec<_>>().join(": ");
    driftlog_engine::shortened(&text, MAX_NOTE_LENGTH).into()
}
