//! The events that a rule gets to see, besides the state that they led to.

use std::sync::Arc;

use crate::record::lesson::Moment;
use crate::{Change, Object, ObjectKey, State, Time};

/// A version of an object, and the version that replaced it.
pub(crate) type Transition = [Arc<Object>; 2];

/// Names the subjects that must hear of an event, given a test of whether the rule is following a subject already.
pub(crate) type Router = fn(&State, &SeenEvent, &dyn Fn(&ObjectKey) -> bool) -> Vec<ObjectKey>;

/// An event with its place in the log, and the version that it replaced.
#[derive(Clone)]
pub(crate) struct SeenEvent {
    pub seq: u64,
    pub change: Change,
    pub object: Arc<Object>,
    pub previous: Option<Arc<Object>>,
}

impl SeenEvent {
    pub fn moment(&self, now: Time) -> Moment {
        Moment { seq: self.seq, time: now, object: self.object.key().clone() }
    }

    /// The earlier version, if the event is an update.
    pub fn updated_from(&self) -> Option<&Arc<Object>> {
        self.previous.as_ref().filter(|_| !self.change.removes())
    }
}

/// What this batch brought for one case. A rule gets each of these once.
#[derive(Default)]
pub(crate) struct Signals {
    /// The changes of the subject.
    pub changes: Vec<Transition>,
    /// The events that the rule's router sent to the subject.
    pub routed: Vec<SeenEvent>,
    /// Events of unknown kinds were missed before this batch.
    pub follows_gap: bool,
}
