//! What the engine derives to avoid work: who read what, who waits for when, and who wants which change.
//! None of it is stored.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;

use super::evaluate::Draft;
use crate::rule::Transition;
use crate::state::Case;
use crate::{
    CaseId, Change, CommandState, Id, Kind, Mode, Name, Object, ObjectKey, Query, RuleInfo, State, Time, Version, rules,
};

#[derive(Default)]
struct Tracked {
    queries: BTreeSet<Query>,
    lacking: BTreeSet<Kind>,
    timer: Option<Time>,
}

/// For one rule: the subjects that it applies to, and the changes that it would make without asking.
#[derive(Default)]
pub(super) struct Tally {
    pub subjects: BTreeSet<ObjectKey>,
    pub wanted: BTreeMap<ObjectKey, Id>,
}

/// The hash maps are only ever looked up, so their order cannot reach a decision.
#[derive(Default)]
pub(super) struct Index {
    dirty: BTreeSet<CaseId>,
    /// For dirty cases only, so it is empty between steps.
    changes: BTreeMap<CaseId, Vec<Transition>>,
    tracked: BTreeMap<CaseId, Tracked>,
    readers: HashMap<Query, BTreeSet<CaseId>>,
    timers: BTreeSet<(Time, CaseId)>,
    /// The case that has a remedy for a change, and those that want the same change and wait.
    claims: HashMap<Id, CaseId>,
    waiting: HashMap<Id, BTreeSet<CaseId>>,
    tallies: HashMap<Name, Tally>,
}

impl Index {
    pub fn new(state: &State) -> Index {
        let mut index = Index::default();
        for (id, case) in &state.ledger.cases {
            index.update_claims(id, None, case);
        }
        index.touch_all(state);
        index
    }

    pub fn has_dirty(&self) -> bool {
        !self.dirty.is_empty()
    }

    pub fn pop_dirty(&mut self) -> Option<CaseId> {
        self.dirty.pop_first()
    }

    pub fn touch(&mut self, id: &CaseId) {
        self.dirty.insert(id.clone());
    }

    pub fn touch_all(&mut self, state: &State) {
        state.ledger.settings.all_rules().for_each(|rule| self.touch_rule(state, rule));
        // A store can have cases of a rule that this build lacks.
        self.dirty.extend(state.ledger.cases.keys().cloned());
    }

    pub fn touch_rule(&mut self, state: &State, rule: &RuleInfo) {
        let subjects = rule.subject_kinds().flat_map(|kind| state.select(&Query::all(kind.clone(), None)));
        self.dirty.extend(subjects.map(|version| CaseId::new(rule.name, version.object.key())));
        self.touch_concerned(state, rule, state.objects());
    }

