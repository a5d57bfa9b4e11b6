//! Tracks which cases are dirty and must be evaluated again.
//!
//! After each evaluation it keeps what the case read and when it asked to be woken. A change to one of those objects,
//! or that time, marks the case dirty.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::rules_by_kind::{AnyKindRule, RulesByKind};
use crate::reads::{ChangeKind, ReadIndex, Reads};
use crate::redact::versions_to_compare;
use crate::rules::framework::{SeenEvent, Signals};
use crate::{CaseId, Mode, Name, ObjectKey, Query, RuleInfo, Settings, Skipped, State, Time, Version};

/// No decision may depend on the order of the hash maps.
#[derive(Default)]
pub(super) struct Scheduler {
    dirty: BTreeSet<CaseId>,
    /// The events of this batch that each dirty case is to see.
    signals: BTreeMap<CaseId, Signals>,
    rules: RulesByKind,
    /// The rules that have cases which the settings no longer give them. Events must still reach those cases, or a
    /// running engine would end them later than one that is rebuilt from a checkpoint, as in `verify`.
    rules_with_leftovers: BTreeSet<Name>,
    dependencies: HashMap<CaseId, Dependencies>,
    /// The reads in `dependencies`, indexed by query.
    readers: ReadIndex<CaseId>,
    /// The timers in `dependencies`, earliest first.
    timers: BTreeSet<(Time, CaseId)>,
}

/// What makes a case dirty.
#[derive(Default)]
struct Dependencies {
    reads: Reads,
    timer: Option<Time>,
}

impl Scheduler {
    /// A scheduler in which every case is dirty.
    pub fn new(state: &State) -> Scheduler {
        let mut scheduler = Scheduler::default();
        scheduler.use_settings(state);
        scheduler.mark_all_dirty(state);
        scheduler
    }

    pub fn use_settings(&mut self, state: &State) {
        let settings = &state.ledger.settings;
        self.rules = RulesByKind::new(settings);
        let leftovers = state.ledger.cases.keys().filter(|id| is_leftover(id, settings));
        self.rules_with_leftovers = leftovers.map(|id| id.rule.clone()).collect();
    }

    pub fn has_dirty(&self) -> bool {
        !self.dirty.is_empty()
    }

    pub fn pop_dirty(&mut self) -> Option<CaseId> {
        self.dirty.pop_first()
    }

    pub fn take_signals(&mut self, id: &CaseId) -> Signals {
        self.signals.remove(id).unwrap_or_default()
    }

    /// Tells a case that the recording has missed events.
    pub fn signal_gap(&mut self, id: &CaseId) {
        self.signals.entry(id.clone()).or_default().follows_gap = true;
        self.mark_dirty(id);
    }

    /// Marks a case, unless its rule has nothing on that subject and waits for nothing.
    pub fn mark_dirty_if_followed(&mut self, state: &State, id: &CaseId) {
        if self.dependencies.contains_key(id) || state.ledger.cases.contains_key(id) {
            self.mark_dirty(id);
        }
    }

    pub fn mark_dirty(&mut self, id: &CaseId) {
        self.dirty.insert(id.clone());
    }

    pub fn mark_all_dirty(&mut self, state: &State) {
        for rule in state.ledger.settings.all_rules() {
            self.mark_rule_dirty(state, rule);
        }
        // A store can also have cases of a rule that this build does not have.
        self.dirty.extend(state.ledger.cases.keys().cloned());
        // A case that only waits for a time must lose its timer if its rule is now off.
        self.dirty.extend(self.dependencies.keys().cloned());
    }

    /// Marks every subject of a rule.
    pub fn mark_rule_dirty(&mut self, state: &State, rule: &RuleInfo) {
        let subjects = rule.subject_kinds().flat_map(|kind| state.select(&Query::all(kind.clone(), None)));
        self.dirty.extend(subjects.map(|version| CaseId::new(rule.name, version.object.key())));
        self.mark_candidates_dirty(state, rule, state.objects());
    }

