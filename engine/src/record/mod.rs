//! What the log records: inputs, and the decisions that followed from them.
//!
//! The serde form of these types is part of the store format. A new field needs a default that means
//! what older stores meant, and no name may change.

mod decision;
mod finding;
mod goal;
mod input;
mod order;
mod remedy;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use decision::{Applied, CaseId, Decision, Memory, ReadRequest, WriteRequest};
pub use finding::{CitedVersion, Evidence, Finding, FindingState, Severity, Silence};
pub use goal::{Goal, GoalState};
pub use input::{
    AuditedWrite, Bookmark, CarriedState, Change, CoverageChange, Event, Expiry, Input, Lease, ListedVersion, Listing,
    Notice, Predecessor, ReadResponse, Scope, Started,
};
pub use order::{Action, Order, Person};
pub use remedy::{Answer, Attempt, Check, Command, CommandState, Guard, Hold, Impact, Outcome, Remedy, Review, Verb};

use crate::{Name, Time};

/// Inputs that share one time. All are applied, then the rules run.
#[derive(Debug, Clone, PartialEq)]
pub struct Batch {
    /// The sequence number of the first input. The others, and then the decisions, count on from it.
    pub seq: u64,
    pub time: Time,
    pub inputs: Vec<Input>,
}

/// A batch with its decisions: what the log commits as a whole.
#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub batch: Batch,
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

    pub fn is_empty(&self) -> bool {
        self.end() == self.batch.seq
    }
}

/// Names a finding or a remedy. It is a hash of what makes the thing that thing, so a replay finds the same one.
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

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Declares an enum of plain words, which serde, `Display` and `FromStr` all spell the same way.
macro_rules! words {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $name { $($(#[$doc])* $variant,)* }

        impl $name {
            pub const ALL: &[$name] = &[$($name::$variant),*];

            pub fn as_str(self) -> &'static str {
                match self { $($name::$variant => $text,)* }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::ParseError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                Self::ALL.iter().copied().find(|word| word.as_str() == text).ok_or_else(|| {
                    $crate::ParseError(format!("{text:.60?} is not one of {}", [$($text),*].join(", ")))
                })
            }
        }

        $crate::serde_as_text!($name);
    };
}
pub(crate) use words;
