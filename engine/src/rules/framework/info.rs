//! The declaration of a rule.

use serde::{Deserialize, Serialize};

use super::{Context, Need, Parameter, Progress, Right, Router, Verdict};
use crate::reads::Reader;
use crate::rules::custom::Program;
use crate::{Kind, Name, Object, Remedy, Severity, Span};

/// A rule: its name, its defaults, and what it reads and writes.
#[derive(Debug)]
#[non_exhaustive]
pub struct RuleInfo {
    /// The name in the configuration and in findings, such as `stuck-deletion`.
    pub name: &'static str,
    /// It is raised whenever the same inputs could give other decisions, so that `verify` can tell a changed rule from
    /// a log that was tampered with.
    pub version: u32,
    /// What the rule finds, in one line.
    pub summary: &'static str,
    /// How long a fault must last before its finding opens, unless the configuration says otherwise.
    pub grace: Span,
    /// The severity of its findings, unless a fault has its own.
    pub severity: Severity,
    /// The kinds that it reads.
    pub needs: &'static [Need],
    /// Every write that its plans can contain. `driftlog rbac` prints these.
    pub rights: &'static [Right],
    /// The keys that it takes in the configuration, in addition to those that every rule takes.
    pub(crate) parameters: &'static [&'static Parameter],
    /// Evaluates one subject. It returns `None` for an object that the rule does not apply to.
    pub(crate) evaluate: for<'a> fn(&Context<'a>, &'a Object) -> Option<Verdict>,
    /// Says whether a remedy of several steps has reached its goal. Without it, the goal is that every step has taken
    /// effect.
    pub(crate) goal: Option<fn(&Reader, &Remedy) -> Progress>,
    /// Makes this a rule for subjects of any kind, and picks the objects that are worth evaluating.
    ///
    /// It is called for every event, with the object and its previous version, so it must be fast. It may pass an
    /// object that turns out to be healthy. It must pass every object on which the rule would open a finding or a note.
    pub(crate) prefilter: Option<fn(&Object, Option<&Object>) -> bool>,
    /// Whether the rule calls [`Context::changes`], which is empty otherwise.
    pub(crate) reads_changes: bool,
    /// Sends events of other objects to the subjects that they bear on, where [`Context::routed`] returns them. It is
    /// called for every event, so it must be fast.
    pub(crate) router: Option<Router>,
    /// Whether the rule also evaluates subjects that have a `deletionTimestamp`.
    pub(crate) evaluates_terminating: bool,
    /// How long the notes on a deleted subject are kept for a new object with the same name.
    pub(crate) keeps_notes_for: Option<Span>,
    /// The compiled expressions of a custom rule.
    pub(crate) program: Option<&'static Program>,
}

impl RuleInfo {
    /// The values of the fields that a rule does not set.
    pub(crate) const DEFAULT: RuleInfo = RuleInfo {
        name: "",
        version: 1,
        summary: "",
        grace: Span::ZERO,
        severity: Severity::Warning,
        needs: &[],
        rights: &[],
        parameters: &[],
        evaluate: |_, _| None,
        goal: None,
        prefilter: None,
        reads_changes: false,
        router: None,
        evaluates_terminating: false,
        keeps_notes_for: None,
        program: None,
    };

    /// Whether it evaluates objects of every recorded kind. Such a rule needs no kind in particular.
    pub fn is_for_any_kind(&self) -> bool {
        self.prefilter.is_some()
    }

    /// Whether it comes with driftlog. Otherwise a user wrote it.
    pub fn is_built_in(&self) -> bool {
        self.program.is_none()
    }

    /// The kinds of the objects that it evaluates. There are none for a rule that [is for any
    /// kind](Self::is_for_any_kind).
    pub fn subject_kinds(&self) -> impl Iterator<Item = &Kind> {
        self.needs.iter().filter(|need| need.is_subject).map(|need| &need.kind)
    }
}

/// A rule that needs kinds which were not recorded or are not being watched.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Skipped {
    /// The rule's name.
    pub rule: Name,
    /// The names of the kinds that are missing.
    pub needs: Vec<Name>,
}
