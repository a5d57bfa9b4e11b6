//! Turns the rows of the `health` view into a report on the whole cluster.

use std::collections::BTreeMap;

use super::basis::{self, HealthBasis, KindTally};
use super::kinds::POD_GRACE;
use super::resource::{Explanations, Parts, UnhealthyResource};
use super::row::{HealthRow, Unhealthy, Verdict};
use super::sign::{HealthStatus, Symptom};
use super::upgrade::Upgrade;
use crate::object::typed::Projection;
use crate::rules::kubernetes::kinds::Node;
use crate::views::definition::POD;
use crate::views::{StateSummary, ViewRows};
use crate::{ObjectKey, Scope, Time};

/// What is unhealthy in a cluster, and what was looked at to find that out.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Health {
    /// What is failing. The oldest failure comes first.
    pub ailments: Vec<UnhealthyResource>,
    /// What is being created, changed or deleted, and has no failing part. The oldest comes first.
    pub progressing: Vec<UnhealthyResource>,
    /// What is paused, cordoned or scaled to zero, and has no part that is failing or progressing.
    pub suspended: Vec<UnhealthyResource>,
    /// The upgrades that are under way.
    pub upgrades: Vec<Upgrade>,
    /// How many objects of each kind were looked at.
    pub checked: BTreeMap<String, u64>,
    /// The scopes that health reads and that could not be listed. A failure in them would not show.
    pub unseen: Vec<Scope>,
    /// What else the report rests on.
    pub basis: HealthBasis,
}

impl Health {
    /// Groups the rows of [`View::Health`](crate::View::Health). The summary must be of the same state as the rows.
    pub fn from_rows(rows: &ViewRows, summary: &StateSummary) -> Health {
        let mut health = Health::default();
        let mut tally = KindTally::new(summary);
        let mut explanations = Explanations::default();
        let mut unhealthy = Vec::new();
        let mut without_status = Vec::new();
        for (key, row) in rows.stored::<HealthRow>() {
            match row.verdict {
                Some(Verdict::Unhealthy(part)) => unhealthy.push((key, part)),
                Some(Verdict::NoStatus(since)) => without_status.push((key, since)),
                Some(Verdict::Unknown) => tally.add_unknown(&key.kind),
                None => {}
            }
            explanations.revisions.extend(row.newest_revision.map(|revision| (key, revision)));
            row.warning.into_iter().for_each(|event| explanations.add_event(event));
            health.upgrades.extend(row.upgrade);
            health.basis.check_errors.extend(row.check_error.map(|error| format!("{key}: {error}")));
        }

        for same_kind in without_status.chunk_by(|(one, _), (next, _)| one.kind == next.kind) {
            let kind = &same_kind[0].0.kind;
            if expects_status(tally.judged(kind), same_kind.len() as u64) {
                unhealthy.extend(same_kind.iter().map(|(key, since)| (*key, never_reconciled(key, *since))));
            } else {
                same_kind.iter().for_each(|_| tally.add_unknown(kind));
            }
        }

        let mut workloads = BTreeMap::<ObjectKey, Parts>::new();
        for (key, part) in unhealthy {
            if is_node_not_ready(key, &part) {
                explanations.nodes_not_ready.insert(&key.name, key);
            }
            workloads.entry(part.workload.clone()).or_default().push((key, part));
        }
        for (owner, mut parts) in workloads {
            excuse_starting_pods(&mut parts, summary.ledger.time);
            parts.iter().for_each(|(_, part)| *health.basis.objects.entry(part.status).or_default() += 1);
            health.add_workload(owner, parts, &mut explanations);
        }
        for list in [&mut health.ailments, &mut health.progressing, &mut health.suspended] {
            list.sort_by_key(|resource| resource.since.unwrap_or(Time::MAX));
        }
        basis::complete(&mut health, &tally, summary);
        health
    }

    /// Keeps only what is in this namespace. The counts stay those of the whole cluster.
    pub fn retain_namespace(&mut self, namespace: &str) {
        for list in [&mut self.ailments, &mut self.progressing, &mut self.suspended] {
            list.retain(|resource| resource.owner.namespace == namespace);
        }
        self.upgrades.retain(|upgrade| upgrade.cluster.namespace == namespace);
        self.basis.namespace = Some(namespace.into());
        self.basis.filters.push(format!("only the namespace {namespace} is shown, though the counts are of all"));
    }

    /// A workload has the worst status of its parts, and lists only the parts with that status.
    fn add_workload(&mut self, owner: ObjectKey, mut parts: Parts, explanations: &mut Explanations) {
        let worst = parts.iter().map(|(_, part)| part.status).min();
        parts.retain(|(_, part)| Some(part.status) == worst);
        let list = match worst {
            Some(HealthStatus::Failing) => &mut self.ailments,
            Some(HealthStatus::Progressing) => &mut self.progressing,
            _ => &mut self.suspended,
        };
        list.push(explanations.resource(owner, parts));
    }
}

/// A workload that is only short of pods is progressing while those pods are still starting.
fn excuse_starting_pods(parts: &mut Parts, now: Time) {
    if is_only_starting(parts.iter().map(|(key, part)| (*key, part)), now) {
        let failing = parts.iter_mut().filter(|(_, part)| part.status == HealthStatus::Failing);
        failing.for_each(|(_, part)| part.status = HealthStatus::Progressing);
    }
}

pub(super) fn is_only_starting<'a>(
    mut parts: impl Iterator<Item = (&'a ObjectKey, &'a Unhealthy)> + Clone,
    now: Time,
) -> bool {
    let is_shortage = |symptom: &Symptom| {
        let is_count = ["NotReady", "InsufficientPods"].contains(&symptom.state.as_str());
        let is_recent = symptom.since.is_none_or(|since| now - since < POD_GRACE);
        (is_count || symptom.reason == "MinimumReplicasUnavailable") && is_recent
    };
    let failing = parts.clone().filter(|(_, part)| part.status == HealthStatus::Failing);
    if !failing.flat_map(|(_, part)| &part.symptoms).all(is_shortage) {
        return false;
    }
    let progressing = parts.clone().filter(|(key, part)| key.kind == POD && part.status == HealthStatus::Progressing);
    let starting = progressing.filter(|(_, pod)| pod.symptoms.iter().all(|it| it.state != "Terminating")).count();
    starting > 0 && parts.all(|(_, part)| part.unready_pods <= starting as u64)
}

/// Many kinds never have a status. Its absence is a failure only if at least half of the kind's objects have one.
pub(super) fn expects_status(judged: u64, without_status: u64) -> bool {
    judged >= 2 * without_status
}

pub(super) fn never_reconciled(key: &ObjectKey, since: Time) -> Unhealthy {
    let message = format!("no operator has written its status, though other {} have one", key.kind.plural());
    Unhealthy {
        status: HealthStatus::Failing,
        workload: key.clone(),
        symptoms: vec![Symptom::new("NoStatus", message, Some(since))],
        revision_hashes: Vec::new(),
        node: None,
        unready_pods: 0,
    }
}

fn is_node_not_ready(key: &ObjectKey, part: &Unhealthy) -> bool {
    key.kind == Node::KIND
        && part.status == HealthStatus::Failing
        && part.symptoms.iter().any(|symptom| symptom.state.starts_with("Ready="))
}
