//! An index of a recording for drawing it: one lane for each object, with a mark for all that happened to it.

mod inferred;

use std::collections::BTreeMap;
use std::sync::Arc;

use driftlog_engine::{Change, Event, Kind, Object, ObjectKey, Time, is_redacted_anew};
use serde::Serialize;

use crate::health::symptoms_of;
use crate::{Gap, GapFinder, Recording, ReplayResult, ReplayStep, Report, Result, Scan, Symptom, Tail};

const LONGEST_NOTE: usize = 300;

#[derive(Default)]
pub struct Chart {
    lanes: BTreeMap<ObjectKey, Lane>,
    report: Report,
    gaps: GapFinder,
    tail: Tail,
    span: Option<(Time, Time)>,
}

#[derive(Debug, Default)]
pub struct Lane {
    marks: Vec<Mark>,
    has_failed: bool,
    has_warnings: bool,
    /// `None` while the object does not exist.
    latest: Option<Arc<Object>>,
}

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Mark {
    pub time: Time,
    pub kind: MarkKind,
    /// How the object stands from here on. `None` leaves that as it was.
    pub standing: Option<ObjectStatus>,
    /// The time comes from a field of an object, and nothing was recorded then.
    pub is_inferred: bool,
    pub note: Option<Box<str>>,
}

/// The later ones matter more, where several share a spot.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum MarkKind {
    Seen,
    Event,
    Condition,
    Changed,
    Created,
    Rollout,
    Deleted,
    Warning,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ObjectStatus {
    Gone,
    /// It exists, and nothing is known of its health.
    Present,
    Healthy,
    Failing,
}

impl Chart {
    /// Leaves out what happened up to `time`, so that a long recording takes less time and memory.
    pub fn after(recording: &Recording, time: Time) -> Result<Chart> {
        let mut chart = Chart { tail: Tail::after(time), ..Chart::default() };
        let reached = recording.state(Scan::state_at(Some(time)))?;
        if reached.first.is_some_and(|first| first <= time) {
            chart.take(ReplayStep::Start(&reached.state, 0));
            chart.span = Some((time, time));
        }
        Ok(chart)
    }

    /// Takes in what the recording has gained since the last call.
    pub fn extend(&mut self, recording: &Recording, until: Option<Time>) -> Result<ReplayResult> {
        let mut tail = self.tail;
        let reached = tail.read(recording, Scan::default().until(until), |moment| {
            self.take(moment);
            Ok(())
        });
        self.tail = tail;
        reached
    }

    /// The first and the last recorded moment.
    pub fn span(&self) -> Option<(Time, Time)> {
        self.span
    }

    pub fn lanes(&self) -> &BTreeMap<ObjectKey, Lane> {
        &self.lanes
    }

    pub fn report(&self) -> &Report {
        &self.report
    }

    pub fn gaps(&self) -> Vec<Gap> {
        self.gaps.clone().finish()
    }

    fn take(&mut self, moment: ReplayStep) {
        self.report.apply(moment);
        self.gaps.apply(moment);
        match moment {
            ReplayStep::Start(state, _) if state.objects().next().is_some() => {
                self.reach(state.time());
                state.objects().for_each(|version| self.note_version(&version.object, MarkKind::Seen, state.time()));
            }
            ReplayStep::Entry(entry, _) => {
                self.reach(entry.batch.time);
                let events = entry.batch.inputs.iter().filter_map(|input| input.as_event());
                events.for_each(|event| self.note_event(event, entry.batch.time));
            }
            _ => {}
        }
    }

    fn reach(&mut self, time: Time) {
        self.span = Some((self.span.map_or(time, |(first, _)| first), time));
    }

    fn note_event(&mut self, event: &Event, time: Time) {
        let key = event.object.key();
        if !event.change.removes() {
            return self.note_version(&event.object, MarkKind::Changed, time);
        }
        if !is_event(&key.kind) {
            let kind = if event.change == Change::Forgotten { MarkKind::Seen } else { MarkKind::Deleted };
            let lane = self.lane(key);
            lane.latest = None;
            lane.add(Mark { time, kind, standing: Some(ObjectStatus::Gone), is_inferred: false, note: None });
        }
    }

    fn note_version(&mut self, object: &Arc<Object>, mut kind: MarkKind, time: Time) {
        let key = object.key();
        if is_event(&key.kind) {
            return inferred::from_event(object, time).into_iter().for_each(|(key, mark)| self.lane(&key).add(mark));
        }
        let symptoms = symptoms_of(object, time);
        if let Some(previous) = self.lane(key).latest.replace(object.clone()) {
            if is_redacted_anew(&previous, object) {
                kind = MarkKind::Seen;
            }
        } else {
            let past = inferred::from_object(object, symptoms.as_deref().unwrap_or_default(), time);
            kind = if past.is_new { MarkKind::Created } else { MarkKind::Seen };
            let has_history = self.lane(key).marks.iter().any(|mark| mark.standing.is_some());
            // What was recorded of an earlier life is better than what can be inferred.
            past.marks.into_iter().filter(|_| !has_history).for_each(|(key, mark)| self.lane(&key).add(mark));
        }
        let (standing, note) = match symptoms.as_deref() {
            None => (ObjectStatus::Present, None),
            Some([]) => (ObjectStatus::Healthy, None),
            Some([first, ..]) => (ObjectStatus::Failing, Some(describe(first))),
        };
        self.lane(key).add(Mark { time, kind, standing: Some(standing), is_inferred: false, note });
    }

    fn lane(&mut self, key: &ObjectKey) -> &mut Lane {
        self.lanes.entry(key.clone()).or_default()
    }
}

impl Lane {
    /// Oldest first.
    pub fn marks(&self) -> &[Mark] {
        &self.marks
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed
    }

    pub fn has_warnings(&self) -> bool {
        self.has_warnings
    }

    fn add(&mut self, mark: Mark) {
        self.has_failed |= mark.standing == Some(ObjectStatus::Failing);
        self.has_warnings |= mark.kind == MarkKind::Warning;
        let at = self.marks.partition_point(|earlier| earlier.time <= mark.time);
        let mut same_time = self.marks[..at].iter().rev().take_while(|earlier| earlier.time == mark.time);
        // Each version of an Event tells again when it first happened.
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

fn note(parts: &[&str]) -> Box<str> {
    let text = parts.iter().filter(|part| !part.is_empty()).copied().collect::<Vec<_>>().join(": ");
    driftlog_engine::shortened(&text, LONGEST_NOTE).into()
}
