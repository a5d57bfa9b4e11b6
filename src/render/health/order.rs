//! Puts failures in the order in which a person should look at them, and shows a shared cause once.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use driftlog_engine::{Kind, ObjectKey, UnhealthyResource};
use driftlog_replay::{Cause, LikelyCauses};

/// The failure of one of these kinds affects the whole cluster. A node is first, since it is often the cause.
const CLUSTER_WIDE: [&[&str]; 3] = [
    &["Node"],
    &["ClusterOperator", "APIService", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"],
    &["ClusterVersion", "HostedCluster", "MachineConfigPool", "NodePool"],
];

/// One entry of the report.
pub struct Failure<'a> {
    pub resource: &'a UnhealthyResource,
    pub likely_cause: Option<&'a Cause>,
    /// Others of its kind that fail with the same words, and have the same cause.
    pub alike: Vec<&'a ObjectKey>,
    /// What fails on these nodes, or names one in its message.
    pub affected: Vec<&'a ObjectKey>,
}

/// `failing` has the oldest first, which stays the order among equals.
pub fn worst_first<'a>(
    failing: impl IntoIterator<Item = &'a UnhealthyResource>,
    causes: &'a LikelyCauses,
) -> Vec<Failure<'a>> {
    let failing = Vec::from_iter(failing);
    let shown: BTreeSet<&ObjectKey> = failing.iter().map(|resource| &resource.owner).collect();
    let has_shown_cause = |resource: &&UnhealthyResource| resource.cause.as_ref().is_some_and(|it| shown.contains(it));
    let (effects, others): (Vec<_>, Vec<_>) = failing.into_iter().partition(has_shown_cause);

    let mut failures: Vec<Failure> = Vec::new();
    let mut index_by_words = BTreeMap::new();
    let mut index_by_owner = BTreeMap::new();
    for resource in others {
        let likely_cause = causes.get(&resource.owner);
        let cause = likely_cause.map(|cause| (&cause.edit.object, cause.edit.time));
        let index = *index_by_words.entry((words(resource), cause)).or_insert(failures.len());
        index_by_owner.insert(&resource.owner, index);
        match failures.get_mut(index) {
            Some(first) => first.alike.push(&resource.owner),
            None => failures.push(Failure { resource, likely_cause, alike: Vec::new(), affected: Vec::new() }),
        }
    }
    for effect in effects {
        let index = effect.cause.as_ref().and_then(|cause| index_by_owner.get(cause));
        index.into_iter().for_each(|index| failures[*index].affected.push(&effect.owner));
    }

    for failure in &mut failures {
        failure.affected.sort_by_key(|key| reach(&key.kind));
    }
    failures.sort_by_key(|failure| {
        let resource = failure.resource;
        (reach(&resource.owner.kind), has_ended(resource), !is_down(resource), Reverse(failure.affected.len()))
    });
    failures
}

/// All that a resource and its Events say, without the names of its own objects.
fn words(resource: &UnhealthyResource) -> (&Kind, BTreeSet<[String; 3]>) {
    let symptoms = resource
        .symptoms
        .iter()
        .map(|(key, symptom)| [symptom.state.clone(), symptom.reason.clone(), without_name(&symptom.message, key)]);
    let events = resource
        .events
        .iter()
        .map(|event| [String::new(), event.reason.clone(), without_name(&event.message, &event.object)]);
    // What a rollout changed is never shared, and must not be hidden.
    let rollout = resource.rollout.iter().map(|_| [resource.owner.to_string(), String::new(), String::new()]);
    (&resource.owner.kind, symptoms.chain(events).chain(rollout).collect())
}

fn without_name(message: &str, object: &ObjectKey) -> String {
    let words = message.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '.');
    Vec::from_iter(words.filter(|word| word.trim_end_matches('.') != object.name)).join(" ")
}

/// The lower the number, the more of the cluster a failure of this kind affects.
fn reach(kind: &Kind) -> usize {
    let is_of_platform =
        kind.group.is_empty() || kind.group.ends_with(".k8s.io") || kind.group.ends_with(".openshift.io");
    let position = CLUSTER_WIDE.iter().position(|names| is_of_platform && names.contains(&kind.name.as_str()));
    position.unwrap_or(CLUSTER_WIDE.len())
}

/// A run that has failed is over, so it matters less than something that is failing now.
fn has_ended(resource: &UnhealthyResource) -> bool {
    let kind = &resource.owner.kind;
    let is_failed_pod = super::is_core(kind, "Pod") && resource.symptoms.iter().all(|(_, it)| it.state == "Failed");
    is_failed_pod || kind.group == "batch"
}

/// Something that is unavailable is worse than something that is degraded.
fn is_down(resource: &UnhealthyResource) -> bool {
    let mut own = resource.symptoms.iter().filter(|(key, _)| *key == resource.owner);
    own.any(|(_, symptom)| symptom.state.starts_with("Available=") || symptom.state.starts_with("Ready="))
}