    /// A rule's cases, and those of `versions` that concern it if it is for any kind.
    pub fn touch_concerned<'a>(&mut self, state: &State, rule: &RuleInfo, versions: impl Iterator<Item = &'a Version>) {
        if let Some(concerns) = rule.concerns.filter(|_| state.ledger.settings.mode_of(rule.name) != Mode::Off) {
            let concerned = versions.filter(|version| concerns(&version.object, None));
            self.dirty.extend(concerned.map(|version| CaseId::new(rule.name, version.object.key())));
        }
        self.dirty.extend(state.ledger.cases.keys().filter(|id| id.rule == rule.name).cloned());
    }

    pub fn object_changed(
        &mut self,
        state: &State,
        object: &Arc<Object>,
        change: Change,
        previous: Option<&Arc<Object>>,
    ) {
        let (key, settings) = (object.key(), &state.ledger.settings);
        let (mut is_read, mut is_selected_by_label) = (key.kind == rules::UPGRADES.kind, false);
        for rule in settings.all_rules() {
            let mut is_subject = rule.concerns.is_some_and(|concerns| {
                !change.removes()
                    && settings.mode_of(rule.name) != Mode::Off
                    && concerns(object, previous.map(|it| &**it))
            });
            for need in rule.needs.iter().filter(|need| need.kind == key.kind) {
                (is_read, is_subject) = (true, is_subject || need.is_subject);
                is_selected_by_label |= need.by_label;
            }
            let id = || CaseId::new(rule.name, key);
            is_subject = is_subject || rule.is_for_any_kind() && self.has_stake(state, &id());
            if let Some(previous) = previous.filter(|_| is_subject && rule.sees_changes && !change.removes()) {
                self.changes.entry(id()).or_default().push([previous.clone(), object.clone()]);
            }
            if is_subject {
                self.dirty.insert(id());
            }
        }
        if is_read {
            self.touch_readers_of(key);
        }
        if is_selected_by_label {
            let metas = [Some(object), previous].into_iter().flatten().filter_map(|object| object.meta().ok());
            for (label, value) in metas.flat_map(|meta| meta.labels.iter()) {
                for query in [None, Some(value.as_str())].map(|value| Query::labelled(key.kind.clone(), label, value)) {
                    self.touch_readers(&query);
                    self.touch_readers(&Query { namespace: Some(key.namespace.clone()), ..query });
                }
            }
        }
    }

    fn has_stake(&self, state: &State, id: &CaseId) -> bool {
        state.ledger.cases.contains_key(id) || self.tracked.contains_key(id)
    }

    pub fn take_changes(&mut self, id: &CaseId) -> Vec<Transition> {
        self.changes.remove(id).unwrap_or_default()
    }

    pub fn touch_readers_of(&mut self, key: &ObjectKey) {
        self.touch_readers(&Query::one(key));
        self.touch_readers(&Query::all(key.kind.clone(), Some(&key.namespace)));
        self.touch_readers(&Query::all(key.kind.clone(), None));
    }

    fn touch_readers(&mut self, query: &Query) {
        self.dirty.extend(self.readers.get(query).into_iter().flatten().cloned());
    }

    pub fn next_timer(&self) -> Option<Time> {
        self.timers.first().map(|(time, _)| *time)
    }

    pub fn fire_timers(&mut self, now: Time) {
        self.dirty.extend(self.timers.iter().take_while(|(time, _)| *time <= now).map(|(_, id)| id.clone()));
    }

    pub fn set_queries(&mut self, id: &CaseId, queries: &BTreeSet<Query>) {
        let tracked = self.tracked.entry(id.clone()).or_default();
        if tracked.queries == *queries {
            return;
        }
        for query in tracked.queries.difference(queries) {
            if self.readers.get_mut(query).is_some_and(|readers| readers.remove(id) && readers.is_empty()) {
                self.readers.remove(query);
            }
        }
        for query in queries.difference(&tracked.queries) {
            self.readers.entry(query.clone()).or_default().insert(id.clone());
        }
        tracked.queries.clone_from(queries);
    }

    /// Keeps what a finished case read and when it is next due.
    pub fn record(&mut self, id: CaseId, draft: Draft) {
        self.set_queries(&id, &draft.reads.queries);
        if let Some(timer) = self.tracked.remove(&id).and_then(|tracked| tracked.timer) {
            self.timers.remove(&(timer, id.clone()));
        }
        self.timers.extend(draft.wake.map(|time| (time, id.clone())));
        if !draft.reads.queries.is_empty() || draft.wake.is_some() {
            let tracked = Tracked { queries: draft.reads.queries, lacking: draft.reads.lacking, timer: draft.wake };
            self.tracked.insert(id, tracked);
        }
    }

    /// Rules with the kinds that they found unknown.
    pub fn lacking(&self) -> impl Iterator<Item = (Name, Vec<Name>)> {
        let lacking = self.tracked.iter().filter(|(_, tracked)| !tracked.lacking.is_empty());
        lacking.map(|(id, tracked)| (id.rule.clone(), tracked.lacking.iter().map(|kind| kind.name.clone()).collect()))
    }

    pub fn update_claims(&mut self, id: &CaseId, old: Option<&Case>, new: &Case) {
        fn claimed(case: &Case) -> BTreeSet<&Id> {
            case.remedies.iter().filter(|r| r.state() != CommandState::Withdrawn).map(|r| &r.change).collect()
        }
        let (old, new) = (old.map(claimed).unwrap_or_default(), claimed(new));
        for change in old.difference(&new) {
            self.claims.remove(*change);
            self.dirty.extend(self.waiting.remove(*change).unwrap_or_default());
        }
        self.claims.extend(new.difference(&old).map(|change| ((*change).clone(), id.clone())));
    }

    /// Whether another case has a remedy for this change. If so, this case is touched when that one lets go.
    pub fn wait_if_claimed(&mut self, change: &Id, id: &CaseId) -> bool {
        let claimed = self.claims.get(change).is_some_and(|holder| holder != id);
        if claimed {
            self.waiting.entry(change.clone()).or_default().insert(id.clone());
        }
        claimed
    }

    pub fn tally(&self, rule: &str) -> Option<&Tally> {
        self.tallies.get(rule)
    }

    pub fn count(&mut self, id: &CaseId, applies: bool, wanted: Option<&Id>) {
        let tally = self.tallies.entry(id.rule.clone()).or_default();
        if applies {
            tally.subjects.insert(id.subject.clone());
        } else {
            tally.subjects.remove(&id.subject);
        }
        match wanted {
            Some(change) => tally.wanted.insert(id.subject.clone(), change.clone()),
            None => tally.wanted.remove(&id.subject),
        };
    }
}
