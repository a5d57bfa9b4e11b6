//! Tracks which cases are dirty and must be evaluated again.
//!
//! After each evaluation it keeps what the case read and when it asked to be woken. A change to one of those objects,
//! or that time, marks the case dirty.

use std::collections::{BTreeMap, BTreeSet};

use super::case_map::CaseMap;
use super::dirty::DirtyCases;
use super::rules_by_kind::{AnyKindRule, RulesByKind};
use crate::reads::{ChangeKind, ReadIndex, Reads};
use crate::redact::versions_to_compare;
use crate::rules::framework::{SeenEvent, Signals};
use crate::{CaseId, Kind, Mode, Name, ObjectKey, Query, RuleInfo, Settings, Skipped, State, Time, Version};

/// No decision may depend on the order of the hash maps.
#[derive(Default)]
pub(super) struct Scheduler {
    dirty: DirtyCases,
    /// The events of this batch that each dirty case is to see.
    signals: BTreeMap<CaseId, Signals>,
    rules: RulesByKind,
    /// The rules that have cases which the settings no longer give them. Events must still reach those cases, or a
    /// running engine would end them later than one that is rebuilt from a checkpoint, as in `verify`.
    rules_with_leftovers: BTreeSet<Name>,
    dependencies: CaseMap<Dependencies>,
    /// The queries in `dependencies`, indexed by query.
    readers: ReadIndex<CaseId>,
    /// The timers in `dependencies`, earliest first.
    timers: BTreeSet<(Time, CaseId)>,
}

/// What makes a case dirty.
#[derive(Default)]
struct Dependencies {
    /// Most cases read only their subject. That query is not indexed, since the subject's events find the case anyway.
    reads_subject: bool,
    /// The other queries in order, each with the least change that can alter its answer.
    queries: Box<[(Query, ChangeKind)]>,
    /// See [`Reads::lacking`].
    lacking: Box<[Kind]>,
    timer: Option<Time>,
}

impl Dependencies {
    fn new(id: &CaseId, reads: &Reads, timer: Option<Time>) -> Dependencies {
        let of_subject = Query::one(&id.subject);
        let least =
            |query| if reads.presences.contains(query) { ChangeKind::AddedOrRemoved } else { ChangeKind::Updated };
        let others = reads.queries.iter().filter(|query| **query != of_subject);
        Dependencies {
            reads_subject: reads.queries.contains(&of_subject),
            queries: others.map(|query| (query.clone(), least(query))).collect(),
            lacking: reads.lacking.iter().cloned().collect(),
            timer,
        }
    }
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
        self.dirty.pop()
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
        if self.dependencies.get(id).is_some() || state.ledger.cases.contains_key(id) {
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
        self.dirty.extend(self.dependencies.iter().map(|(id, _)| id));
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
        let dependent = self.dependencies.of_subject(key);
        let mut mark_case_of = |rule: &'static RuleInfo, is_subject: bool| {
            id.rule = Name::new_static(rule.name);
            let is_dependent = dependent.binary_search_by(|(name, _)| name.cmp(&id.rule)).is_ok();
            if !is_subject && !is_dependent && !state.ledger.cases.contains_key(&id) {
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
        let readers_of_subject = dependent.iter().filter(|(_, dependencies)| dependencies.reads_subject);
        self.dirty.extend(readers_of_subject.map(|(rule, _)| CaseId { rule: rule.clone(), subject: key.clone() }));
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
        let timer = self.dependencies.get(id).and_then(|old| old.timer);
        self.replace_dependencies(id, Some(Dependencies::new(id, reads, timer)));
    }

    /// Records all that a case depends on, once the work on it is finished.
    pub fn set_dependencies(&mut self, id: &CaseId, reads: &Reads, timer: Option<Time>) {
        let has_any = !reads.queries.is_empty() || timer.is_some();
        self.replace_dependencies(id, has_any.then(|| Dependencies::new(id, reads, timer)));
    }

    fn replace_dependencies(&mut self, id: &CaseId, new: Option<Dependencies>) {
        let none = Dependencies::default();
        let [before, after] = [self.dependencies.get(id), new.as_ref()].map(|it| it.unwrap_or(&none));
        self.readers.replace(id, &before.queries, &after.queries);
        if before.timer != after.timer {
            if let Some(time) = before.timer {
                self.timers.remove(&(time, id.clone()));
            }
            if let Some(time) = after.timer {
                self.timers.insert((time, id.clone()));
            }
        }
        match new {
            Some(new) => self.dependencies.insert(id, new),
            None => self.dependencies.remove(id),
        };
    }

    /// For each case that looked for a kind which is not recorded, its rule and those kinds, in no particular order.
    pub fn unknown_kinds(&self) -> impl Iterator<Item = Skipped> {
        let affected = self.dependencies.iter().filter(|(_, dependencies)| !dependencies.lacking.is_empty());
        affected.map(|(id, dependencies)| Skipped {
            rule: id.rule,
            needs: dependencies.lacking.iter().map(|kind| kind.name.clone()).collect(),
        })
    }
}

/// Whether the case's rule was removed, or was given subjects of another kind.
fn is_leftover(id: &CaseId, settings: &Settings) -> bool {
    let has_other_subjects =
        |rule: &RuleInfo| rule.program.is_some_and(|program| !program.has_subjects_of(&id.subject.kind));
    settings.rule_named(&id.rule).is_none_or(has_other_subjects)
}
