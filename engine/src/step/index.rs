//! What the engine derives to avoid work: who read what, who waits for when, and who wants which change.
//! None of it is stored.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;

use super::evaluate::Draft;
use super::interests::Interests;
use crate::reads::Reads;
use crate::reads::{News, Readers};
use crate::rules::framework::Transition;
use crate::state::Case;
use crate::{
    CaseId, Change, CommandState, Id, Mode, Name, Object, ObjectKey, Query, RuleInfo, Settings, State, Time, Version,
};

#[derive(Default)]
struct Tracked {
    reads: Reads,
    timer: Option<Time>,
}

/// The order of the hash maps must never reach a decision.
#[derive(Default)]
pub(super) struct Index {
    dirty: BTreeSet<CaseId>,
    /// For dirty cases only, so it is empty between steps.
    changes: BTreeMap<CaseId, Vec<Transition>>,
    interests: Interests,
    tracked: HashMap<CaseId, Tracked>,
    readers: Readers,
    timers: BTreeSet<(Time, CaseId)>,
    /// The case that has a remedy for a change, and those that want the same change and wait.
    claims: HashMap<Id, CaseId>,
    waiting: HashMap<Id, BTreeSet<CaseId>>,
}

impl Index {
    pub fn new(state: &State) -> Index {
        let mut index = Index::default();
        index.follow(&state.ledger.settings);
        for (id, case) in &state.ledger.cases {
            index.update_claims(id, None, case);
        }
        index.touch_all(state);
        index
    }

    pub fn follow(&mut self, settings: &Settings) {
        self.interests = Interests::under(settings);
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
        if let Some(concerns) = rule.prefilter.filter(|_| state.ledger.settings.mode_of(rule.name) != Mode::Off) {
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
        let Index { interests, dirty, changes, tracked, readers, .. } = self;
        let (key, replaced) = (object.key(), previous.filter(|_| !change.removes()));
        let (interest, mut id) = (interests.by_kind.get(&key.kind), CaseId::new("", key));
        let named = interest.iter().flat_map(|interest| &interest.judges).map(|rule| (*rule, true));
        let any_kind = interests.in_any_kind.iter().map(|&(rule, is_on)| {
            let concerns = rule.prefilter.filter(|_| is_on && !change.removes());
            (rule, concerns.is_some_and(|concerns| concerns(object, previous.map(|it| &**it))))
        });
        for (rule, is_subject) in named.chain(any_kind) {
            id.rule = Name::new_static(rule.name);
            if is_subject || tracked.contains_key(&id) || state.ledger.cases.contains_key(&id) {
                if let Some(replaced) = replaced.filter(|_| rule.reads_changes) {
                    changes.entry(id.clone()).or_default().extend(crate::redact::transition(replaced, object));
                }
                dirty.insert(id.clone());
            }
        }
        let Some(interest) = interest else { return };
        if interest.is_selected_by_term {
            dirty.extend(readers.by_terms(previous.map(|it| &**it), Some(&**object).filter(|_| !change.removes())));
        }
        self.touch_readers_of(key, if replaced.is_some() { News::NewVersion } else { News::CameOrWent });
    }

    pub fn take_changes(&mut self, id: &CaseId) -> Vec<Transition> {
        self.changes.remove(id).unwrap_or_default()
    }

    pub fn touch_readers_of(&mut self, key: &ObjectKey, news: News) {
        let of_kind = |namespace| Query::all(key.kind.clone(), namespace);
        for query in [Query::one(key), of_kind(Some(&key.namespace)), of_kind(None)] {
            self.dirty.extend(self.readers.of(&query, news));
        }
    }

    pub fn next_timer(&self) -> Option<Time> {
        self.timers.first().map(|(time, _)| *time)
    }

    pub fn fire_timers(&mut self, now: Time) {
        self.dirty.extend(self.timers.iter().take_while(|(time, _)| *time <= now).map(|(_, id)| id.clone()));
    }

    pub fn set_reads(&mut self, id: &CaseId, reads: &Reads) {
        let tracked = self.tracked.entry(id.clone()).or_default();
        if tracked.reads != *reads {
            self.readers.replace(id, &tracked.reads, reads);
            tracked.reads.clone_from(reads);
        }
    }

    /// Keeps what a finished case read and when it is next due.
    pub fn record(&mut self, id: CaseId, Draft { reads, wake, .. }: Draft) {
        let old = self.tracked.remove(&id).unwrap_or_default();
        self.readers.replace(&id, &old.reads, &reads);
        if old.timer != wake {
            old.timer.iter().for_each(|timer| _ = self.timers.remove(&(*timer, id.clone())));
            self.timers.extend(wake.map(|time| (time, id.clone())));
        }
        if !reads.queries.is_empty() || wake.is_some() {
            self.tracked.insert(id, Tracked { reads, timer: wake });
        }
    }

    /// Rules with the kinds that they found unknown, in no order.
    pub fn lacking(&self) -> impl Iterator<Item = (Name, Vec<Name>)> {
        let lacking = self.tracked.iter().filter(|(_, tracked)| !tracked.reads.lacking.is_empty());
        lacking.map(|(id, tracked)| {
            (id.rule.clone(), tracked.reads.lacking.iter().map(|kind| kind.name.clone()).collect())
        })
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
}
