//! What the engine decided. Applying the decisions in order rebuilds the ledger without running a rule.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Finding, Id, Impact, Lesson, Name, ObjectKey, ObjectRef, Query, Remedy, Time, Verb};

/// One result of the rules and guardrails, as the log records it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Decision {
    /// A finding began or changed. A resolved finding is removed from the ledger.
    Finding(Box<Finding>),
    /// The fault of a pending finding cleared before its grace period ended.
    Dropped {
        /// The rule and the subject.
        case: CaseId,
        /// The finding that is removed from the ledger.
        finding: Id,
    },
    /// A remedy was proposed or changed.
    Remedy(Box<Remedy>),
    /// A remedy cannot change any more, and is removed from the ledger.
    Retired {
        /// The rule and the subject.
        case: CaseId,
        /// The remedy that is removed.
        remedy: Id,
    },
    /// What a rule remembers about a subject changed.
    Memory {
        /// The rule and the subject.
        case: CaseId,
        /// The new memory, which replaces the old one.
        memory: Memory,
    },
    /// The daemon is to ask the API server which versions match some queries now.
    Read(ReadRequest),
    /// The daemon is to send a write, once this decision is on disk.
    Write(Box<WriteRequest>),
    /// A general rule has learned something about a kind.
    Learned(Box<Lesson>),
}

impl Decision {
    /// The name of the rule that the decision belongs to.
    pub fn rule(&self) -> &str {
        match self {
            Decision::Finding(finding) => &finding.rule,
            Decision::Remedy(remedy) => &remedy.rule,
            Decision::Dropped { case, .. } | Decision::Retired { case, .. } | Decision::Memory { case, .. } => {
                &case.rule
            }
            Decision::Read(read) => &read.case.rule,
            Decision::Write(write) => &write.case.rule,
            Decision::Learned(lesson) => &lesson.topic.rule,
        }
    }
}

/// Identifies a case: one rule applied to one subject. Findings, remedies and memory all belong to a case.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CaseId {
    /// The rule's name.
    pub rule: Name,
    /// The object that the rule checks.
    pub subject: ObjectKey,
}

impl CaseId {
    pub(crate) fn new(rule: &str, subject: &ObjectKey) -> CaseId {
        CaseId { rule: rule.into(), subject: subject.clone() }
    }
}

/// What a rule remembers about a subject. It outlasts the subject's findings.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Memory {
    /// The uid of the subject. A new object with the same name starts with an empty memory.
    pub uid: Name,
    /// Values that the rule has saved, by name.
    pub notes: BTreeMap<Name, String>,
    /// The last patch that was applied for this case.
    pub applied: Option<Applied>,
}

impl Memory {
    pub(crate) fn is_empty(&self) -> bool {
        self.notes.is_empty() && self.applied.is_none()
    }
}

/// The last patch that was applied for a case. It is kept in order to notice when another writer undoes it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Applied {
    /// The [`Remedy::change`] of the patch.
    pub change: Id,
    /// When the patch was applied.
    pub at: Time,
    /// The target's resourceVersion before the patch.
    pub before: Name,
    /// The target's resourceVersion after the patch.
    pub after: Name,
    /// When the engine saw that this application of the patch had been undone.
    pub undone_at: Option<Time>,
    /// How often the same change has been undone in a row.
    pub times_undone: u32,
    /// The field managers that overwrote the patch, if managedFields name them.
    pub undone_by: Vec<String>,
    /// A hash of the patched fields as the server stored them. It is set if the server added defaults or changed an
    /// order, so that this is not taken for another writer's change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stored_as: Option<Id>,
}

/// Asks the API server to confirm a remedy's evidence. The answer is a [`ReadResponse`](crate::ReadResponse).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ReadRequest {
    /// The rule and the subject.
    pub case: CaseId,
    /// The remedy that waits for the answer.
    pub remedy: Id,
    /// When the engine asked. The answer repeats this time.
    pub at: Time,
    /// The queries to list.
    pub queries: Vec<Query>,
}

/// One write to send to the API server. Its result comes back as a [`Notice::Answer`](crate::Notice::Answer).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WriteRequest {
    /// The rule and the subject.
    pub case: CaseId,
    /// The remedy that the write is part of.
    pub remedy: Id,
    /// The write's index in [`Remedy::commands`].
    pub command: usize,
    /// How much the remedy disturbs the cluster.
    pub impact: Impact,
    /// The type of request.
    pub verb: Verb,
    /// The object to write, in the version that the decision saw.
    pub target: ObjectRef,
    /// The subresource to write, such as `status`.
    pub subresource: Option<Name>,
    /// The request's body, including its preconditions.
    pub body: Value,
}
