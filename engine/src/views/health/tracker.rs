//! Follows the health of each object through a replay, with the same verdicts as a [`Health`](super::Health) report.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::is_judged;
use super::report::{expects_status, is_only_starting, never_reconciled};
use super::row::{HealthRow, Unhealthy, Verdict};
use super::sign::{HealthStatus, MAX_SYMPTOMS, Symptom};
use crate::{Entry, Kind, Name, ObjectKey, Query, State, Time, View, ViewTracker};

/// How one object is doing. A workload has the worst status of its parts.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ObjectHealth {
    /// It is `Unknown` for a kind that has no health.
    pub status: HealthStatus,
    /// The symptoms that give it that status, its own first.
    pub symptoms: Vec<Symptom>,
    /// The other object that a report lists it under, such as the Deployment of a pod.
    pub part_of: Option<ObjectKey>,
}

/// Keeps the rows of the `health` view current, and judges single objects by them.
pub struct HealthTracker {
    rows: ViewTracker,
    /// The unhealthy parts of each workload. An object that belongs to none is its own workload.
    parts: HashMap<ObjectKey, BTreeMap<ObjectKey, Unhealthy>>,
    workload_of: HashMap<ObjectKey, ObjectKey>,
    unjudged: HashMap<Kind, Unjudged>,
}

/// The objects of one kind that say nothing of their health.
#[derive(Default)]
struct Unjudged {
    unknown: HashSet<ObjectKey>,
    without_status: HashMap<ObjectKey, Time>,
    expects_status: bool,
}

impl HealthTracker {
    /// Starts from a state.
    pub fn new(state: &State) -> HealthTracker {
        HealthTracker {
            rows: ViewTracker::new(&[View::Health], state),
            parts: HashMap::default(),
            workload_of: HashMap::default(),
            unjudged: HashMap::default(),
        }
    }

    /// Like [`HealthTracker::new`], for a caller that asks only about the objects of some namespaces. The empty name
    /// stands for the cluster-scoped objects.
    pub fn in_namespaces(state: &State, namespaces: BTreeSet<Name>) -> HealthTracker {
        // A custom resource can be a part of one in another namespace, and is compared with all others of its kind.
        let bears_on_them = move |key: &ObjectKey| namespaces.contains(&key.namespace) || !key.kind.is_built_in();
        let mut tracker = HealthTracker::new(state);
        tracker.rows.restrict(Arc::new(bears_on_them));
        tracker
    }

    /// Takes note of an entry. Call [`HealthTracker::update`] before asking about an object.
    pub fn apply(&mut self, entry: &Entry) {
        self.rows.apply(entry);
    }

    /// Catches up with the state after the last entry, and returns the objects whose health may have changed.
    pub fn update(&mut self, state: &State) -> BTreeSet<ObjectKey> {
        let mut changed = BTreeSet::new();
        let mut kinds_to_count = BTreeSet::new();
        for change in Vec::from_iter(self.rows.changes(state, state.time())) {
            let key = change.key;
            let verdict = change.row.and_then(|row| row.stored::<HealthRow>()?.verdict);
            changed.extend(self.remove(&key));
            changed.extend(verdict.and_then(|verdict| self.insert(&key, verdict)));
            if self.unjudged.get(&key.kind).is_some_and(|unjudged| !unjudged.without_status.is_empty()) {
                kinds_to_count.insert(key.kind.clone());
            }
            changed.insert(key);
        }

        for kind in kinds_to_count {
            let all = state.select(&Query::all(kind.clone(), None)).len();
            let unjudged = self.unjudged.entry(kind).or_default();
            let judged = all.saturating_sub(unjudged.unknown.len());
            let is_expected = expects_status(judged as u64, unjudged.without_status.len() as u64);
            if std::mem::replace(&mut unjudged.expects_status, is_expected) != is_expected {
                changed.extend(unjudged.without_status.keys().cloned());
            }
        }
        changed
    }

    /// Forgets the object's verdict, and returns the workload that it was a part of.
    fn remove(&mut self, key: &ObjectKey) -> Option<ObjectKey> {
        if let Some(unjudged) = self.unjudged.get_mut(&key.kind) {
            unjudged.unknown.remove(key);
            unjudged.without_status.remove(key);
        }
        let workload = self.workload_of.remove(key)?;
        let parts = self.parts.get_mut(&workload)?;
        parts.remove(key);
        if parts.is_empty() {
            self.parts.remove(&workload);
        }
        Some(workload)
    }

    /// Keeps the object's verdict, and returns the workload that it is a part of.
    fn insert(&mut self, key: &ObjectKey, verdict: Verdict) -> Option<ObjectKey> {
        match verdict {
            Verdict::Unknown => {
                self.unjudged.entry(key.kind.clone()).or_default().unknown.insert(key.clone());
                None
            }
            Verdict::NoStatus(since) => {
                self.unjudged.entry(key.kind.clone()).or_default().without_status.insert(key.clone(), since);
                None
            }
            Verdict::Unhealthy(part) => {
                let workload = part.workload.clone();
                self.workload_of.insert(key.clone(), workload.clone());
                self.parts.entry(workload.clone()).or_default().insert(key.clone(), part);
                Some(workload)
            }
        }
    }

    /// How an object is doing in the state of the last update. It is `None` if neither it nor a part of it exists.
    pub fn health_of(&self, key: &ObjectKey, state: &State) -> Option<ObjectHealth> {
        let workload = self.workload_of.get(key).unwrap_or(key);
        let Some(parts) = self.parts.get(workload) else {
            return state.get(key).map(|_| self.without_unhealthy_part(key, state));
        };

        let is_part = workload != key;
        let mut counted = Vec::from_iter(parts.get(key));
        if !is_part {
            counted.extend(parts.iter().filter(|(other, _)| *other != key).map(|(_, part)| part));
        }
        let worst = counted.iter().map(|part| part.status).min()?;
        let symptoms = counted.iter().filter(|part| part.status == worst).flat_map(|part| &part.symptoms);
        let is_excused = worst == HealthStatus::Failing && is_only_starting(parts.iter(), state.time());
        Some(ObjectHealth {
            status: if is_excused { HealthStatus::Progressing } else { worst },
            symptoms: symptoms.take(MAX_SYMPTOMS).cloned().collect(),
            part_of: is_part.then(|| workload.clone()),
        })
    }

    fn without_unhealthy_part(&self, key: &ObjectKey, state: &State) -> ObjectHealth {
        let unjudged = self.unjudged.get(&key.kind);
        let no_status_since = unjudged.and_then(|unjudged| unjudged.without_status.get(key));
        let is_unknown = !is_judged(&key.kind, state) || unjudged.is_some_and(|it| it.unknown.contains(key));
        let (status, symptoms) = match no_status_since {
            Some(since) if unjudged.is_some_and(|unjudged| unjudged.expects_status) => {
                (HealthStatus::Failing, never_reconciled(key, *since).symptoms)
            }
            None if !is_unknown => (HealthStatus::Healthy, Vec::new()),
            _ => (HealthStatus::Unknown, Vec::new()),
        };
        ObjectHealth { status, symptoms, part_of: None }
    }
}
