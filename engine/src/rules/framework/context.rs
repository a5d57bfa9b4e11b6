//! What a rule may know beside objects: the time, its settings and its own notes.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::Deref;

use crate::reads::{Reader, Reads};
use crate::rules::openshift::kinds::hypershift::HostedCluster;
use crate::{CaseId, Name, Object, Query, RuleInfo, RuleSettings, Span, State, Time};

/// The annotation with which a person asks for an object to be left alone.
pub(crate) const PAUSED: &str = "driftlog/paused";

/// A version, and the one that replaced it.
pub(crate) type Transition = [std::sync::Arc<Object>; 2];

pub(crate) struct Context<'a> {
    reader: Reader<'a>,
    rule: &'static RuleInfo,
    subject: &'a Object,
    changes: &'a [Transition],
    notes: RefCell<BTreeMap<Name, String>>,
    wake: Cell<Option<Time>>,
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
        let notes = notes_of(state, rule, subject).cloned().unwrap_or_default();
        Context { reader, rule, subject, changes, notes: RefCell::new(notes), wake: Cell::new(None) }
    }

    /// What was read, the subject's notes as they now stand, and when to evaluate again.
    pub fn finish(self) -> (Reads, BTreeMap<Name, String>, Option<Time>) {
        (self.reader.into_reads(), self.notes.into_inner(), self.wake.get())
    }

    /// For stamping a note or a patch. To compare with a time, use [`Context::has_passed`].
    pub fn now(&self) -> Time {
        self.state.time()
    }

    /// If the answer is no, the subject is evaluated again at that time.
    pub fn has_passed(&self, time: Time) -> bool {
        if self.now() < time && time < Time::MAX {
            self.wake.set(Some(self.wake.get().map_or(time, |earlier| earlier.min(time))));
        }
        time <= self.now()
    }

    pub fn rule(&self) -> &'static RuleInfo {
        self.rule
    }

    /// The subject's changes in this batch, oldest first. Each is shown once: what a rule learns from one, it must note.
    pub fn changes(&self) -> impl Iterator<Item = &'a Transition> {
        self.changes.iter().filter(|versions| versions.iter().all(|version| version.uid() == self.subject.uid()))
    }

    pub fn settings(&self) -> &'a RuleSettings {
        self.state.ledger.settings.rule(self.rule.name)
    }

    pub fn grace(&self) -> Span {
        self.state.ledger.settings.grace_of(self.rule)
    }

    /// Whether the rule has a finding, a note or a command on the subject.
    pub fn has_case(&self) -> bool {
        self.state.ledger.cases.contains_key(&CaseId::new(self.rule.name, self.subject.key()))
    }

    /// When the subject's present fault was first seen.
    pub fn fault_seen_at(&self) -> Time {
        let case = self.state.ledger.cases.get(&CaseId::new(self.rule.name, self.subject.key()));
        let finding = case.and_then(|case| case.finding.as_ref()).filter(|f| f.subject.uid == self.subject.uid());
        finding.map_or(self.now(), |finding| finding.first_seen)
    }

    /// A note that this rule keeps on one of its subjects.
    pub fn note(&self, object: &Object, name: &str) -> Option<String> {
        if object.key() == self.subject.key() {
            return self.notes.borrow().get(name).cloned();
        }
        self.note_query(Query::one(object.key()));
        notes_of(self.state, self.rule, object)?.get(name).cloned()
    }

    /// Keeps a note on the subject for as long as that object lives.
    pub fn remember(&self, name: &str, value: impl ToString) {
        self.notes.borrow_mut().insert(name.into(), value.to_string());
    }

    pub fn forget(&self, name: &str) {
        self.notes.borrow_mut().remove(name);
    }

    /// Whether a person asked for the object to be left alone.
    pub fn is_hands_off(&self, object: &'a Object) -> bool {
        let paused_until = self.see::<HostedCluster>(object).and_then(|cluster| cluster.paused_until());
        object.meta().is_ok_and(|meta| meta.annotation(PAUSED).is_some())
            || paused_until.is_some_and(|until| !self.has_passed(until))
    }
}

fn notes_of<'a>(state: &'a State, rule: &RuleInfo, object: &Object) -> Option<&'a BTreeMap<Name, String>> {
    let memory = &state.ledger.cases.get(&CaseId::new(rule.name, object.key()))?.memory;
    (memory.uid == object.uid() || rule.notes_outlive.is_some()).then_some(&memory.notes)
}
