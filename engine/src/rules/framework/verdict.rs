//! What a rule returns for a subject.

use super::Plan;
use crate::{Name, Severity, Span, Time};

/// What is wrong with a subject, if anything, and what the rule wants to change.
#[derive(Debug, Default)]
pub(crate) struct Verdict {
    pub fault: Option<Fault>,
    pub plan: Option<Plan>,
}

impl Verdict {
    pub const HEALTHY: Verdict = Verdict { fault: None, plan: None };
}

/// Something that is wrong with a subject. The engine turns it into a finding.
#[derive(Debug)]
pub(crate) struct Fault {
    /// One word in CamelCase, like the reason of a Kubernetes condition.
    pub reason: Name,
    /// What is wrong.
    pub message: String,
    /// What a person can do about it.
    pub advice: String,
    /// Overrides the rule's severity.
    pub severity: Option<Severity>,
    /// When the fault began, if the objects show that it is older than the finding.
    pub since: Option<Time>,
    /// Overrides the rule's grace period.
    pub grace: Option<Span>,
}

impl Fault {
    pub fn new(reason: &str, message: impl Into<String>, advice: impl Into<String>) -> Fault {
        Fault {
            reason: reason.into(),
            message: message.into(),
            advice: advice.into(),
            severity: None,
            since: None,
            grace: None,
        }
    }

    pub fn critical(self) -> Fault {
        Fault { severity: Some(Severity::Critical), ..self }
    }

    pub fn informational(self) -> Fault {
        Fault { severity: Some(Severity::Info), ..self }
    }

    pub fn since(self, since: Option<Time>) -> Fault {
        Fault { since, ..self }
    }

    /// The finding opens at once.
    pub fn without_grace(self) -> Fault {
        Fault { grace: Some(Span::ZERO), ..self }
    }

    /// A verdict with this fault and no plan.
    pub fn report_only(self) -> Verdict {
        self.remedied_by(None)
    }

    /// A verdict with this fault and the plan that fixes it, if there is one.
    pub fn remedied_by(self, plan: Option<Plan>) -> Verdict {
        Verdict { fault: Some(self), plan }
    }
}
