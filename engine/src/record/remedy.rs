//! A rule's fix for a fault: its writes, what holds it back, and what the API server answered.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text::string_enum;
use crate::{Evidence, Goal, GoalState, Id, Name, ObjectKey, ObjectRef, Person, Time};

/// A rule's fix: one write, or several that are sent in order as its steps.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Remedy {
    /// Identifies this remedy.
    pub id: Id,
    /// The name of the rule that proposed it.
    pub rule: Name,
    /// The finding that it fixes. It is `None` for routine work that a rule does with or without a fault.
    pub finding: Option<Id>,
    /// The object that the rule checked. The writes may have other targets.
    pub subject: ObjectRef,
    /// A hash of what it sets. Remedies that set the same values on the same targets share it.
    pub change: Id,
    /// What it does, for a person to read.
    pub summary: String,
    /// How much it disturbs the cluster.
    pub impact: Impact,
    /// When the rule proposed it.
    pub decided_at: Time,
    /// Whether the rule asks for approval even in enforce mode.
    pub needs_approval: bool,
    /// Whether it needs approval because the circuit breaker tripped.
    pub tripped: bool,
    /// A person's approval or rejection.
    pub review: Option<Review>,
    /// The guardrail that holds it back at present.
    pub hold: Option<Hold>,
    /// When the engine asked the server to confirm the evidence. It is set only while the answer is awaited.
    pub reading_since: Option<Time>,
    /// How many of those reads in a row failed or showed that a watch was behind.
    pub rereads: usize,
    /// What the rule had read when it proposed the remedy or, later, when the first write was last sent.
    pub evidence: Arc<Evidence>,
    /// The writes, in the order in which they are sent.
    pub commands: Vec<Command>,
    /// What a person should know before they approve it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The progress of a remedy of several steps. It is set once the first step is applied.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub goal: Option<Goal>,
}

impl Remedy {
    /// The id of one write. It is the remedy's id, followed by the step's number if there are several steps.
    pub fn command_id(&self, index: usize) -> String {
        if self.commands.len() == 1 { self.id.to_string() } else { format!("{}-{}", self.id, index + 1) }
    }

    /// The index of the first write that is not applied.
    pub fn next(&self) -> Option<usize> {
        self.commands.iter().position(|command| command.state != CommandState::Applied)
    }

    /// The state of the first write that is not applied, or `Applied` if all of them are.
    pub fn state(&self) -> CommandState {
        self.next().map_or(CommandState::Applied, |next| self.commands[next].state)
    }

    /// Whether only some steps are applied. Such a remedy must finish even if its finding ends.
    pub fn is_underway(&self) -> bool {
        self.next().is_some_and(|next| next > 0) && !self.state().is_final()
    }

    /// Whether it has a write in flight, or has begun and has steps left.
    pub(crate) fn is_busy(&self) -> bool {
        self.is_underway() || self.is_in_flight()
    }

    /// Whether a write was sent whose outcome is not known yet.
    pub(crate) fn is_in_flight(&self) -> bool {
        matches!(self.state(), CommandState::Issued | CommandState::Unknown)
    }

    /// Whether it has several steps and is busy. No remedy of another subject may then begin on its targets.
    pub(crate) fn locks_its_targets(&self) -> bool {
        self.commands.len() > 1 && self.is_busy()
    }

    /// Whether the first of several steps is applied and the goal has not been recorded yet.
    pub(crate) fn has_just_begun(&self) -> bool {
        self.goal.is_none() && self.commands.len() > 1 && self.next() != Some(0)
    }

    /// Whether it has begun, and its goal is neither reached nor abandoned.
    pub fn awaits_goal(&self) -> bool {
        self.goal.as_ref().is_some_and(|goal| goal.state.is_open())
    }

    /// Whether it has begun and did not reach its goal in time. Rejecting it then ends its finding.
    pub fn goal_is_overdue(&self) -> bool {
        self.goal.as_ref().is_some_and(|goal| goal.state == GoalState::Overdue)
    }

    /// Whether the last step's effect was seen, or that step was withdrawn because someone else had done it.
    pub(crate) fn last_step_took_effect(&self) -> bool {
        self.commands.last().is_some_and(|last| last.effect_seen_at.is_some() || last.state == CommandState::Withdrawn)
    }

