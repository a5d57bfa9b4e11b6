//! Finds what is wrong with one object, from its own status.

use serde_json::Value;

use super::status::{items, status_of, text, time, wanted_replicas};
use super::{Symptom, conditions};
use crate::{Object, Span, Time};

/// A pod may take this long to start or to terminate without anything being wrong.
const POD_GRACE: Span = Span::minutes(5);

/// Says whether more than a span has passed since a time.
type HasLasted<'a> = &'a dyn Fn(Time, Span) -> bool;

/// `None` for a kind whose health is not checked.
pub(super) fn of(object: &Object, has_lasted: HasLasted) -> Option<Vec<Symptom>> {
    let kind = &object.key().kind;
    let checked = conditions::of(kind)?;
    let status = &status_of(object);

    let is_bad = |condition: &&Value| {
        let bad = if condition["status"] == "True" { checked.bad_if_true } else { checked.bad_unless_true };
        bad.contains(&condition["type"].as_str().unwrap_or_default())
    };
    let mut symptoms: Vec<Symptom> = items(&status["conditions"]).filter(is_bad).map(of_condition).collect();

    let count = |field: &str| status[field].as_u64().unwrap_or_default();
    match kind.name.as_str() {
        "Pod" if symptoms.is_empty() => symptoms = of_pod(object, status, has_lasted),
        // A manifest that was never applied has no status, and is not failing.
        "StatefulSet" if status.is_object() => {
            symptoms.extend(too_few_ready(count("readyReplicas"), wanted_replicas(object).unwrap_or(1)));
        }
        "DaemonSet" => symptoms.extend(too_few_ready(count("numberReady"), count("desiredNumberScheduled"))),
        _ => {}
    }
    Some(symptoms)
}

fn of_condition(condition: &Value) -> Symptom {
    Symptom {
        state: format!("{}={}", text(&condition["type"]), text(&condition["status"])),
        reason: text(&condition["reason"]).into(),
        message: text(&condition["message"]).into(),
        since: time(&condition["lastTransitionTime"]),
    }
}

fn too_few_ready(ready: u64, wanted: u64) -> Option<Symptom> {
    (ready < wanted).then(|| Symptom {
        state: "NotReady".into(),
        reason: String::new(),
        message: format!("{ready} of {wanted} pods are ready"),
        since: None,
    })
}

fn of_pod(pod: &Object, status: &Value, has_lasted: HasLasted) -> Vec<Symptom> {
    if status["phase"] == "Succeeded" {
        return Vec::new();
    }
    let is_not_ready = |condition: &&Value| condition["type"] == "Ready" && condition["status"] != "True";
    let not_ready = items(&status["conditions"]).find(is_not_ready);
    let since = not_ready.and_then(|condition| time(&condition["lastTransitionTime"]));
    let since = since.or_else(|| pod.created_at());
    let of_whole_pod = |state: &str| Symptom {
        state: state.into(),
        reason: text(&status["reason"]).into(),
        message: text(&status["message"]).into(),
        since,
    };

    // The containers of a terminating pod are being killed, so their exit codes mean nothing.
    let deleted_at = pod.deleted_at();
    let mut of_containers = Vec::new();
    if deleted_at.is_none() {
        let containers = items(&status["initContainerStatuses"]).chain(items(&status["containerStatuses"]));
        of_containers.extend(containers.filter_map(|container| of_container(container, since)));
    }
    if status["phase"] == "Failed" && (of_containers.is_empty() || status["reason"].is_string()) {
        return vec![of_whole_pod("Failed")];
    }
    if !of_containers.is_empty() {
        return of_containers;
    }

    let is_overdue = |since: Option<Time>| since.is_some_and(|since| has_lasted(since, POD_GRACE));
    let overdue = if deleted_at.is_some() {
        is_overdue(deleted_at).then(|| of_whole_pod("Terminating"))
    } else if let Some(condition) = not_ready {
        is_overdue(since).then(|| of_condition(condition))
    } else {
        (status["phase"] == "Pending" && is_overdue(since)).then(|| of_whole_pod("Pending"))
    };
    Vec::from_iter(overdue)
}

fn of_container(container: &Value, since: Option<Time>) -> Option<Symptom> {
    let waiting = &container["state"]["waiting"];
    let terminated = &container["state"]["terminated"];
    let (reason, mut message) = match (text(&waiting["reason"]), failed_exit_code(terminated)) {
        (_, Some(code)) => (text(&terminated["reason"]), format!("exit code {code} {}", text(&terminated["message"]))),
        ("" | "ContainerCreating" | "PodInitializing", None) => return None,
        (reason, None) => (reason, text(&waiting["message"]).to_owned()),
    };

    let last = &container["lastState"]["terminated"];
    if let Some(code) = failed_exit_code(last).filter(|_| waiting.is_object()) {
        let restarts = &container["restartCount"];
        message = format!("{} (last exit code {code}, {}; {restarts} restarts)", message.trim(), text(&last["reason"]));
    }
    Some(Symptom {
        state: format!("container {}", text(&container["name"])),
        reason: reason.into(),
        message: message.trim().into(),
        since,
    })
}

fn failed_exit_code(terminated: &Value) -> Option<i64> {
    terminated["exitCode"].as_i64().filter(|code| *code != 0)
}
