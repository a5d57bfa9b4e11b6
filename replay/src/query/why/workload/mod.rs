//! Why a workload's pods fail, or cannot be created. This file finds how they fail and since when. The others each
//! weigh the changes that can cause one kind of fault.

mod admission;
mod capacity;
mod containers;
mod dependencies;
mod failing;
mod network;
pub(super) mod pods;
mod scheduling;
mod template;

use std::collections::BTreeSet;

use dependencies::Waiting;
use driftlog_engine::{
    Change, Kind, Object, ObjectKey, Reference, Span, Time, UnhealthyResource, pod_template_pointer, references_of,
};
use failing::{failing_pods, first_to_fail, messages_of};
use pods::{Fault, POD, Pod};
use serde_json::Value;

use super::evidence::{Complaint, Messages, SOON};
use super::inquiry::{Inquiry, Weight};
use super::node::NODE;
use super::readiness::{container_statuses, termination};
use super::{Crash, Link, SubjectState};
use crate::Edit;
use crate::query::fields::{text, trimmed};

pub(super) const WORKLOAD_KINDS: [Kind; 6] = [
    Kind::fixed("apps", "Deployment"),
    Kind::fixed("apps", "StatefulSet"),
    Kind::fixed("apps", "DaemonSet"),
    Kind::fixed("apps", "ReplicaSet"),
    Kind::fixed("apps.openshift.io", "DeploymentConfig"),
    Kind::fixed("batch", "Job"),
];
const EVENT: Kind = Kind::fixed("", "Event");
const LOG_LINES: usize = 10;
/// Health gives a pod five minutes to start. Someone who asks why wants an answer sooner.
const STARTING_TIME: Span = Span::minutes(2);

/// The pod template of a workload. A Pod is its own.
pub(super) fn template_of(workload: &Object) -> Value {
    let pointer = pod_template_pointer(&workload.key().kind).unwrap_or_default();
    workload.intent().pointer_mut(pointer).map(Value::take).unwrap_or_default()
}

/// One kind of fault in one workload.
struct Case<'a, 'b> {
    workload: &'b ObjectKey,
    /// All that it has and has had.
    pods: &'b [Pod<'a>],
    /// The newest pod with the fault. There is none if pods cannot be created.
    pod: Option<&'b Pod<'a>>,
    /// The pod with which the failure began, which may have been replaced since.
    first_to_fail: Option<&'b Pod<'a>>,
    /// The containers with the fault. It is empty if the fault is the whole pod's.
    containers: BTreeSet<&'b str>,
    complaint: Complaint,
    /// The workload's edits that are still in effect, newest first.
    edits: &'b [Edit],
    /// What the pod refers to, or else the template.
    references: Vec<Reference>,
}

impl Case<'_, '_> {
    /// The same case, for a failure that no pod shows.
    fn with_complaint(&self, messages: Messages, onset: Time) -> Self {
        let complaint = Complaint { messages, onset };
        Case { containers: BTreeSet::new(), complaint, references: self.references.clone(), ..*self }
    }

    fn onset(&self) -> Time {
        self.complaint.onset
    }

    fn messages(&self) -> &Messages {
        &self.complaint.messages
    }

    /// The object from which the links to dependencies start.
    fn holder(&self) -> &ObjectKey {
        self.pod.map_or(self.workload, |pod| pod.key)
    }

    /// Whatever was changed before this time has been proved harmless by a pod.
    fn last_good_start(&self) -> Option<Time> {
        self.pods.iter().filter(|pod| pod.ran_well()).map(|pod| pod.life.started).max()
    }
}

