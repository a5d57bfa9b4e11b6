//! One episode of one rule on one subject, with what the rule read.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::words;
use crate::{Id, Name, ObjectRef, Person, Query, Time};

words! {
    pub enum Severity {
        Info = "info",
        Warning = "warning",
        Critical = "critical",
    }
}

words! {
    pub enum FindingState {
        /// The fault has lasted less than the rule's grace.
        Pending = "pending",
        Open = "open",
        Resolved = "resolved",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Finding {
    pub id: Id,
    pub rule: Name,
    pub subject: ObjectRef,
    pub state: FindingState,
    pub severity: Severity,
    pub reason: Name,
    pub message: String,
    pub advice: String,
    /// When the fault began, as far as the objects prove.
    pub since: Time,
    pub first_seen: Time,
    pub opened_at: Option<Time>,
    pub resolved_at: Option<Time>,
    /// How it ended: the fault cleared, the subject went, or the rule was turned off.
    pub resolution: Option<String>,
    /// Why driftlog cannot mend it and a person is needed.
    pub escalation: Option<String>,
    pub silence: Option<Silence>,
    /// As of the last change of state, reason or message.
    pub evidence: Arc<Evidence>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Silence {
    pub until: Time,
    pub by: Person,
    pub reason: String,
}

/// What a rule asked for, and the versions that it got. A query that no object matches is an absence.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Evidence {
    pub queries: Vec<Query>,
    pub objects: Vec<CitedVersion>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CitedVersion {
    /// The record that holds this version.
    pub seq: u64,
    pub object: ObjectRef,
}
