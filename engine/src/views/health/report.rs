//! Groups the rows of the `health` view by workload, so that twenty failing pods are one failing Deployment.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::row::{Failure, HealthRow};
use super::workload::NewestRevision;
use crate::views::{StateSummary, View, ViewRows};
use crate::{FieldChange, ObjectKey, Scope, Time, WatchStatus};

/// What is failing in a cluster, and what was looked at to find that out.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Health {
    /// What is failing. The oldest failure comes first.
    pub ailments: Vec<UnhealthyResource>,
    /// How many objects of each kind were looked at.
    pub checked: BTreeMap<String, u64>,
    /// The scopes that health reads and that could not be listed. A failure in them would not show.
    pub unseen: Vec<Scope>,
}

/// A failing workload together with its failing parts, or a failing object that belongs to no workload.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct UnhealthyResource {
    /// The workload, or the object itself.
    pub owner: ObjectKey,
    /// The earliest time that a symptom gives.
    pub since: Option<Time>,
    /// Each symptom with the object that shows it. Those of the owner come first.
    pub symptoms: Vec<(ObjectKey, Symptom)>,
    /// What the last rollout changed, if it is the newest revision that fails.
    pub rollout: Option<Rollout>,
}

/// One sign of failure, in the words of the object that reports it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Symptom {
    /// A condition such as `Degraded=True`, a pod's phase, or a container such as `container web`.
    pub state: String,
    /// One word such as `CrashLoopBackOff`. It may be empty.
    pub reason: String,
    /// The object's own explanation. It may be empty.
    pub message: String,
    /// When it began, if the object says.
    pub since: Option<Time>,
}

/// How a workload's failing revision differs from the one before.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Rollout {
    /// The number of the failing revision.
    pub revision: u64,
    /// The number of the revision before it.
    pub previous: u64,
    /// The differences between their pod templates.
    pub changes: Vec<FieldChange>,
}

impl Health {
    /// Groups the rows of [`View::Health`]. The summary must be of the same state as the rows.
    pub fn from_rows(rows: &ViewRows, summary: &StateSummary) -> Health {
        let mut failures = BTreeMap::<ObjectKey, Vec<_>>::new();
        let mut revisions = BTreeMap::new();
        for (key, stored) in rows.stored_values() {
            let Ok(row) = serde_json::from_value::<HealthRow>(stored) else { continue };
            if let Some(failure) = row.failure {
                failures.entry(failure.workload.clone()).or_default().push((key, failure));
            }
            if let Some(revision) = row.newest_revision {
                revisions.insert(key, revision);
            }
        }

        let grouped = failures.into_iter().map(|(owner, parts)| {
            let revision = revisions.remove(&owner);
            group(owner, parts, revision)
        });
        let mut ailments: Vec<_> = grouped.collect();
        ailments.sort_by_key(|resource| resource.since.unwrap_or(Time::MAX));

        let unseen = summary.ledger.coverage().filter(|(scope, coverage)| {
            let is_unlisted = coverage.status == WatchStatus::Forbidden || !coverage.known;
            is_unlisted && View::Health.reads(&scope.kind)
        });
        Health { ailments, checked: summary.checked.clone(), unseen: unseen.map(|(scope, _)| scope.clone()).collect() }
    }
}

fn group(owner: ObjectKey, parts: Vec<(&ObjectKey, Failure)>, revision: Option<NewestRevision>) -> UnhealthyResource {
    let is_failing = |revision: &NewestRevision| {
        let mut hashes = parts.iter().flat_map(|(_, failure)| &failure.revision_hashes);
        revision.lacks_ready_pods || hashes.any(|hash| revision.name.ends_with(hash))
    };
    let rollout = revision.filter(is_failing).map(|revision| Rollout {
        revision: revision.number,
        previous: revision.previous,
        changes: revision.into_changes(),
    });

    let mut symptoms = Vec::new();
    for (key, failure) in parts {
        symptoms.extend(failure.symptoms.into_iter().map(|symptom| (key.clone(), symptom)));
    }
    symptoms.sort_by_key(|(key, _)| *key != owner);
    let since = symptoms.iter().filter_map(|(_, symptom)| symptom.since).min();
    UnhealthyResource { owner, since, symptoms, rollout }
}
