//! The pods that each workload has and has had, with whether they ran well and how they fail.

use std::collections::BTreeMap;

use driftlog_engine::{Kind, Object, ObjectKey, Span, Time};
use serde_json::Value;

use crate::query::edits::template_owner;
use crate::query::fields::{items, text};
use crate::query::why::past::Past;
use crate::query::why::readiness::{Life, container_statuses, last_run, termination};

pub(in crate::query::why) const POD: Kind = Kind::fixed("", "Pod");
/// A container without a readiness probe is ready for a moment even if it crashes at once.
const MIN_GOOD_RUN: Span = Span::seconds(5);
/// A container that ran longer than this worked, however it ended.
const LONGEST_CRASHING_RUN: Span = Span::minutes(30);

pub(in crate::query::why) type PodsByWorkload<'a> = BTreeMap<ObjectKey, Vec<Pod<'a>>>;

/// The ways in which a pod fails. Each has its own causes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::query::why) enum Fault {
    Unschedulable,
    ImagePull,
    /// The kubelet cannot prepare a container, mostly for want of a ConfigMap, a Secret or a volume.
    Setup,
    /// It was killed or evicted for using more than its limit.
    OverLimit,
    Crash,
    Unready,
}

pub(in crate::query::why) struct Pod<'a> {
    pub key: &'a ObjectKey,
    /// The Deployment or the like at the top of its owners, or the pod itself.
    pub workload: ObjectKey,
    pub life: &'a Life,
    /// The last version before it began to terminate.
    pub value: Value,
    /// Its longest period of readiness, if that was clearly longer than a run that ends in a crash.
    pub good_period: Option<[Time; 2]>,
}

pub(in crate::query::why) fn by_workload<'a>(past: &'a Past, namespace: &str, now: Time) -> PodsByWorkload<'a> {
    let mut found = PodsByWorkload::new();
    for key in past.of_kind(&POD, Some(namespace)) {
        for life in past.history(key).into_iter().flat_map(|history| &history.lives) {
            let value = life.last.plain_value().unwrap_or_default();
            let workload = top_workload(past, &life.last, &value);
            let good_period = good_period(life, &value, now);
            found.entry(workload.clone()).or_default().push(Pod { key, workload, life, value, good_period });
        }
    }
    found
}

/// The Deployment, the CronJob or the like that made an object, or else the object itself. `value` is its JSON.
pub(super) fn top_workload(past: &Past, object: &Object, value: &Value) -> ObjectKey {
    let Some(owner) = template_owner(object) else { return object.key().clone() };
    if let Some(parent) = past.last_version(&owner) {
        return template_owner(parent).unwrap_or(owner);
    }
    // Where ReplicaSets were not recorded, the Deployment's name is the ReplicaSet's without the hash.
    let suffix = format!("-{}", text(&value["metadata"]["labels"]["pod-template-hash"]));
    let deployment = owner.name.strip_suffix(&suffix).filter(|_| owner.kind.name == "ReplicaSet");
    deployment.map_or(owner.clone(), |name| ObjectKey::new(Kind::fixed("apps", "Deployment"), &owner.namespace, name))
}

fn good_period(life: &Life, pod: &Value, now: Time) -> Option<[Time; 2]> {
    if life.has_completed || pod["status"]["phase"] == "Succeeded" {
        return Some([life.started, life.ended.unwrap_or(now)]);
    }
    // Such a pod was ready only because it ran, and then it failed for good.
    if pod["spec"]["restartPolicy"] == "Never" && pod["status"]["phase"] == "Failed" {
        return None;
    }
    let crashes = container_statuses(pod).filter(|status| termination(status)["exitCode"] != 0);
    let crashing_run = crashes.filter_map(last_run).filter(|run| *run < LONGEST_CRASHING_RUN).max().unwrap_or_default();
    let least = MIN_GOOD_RUN.max(Span::from_micros(crashing_run.micros().saturating_mul(2)));
    let current = life.ready_since.map(|since| [since, life.ended.unwrap_or(now)]);
    let periods = life.ready_periods.iter().copied().chain(current);
    periods.max_by_key(|[from, to]| *to - *from).filter(|[from, to]| *to - *from > least)
}

impl Pod<'_> {
    pub fn is_live(&self) -> bool {
        self.life.ended.is_none()
    }

    pub fn labels(&self) -> &Value {
        &self.value["metadata"]["labels"]
    }

    pub fn spec(&self) -> &Value {
        &self.value["spec"]
    }

    pub fn node(&self) -> &str {
        text(&self.spec()["nodeName"])
    }

    pub fn has_restarted(&self) -> bool {
        container_statuses(&self.value).any(|status| termination(status).is_object())
    }

    pub fn was_scheduled(&self) -> bool {
        !self.node().is_empty()
    }

    pub fn ran_well(&self) -> bool {
        self.good_period.is_some()
    }

    pub fn ran_well_for(&self) -> Span {
        self.good_period.map_or(Span::ZERO, |[from, to]| to - from)
    }

    /// When it stopped running well, or its start if it never did.
    pub fn failing_since(&self) -> Time {
        self.good_period.map_or(self.life.started, |[_, to]| to)
    }

    pub fn has_fault(&self, fault: Fault) -> bool {
        self.faults().iter().any(|(own, _)| *own == fault)
    }

    /// How it fails, each way with the container that shows it. An empty name stands for the whole pod.
    pub fn faults(&self) -> Vec<(Fault, &str)> {
        let status = &self.value["status"];
        if status["phase"] == "Succeeded" {
            return Vec::new();
        }
        if items(&status["conditions"]).any(|it| it["type"] == "PodScheduled" && it["status"] == "False") {
            return vec![(Fault::Unschedulable, "")];
        }
        if status["reason"] == "Evicted" {
            return vec![(Fault::OverLimit, "")];
        }
        let of_containers = container_statuses(&self.value).filter_map(|it| Some((fault_of(it)?, text(&it["name"]))));
        let mut faults = Vec::from_iter(of_containers);
        if faults.is_empty() && self.life.ready_since.is_none() {
            let is_running = container_statuses(&self.value).any(|status| status["state"]["running"].is_object());
            let has_started = is_running || status["phase"] == "Running" && status["containerStatuses"].is_null();
            faults.push((if has_started { Fault::Unready } else { Fault::Setup }, ""));
        }
        faults
    }
}

fn fault_of(status: &Value) -> Option<Fault> {
    let ended = termination(status);
    let has_crashed = ended.is_object() && ended["exitCode"] != 0;
    let is_looping = status["ready"] != true || status["restartCount"].as_u64() >= Some(5);
    match text(&status["state"]["waiting"]["reason"]) {
        reason if reason.contains("Image") => Some(Fault::ImagePull),
        "CreateContainerConfigError" => Some(Fault::Setup),
        _ if ended["reason"] == "OOMKilled" && is_looping => Some(Fault::OverLimit),
        "" | "ContainerCreating" | "PodInitializing" => (has_crashed && is_looping).then_some(Fault::Crash),
        _ => Some(Fault::Crash),
    }
}

impl Fault {
    pub fn description(self) -> &'static str {
        match self {
            Fault::Unschedulable => "which no node takes",
            Fault::ImagePull => "whose image cannot be pulled",
            Fault::Setup => "whose containers cannot be started",
            Fault::OverLimit => "which was killed or evicted for its use of memory or disk",
            Fault::Crash => "which crashes",
            Fault::Unready => "which is not ready",
        }
    }
}