    pub(crate) fn targets(&self) -> impl Iterator<Item = &ObjectKey> {
        self.commands.iter().map(|command| &command.target.key)
    }

    /// The review, if it is an approval.
    pub fn approval(&self) -> Option<&Review> {
        self.review.as_ref().filter(|review| review.approved)
    }

    /// Whether it is held by a guardrail that only a person can lift.
    pub fn awaits_person(&self) -> bool {
        self.hold
            .as_ref()
            .is_some_and(|hold| matches!(hold.guard, Guard::Approval | Guard::Breaker | Guard::Attempts | Guard::Fight))
    }

    /// Whether an approval or a rejection would have any effect now. In observe mode it would not.
    pub fn can_be_reviewed(&self) -> bool {
        self.state() == CommandState::Rejected
            || self.hold.is_some() && self.state() != CommandState::Unknown && self.state() != CommandState::Proposed
    }

    /// Sets the state of every write that is not applied.
    pub(crate) fn set_remaining_state(&mut self, state: CommandState) {
        let next = self.next().unwrap_or(self.commands.len());
        for command in &mut self.commands[next..] {
            command.state = state;
        }
    }
}

string_enum! {
    /// How much a remedy disturbs the cluster. The guardrails are stricter for a higher impact.
    pub enum Impact {
        /// It changes only driftlog's own annotations or condition.
        Routine = "routine",
        /// It changes an object, but does not restart or remove anything that runs.
        Normal = "normal",
        /// It restarts or removes something that runs.
        Disruptive = "disruptive",
    }
}

string_enum! {
    /// The type of a write request.
    pub enum Verb {
        /// A JSON merge patch.
        Patch = "patch",
        /// The creation of an object.
        Create = "create",
        /// The deletion of an object.
        Delete = "delete",
    }
}

string_enum! {
    /// Where a write is in its life.
    pub enum CommandState {
        /// The rule wants the write, and it has not been sent. In observe mode it stays in this state.
        Proposed = "proposed",
        /// It waits for a person's approval.
        AwaitingApproval = "awaiting-approval",
        /// A guardrail holds it back. [`Remedy::hold`] says which.
        Held = "held",
        /// It was sent, and the answer is awaited.
        Issued = "issued",
        /// It took effect.
        Applied = "applied",
        /// The target had changed, so the server did not apply it.
        Conflict = "conflict",
        /// The server refused it, or it failed for another reason.
        Failed = "failed",
        /// It was sent, and it is not known whether it took effect.
        Unknown = "unknown",
        /// A person rejected it.
        Rejected = "rejected",
        /// The rule stopped wanting it before it was applied.
        Withdrawn = "withdrawn",
    }
}

impl CommandState {
    pub(crate) fn is_final(self) -> bool {
        matches!(self, CommandState::Applied | CommandState::Rejected | CommandState::Withdrawn)
    }
}

/// One write of a remedy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Command {
    /// The type of request.
    pub verb: Verb,
    /// The object to write.
    pub target: ObjectRef,
    /// The subresource to write, such as `status`.
    pub subresource: Option<Name>,
    /// The request's body, with its preconditions: a merge patch, delete options or an object.
    pub body: Value,
    /// Where the write is in its life.
    pub state: CommandState,
    /// The times that it was sent, oldest first.
    pub attempts: Vec<Attempt>,
    /// When the watch showed that this step had taken effect. It is set only in a remedy of several steps.
    #[serde(default, rename = "effectSeenAt", skip_serializing_if = "Option::is_none")]
    pub effect_seen_at: Option<Time>,
}

impl Command {
    pub(crate) fn last_outcome(&self) -> Option<Outcome> {
        self.attempts.last().and_then(Attempt::outcome)
    }
}

/// One attempt to send a write.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Attempt {
    /// When the engine decided to send it.
    pub at: Time,
    /// The uid that the target had to have. It is empty if the write has no such precondition.
    pub uid: Name,
    /// The resourceVersion that the target had to have. It is empty if the write has no such precondition.
    pub resource_version: Name,
    /// Why each guardrail let the write pass.
    pub checks: Vec<Check>,
    /// The result of the request, once there is one.
    pub answer: Option<Answer>,
    /// Whether the write took effect, if its outcome was unknown and the cluster has since shown it.
    pub took_effect: Option<bool>,
    /// Whether this is a remedy's first step, a delete, that has not taken effect and still could.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_land: bool,
}

