//! Inputs from people: approvals, pauses, silences and dismissals.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Id, Name, StandingSilence, Time};

/// An instruction from a person to the daemon.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Order {
    /// What the daemon is to do.
    pub action: Action,
    /// Who gave the order.
    pub by: Person,
    /// The reason that the person gave, which may be empty.
    pub reason: String,
}

/// What an [`Order`] asks for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Action {
    /// Allows a remedy that waits for a person.
    Approve {
        /// The remedy to allow.
        remedy: Id,
    },
    /// Refuses a remedy, so that it is not sent.
    Reject {
        /// The remedy to refuse.
        remedy: Id,
    },
    /// Holds back writes. Recording and findings continue.
    Pause {
        /// The rule to pause, or `None` for all rules.
        rule: Option<Name>,
        /// When the pause ends, or `None` if it lasts until it is resumed.
        until: Option<Time>,
    },
    /// Ends a pause.
    Resume {
        /// The rule whose pause ends, or `None` to end every pause.
        rule: Option<Name>,
    },
    /// Accepts a takeover of the Lease or a loss of records, so that enforce mode sends writes without approval again.
    Trust {
        /// What is accepted: the text of [`Lease::takeover`](crate::Lease::takeover), or the cause of the loss.
        takeover: String,
    },
    /// Silences a finding for a time, which also holds back its remedy.
    Silence {
        /// The finding to silence.
        finding: Id,
        /// When the silence ends.
        until: Time,
    },
    /// Stops a general rule from expecting something, for good.
    Dismiss {
        /// The id of the expectation.
        expectation: Id,
    },
    /// Takes back a dismissal.
    Reinstate {
        /// The id of the expectation.
        expectation: Id,
    },
    /// Silences every finding that matches, now or later.
    SilenceAll {
        /// What to silence, and until when. The order's reason replaces its own.
        silence: Box<StandingSilence>,
    },
    /// Lifts a silence.
    Unsilence {
        /// The id of a standing silence, or of a finding that was silenced alone.
        id: Id,
    },
}

/// The cluster's answer to whether a person may give an order. If they may, the order is the next record.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Authorization {
    /// What was asked for.
    pub action: Action,
    /// Who asked.
    pub by: Person,
    /// Whether the cluster allowed it.
    pub allowed: bool,
    /// The permissions that were checked, with the reason that the cluster gave.
    pub verdict: String,
}

impl Authorization {
    /// Makes an authorization from its fields.
    pub fn new(action: Action, by: Person, allowed: bool, verdict: String) -> Authorization {
        Authorization { action, by, allowed, verdict }
    }
}

/// The person who gave an order.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Person {
    /// The user name.
    pub name: String,
    /// Whether the cluster confirmed the name. If not, the person only stated it.
    pub authenticated: bool,
}

impl fmt::Display for Person {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ({})", self.name, if self.authenticated { "authenticated" } else { "self-declared" })
    }
}
