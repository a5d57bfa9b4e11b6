//! Columns for Pods. READY, STATUS and RESTARTS are worked out from the statuses of the containers.

use driftlog_engine::Time;
use serde_json::Value;

use super::{AGE, Column, NAME, NONE, computed, condition, field, items, number, or_if_empty, timestamp};
use crate::render::text::{age, plain};

pub(super) fn columns() -> Vec<Column> {
    vec![
        NAME,
        computed("READY", ready),
        computed("STATUS", status),
        computed("RESTARTS", restarts),
        AGE,
        field("IP", "/status/podIP", NONE).wide(),
        field("NODE", "/spec/nodeName", NONE).wide(),
        field("NOMINATED NODE", "/status/nominatedNodeName", NONE).wide(),
        computed("READINESS GATES", readiness_gates).wide(),
    ]
}

/// Whether this is an init container that keeps running beside the others.
fn is_sidecar(pod: &Value, container: &Value) -> bool {
    items(&pod["spec"]["initContainers"])
        .any(|spec| spec["name"] == container["name"] && spec["restartPolicy"] == "Always")
}

/// Returns the statuses of the regular containers and the sidecars.
fn long_running(pod: &Value) -> impl Iterator<Item = &Value> + Clone {
    let sidecars = items(&pod["status"]["initContainerStatuses"]).filter(|container| is_sidecar(pod, container));
    items(&pod["status"]["containerStatuses"]).chain(sidecars)
}

fn is_ready(container: &Value) -> bool {
    container["ready"] == true && container["state"]["running"].is_object()
}

fn ready(pod: &Value, _: Time) -> String {
    let sidecars = items(&pod["spec"]["initContainers"]).filter(|container| is_sidecar(pod, container));
    format!(
        "{}/{}",
        long_running(pod).filter(|container| is_ready(container)).count(),
        items(&pod["spec"]["containers"]).chain(sidecars).count()
    )
}

/// Says why a container is waiting or has terminated, such as `CrashLoopBackOff` or `ExitCode:1`.
fn why_not_running(container: &Value) -> Option<String> {
    let waiting = &container["state"]["waiting"];
    let terminated = &container["state"]["terminated"];
    let exit = || match number(&terminated["signal"]) {
        0 => format!("ExitCode:{}", terminated["exitCode"]),
        signal => format!("Signal:{signal}"),
    };
    let reason = waiting["reason"].as_str().or(terminated["reason"].as_str()).filter(|reason| !reason.is_empty());
    reason.map(String::from).or_else(|| terminated.is_object().then(exit))
}

/// Returns the first init container that has not finished, with its index, unless the pod is initialized.
fn blocking_init_container(pod: &Value) -> Option<(usize, &Value)> {
    let is_done = |container: &Value| {
        container["state"]["terminated"]["exitCode"] == 0 || is_sidecar(pod, container) && container["started"] == true
    };
    let blocking =
        items(&pod["status"]["initContainerStatuses"]).enumerate().find(|(_, container)| !is_done(container));
    blocking.filter(|_| condition(pod, "Initialized")["status"] != "True")
}

fn status(pod: &Value, _: Time) -> String {
    let phase = plain(&pod["status"]["phase"]);
    let reason = plain(&pod["status"]["reason"]);
    if pod["metadata"]["deletionTimestamp"].is_string() && !["Succeeded", "Failed"].contains(&phase.as_str()) {
        return if reason == "NodeLost" { "Unknown" } else { "Terminating" }.into();
    }

    if let Some((index, container)) = blocking_init_container(pod) {
        let progress = || format!("{index}/{}", items(&pod["spec"]["initContainers"]).count());
        return format!(
            "Init:{}",
            why_not_running(container).filter(|why| why != "PodInitializing").unwrap_or_else(progress)
        );
    }

    let containers = items(&pod["status"]["containerStatuses"]);
    match containers.clone().find_map(why_not_running) {
        Some(why) if why == "Completed" && containers.clone().any(is_ready) => {
            if condition(pod, "Ready")["status"] == "True" { "Running" } else { "NotReady" }.into()
        }
        Some(why) => why,
        None if condition(pod, "PodScheduled")["reason"] == "SchedulingGated" => "SchedulingGated".into(),
        None => or_if_empty(reason, &phase),
    }
}

fn restarts(pod: &Value, now: Time) -> String {
    let counted: Vec<&Value> = match blocking_init_container(pod) {
        Some(_) => items(&pod["status"]["initContainerStatuses"]).collect(),
        None => long_running(pod).collect(),
    };
    let total = counted.iter().map(|container| number(&container["restartCount"])).fold(0, u64::saturating_add);
    match counted.iter().filter_map(|container| timestamp(&container["lastState"]["terminated"]["finishedAt"])).max() {
        Some(last) if total > 0 => format!("{total} ({} ago)", age(now - last)),
        _ => total.to_string(),
    }
}

fn readiness_gates(pod: &Value, _: Time) -> String {
    let gates = items(&pod["spec"]["readinessGates"]);
    let passed = gates.clone().filter(|gate| condition(pod, &plain(&gate["conditionType"]))["status"] == "True");
    match gates.count() {
        0 => NONE.into(),
        all => format!("{}/{all}", passed.count()),
    }
}