impl Attempt {
    /// What became of the write. What the cluster has shown takes precedence over the answer.
    pub fn outcome(&self) -> Option<Outcome> {
        match self.took_effect {
            Some(true) => Some(Outcome::Applied),
            Some(false) => Some(Outcome::Failed),
            None => self.answer.as_ref().map(|answer| answer.outcome),
        }
    }
}

string_enum! {
    /// What became of one attempt to write.
    pub enum Outcome {
        /// The server applied the write.
        Applied = "applied",
        /// The target was changed or deleted after the decision.
        Conflict = "conflict",
        /// The request is forbidden or invalid, so sending it again would get the same answer.
        Refused = "refused",
        /// The write was not applied, for a reason that may be temporary.
        Failed = "failed",
        /// The write may or may not have been applied, as after a timeout.
        Unknown = "unknown",
    }
}

/// The result of sending a write.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Answer {
    /// What became of the write.
    pub outcome: Outcome,
    /// The HTTP status, if there was a reply.
    pub code: Option<u16>,
    /// The server's message or the network's error, with secrets redacted.
    pub message: String,
    /// The reply's `Audit-Id` header, which finds the request in the cluster's audit log.
    pub audit_id: Option<String>,
    /// The version that the write produced.
    pub resource_version: Option<Name>,
}

impl Answer {
    /// Makes an answer without an audit id or a resourceVersion.
    pub fn new(outcome: Outcome, code: Option<u16>, message: impl Into<String>) -> Answer {
        Answer { outcome, code, message: message.into(), audit_id: None, resource_version: None }
    }
}

string_enum! {
    /// Names a guardrail. Each variant says when that guardrail holds a write.
    pub enum Guard {
        /// The rule's mode does not allow writes.
        Mode = "mode",
        /// The write cannot be sent as it is, for example because it contains a redaction mark.
        Unsendable = "unsendable",
        /// Another writer keeps undoing this change.
        Fight = "fight",
        /// driftlog has tried too often to fix this finding.
        Attempts = "attempts",
        /// The finding is silenced.
        Silence = "silence",
        /// A person must approve the remedy.
        Approval = "approval",
        /// A person has paused the rule.
        Pause = "pause",
        /// This daemon does not hold the Lease.
        Lease = "lease",
        /// Another remedy is at work on the same subject or target.
        Busy = "busy",
        /// A kind that the rule needs is not being watched.
        Sight = "sight",
        /// The rule is disabled because it panicked.
        Disabled = "disabled",
        /// The cluster is upgrading.
        Upgrade = "upgrade",
        /// It is outside the maintenance window.
        Window = "window",
        /// The previous step, such as a deletion, has not taken effect yet.
        Deletion = "deletion",
        /// It is too soon after the last attempt.
        Backoff = "backoff",
        /// The circuit breaker tripped, because the rule wants to change too many subjects at once.
        Breaker = "breaker",
        /// The writes that are allowed each minute are used up.
        Budget = "budget",
        /// The API server has not confirmed the evidence yet.
        FreshRead = "fresh-read",
        /// The rule sees that the cluster is not ready for the remedy.
        Readiness = "readiness",
    }
}

/// Why a remedy is not being sent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hold {
    /// The guardrail that holds it.
    pub guard: Guard,
    /// Why it is held, or what would end the hold.
    pub message: String,
    /// When the hold ends, if it ends at a known time.
    pub until: Option<Time>,
}

/// A guardrail that let a write pass.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Check {
    /// The guardrail.
    pub guard: Guard,
    /// Why it let the write pass.
    pub verdict: String,
}

/// A person's approval or rejection of a remedy.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Review {
    /// `true` for an approval, and `false` for a rejection.
    pub approved: bool,
    /// When the order was recorded.
    pub at: Time,
    /// Who gave the order.
    pub by: Person,
    /// The reason that the person gave.
    pub reason: String,
    /// The permissions with which the cluster allowed the order, if it was asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub allowed: Option<String>,
}
