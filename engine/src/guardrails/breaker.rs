//! The circuit breaker. A rule that wants to change most of its subjects at once probably has a bug or a wrong
//! setting, so its commands wait for approval.

use std::collections::VecDeque;
use std::hash::Hash;

use foldhash::HashMap;

use super::{GuardResult, PendingWrite, hold};
use crate::state::{RECENT_WRITES, RecentWrite};
use crate::step::case_map::CaseMap;
use crate::{CaseId, Guard, Hold, Id, Impact, Name, ObjectKey, Remedy, Time};

pub(super) fn check(write: &PendingWrite) -> GuardResult {
    if write.remedy.impact == Impact::Routine {
        return Ok(Some("skipped: it touches only driftlog's own fields".into()));
    }
    if write.remedy.approval().is_some() {
        return Ok(Some("skipped: a person approved it".into()));
    }

    let counts = write.counters.breaker.rules.get(&write.id.rule);
    let changes = counts.map_or(0, RuleCounts::changes);
    let subjects = counts.map_or(0, |counts| counts.subjects);
    let share = format!("the rule changes {changes} of its {subjects} subjects");
    let limit = &write.limits().breaker;
    if changes > limit.subjects && changes * 100 > subjects * limit.percent {
        return Err(hold(Guard::Breaker, format!("until a person approves it: {share} at once")));
    }
    Ok(Some(share))
}

/// The hold of a remedy that has tripped the breaker. It stays even when approvals of others bring the share down.
pub(super) fn tripped_hold(remedy: &Remedy) -> Hold {
    match &remedy.hold {
        Some(earlier) if earlier.guard == Guard::Breaker => earlier.clone(),
        _ => hold(Guard::Breaker, "until a person approves it: the breaker tripped"),
    }
}

/// How many subjects each rule has and is changing. No decision may depend on the order of the hash maps.
#[derive(Default)]
pub(crate) struct BreakerCounters {
    rules: HashMap<Name, RuleCounts>,
    /// The cases whose rule applies to their subject.
    applying: CaseMap<()>,
    /// The writes that still count, oldest first.
    recent_writes: VecDeque<RecentWrite>,
}

#[derive(Default)]
struct RuleCounts {
    /// How many objects the rule applies to.
    subjects: usize,
    /// For each subject, the change that the rule would make without approval.
    wanted: HashMap<ObjectKey, Id>,
    /// The subjects of the recent writes.
    written: Multiset<ObjectKey>,
    /// The changes in `wanted` whose subject is not in `written`.
    upcoming: Multiset<Id>,
}

impl RuleCounts {
    /// Recent writes and the plans of pending findings count too, or faults that open one by one would stay under the
    /// limit. Many subjects that want the same change count once, because that is one write.
    fn changes(&self) -> usize {
        self.written.distinct() + self.upcoming.distinct()
    }
}

impl BreakerCounters {
    /// Records whether a rule applies to a subject, and the change that it would make to it without approval.
    pub fn set_verdict(&mut self, id: &CaseId, applies: bool, wanted: Option<&Id>) {
        let rule = self.rules.entry(id.rule.clone()).or_default();
        let applied_before = if applies { self.applying.insert(id, ()) } else { self.applying.remove(id) }.is_some();
        rule.subjects = rule.subjects + usize::from(applies) - usize::from(applied_before);

        let wanted_before = match wanted {
            Some(change) => rule.wanted.insert(id.subject.clone(), change.clone()),
            None => rule.wanted.remove(&id.subject),
        };
        if wanted_before.as_ref() == wanted || rule.written.contains(&id.subject) {
            return;
        }
        if let Some(change) = &wanted_before {
            rule.upcoming.remove(change);
        }
        if let Some(change) = wanted {
            rule.upcoming.add(change);
        }
    }

    pub(super) fn add_write(&mut self, written: &RecentWrite) {
        if written.impact == Impact::Routine {
            return;
        }
        self.recent_writes.push_back(written.clone());
        let rule = self.rules.entry(written.case.rule.clone()).or_default();
        let subject = &written.case.subject;
        if !rule.written.contains(subject)
            && let Some(change) = rule.wanted.get(subject)
        {
            rule.upcoming.remove(change);
        }
        rule.written.add(subject);
    }

    pub(super) fn advance_to(&mut self, now: Time) {
        while let Some(written) = self.recent_writes.pop_front_if(|written| now - written.at >= RECENT_WRITES) {
            let rule = self.rules.entry(written.case.rule).or_default();
            let subject = &written.case.subject;
            rule.written.remove(subject);
            if !rule.written.contains(subject)
                && let Some(change) = rule.wanted.get(subject)
            {
                rule.upcoming.add(change);
            }
        }
    }
}

/// A set that counts how often each value was added.
struct Multiset<T>(HashMap<T, usize>);

impl<T> Default for Multiset<T> {
    fn default() -> Multiset<T> {
        Multiset(HashMap::default())
    }
}

impl<T: Clone + Eq + Hash> Multiset<T> {
    fn distinct(&self) -> usize {
        self.0.len()
    }

    fn contains(&self, value: &T) -> bool {
        self.0.contains_key(value)
    }

    fn add(&mut self, value: &T) {
        *self.0.entry(value.clone()).or_default() += 1;
    }

    fn remove(&mut self, value: &T) {
        let Some(count) = self.0.get_mut(value) else { return };
        *count -= 1;
        if *count == 0 {
            self.0.remove(value);
        }
    }
}
