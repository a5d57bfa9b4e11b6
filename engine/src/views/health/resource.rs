//! Groups unhealthy objects by workload, so that twenty failing pods are one failing Deployment.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::events::WarningEvent;
use super::row::Unhealthy;
use super::sign::Symptom;
use super::workload::NewestRevision;
use crate::{FieldChange, Name, ObjectKey, Time};

const MAX_EVENTS: usize = 10;

/// A workload together with its unhealthy parts, or an unhealthy object that belongs to no workload.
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
    /// The recent Warning Events of the owner and its unhealthy parts, newest first.
    pub events: Vec<WarningEvent>,
    /// A node that is not ready, if all the failing pods are on such nodes or a symptom names it.
    pub cause: Option<ObjectKey>,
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

pub(super) type Parts<'a> = Vec<(&'a ObjectKey, Unhealthy)>;

/// The rows that explain the failures of others.
#[derive(Default)]
pub(super) struct Explanations<'a> {
    pub revisions: BTreeMap<&'a ObjectKey, NewestRevision>,
    /// By namespace, kind and name. Many Events leave out the API group of their object.
    events: BTreeMap<[Name; 3], Vec<WarningEvent>>,
    pub nodes_not_ready: BTreeMap<&'a str, &'a ObjectKey>,
}

fn without_group(key: &ObjectKey) -> [Name; 3] {
    [key.namespace.clone(), key.kind.name.clone(), key.name.clone()]
}

impl Explanations<'_> {
    pub fn add_event(&mut self, event: WarningEvent) {
        self.events.entry(without_group(&event.object)).or_default().push(event);
    }

    pub fn resource(&mut self, owner: ObjectKey, parts: Parts) -> UnhealthyResource {
        let rollout = self.rollout(&owner, &parts);
        let events = self.events(&owner, &parts);
        let cause = self.cause(&parts).filter(|_| owner.kind.name != "Node");

        let mut symptoms = Vec::new();
        for (key, part) in parts {
            symptoms.extend(part.symptoms.into_iter().map(|symptom| (key.clone(), symptom)));
        }
        symptoms.sort_by_key(|(key, _)| *key != owner);
        let since = symptoms.iter().filter_map(|(_, symptom)| symptom.since).min();
        UnhealthyResource { owner, since, symptoms, rollout, events, cause }
    }

    fn rollout(&mut self, owner: &ObjectKey, parts: &Parts) -> Option<Rollout> {
        let revision = self.revisions.remove(owner)?;
        let mut hashes = parts.iter().flat_map(|(_, part)| &part.revision_hashes);
        let is_failing = revision.lacks_ready_pods || hashes.any(|hash| revision.name.ends_with(hash));
        is_failing.then(|| Rollout {
            revision: revision.number,
            previous: revision.previous,
            changes: revision.into_changes(),
        })
    }

    fn events(&self, owner: &ObjectKey, parts: &Parts) -> Vec<WarningEvent> {
        let objects: BTreeSet<&ObjectKey> = parts.iter().map(|(key, _)| *key).chain([owner]).collect();
        let mut events = Vec::new();
        for key in objects {
            let named = self.events.get(&without_group(key)).into_iter().flatten();
            events.extend(named.filter(|event| event.object.kind.group.is_empty() || event.object.kind == key.kind));
        }
        events.sort_by_key(|event| Reverse(event.last_seen));
        let mut seen = BTreeSet::new();
        events.retain(|event| seen.insert((&event.reason, &event.message)));
        events.into_iter().take(MAX_EVENTS).cloned().collect()
    }

    fn cause(&self, parts: &Parts) -> Option<ObjectKey> {
        let node_named = |name: &str| self.nodes_not_ready.get(name).map(|key| (*key).clone());
        let pods = parts.iter().filter(|(key, _)| key.kind.name == "Pod");
        let nodes: Vec<_> = pods.map(|(_, pod)| node_named(pod.node.as_ref()?)).collect();
        if !nodes.is_empty() {
            return nodes.into_iter().collect::<Option<Vec<_>>>()?.into_iter().next();
        }

        // A node's name may be a common word such as `master`, so the message must also speak of a node.
        let messages = parts.iter().flat_map(|(_, part)| &part.symptoms).map(|symptom| &symptom.message);
        let about_nodes = messages.filter(|message| message.to_lowercase().contains("node"));
        let mut words = about_nodes.flat_map(|it| it.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '.'));
        words.find_map(|word| node_named(word.trim_end_matches('.')))
    }
}
