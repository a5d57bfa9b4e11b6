//! Judges a pod by its phase, its conditions and its containers.

use serde_json::Value;

use super::condition_signs;
use crate::views::health::sign::{Assessment, HealthStatus, Sign, Symptom};
use crate::views::health::status::{Subject, items, text, time};
use crate::{Span, Time};

/// A pod may take this long to start or to terminate without anything being wrong.
pub(in crate::views::health) const GRACE: Span = Span::minutes(5);
/// A container that runs now is in a loop only if it has restarted this often.
const MANY_RESTARTS: u64 = 5;
/// The kubelet forgets a container's crashes once it has run this long.
const STABLE_RUN: Span = Span::minutes(10);
/// A run that lasted longer than this was not part of a loop.
const LONG_RUN: Span = Span::minutes(60);

pub(super) fn judge(pod: &Subject) -> Assessment {
    let status = &pod.status;
    if status["phase"] == "Succeeded" {
        return Assessment::new(HealthStatus::Healthy, Vec::new());
    }
    if let Some(gated) = pod.condition("PodScheduled").filter(|condition| condition["reason"] == "SchedulingGated") {
        return Assessment::new(HealthStatus::Suspended, vec![Symptom::of_condition(gated)]);
    }
    let scheduling = condition_signs(pod, &[], &["PodScheduled"]);
    if scheduling.iter().any(Sign::is_bad) {
        return Assessment::of(scheduling, pod.cx);
    }

    let not_ready = pod.condition("Ready").filter(|condition| condition["status"] != "True");
    let since = not_ready.and_then(|condition| time(&condition["lastTransitionTime"]));
    let since = since.or_else(|| pod.object.created_at());
    let of_whole_pod = |state: &str| Symptom {
        reason: text(&status["reason"]).into(),
        ..Symptom::new(state, text(&status["message"]), since)
    };

    // The containers of a terminating pod are being killed, so their exit codes mean nothing.
    let deleted_at = pod.object.deleted_at();
    let mut of_containers = Vec::new();
    if deleted_at.is_none() {
        for container in items(&status["initContainerStatuses"]).chain(items(&status["containerStatuses"])) {
            of_containers.extend(of_container(container, since).or_else(|| restart_loop(pod, container)));
        }
    }
    if status["phase"] == "Failed" && (of_containers.is_empty() || status["reason"].is_string()) {
        return Assessment::new(HealthStatus::Failing, vec![of_whole_pod("Failed")]);
    }
    if !of_containers.is_empty() {
        return Assessment::new(HealthStatus::Failing, of_containers);
    }

    let (symptom, began_at) = match not_ready {
        _ if deleted_at.is_some() => (of_whole_pod("Terminating"), deleted_at),
        Some(condition) => (Symptom::of_condition(condition), since),
        None if status["phase"] == "Pending" => (of_whole_pod("Pending"), since),
        None if status.is_object() => return Assessment::new(HealthStatus::Healthy, Vec::new()),
        None => return Assessment::new(HealthStatus::Unknown, Vec::new()),
    };
    let is_overdue = began_at.is_some_and(|time| pod.cx.has_lasted(time, GRACE));
    Assessment::new(if is_overdue { HealthStatus::Failing } else { HealthStatus::Progressing }, vec![symptom])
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
    Some(container_symptom(container, reason, message.trim(), since))
}

/// A container between two crashes runs, and may even be ready. It counts as looping until it has run twice as long as
/// it did the last time.
fn restart_loop(pod: &Subject, container: &Value) -> Option<Symptom> {
    let restarts = container["restartCount"].as_u64().filter(|restarts| *restarts >= MANY_RESTARTS)?;
    let started_at = time(&container["state"]["running"]["startedAt"])?;
    let last = &container["lastState"]["terminated"];
    let ended_at = time(&last["finishedAt"])?;
    let last_run = ended_at - time(&last["startedAt"]).unwrap_or(ended_at);
    if last_run > LONG_RUN || pod.cx.has_lasted(started_at + last_run, last_run.max(STABLE_RUN)) {
        return None;
    }
    let code = &last["exitCode"];
    let message =
        format!("it runs now, after {restarts} restarts; the last run ended after {last_run} with exit code {code}");
    Some(container_symptom(container, text(&last["reason"]), &message, None))
}

fn container_symptom(container: &Value, reason: &str, message: &str, since: Option<Time>) -> Symptom {
    Symptom { reason: reason.into(), ..Symptom::new(format!("container {}", text(&container["name"])), message, since) }
}

fn failed_exit_code(terminated: &Value) -> Option<i64> {
    terminated["exitCode"].as_i64().filter(|code| *code != 0)
}
