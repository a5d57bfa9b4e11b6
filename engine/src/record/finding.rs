//! A fault that a rule found on a subject, with the evidence that the rule read.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::text::string_enum;
use crate::{Id, Name, ObjectRef, PastEvent, Person, Query, Time};

string_enum! {
    /// How urgent a finding is. The order runs from the least to the most urgent.
    pub enum Severity {
        /// It is worth knowing about.
        Info = "info",
        /// Someone should look at it.
        Warning = "warning",
        /// Someone should act now.
        Critical = "critical",
    }
}

string_enum! {
    /// Where a finding is in its life.
    pub enum FindingState {
        /// The fault has lasted less than the rule's grace period.
        Pending = "pending",
        /// The fault has outlasted the grace period and is still there.
        Open = "open",
        /// The finding has ended. [`Finding::resolution`] says how.
        Resolved = "resolved",
    }
}

/// One occurrence of a fault that one rule found on one subject.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Finding {
    /// Identifies this occurrence.
    pub id: Id,
    /// The name of the rule that found the fault.
    pub rule: Name,
    /// The object that the finding is about.
    pub subject: ObjectRef,
    /// Whether it is pending, open or resolved.
    pub state: FindingState,
    /// How urgent it is.
    pub severity: Severity,
    /// The type of fault as one word in CamelCase, like the reason of a condition.
    pub reason: Name,
    /// What is wrong, for a person to read.
    pub message: String,
    /// What a person can do about it.
    pub advice: String,
    /// When the fault began, as far as the objects prove.
    pub since: Time,
    /// When the rule first saw the fault.
    pub first_seen: Time,
    /// When the finding opened.
    pub opened_at: Option<Time>,
    /// When the finding ended.
    pub resolved_at: Option<Time>,
    /// How it ended: for example, the fault cleared, the subject was deleted, or the rule was turned off.
    pub resolution: Option<String>,
    /// Why driftlog cannot fix the fault and needs a person.
    pub escalation: Option<String>,
    /// Set if a person has silenced the finding.
    pub silence: Option<Silence>,
    /// What the rule had read when the state, the reason or the message last changed.
    pub evidence: Arc<Evidence>,
}

/// Why a finding is silenced: by an order about it alone, or by a standing silence that it matches.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Silence {
    /// When the silence ends.
    pub until: Time,
    /// Who ordered it.
    pub by: Person,
    /// The reason that the person gave.
    pub reason: String,
    /// The id of the standing silence, if it is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub standing: Option<Id>,
    /// Whether it is in the configuration. `by` then names no person, and `until` is [`Time::MAX`] if it has no end.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub configured: bool,
}

impl Silence {
    /// Who or what has silenced the finding, such as `ada (authenticated)`.
    pub fn author(&self) -> String {
        if self.configured { self.by.name.clone() } else { self.by.to_string() }
    }
}

/// What a rule looked up, and the object versions that it got.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Evidence {
    /// The lookups. One that matches none of the objects shows that the rule relied on an absence.
    pub queries: Vec<Query>,
    /// The versions that the lookups returned.
    pub objects: Vec<CitedVersion>,
    /// The earlier events that the rule had kept: how the fault began, and the occasions from which it learned.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<PastEvent>,
}

/// A version of an object that a rule read, with its position in the log.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CitedVersion {
    /// The sequence number of the record that holds this version.
    pub seq: u64,
    /// The object and its version.
    pub object: ObjectRef,
}
