//! Why a workload's pods fail, or cannot be created. This file finds how they fail and since when. The others each
//! weigh the changes that can cause one kind of fault.

mod admission;
mod capacity;
mod containers;
mod dependencies;
pub(super) mod pods;
mod scheduling;
mod template;

use std::collections::BTreeSet;

use driftlog_engine::{
    Change, Kind, Object, ObjectKey, Reference, Span, Time, UnhealthyResource, pod_template_pointer, references_of,
};
use pods::{Fault, POD, Pod};
use serde_json::Value;

use super::evidence::{Messages, text};
use super::inquiry::{Inquiry, Weight};
use super::other::{Complaint, NODE, SOON};
use super::readiness::{container_statuses, termination};
use super::{Crash, Link, SubjectState};
use crate::Edit;
use crate::query::edits::template_owner;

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
/// A controller replaces a deleted pod at once, so a longer pause means that the failure was over.
const REPLACEMENT_TIME: Span = Span::seconds(10);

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
        self.pods.iter().filter(|pod| pod.good_period.is_some()).map(|pod| pod.life.started).max()
    }
}

impl<'a> Inquiry<'_, 'a> {
    pub(super) fn examine_workload(&mut self, key: &ObjectKey) {
        let Some(object) = self.past.last_version(key) else { return };
        let value = object.plain_value().unwrap_or_default();
        let workload = template_owner(object).map_or(key.clone(), |owner| pods::top_workload(self.past, owner, &value));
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

        let trouble = self.trouble(if asked.kind == POD { asked } else { workload });
        let before = self.suspects.len();
        let mut has_fault = false;
        if let Some((state, resource)) = trouble.filter(|(state, _)| *state != SubjectState::Suspended) {
            self.require(&EVENT, &workload.namespace);
            let failing = failing_pods(pods, resource, asked);
            for fault in BTreeSet::from_iter(failing.iter().flat_map(|pod| pod.faults()).map(|(fault, _)| fault)) {
                has_fault |= self.examine_fault(&whole, fault, &failing, state, resource);
            }
            has_fault |= self.examine_refusal(&whole, resource, failing.is_empty());
            if failing.is_empty() && !has_fault && state == SubjectState::Failing {
                self.examine_without_pods(&whole, resource);
            }
        }
        // Pods that run do not miss what they were started with, but the next ones will.
        let has_no_pod = !pods.iter().any(|pod| pod.is_live() && pod.life.ready_since.is_some());
        let wants_pods = self.past.intent(workload)["spec"]["replicas"] != 0;
        self.check_references(&whole, !has_fault && has_no_pod && wants_pods && trouble.is_some());
        if has_fault && self.suspects.len() == before {
            self.blame_creation(&whole);
        }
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

        let mut messages = Messages::default();
        let is_about_pods = |object: &ObjectKey| failing.iter().any(|pod| pod.key.name == object.name);
        let events = Vec::from_iter(resource.events.iter().filter(|event| is_about_pods(&event.object)));
        if state == SubjectState::Progressing
            && containers.is_empty()
            && fault != Fault::Unschedulable
            && events.is_empty()
        {
            return false;
        }
        // The kubelet's message about a back-off has only names, which could be taken for quotes of a change.
        let symptoms =
            resource.symptoms.iter().filter(|(object, it)| is_about_pods(object) && it.reason != "CrashLoopBackOff");
        symptoms.filter(|(_, it)| it.reason != "ContainersNotReady").for_each(|(_, it)| messages.add(&it.message));
        events.iter().filter(|event| event.reason != "BackOff").for_each(|event| messages.add(&event.message));
        self.quote_crashes(pod, &containers, &mut messages);

        let first_to_fail = first_to_fail(whole.pods, &failing, fault);
        let onset = first_to_fail.unwrap_or(pod).failing_since();
        let references = references_of(&pod.life.last);
        let case = Case {
            pod: Some(pod),
            first_to_fail,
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
        let is_node_down =
            self.past.last_version(&node).and_then(|it| it.condition("Ready")).is_some_and(|it| it["status"] != "True");
        if is_node_down {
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
        let mut messages = Messages::default();
        resource.symptoms.iter().for_each(|(_, symptom)| messages.add(&symptom.message));
        let last_failed = whole.pods.iter().filter(|pod| pod.good_period.is_none()).max_by_key(|pod| pod.life.started);
        let stated = resource.since.unwrap_or(self.investigator.now);
        let complaint = Complaint { messages, onset: stated };
        let references = whole.references.clone();
        let case = Case { pod: None, containers: BTreeSet::new(), complaint, references, ..*whole };
        if last_failed.is_some() || whole.pods.is_empty() {
            self.weigh_without_pod(&case);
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

            let message = text(&ended["message"]).trim();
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
        let has_been_ready = |pod: &Pod| pod.good_period.is_some() || pod.life.ready_since.is_some();
        let Some(creation) = creation.filter(|_| !case.pods.iter().any(has_been_ready)) else { return };
        // Pods that failed long ago may have been forgotten, along with earlier ones that worked.
        if case.pods.is_empty() || case.pods.iter().any(|pod| pod.life.started <= creation.time + SOON) {
            let link = format!("{} has failed since it was created", case.workload);
            self.blame(creation, Weight::Plausible, link, "none of its pods has ever run well");
        }
    }
}

/// The live pods that health lists. If it lists none, as for a workload that is only short of pods, the unready ones.
fn failing_pods<'a, 'b>(pods: &'b [Pod<'a>], resource: &UnhealthyResource, asked: &ObjectKey) -> Vec<&'b Pod<'a>> {
    let listed = BTreeSet::from_iter(resource.symptoms.iter().map(|(key, _)| key).filter(|key| key.kind == POD));
    let is_failing = |pod: &&Pod| match () {
        () if asked.kind == POD => pod.key == asked,
        () if listed.is_empty() => !pod.faults().is_empty(),
        () => listed.contains(pod.key),
    };
    pods.iter().filter(|pod| pod.is_live()).filter(is_failing).collect()
}

/// A restart does not begin a new failure, so this goes back through the deleted pods that had the same fault.
fn first_to_fail<'a, 'b>(pods: &'b [Pod<'a>], failing: &[&'b Pod<'a>], fault: Fault) -> Option<&'b Pod<'a>> {
    let mut first = failing.iter().copied().min_by_key(|pod| pod.failing_since())?;
    // Every pod has these two faults while it starts, so a deleted one counts only if it had been running well.
    let is_normal_at_start = matches!(fault, Fault::Setup | Fault::Unready);
    let has_failed = |pod: &&Pod| pod.has_fault(fault) && (!is_normal_at_start || pod.good_period.is_some());
    let mut replaced = Vec::from_iter(pods.iter().filter(|pod| !pod.is_live()).filter(has_failed));
    replaced.sort_by_key(|pod| std::cmp::Reverse(pod.life.ended));
    for earlier in replaced {
        let was_replaced_by_first = earlier.life.ended.is_some_and(|it| it + REPLACEMENT_TIME >= first.failing_since());
        if was_replaced_by_first && earlier.failing_since() < first.failing_since() {
            first = earlier;
        }
    }
    Some(first)
}

impl Fault {
    fn description(self) -> &'static str {
        match self {
            Fault::Unschedulable => "which no node takes",
            Fault::ImagePull => "whose image cannot be pulled",
            Fault::Setup => "whose containers cannot be started",
            Fault::OverLimit => "which was stopped for using too much",
            Fault::Crash => "which crashes",
            Fault::Unready => "which is not ready",
        }
    }
}
