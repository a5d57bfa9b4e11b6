//! Everything that a rule may read while it evaluates one subject: objects, the time, its settings and its notes.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::Deref;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Parameter, SeenEvent, Signals, Transition};
use crate::reads::{Reader, Reads};
use crate::record::lesson::{Moment, Observed, Topic};
use crate::rules::custom::ParsedObjects;
use crate::rules::general::backlog::Backlogs;
use crate::rules::openshift::facts;
use crate::state::{Case, Expectation};
use crate::{CaseId, FindingState, Lesson, Name, Object, Query, RuleInfo, Span, State, Time};

/// A rule reads objects through the [`Reader`] that this dereferences to.
pub(crate) struct Context<'a> {
    reader: Reader<'a>,
    rule: &'static RuleInfo,
    subject: &'a Object,
    signals: &'a Signals,
    /// The objects that wait for each controller.
    pub backlogs: &'a Backlogs,
    pub parsed: &'a ParsedObjects,
    notes: RefCell<BTreeMap<Name, String>>,
    lessons: RefCell<Vec<Lesson>>,
    wake: Cell<Option<Time>>,
}

/// What a context collected during an evaluation.
pub(crate) struct ContextOutput {
    pub reads: Reads,
    /// The subject's notes as the rule left them.
    pub notes: BTreeMap<Name, String>,
    pub lessons: Vec<Lesson>,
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
        signals: &'a Signals,
        backlogs: &'a Backlogs,
        parsed: &'a ParsedObjects,
    ) -> Context<'a> {
        let reader = Reader::new(state);
        reader.note_query(Query::one(subject.key()));
        let notes = stored_notes(state, rule, subject).cloned().unwrap_or_default();
        let notes = RefCell::new(notes);
        Context {
            reader,
            rule,
            subject,
            signals,
            backlogs,
            parsed,
            notes,
            lessons: RefCell::default(),
            wake: Cell::new(None),
        }
    }

    pub fn finish(self) -> ContextOutput {
        ContextOutput {
            reads: self.reader.into_reads(),
            notes: self.notes.into_inner(),
            lessons: self.lessons.into_inner(),
            wake: self.wake.get(),
        }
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
        self.signals
            .changes
            .iter()
            .filter(|versions| versions.iter().all(|version| version.uid() == self.subject.uid()))
    }

    /// The events in this batch that the rule's router sent to the subject, oldest first. A rule gets each of them once.
    pub fn routed(&self) -> &'a [SeenEvent] {
        &self.signals.routed
    }

    /// Whether the recording has just reported that it missed events. Only a subject that has a case is told.
    pub fn follows_gap(&self) -> bool {
        self.signals.follows_gap
    }

    /// The event that brought the current version of an object, as if it had come now.
    pub fn moment_of(&self, object: &Object) -> Moment {
        let seq = self.state.get(object.key()).map_or(0, |version| version.seq);
        Moment { seq, time: self.now(), object: object.key().clone() }
    }

    /// Names something that this rule can expect of the subject's kind.
    pub fn topic(&self, about: &str) -> Topic {
        Topic { rule: self.rule.name.into(), kind: self.subject.key().kind.clone(), about: about.into() }
    }

    /// What this rule has learned about the subject's kind.
    ///
    /// A new lesson evaluates no subject again. So a rule may read this only at an event or at a time that it has asked
    /// for, and must keep its conclusion in a note.
    pub fn expectation(&self, about: &str) -> Option<&'a Expectation> {
        self.state.ledger.expectations.get(&self.topic(about))
    }

    /// Whether a person has dismissed this expectation. Every subject is evaluated again when that changes.
    pub fn is_dismissed(&self, about: &str) -> bool {
        self.expectation(about).is_some_and(|expectation| expectation.dismissal.is_some())
    }

    /// Records a lesson about the subject's kind. It takes effect when the evaluation ends.
    pub fn learn(&self, about: &str, observed: Observed) {
        self.lessons.borrow_mut().push(Lesson { topic: self.topic(about), observed });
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

    /// Whether the rule has an open finding on the subject.
    pub fn has_open_finding(&self) -> bool {
        self.case().and_then(|case| case.finding.as_ref()).is_some_and(|finding| finding.state == FindingState::Open)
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

    /// A note on the subject that [`Context::store`] has written.
    pub fn load<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_str(self.notes.borrow().get(name)?).ok()
    }

    /// Keeps a value as a note in JSON, or removes the note if there is no value.
    pub fn store(&self, name: &str, value: Option<&impl Serialize>) {
        match value {
            Some(value) => self.set_note(name, serde_json::json!(value)),
            None => self.remove_note(name),
        }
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
    object.annotation_text("driftlog/paused").is_some() && object.meta().is_ok()
}

/// The notes that earlier evaluations left on this object.
fn stored_notes<'a>(state: &'a State, rule: &RuleInfo, object: &Object) -> Option<&'a BTreeMap<Name, String>> {
    let memory = &state.ledger.cases.get(&CaseId::new(rule.name, object.key()))?.memory;
    (memory.uid == object.uid() || rule.keeps_notes_for.is_some()).then_some(&memory.notes)
}
