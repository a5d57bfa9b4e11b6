//! What counts as failing, kind by kind.

use driftlog_engine::{Kind, Span, Time};
use serde_json::Value;

use super::Symptom;
use crate::fields::{items, text, time};

/// A pod may take this long to start without anything being wrong.
const STARTING: Span = Span::minutes(5);

/// Group, kind, and the conditions that are bad when true and when not.
const CONDITIONS: [(&str, &str, &[&str], &[&str]); 12] = [
    ("config.openshift.io", "ClusterVersion", &["Failing"], &["Available", "ReleaseAccepted"]),
    ("config.openshift.io", "ClusterOperator", &["Degraded"], &["Available"]),
    ("machineconfiguration.openshift.io", "MachineConfigPool", &["Degraded", "NodeDegraded", "RenderDegraded"], &[]),
    (
        "hypershift.openshift.io",
        "HostedCluster",
        &["Degraded"],
        &["Available", "ReconciliationSucceeded", "ValidConfiguration"],
    ),
    ("hypershift.openshift.io", "ControlPlaneComponent", &[], &["Available"]),
    ("apiregistration.k8s.io", "APIService", &[], &["Available"]),
    ("", "Node", &["MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable"], &["Ready"]),
    ("", "Pod", &[], &["PodScheduled"]),
    ("apps", "Deployment", &["ReplicaFailure"], &["Available", "Progressing"]),
    ("apps", "StatefulSet", &[], &[]),
    ("apps", "DaemonSet", &[], &[]),
    ("batch", "Job", &["Failed"], &[]),
];

fn conditions_of(kind: &Kind) -> Option<(&'static [&'static str], &'static [&'static str])> {
    CONDITIONS.iter().find(|row| kind.group == row.0 && kind.name == row.1).map(|row| (row.2, row.3))
}

pub(super) fn is_checked(kind: &Kind) -> bool {
    conditions_of(kind).is_some()
}

fn from_condition(condition: &Value) -> Symptom {
    Symptom {
        state: format!("{}={}", text(&condition["type"]), text(&condition["status"])),
        reason: text(&condition["reason"]).into(),
        message: text(&condition["message"]).into(),
        since: time(&condition["lastTransitionTime"]),
    }
}

pub(super) fn of(kind: &Kind, object: &Value, now: Time) -> Vec<Symptom> {
    let (bad_if_true, bad_unless_true) = conditions_of(kind).unwrap_or_default();
    let status = &object["status"];
    let is_bad = |condition: &&Value| {
        let (name, status) = (condition["type"].as_str().unwrap_or_default(), &condition["status"]);
        if status == "True" { bad_if_true.contains(&name) } else { bad_unless_true.contains(&name) }
    };
    let mut symptoms: Vec<Symptom> = items(&status["conditions"]).filter(is_bad).map(from_condition).collect();
    let count = |value: &Value| value.as_u64().unwrap_or_default();
    let short = |ready: u64, wanted: u64| {
        let message = format!("{ready} of {wanted} pods are ready");
        (ready < wanted).then(|| Symptom { state: "NotReady".into(), reason: String::new(), message, since: None })
    };
    match kind.name.as_str() {
        "Pod" if symptoms.is_empty() => symptoms = of_pod(object, now),
        // A manifest has no status.
        "StatefulSet" if status.is_object() => {
            symptoms.extend(short(count(&status["readyReplicas"]), object["spec"]["replicas"].as_u64().unwrap_or(1)))
        }
        "DaemonSet" => symptoms.extend(short(count(&status["numberReady"]), count(&status["desiredNumberScheduled"]))),
        _ => {}
    }
    symptoms
}

fn of_pod(pod: &Value, now: Time) -> Vec<Symptom> {
    let status = &pod["status"];
    if status["phase"] == "Succeeded" {
        return Vec::new();
    }
    let unready =
        items(&status["conditions"]).find(|condition| condition["type"] == "Ready" && condition["status"] != "True");
    let since = unready
        .and_then(|condition| time(&condition["lastTransitionTime"]))
        .or(time(&pod["metadata"]["creationTimestamp"]));
    let is_going = pod["metadata"]["deletionTimestamp"].is_string();
    let containers = items(&status["initContainerStatuses"]).chain(items(&status["containerStatuses"]));
    let symptoms: Vec<Symptom> =
        containers.filter(|_| !is_going).filter_map(|container| of_container(container, since)).collect();
    let own = |state: &str| Symptom {
        state: state.into(),
        reason: text(&status["reason"]).into(),
        message: text(&status["message"]).into(),
        since,
    };
    let has_lasted = |since: Option<Time>| since.is_some_and(|since| now - since > STARTING);
    match unready {
        _ if status["phase"] == "Failed" && (symptoms.is_empty() || status["reason"].is_string()) => {
            vec![own("Failed")]
        }
        _ if !symptoms.is_empty() => symptoms,
        _ if is_going => {
            Vec::from_iter(has_lasted(time(&pod["metadata"]["deletionTimestamp"])).then(|| own("Terminating")))
        }
        Some(condition) if has_lasted(since) => vec![from_condition(condition)],
        None if status["phase"] == "Pending" && has_lasted(since) => vec![own("Pending")],
        _ => Vec::new(),
    }
}

fn of_container(container: &Value, since: Option<Time>) -> Option<Symptom> {
    let (waiting, ended) = (&container["state"]["waiting"], &container["state"]["terminated"]);
    let failure = |ended: &Value| {
        ended["exitCode"].as_i64().filter(|code| *code != 0).map(|code| (code, text(&ended["reason"]).to_owned()))
    };
    let (reason, mut message) = match (text(&waiting["reason"]), failure(ended)) {
        ("" | "ContainerCreating" | "PodInitializing", None) => return None,
        (_, Some((code, reason))) => {
            (reason, format!("exit code {code} {}", text(&ended["message"])).trim().to_owned())
        }
        (reason, None) => (reason.into(), text(&waiting["message"]).into()),
    };
    if let Some((code, reason)) = failure(&container["lastState"]["terminated"]).filter(|_| waiting.is_object()) {
        message = format!("{message} (last exit code {code}, {reason}; {} restarts)", container["restartCount"])
            .trim()
            .into();
    }
    Some(Symptom { state: format!("container {}", text(&container["name"])), reason, message, since })
}
