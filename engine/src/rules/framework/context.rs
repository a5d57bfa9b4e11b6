//! Everything that a rule may read while it evaluates one subject: objects, the time, its settings and its notes.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

use super::Parameter;
use crate::reads::{Reader, Reads};
use crate::rules::openshift::facts;
use crate::state::Case;
use crate::{CaseId, Name, Object, Query, RuleInfo, Span, State, Time};

/// A version of an object, and the version that replaced it.
pub(crate) type Transition = [Arc<Object>; 2];

/// A rule reads objects through the [`Reader`] that this dereferences to.
pub(crate) struct Context<'a> {
    reader: Reader<'a>,
    rule: &'static RuleInfo,
    subject: &'a Object,
    changes: &'a [Transition],
    notes: RefCell<BTreeMap<Name, String>>,
    wake: Cell<Option<Time>>,
}

/// What a context collected during an evaluation.
pub(crate) struct ContextOutput {
    pub reads: Reads,
    /// The subject's notes as the rule left them.
    pub notes: BTreeMap<Name, String>,
    /// When to evaluate the subject again, even if nothing changes.
    pub wake: Option<Time>,
}

impl<'a> Deref for Context<'a> {
    type Target = Reader<'a>;

    fn deref(&self) -> &Reader<'a> {
        &self.reader
    }
}

impl<'a> Context<'a> {
    pub fn new(
        state: &'a State,
        rule: &'static RuleInfo,
        subject: &'a Object,
        changes: &'a [Transition],
    ) -> Context<'a> {
        let reader = Reader::new(state);
        reader.note_query(Query::one(subject.key()));
        let notes = stored_notes(state, rule, subject).cloned().unwrap_or_default();
        Context { reader, rule, subject, changes, notes: RefCell::new(notes), wake: Cell::new(None) }
    }

    pub fn finish(self) -> ContextOutput {
        ContextOutput { reads: self.reader.into_reads(), notes: self.notes.into_inner(), wake: self.wake.get() }
    }

    /// The time, for writing into a note or a patch. To compare it with another time, use [`Context::has_passed`].
    pub fn now(&self) -> Time {
        self.state.time()
    }

    /// Whether `time` has come. If it has not, the subject is evaluated again when it does.
    pub fn has_passed(&self, time: Time) -> bool {
        if self.now() < time && time < Time::MAX {
            self.wake.set(Some(self.wake.get().map_or(time, |earlier| earlier.min(time))));
        }
        time <= self.now()
    }

    pub fn rule(&self) -> &'static RuleInfo {
        self.rule
    }

    /// The subject's changes in this batch, oldest first. A rule gets each change once, so it must keep in a note
    /// whatever it needs later.
    pub fn changes(&self) -> impl Iterator<Item = &'a Transition> {
        self.changes.iter().filter(|versions| versions.iter().all(|version| version.uid() == self.subject.uid()))
    }

    /// The value of one of the rule's parameters.
    pub fn parameter(&self, parameter: &Parameter) -> &'a str {
        parameter.value(self.state.ledger.settings.rule(self.rule.name))
    }

    /// The rule's grace period under the current settings.
    pub fn grace(&self) -> Span {
        self.state.ledger.settings.grace_of(self.rule)
    }

    /// Whether the rule has a finding, a note or a remedy for the subject.
    pub fn has_case(&self) -> bool {
        self.case().is_some()
    }

    /// When the subject's current fault was first seen. That is now if it has no finding yet.
    pub fn fault_seen_at(&self) -> Time {
        match self.case().and_then(|case| case.finding.as_ref()) {
            Some(finding) if finding.subject.uid == self.subject.uid() => finding.first_seen,
            _ => self.now(),
        }
    }

    fn case(&self) -> Option<&'a Case> {
        self.state.ledger.cases.get(&CaseId::new(self.rule.name, self.subject.key()))
    }

    /// A note that this rule keeps on the subject or on another of its subjects.
    pub fn note(&self, object: &Object, name: &str) -> Option<String> {
        if object.key() == self.subject.key() {
            return self.notes.borrow().get(name).cloned();
        }
        self.note_query(Query::one(object.key()));
        stored_notes(self.state, self.rule, object)?.get(name).cloned()
    }

    /// Keeps a note on the subject for as long as that object exists. Notes are recorded, so they survive a restart.
    pub fn set_note(&self, name: &str, value: impl ToString) {
        self.notes.borrow_mut().insert(name.into(), value.to_string());
    }

    pub fn remove_note(&self, name: &str) {
        self.notes.borrow_mut().remove(name);
    }

    /// Whether a person has paused the object, with driftlog's annotation or in the object's own spec. No command is
    /// proposed for a paused subject or target.
    pub fn is_paused(&self, object: &'a Object) -> bool {
        let paused_until = facts::paused_until(self, object);
        has_pause_annotation(object) || paused_until.is_some_and(|until| !self.has_passed(until))
    }
}

/// Whether a person has asked driftlog to leave the object alone. The annotation's value does not matter.
pub(crate) fn has_pause_annotation(object: &Object) -> bool {
    object.meta().is_ok_and(|meta| meta.annotation("driftlog/paused").is_some())
}

/// The notes that earlier evaluations left on this object.
fn stored_notes<'a>(state: &'a State, rule: &RuleInfo, object: &Object) -> Option<&'a BTreeMap<Name, String>> {
    let memory = &state.ledger.cases.get(&CaseId::new(rule.name, object.key()))?.memory;
    (memory.uid == object.uid() || rule.keeps_notes_for.is_some()).then_some(&memory.notes)
}
