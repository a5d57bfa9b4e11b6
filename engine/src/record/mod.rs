//! The records of the log: the inputs, and the decisions that followed from them.
//!
//! The serde form of these types is part of the store format. No serialized name may change, and a new field needs a
//! default that means what older stores meant.

mod decision;
mod display;
mod finding;
mod goal;
pub(crate) mod handover;
mod input;
pub(crate) mod lesson;
mod order;
mod remedy;
pub(crate) mod silence;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use decision::{Applied, CaseId, Decision, Memory, ReadRequest, WriteRequest};
pub use finding::{CitedVersion, Evidence, Finding, FindingState, Severity, Silence};
pub use goal::{Goal, GoalState};
pub use handover::Handover;
pub use input::{
    AuditedWrite, Bookmark, CarriedState, Change, CoverageChange, Event, Expiry, Input, Lease, ListedVersion, Listing,
    Notice, Predecessor, ReadResponse, Scope, Started,
};
pub use lesson::{Lesson, PastEvent};
pub use order::{Action, Authorization, Order, Person};
pub use remedy::{Answer, Attempt, Check, Command, CommandState, Guard, Hold, Impact, Outcome, Remedy, Review, Verb};
pub use silence::StandingSilence;

use crate::{Name, Time};

/// Inputs that share one timestamp. The engine applies all of them, and then runs the rules once.
#[derive(Debug, Clone, PartialEq)]
pub struct Batch {
    /// The sequence number of the first input. The other inputs, and then the decisions, are numbered on from it.
    pub seq: u64,
    /// The recorded time of all the inputs.
    pub time: Time,
    /// The inputs, in the order in which they arrived. A batch without inputs means that a timer fired.
    pub inputs: Vec<Input>,
}

/// A batch with the decisions that it caused. The log stores either all of an entry or none of it.
#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    /// The inputs.
    pub batch: Batch,
    /// The decisions, in the order in which the engine made them.
    pub decisions: Vec<Decision>,
}

impl Batch {
    /// The sequence number of the first decision.
    pub fn end(&self) -> u64 {
        self.seq + self.inputs.len() as u64
    }

    /// The inputs with their sequence numbers.
    pub fn numbered(&self) -> impl Iterator<Item = (u64, &Input)> {
        (self.seq..).zip(&self.inputs)
    }
}

impl Entry {
    /// The sequence number of the next entry.
    pub fn end(&self) -> u64 {
        self.batch.end() + self.decisions.len() as u64
    }

    /// Whether the entry has neither inputs nor decisions.
    pub fn is_empty(&self) -> bool {
        self.end() == self.batch.seq
    }
}

/// Identifies a finding, a remedy or a change. It is a hash of the facts that define that thing, so a replay computes
/// the same id.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Id(Name);

impl Id {
    pub(crate) fn of<'a>(parts: impl IntoIterator<Item = &'a str>) -> Id {
        let mut hasher = blake3::Hasher::new();
        for part in parts {
            hasher.update(&(part.len() as u64).to_le_bytes()).update(part.as_bytes());
        }
        Id(hasher.finalize().to_hex()[..12].into())
    }

    /// The id as twelve hexadecimal digits.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.0)
    }
}
