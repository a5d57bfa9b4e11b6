//! How far one version of an object says that it is, for the rules. It depends on no other object and on no clock.

use super::sign::{Assessment, HealthStatus, Symptom};
use super::status::Subject;
use super::{assess, convention, health_kinds};
use crate::views::definition::RowContext;
use crate::{Object, State, Time};

pub(crate) struct Stage {
    /// Work in progress stays [`HealthStatus::Progressing`] here, however long it has lasted.
    pub status: HealthStatus,
    pub symptoms: Vec<Symptom>,
    /// All of its work in progress is of a sort that may take any time, such as running to completion.
    pub is_open_ended: bool,
    /// It has run to its end, so its controller may remove its parts.
    pub has_ended: bool,
}

impl Stage {
    pub fn of(object: &Object) -> Stage {
        let no_other_objects = State::default();
        let cx = RowContext::new(&no_other_objects, object.key(), Time::MIN, false);
        let subject = Subject::new(&cx, object);
        // A kind that driftlog knows can use these words for running, as a ClusterServiceVersion uses `Succeeded`.
        let has_ended =
            convention::has_ended_well(&subject.status) && health_kinds().all(|kind| kind != object.key().kind);
        // A copy only repeats the status of its original.
        let is_copy = |it: &Assessment| it.part_of.as_ref().is_some_and(|whole| whole.kind == object.key().kind);
        match assess(&subject).0.filter(|it| !is_copy(it)) {
            Some(it) => Stage { status: it.status, symptoms: it.symptoms, is_open_ended: it.is_open_ended, has_ended },
            None => Stage { status: HealthStatus::Unknown, symptoms: Vec::new(), is_open_ended: false, has_ended },
        }
    }

    /// Whether it reports neither work, nor a failure, nor a pause.
    pub fn is_at_rest(&self) -> bool {
        matches!(self.status, HealthStatus::Healthy | HealthStatus::Unknown)
    }

    /// Whether it reports work or a failure that may have begun at `time` or later.
    pub fn is_unsettled_since(&self, time: Time) -> bool {
        match self.status {
            HealthStatus::Progressing => true,
            HealthStatus::Failing => self.symptoms.iter().any(|it| it.since.is_none_or(|since| since >= time)),
            _ => false,
        }
    }
}
