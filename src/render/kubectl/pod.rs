//! A pod's readiness, status and restarts, which come from its containers.

use driftlog_engine::Time;
use serde_json::Value;

use super::{AGE, Column, NAME, NONE, computed, condition, field, items, moment, number, or};
use crate::render::terminal::{age, plain};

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

/// An init container that keeps running beside the others.
fn is_sidecar(pod: &Value, container: &Value) -> bool {
    items(&pod["spec"]["initContainers"])
        .any(|spec| spec["name"] == container["name"] && spec["restartPolicy"] == "Always")
}

fn lasting(pod: &Value) -> impl Iterator<Item = &Value> + Clone {
    let sidecars = items(&pod["status"]["initContainerStatuses"]).filter(|container| is_sidecar(pod, container));
    items(&pod["status"]["containerStatuses"]).chain(sidecars)
}

fn is_serving(container: &Value) -> bool {
    container["ready"] == true && container["state"]["running"].is_object()
}

fn ready(pod: &Value, _: Time) -> String {
    let sidecars = items(&pod["spec"]["initContainers"]).filter(|container| is_sidecar(pod, container));
    format!(
        "{}/{}",
        lasting(pod).filter(|container| is_serving(container)).count(),
        items(&pod["spec"]["containers"]).chain(sidecars).count()
    )
}

fn trouble(container: &Value) -> Option<String> {
    let (waiting, ended) = (&container["state"]["waiting"], &container["state"]["terminated"]);
    let exit = || match number(&ended["signal"]) {
        0 => format!("ExitCode:{}", ended["exitCode"]),
        signal => format!("Signal:{signal}"),
    };
    let reason = waiting["reason"].as_str().or(ended["reason"].as_str()).filter(|reason| !reason.is_empty());
    reason.map(String::from).or_else(|| ended.is_object().then(exit))
}

/// The first init container that holds the pod back, with its place among them.
fn initializing(pod: &Value) -> Option<(usize, &Value)> {
    let is_done = |container: &Value| {
        container["state"]["terminated"]["exitCode"] == 0 || is_sidecar(pod, container) && container["started"] == true
    };
    let blocking =
        items(&pod["status"]["initContainerStatuses"]).enumerate().find(|(_, container)| !is_done(container));
    blocking.filter(|_| condition(pod, "Initialized")["status"] != "True")
}

fn status(pod: &Value, _: Time) -> String {
    let (phase, reason) = (plain(&pod["status"]["phase"]), plain(&pod["status"]["reason"]));
    if pod["metadata"]["deletionTimestamp"].is_string() && !["Succeeded", "Failed"].contains(&phase.as_str()) {
        return if reason == "NodeLost" { "Unknown" } else { "Terminating" }.into();
    }
    if let Some((index, container)) = initializing(pod) {
        let progress = || format!("{index}/{}", items(&pod["spec"]["initContainers"]).count());
        return format!("Init:{}", trouble(container).filter(|why| why != "PodInitializing").unwrap_or_else(progress));
    }
    let containers = items(&pod["status"]["containerStatuses"]);
    match containers.clone().find_map(trouble) {
        Some(why) if why == "Completed" && containers.clone().any(is_serving) => {
            if condition(pod, "Ready")["status"] == "True" { "Running" } else { "NotReady" }.into()
        }
        Some(why) => why,
        None if condition(pod, "PodScheduled")["reason"] == "SchedulingGated" => "SchedulingGated".into(),
        None => or(reason, &phase),
    }
}

fn restarts(pod: &Value, now: Time) -> String {
    let counted: Vec<&Value> = match initializing(pod) {
        Some(_) => items(&pod["status"]["initContainerStatuses"]).collect(),
        None => lasting(pod).collect(),
    };
    let total = counted.iter().map(|container| number(&container["restartCount"])).fold(0, u64::saturating_add);
    match counted.iter().filter_map(|container| moment(&container["lastState"]["terminated"]["finishedAt"])).max() {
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
