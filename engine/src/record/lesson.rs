//! What the general rules learn from the cluster. The ledger folds these records into its expectations.

use serde::{Deserialize, Serialize};

use crate::{Id, Kind, Name, ObjectKey, Span, Time};

/// One observation of how the controller of a kind behaves.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Lesson {
    pub(crate) topic: Topic,
    pub(crate) observed: Observed,
}

/// What an expectation is about.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Topic {
    pub rule: Name,
    pub kind: Kind,
    /// A field, a child or an activity, in words that the rule chooses: `spec.image`, `StatefulSet {name}-db`.
    pub about: Name,
}

impl Topic {
    /// The id by which a person dismisses the expectation. It is the same in every store.
    pub fn id(&self) -> Id {
        Id::of([&self.rule, &self.kind.group, &self.kind.name, &self.about].map(Name::as_str))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Observed {
    /// The controller reacted.
    Met(Box<Precedent>),
    /// It did not react, and nothing said that it should.
    Unmet,
    /// It did not do what was expected. This is counted, and changes nothing about what is expected.
    Broken,
}

/// One occasion on which a controller reacted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Precedent {
    pub cause: Moment,
    pub effect: Moment,
}

impl Precedent {
    pub fn took(&self) -> Span {
        self.effect.time - self.cause.time
    }
}

/// An event in the log.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Moment {
    pub seq: u64,
    pub time: Time,
    pub object: ObjectKey,
}

/// An earlier event that a finding rests on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PastEvent {
    /// The sequence number of its record.
    pub seq: u64,
    /// When it was recorded.
    pub time: Time,
    /// The object that changed.
    pub object: ObjectKey,
    /// What happened, such as `spec.image changed`.
    pub what: String,
    /// Whether it is one of the earlier occasions from which the rule learned, and not a part of this fault.
    #[serde(rename = "precedent")]
    pub is_precedent: bool,
}

impl Moment {
    /// This event as a part of the fault.
    pub fn cited(&self, what: impl Into<String>) -> PastEvent {
        let Moment { seq, time, object } = self.clone();
        PastEvent { seq, time, object, what: what.into(), is_precedent: false }
    }
}
