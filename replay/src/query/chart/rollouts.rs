//! Marks the rollouts of Deployments, which their ReplicaSets show.
//!
//! A Deployment that goes back to an old template uses that template's ReplicaSet again and gives it a new revision. So
//! the creation of a ReplicaSet dates only its first revision.

use std::collections::{BTreeMap, HashMap};

use driftlog_engine::{Kind, Object, ObjectKey, Time, owners_of};

use super::inferred::is_new;
use super::lane::{Lane, Mark, MarkKind, note};
use crate::query::fields::{items, trimmed};

#[derive(Default)]
pub(super) struct Rollouts {
    /// The revision of each ReplicaSet that exists.
    revisions: HashMap<ObjectKey, u64>,
    /// For each Deployment, its ReplicaSets from before the recording.
    old_sets: BTreeMap<ObjectKey, Vec<ReplicaSet>>,
}

struct ReplicaSet {
    key: ObjectKey,
    created_at: Option<Time>,
    revision: u64,
    /// The revision that it was created for.
    first_revision: u64,
    images: String,
}

impl Rollouts {
    /// Takes a version of any object. If that shows a rollout, this returns the Deployment and the mark for its lane.
    pub fn apply(&mut self, object: &Object, time: Time) -> Option<(ObjectKey, Mark)> {
        if object.key().kind.name != "ReplicaSet" {
            return None;
        }
        let revision = revision_of(object);
        let previous = self.revisions.insert(object.key().clone(), revision);
        if previous == Some(revision) {
            return None;
        }

        let deployment = owners_of(object).into_iter().find(|owner| owner.key.kind.name == "Deployment")?.key;
        let set = ReplicaSet::of(object)?;
        let mark = match previous {
            None if !is_new(object, time) => {
                let created = Mark::inferred(set.created_at?, MarkKind::Rollout, Some(set.note(set.first_revision)));
                self.old_sets.entry(deployment.clone()).or_default().push(set);
                created
            }
            _ => Mark::new(time, MarkKind::Rollout, Some(set.note(set.revision))),
        };
        Some((deployment, mark))
    }

    pub fn forget(&mut self, key: &ObjectKey) {
        self.revisions.remove(key);
    }

    /// Returns a mark for each Deployment that, before the recording, last went back to an old ReplicaSet.
    ///
    /// Its oldest pod gives the time. A pod that is older than another ReplicaSet ran throughout, and gives none.
    pub fn date_reuses(&mut self, lanes: &BTreeMap<ObjectKey, Lane>) -> Vec<(ObjectKey, Mark)> {
        let mut marks = Vec::new();
        self.old_sets.retain(|deployment, sets| {
            let newest = sets.iter().max_by_key(|set| set.revision);
            let Some(reused) = newest.filter(|set| set.revision != set.first_revision) else { return false };
            // The pods may be listed later than their ReplicaSet.
            let Some(time) = oldest_pod(&reused.key, lanes) else { return true };
            if sets.iter().all(|set| set.created_at < Some(time)) {
                let mark = Mark::inferred(time, MarkKind::Rollout, Some(reused.note(reused.revision)));
                marks.push((deployment.clone(), mark));
            }
            false
        });
        marks
    }
}

impl ReplicaSet {
    fn of(object: &Object) -> Option<ReplicaSet> {
        let value = object.value().ok()?;
        let revision = revision_of(object);
        let earlier = object.annotation("deployment.kubernetes.io/revision-history").unwrap_or_default();
        let images = items(&value["spec"]["template"]["spec"]["containers"]).map(|it| trimmed(&it["image"]));
        Some(ReplicaSet {
            key: object.key().clone(),
            created_at: object.created_at(),
            revision,
            first_revision: earlier.split(',').filter_map(|number| number.parse().ok()).min().unwrap_or(revision),
            images: Vec::from_iter(images).join(", "),
        })
    }

    fn note(&self, revision: u64) -> Box<str> {
        note(&[&format!("ReplicaSet {}, revision {revision}", self.key.name), &self.images])
    }
}

fn revision_of(set: &Object) -> u64 {
    set.annotation("deployment.kubernetes.io/revision").and_then(|number| number.parse().ok()).unwrap_or_default()
}

/// When the oldest of the pods that a ReplicaSet had before the recording was created.
fn oldest_pod(set: &ObjectKey, lanes: &BTreeMap<ObjectKey, Lane>) -> Option<Time> {
    let first = ObjectKey::new(Kind::fixed("", "Pod"), &set.namespace, "");
    let pods = lanes.range(&first..).take_while(|(key, _)| key.kind == first.kind && key.namespace == set.namespace);
    let marks = pods.filter(|(_, lane)| lane.owner() == Some(set)).flat_map(|(_, lane)| lane.marks());
    marks.filter(|mark| mark.is_inferred && mark.kind == MarkKind::Created).map(|mark| mark.time).min()
}