    /// Marks the cases that a rule has in the ledger, and those of `candidates` that pass its prefilter.
    pub fn mark_candidates_dirty<'a>(
        &mut self,
        state: &State,
        rule: &RuleInfo,
        candidates: impl Iterator<Item = &'a Version>,
    ) {
        if let Some(prefilter) = rule.prefilter
            && state.ledger.settings.mode_of(rule.name) != Mode::Off
        {
            let subjects = candidates.filter(|version| prefilter(&version.object, None));
            self.dirty.extend(subjects.map(|version| CaseId::new(rule.name, version.object.key())));
        }
        self.dirty.extend(state.ledger.cases.keys().filter(|id| id.rule == rule.name).cloned());
    }

    /// Marks the cases that an event affects: those with its object as their subject, and those that read the object.
    pub fn object_changed(&mut self, state: &State, event: &SeenEvent) {
        let key = event.object.key();
        let before = event.previous.as_deref();
        let after = if event.change.removes() { None } else { Some(&*event.object) };
        let is_update = before.is_some() && after.is_some();

        let leftovers = self.rules_with_leftovers.iter().map(|rule| CaseId::new(rule, key));
        self.dirty.extend(leftovers.filter(|id| state.ledger.cases.contains_key(id)));

        // This runs for every event, so one id is reused for all the rules.
        let mut id = CaseId::new("", key);
        let mut compared = None;
        let mut mark_case_of = |rule: &'static RuleInfo, is_subject: bool| {
            id.rule = Name::new_static(rule.name);
            if !is_subject && !self.dependencies.contains_key(&id) && !state.ledger.cases.contains_key(&id) {
                return;
            }
            if let Some(previous) = event.updated_from().filter(|_| rule.reads_changes) {
                let versions = compared.get_or_insert_with(|| versions_to_compare(previous, &event.object));
                self.signals.entry(id.clone()).or_default().changes.extend(versions.clone());
            }
            self.dirty.insert(id.clone());
        };
        for &AnyKindRule { rule, is_on } in &self.rules.any_kind {
            let passes = |object| rule.prefilter.is_some_and(|prefilter| prefilter(object, before));
            mark_case_of(rule, is_on && after.is_some_and(passes));
        }

        let users = self.rules.named.get(&key.kind);
        for rule in users.iter().flat_map(|users| &users.subject_of) {
            mark_case_of(rule, true);
        }
        if users.is_some_and(|users| users.is_looked_up_by_label) {
            self.dirty.extend(self.readers.by_label_or_owner(before, after));
        }
        let change = if is_update { ChangeKind::Updated } else { ChangeKind::AddedOrRemoved };
        self.dirty.extend(self.readers.of_key(key, change));
        self.route(state, event);
    }

    /// Gives the event to the cases that each rule's router names.
    fn route(&mut self, state: &State, event: &SeenEvent) {
        for &AnyKindRule { rule, is_on } in &self.rules.any_kind {
            let Some(router) = rule.router.filter(|_| is_on) else { continue };
            let is_followed = |subject: &ObjectKey| {
                let id = CaseId::new(rule.name, subject);
                state.ledger.cases.contains_key(&id) || self.signals.contains_key(&id)
            };
            for subject in router(state, event, &is_followed) {
                let id = CaseId::new(rule.name, &subject);
                self.signals.entry(id.clone()).or_default().routed.push(event.clone());
                self.dirty.insert(id);
            }
        }
    }

    /// Marks the cases that may have read the notes of this one: the other cases of its rule that read its subject.
    pub fn notes_changed(&mut self, id: &CaseId) {
        let readers = self.readers.of_key(&id.subject, ChangeKind::Updated);
        self.dirty.extend(readers.filter(|reader| reader.rule == id.rule && reader != id));
    }

    pub fn next_timer(&self) -> Option<Time> {
        self.timers.first().map(|(time, _)| *time)
    }

    /// Marks the cases whose timer is due. A timer stays until its case's dependencies are set again.
    pub fn fire_timers(&mut self, now: Time) {
        self.dirty.extend(self.timers.iter().take_while(|(time, _)| *time <= now).map(|(_, id)| id.clone()));
    }

    /// Records what a rule has just read, so that a note which changes later in this batch marks the case again.
    pub fn set_reads(&mut self, id: &CaseId, reads: &Reads) {
        let dependencies = self.dependencies.entry(id.clone()).or_default();
        if dependencies.reads != *reads {
            self.readers.replace(id, &dependencies.reads, reads);
            dependencies.reads.clone_from(reads);
        }
    }

    /// Records all that a case depends on, once the work on it is finished.
    pub fn set_dependencies(&mut self, id: CaseId, reads: Reads, timer: Option<Time>) {
        let old = self.dependencies.remove(&id).unwrap_or_default();
        self.readers.replace(&id, &old.reads, &reads);
        if old.timer != timer {
            if let Some(time) = old.timer {
                self.timers.remove(&(time, id.clone()));
            }
            if let Some(time) = timer {
                self.timers.insert((time, id.clone()));
            }
        }
        if !reads.queries.is_empty() || timer.is_some() {
            self.dependencies.insert(id, Dependencies { reads, timer });
        }
    }

    /// For each case that looked for a kind which is not recorded, its rule and those kinds, in no particular order.
    pub fn unknown_kinds(&self) -> impl Iterator<Item = Skipped> {
        let affected = self.dependencies.iter().filter(|(_, dependencies)| !dependencies.reads.lacking.is_empty());
        affected.map(|(id, dependencies)| Skipped {
            rule: id.rule.clone(),
            needs: dependencies.reads.lacking.iter().map(|kind| kind.name.clone()).collect(),
        })
    }
}

/// Whether the case's rule was removed, or was given subjects of another kind.
fn is_leftover(id: &CaseId, settings: &Settings) -> bool {
    let has_other_subjects =
        |rule: &RuleInfo| rule.program.is_some_and(|program| !program.has_subjects_of(&id.subject.kind));
    settings.rule_named(&id.rule).is_none_or(has_other_subjects)
}