impl<'a> Inquiry<'_, 'a> {
    pub(super) fn examine_workload(&mut self, key: &ObjectKey) {
        let Some(object) = self.past.last_version(key) else { return self.examine_pods(key, key) };
        let value = object.plain_value().unwrap_or_default();
        let workload = pods::top_workload(self.past, object, &value);
        if workload == *key {
            return self.examine_pods(key, key);
        }
        // The history is that of the whole workload, even if only one of its pods or Jobs was asked about.
        if key.kind != POD && self.trouble(key).is_none() {
            self.note_trouble(&workload);
        }
        self.follow(Link::new(key, "belongs to", &workload), |inquiry| inquiry.examine_pods(&workload, key));
    }

    fn examine_pods(&mut self, workload: &ObjectKey, asked: &ObjectKey) {
        self.require(&POD, &workload.namespace);
        let by_workload = self.investigator.pods_in(&workload.namespace);
        let pods = by_workload.get(workload).map_or(&[][..], Vec::as_slice);
        let edits = self.template_edits(workload, pods);
        let references = self.past.last_version(workload).map(|object| references_of(object)).unwrap_or_default();
        let complaint = Complaint { messages: Messages::default(), onset: self.investigator.now };
        let whole = Case {
            workload,
            pods,
            pod: None,
            first_to_fail: None,
            containers: BTreeSet::new(),
            complaint,
            edits: &edits,
            references,
        };
        self.last_good_start = self.last_good_start.or(whole.last_good_start());

        // A workload that was scaled to zero has no pod that could fail.
        let trouble = self.trouble(if asked.kind == POD { asked } else { workload });
        let trouble = trouble.filter(|(state, _)| *state != SubjectState::Suspended);
        let suspects_before = self.suspects.len();
        let has_fault = trouble.is_some_and(|(state, resource)| self.examine_faults(&whole, asked, state, resource));

        // Pods that run do not miss what they were started with. If none runs and none says why, that may be the reason.
        let has_ready_pod = pods.iter().any(|pod| pod.is_live() && pod.life.ready_since.is_some());
        let is_silently_down = trouble.is_some() && !has_fault && !has_ready_pod;
        self.check_references(&whole, if is_silently_down { Waiting::Certain } else { Waiting::Unknown });
        if has_fault && self.suspects.len() == suspects_before {
            self.blame_creation(&whole);
        }
    }

    /// Returns whether any pod has a fault or was refused.
    fn examine_faults(
        &mut self,
        whole: &Case<'a, '_>,
        asked: &ObjectKey,
        state: SubjectState,
        resource: &UnhealthyResource,
    ) -> bool {
        self.require(&EVENT, &whole.workload.namespace);
        let failing = failing_pods(whole.pods, resource, asked);
        let mut has_fault = false;
        for fault in BTreeSet::from_iter(failing.iter().flat_map(|pod| pod.faults()).map(|(fault, _)| fault)) {
            has_fault |= self.examine_fault(whole, fault, &failing, state, resource);
        }
        has_fault |= self.examine_refusal(whole, resource, failing.is_empty());
        if failing.is_empty() && !has_fault && state == SubjectState::Failing {
            self.examine_without_pods(whole, resource);
        }
        has_fault
    }

    /// Returns false if the pods are merely starting.
    fn examine_fault(
        &mut self,
        whole: &Case<'a, '_>,
        fault: Fault,
        failing: &[&Pod<'a>],
        state: SubjectState,
        resource: &UnhealthyResource,
    ) -> bool {
        let failing = Vec::from_iter(failing.iter().copied().filter(|pod| pod.has_fault(fault)));
        let Some(pod) = failing.iter().copied().max_by_key(|pod| pod.life.started) else { return false };
        let containers = pod.faults().into_iter().filter(|it| it.0 == fault && !it.1.is_empty()).map(|it| it.1);
        let containers = BTreeSet::from_iter(containers);

        let mut messages = messages_of(&failing, resource);
        let first_to_fail = first_to_fail(whole.pods, &failing, fault).unwrap_or(pod);
        let onset = first_to_fail.failing_since();
        // A pod that is starting fails its probes, and may wait for a volume. Only a missing object shows a fault then.
        let is_normal_at_start = containers.is_empty() && matches!(fault, Fault::Setup | Fault::Unready);
        let is_young = !first_to_fail.ran_well() && onset + STARTING_TIME > self.investigator.now;
        let is_blocked = fault == Fault::Setup && messages.has_any(&["not found", "non-existent"]);
        if state == SubjectState::Progressing && is_normal_at_start && is_young && !is_blocked {
            return false;
        }

        self.quote_crashes(pod, &containers, &mut messages);
        let references = references_of(&pod.life.last);
        let case = Case {
            pod: Some(pod),
            first_to_fail: Some(first_to_fail),
            containers,
            complaint: Complaint { messages, onset },
            references,
            ..*whole
        };
        let to_pod = Link::new(whole.workload, "runs", pod.key).noting(fault.description());
        if pod.key == whole.workload || *pod.key == self.answer.subject {
            self.weigh(&case, fault);
        } else {
            self.follow(to_pod, |inquiry| inquiry.weigh(&case, fault));
        }
        true
    }

    fn weigh(&mut self, case: &Case<'a, '_>, fault: Fault) {
        let node = ObjectKey::new(NODE, "", case.pod.map_or("", Pod::node));
        if self.is_down(&node) {
            let link = Link::new(case.holder(), "is on", &node).noting("which is not ready");
            let first = self.suspects.len();
            self.follow_loosely(link, Weight::Strong, case.onset() + SOON);
            // What a silent node last reported of its pods says nothing about them.
            if self.suspects.len() > first || matches!(fault, Fault::Unready | Fault::Setup) {
                return;
            }
        }
        match fault {
            Fault::Unschedulable => self.weigh_scheduling(case),
            Fault::ImagePull => self.weigh_image_pull(case),
            Fault::Setup => self.weigh_setup(case),
            Fault::OverLimit => self.weigh_limits(case),
            Fault::Crash | Fault::Unready => self.weigh_crash(case, fault),
        }
    }

    /// A workload whose pods were not recorded, or are gone, as those of a failed Job may be.
    fn examine_without_pods(&mut self, whole: &Case<'a, '_>, resource: &UnhealthyResource) {
        if whole.pods.is_empty() || !whole.pods.iter().all(Pod::ran_well) {
            let messages = resource.symptoms.iter().map(|(_, symptom)| &symptom.message).collect();
            self.weigh_without_pod(&whole.with_complaint(messages, resource.since.unwrap_or(self.investigator.now)));
        }
    }

    fn quote_crashes(&mut self, pod: &Pod, containers: &BTreeSet<&str>, messages: &mut Messages) {
        for status in container_statuses(&pod.value).filter(|status| containers.contains(text(&status["name"]))) {
            let ended = termination(status);
            let Some(exit_code) = ended["exitCode"].as_i64() else { continue };
            let container = text(&status["name"]);
            // The current log of a container that waits for its restart is that of the run that crashed.
            let is_running = status["state"]["running"].is_object();
            let read = |is_previous| self.investigator.read_log.as_ref()?(pod.key, container, is_previous);
            let log = [is_running, !is_running].into_iter().filter_map(read).find(|log| !log.trim().is_empty());
            let mut lines = Vec::from_iter(log.iter().flat_map(|log| log.trim_end().lines().rev().take(LOG_LINES)));
            lines.reverse();

            let message = trimmed(&ended["message"]);
            lines.iter().chain([&message]).for_each(|line| messages.add(line));
            self.answer.crashes.push(Crash {
                pod: pod.key.clone(),
                container: container.into(),
                exit_code,
                message: message.into(),
                log: lines.into_iter().map(String::from).collect(),
            });
        }
    }

    /// A workload that has never worked has no better cause than its own creation.
    fn blame_creation(&mut self, case: &Case) {
        let creation = self.past.edits(case.workload).iter().rfind(|edit| edit.change == Change::Added);
        let has_been_ready = |pod: &Pod| pod.ran_well() || pod.life.ready_since.is_some();
        let Some(creation) = creation.filter(|_| !case.pods.iter().any(has_been_ready)) else { return };
        // Pods that failed long ago may have been forgotten, along with earlier ones that worked.
        if case.pods.is_empty() || case.pods.iter().any(|pod| pod.life.started <= creation.time + SOON) {
            let link = format!("{} has failed since it was created", case.workload);
            self.blame(creation, Weight::Plausible, link, "none of its pods has ever run well");
        }
    }
}
