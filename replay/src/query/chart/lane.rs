//! The row of one object in a chart, and the marks on it.

use std::sync::Arc;

use driftlog_engine::{HealthStatus, Object, ObjectKey, Symptom, Time};
use serde::Serialize;

const MAX_NOTE_LENGTH: usize = 300;

/// The row of one object in a [`Chart`](super::Chart).
#[derive(Debug, Default)]
pub struct Lane {
    marks: Vec<Mark>,
    has_failed: bool,
    has_warnings: bool,
    pub(super) failed_under: Option<ObjectKey>,
    pub(super) owner: Option<ObjectKey>,
    /// `None` while the object does not exist.
    pub(super) latest: Option<Arc<Object>>,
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
    /// The mark is of a version in which only the status and bookkeeping changed.
    pub is_status_only: bool,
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
    /// A Deployment got a new ReplicaSet, or went back to an old one.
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
    /// It exists, and either is suspended or says nothing of its health.
    Present,
    /// It exists and has no symptoms.
    Healthy,
    /// It is being created, changed or deleted.
    Progressing,
    /// It has at least one symptom of failure, or a part of it has.
    Failing,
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

    /// The object that controls it or, if none does, its first owner. That object may have no lane.
    pub fn owner(&self) -> Option<&ObjectKey> {
        self.owner.as_ref()
    }

    /// The other object that a health report listed its failure under, such as the Deployment of a pod.
    pub fn failed_under(&self) -> Option<&ObjectKey> {
        self.failed_under.as_ref()
    }

    /// The last mark up to `time` that gives the object's status.
    pub fn status_mark(&self, time: Time) -> Option<&Mark> {
        let so_far = &self.marks[..self.marks.partition_point(|mark| mark.time <= time)];
        so_far.iter().rfind(|mark| mark.standing.is_some())
    }

    pub(super) fn add(&mut self, mark: Mark) {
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

impl Mark {
    pub(super) fn new(time: Time, kind: MarkKind, note: Option<Box<str>>) -> Mark {
        Mark { time, kind, standing: None, is_inferred: false, note, is_status_only: false }
    }

    pub(super) fn inferred(time: Time, kind: MarkKind, note: Option<Box<str>>) -> Mark {
        Mark { is_inferred: true, ..Mark::new(time, kind, note) }
    }

    pub(super) fn with_status(self, status: ObjectStatus) -> Mark {
        Mark { standing: Some(status), ..self }
    }
}

impl ObjectStatus {
    pub(super) fn of(status: HealthStatus) -> ObjectStatus {
        match status {
            HealthStatus::Failing => ObjectStatus::Failing,
            HealthStatus::Progressing => ObjectStatus::Progressing,
            HealthStatus::Healthy => ObjectStatus::Healthy,
            _ => ObjectStatus::Present,
        }
    }
}

pub(super) fn describe(symptom: &Symptom) -> Box<str> {
    note(&[&symptom.state, &symptom.reason, &symptom.message])
}

pub(super) fn note(parts: &[&str]) -> Box<str> {
    note_up_to(MAX_NOTE_LENGTH, parts)
}

/// Joins the parts that are not empty with colons, and shortens the result.
pub(super) fn note_up_to(length: usize, parts: &[&str]) -> Box<str> {
    let text = parts.iter().filter(|part| !part.is_empty()).copied().collect::<Vec<_>>().join(": ");
    driftlog_engine::shortened(&text, length).into()
}
