//! What a rule is: the kinds that it needs, and a function from a subject to a fault and a plan.
//! A rule knows nothing of modes, approvals or retries.

mod context;
mod plan;
mod progress;

pub(crate) use context::{Context, PAUSED, Transition};
pub(crate) use plan::{Plan, Step, Wait, with_item};
pub(crate) use progress::{Progress, Shortfall};
use serde::{Deserialize, Serialize};

use crate::object::typed::Projection;
use crate::reads::Reader;
use crate::rules::custom::Program;
use crate::{Kind, Name, Object, Remedy, Scope, Severity, Span, Time, Verb};

#[derive(Debug)]
#[non_exhaustive]
pub struct RuleInfo {
    pub name: &'static str,
    /// Raised whenever the same inputs could give other decisions, so that `verify` can tell that from tampering.
    pub version: u32,
    pub summary: &'static str,
    pub grace: Span,
    pub severity: Severity,
    pub needs: &'static [Need],
    /// Every kind of write that its plans can hold.
    pub rights: &'static [Right],
    pub(crate) evaluate: for<'a> fn(&Context<'a>, &'a Object) -> Option<Verdict>,
    /// Whether a remedy of several steps has done what it was for. Without it, the steps' own effects are the goal.
    pub(crate) goal: Option<fn(&Reader, &Remedy) -> Progress>,
    /// Set for a rule whose subjects are of any kind. It is asked of each event, with the version before, so it must be
    /// quick. It may say yes in vain, but never no to an object on which the rule would begin to have something to say.
    pub(crate) concerns: Option<fn(&Object, Option<&Object>) -> bool>,
    /// [`Context::changes`] is filled.
    pub(crate) sees_changes: bool,
    pub(crate) judges_terminating: bool,
    /// How long the notes on a deleted subject wait for a new object of its name.
    pub(crate) notes_outlive: Option<Span>,
    pub(crate) program: Option<&'static Program>,
}

impl RuleInfo {
    pub(crate) const PLAIN: RuleInfo = RuleInfo {
        name: "",
        version: 1,
        summary: "",
        grace: Span::ZERO,
        severity: Severity::Warning,
        needs: &[],
        rights: &[],
        evaluate: |_, _| None,
        goal: None,
        concerns: None,
        sees_changes: false,
        judges_terminating: false,
        notes_outlive: None,
        program: None,
    };

    /// Whether it judges every recorded kind, and so needs none.
    pub fn is_for_any_kind(&self) -> bool {
        self.concerns.is_some()
    }

    /// The kinds of the objects that it judges.
    pub fn subject_kinds(&self) -> impl Iterator<Item = &Kind> {
        self.needs.iter().filter(|need| need.is_subject).map(|need| &need.kind)
    }
}

/// A kind that a rule reads.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Need {
    pub kind: Kind,
    /// The API version to watch, where the server has it.
    pub version: &'static str,
    /// The one namespace that matters, if there is just one.
    pub namespace: Option<&'static str>,
    pub(crate) is_subject: bool,
    pub(crate) by_label: bool,
}

impl Need {
    pub(crate) const fn of<P: Projection>() -> Need {
        Need { kind: P::KIND, version: P::VERSION, namespace: None, is_subject: false, by_label: false }
    }

    /// The rule is evaluated for each object of this kind.
    pub(crate) const fn subject<P: Projection>() -> Need {
        let mut need = Need::of::<P>();
        need.is_subject = true;
        need
    }

    /// The rule selects this kind by label, so it is indexed.
    pub(crate) const fn by_label<P: Projection>() -> Need {
        let mut need = Need::of::<P>();
        need.by_label = true;
        need
    }

    pub(crate) const fn within<P: Projection>(namespace: &'static str) -> Need {
        let mut need = Need::of::<P>();
        need.namespace = Some(namespace);
        need
    }

    pub fn scope(&self) -> Scope {
        Scope::new(self.kind.clone(), self.namespace)
    }
}

/// A write that a rule may ask for.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Right {
    pub kind: Kind,
    pub verb: Verb,
    pub is_to_status: bool,
    pub namespace: Option<&'static str>,
    pub name: Option<&'static str>,
}

impl Right {
    pub(crate) const fn to<P: Projection>(verb: Verb) -> Right {
        Right { kind: P::KIND, verb, is_to_status: false, namespace: None, name: None }
    }

    pub(crate) const fn to_status<P: Projection>() -> Right {
        let mut right = Right::to::<P>(Verb::Patch);
        right.is_to_status = true;
        right
    }
}

/// A rule that could not see all the kinds that it needs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Skipped {
    pub rule: Name,
    pub needs: Vec<Name>,
}

/// What a rule makes of a subject that it applies to. For any other object it returns `None`.
#[derive(Debug, Default)]
pub(crate) struct Verdict {
    pub fault: Option<Fault>,
    pub plan: Option<Plan>,
}

impl Verdict {
    pub const HEALTHY: Verdict = Verdict { fault: None, plan: None };
}

#[derive(Debug)]
pub(crate) struct Fault {
    pub reason: Name,
    pub message: String,
    pub advice: String,
    /// These three replace the rule's severity, the first sight and the rule's grace.
    pub severity: Option<Severity>,
    pub since: Option<Time>,
    pub grace: Option<Span>,
}

impl Fault {
    pub fn new(reason: &str, message: impl Into<String>, advice: impl Into<String>) -> Fault {
        let (message, advice) = (message.into(), advice.into());
        Fault { reason: reason.into(), message, advice, severity: None, since: None, grace: None }
    }

    pub fn critical(self) -> Fault {
        Fault { severity: Some(Severity::Critical), ..self }
    }

    pub fn since(self, since: Option<Time>) -> Fault {
        Fault { since, ..self }
    }

    pub fn without_grace(self) -> Fault {
        Fault { grace: Some(Span::ZERO), ..self }
    }

    pub fn report_only(self) -> Verdict {
        self.remedied_by(None)
    }

    pub fn remedied_by(self, plan: Option<Plan>) -> Verdict {
        Verdict { fault: Some(self), plan }
    }
}

/// Joins names for a message, which must stay readable when there are hundreds.
pub(crate) fn listing<T: ToString>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    const MOST: usize = 50;
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items.by_ref().take(MOST).map(|item| item.to_string()).collect();
    if let more @ 1.. = items.count() {
        shown.push(format!("and {more} more"));
    }
    shown.join(separator)
}

/// `1 node`, `2 nodes`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
