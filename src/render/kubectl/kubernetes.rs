//! Columns for Kubernetes' own kinds. Pods and volumes have files of their own.

use driftlog_engine::Time;
use serde_json::Value;

use super::{
    AGE, Column, NAME, NONE, age_since, comma_separated, computed, condition, field, items, key_value_pairs, number,
    or_if_empty, pod, timestamp,
};
use crate::render::text::{age, plain};

const CONTAINERS: Column = computed("CONTAINERS", |object, _| of_containers(object, "name")).wide();
const IMAGES: Column = computed("IMAGES", |object, _| of_containers(object, "image")).wide();
const SELECTOR: Column = computed("SELECTOR", |object, _| selector(&object["spec"]["selector"])).wide();
const READY_REPLICAS: Column = computed("READY", |object, _| {
    format!("{}/{}", number(&object["status"]["readyReplicas"]), number(&object["spec"]["replicas"]))
});

/// kubectl lists this many endpoints, and counts the rest.
const MAX_ENDPOINTS: usize = 3;

const fn counter(title: &'static str, pointer: &'static str) -> Column {
    field(title, pointer, "0")
}

pub(super) fn columns(group: &str, kind: &str) -> Option<Vec<Column>> {
    Some(match (group, kind) {
        ("", "Pod") => pod::columns(),
        ("", "Namespace") => vec![NAME, field("STATUS", "/status/phase", ""), AGE],
        ("", "ConfigMap") => vec![NAME, computed("DATA", data_entries), AGE],
        ("", "Secret") => vec![NAME, field("TYPE", "/type", ""), computed("DATA", data_entries), AGE],
        ("", "Node") => vec![
            NAME,
            computed("STATUS", node_status),
            computed("ROLES", roles),
            AGE,
            field("VERSION", "/status/nodeInfo/kubeletVersion", ""),
            computed("INTERNAL-IP", |node, _| address(node, "InternalIP")).wide(),
            computed("EXTERNAL-IP", |node, _| address(node, "ExternalIP")).wide(),
            field("OS-IMAGE", "/status/nodeInfo/osImage", "<unknown>").wide(),
            field("KERNEL-VERSION", "/status/nodeInfo/kernelVersion", "<unknown>").wide(),
            field("CONTAINER-RUNTIME", "/status/nodeInfo/containerRuntimeVersion", "<unknown>").wide(),
        ],
        ("", "Service") => vec![
            NAME,
            field("TYPE", "/spec/type", ""),
            field("CLUSTER-IP", "/spec/clusterIP", NONE),
            computed("EXTERNAL-IP", external_addresses),
            computed("PORT(S)", ports),
            AGE,
            computed("SELECTOR", |service, _| key_value_pairs(&service["spec"]["selector"])).wide(),
        ],
        ("", "Event") => vec![
            computed("LAST SEEN", last_seen),
            field("TYPE", "/type", ""),
            field("REASON", "/reason", ""),
            computed("OBJECT", involved_object),
            field("SUBOBJECT", "/involvedObject/fieldPath", "").wide(),
            computed("SOURCE", source).wide(),
            computed("MESSAGE", |event, _| plain(&event["message"]).trim().into()),
            computed("FIRST SEEN", first_seen).wide(),
            computed("COUNT", occurrences).wide(),
            NAME.wide(),
        ],
        ("apps", "Deployment") => vec![
            NAME,
            READY_REPLICAS,
            counter("UP-TO-DATE", "/status/updatedReplicas"),
            counter("AVAILABLE", "/status/availableReplicas"),
            AGE,
            CONTAINERS,
            IMAGES,
            SELECTOR,
        ],
        ("apps", "ReplicaSet") => vec![
            NAME,
            counter("DESIRED", "/spec/replicas"),
            counter("CURRENT", "/status/replicas"),
            counter("READY", "/status/readyReplicas"),
            AGE,
            CONTAINERS,
            IMAGES,
            SELECTOR,
        ],
        ("apps", "StatefulSet") => vec![NAME, READY_REPLICAS, AGE, CONTAINERS, IMAGES],
        ("apps", "DaemonSet") => vec![
            NAME,
            counter("DESIRED", "/status/desiredNumberScheduled"),
            counter("CURRENT", "/status/currentNumberScheduled"),
            counter("READY", "/status/numberReady"),
            counter("UP-TO-DATE", "/status/updatedNumberScheduled"),
            counter("AVAILABLE", "/status/numberAvailable"),
            computed("NODE SELECTOR", |object, _| key_value_pairs(&object["spec"]["template"]["spec"]["nodeSelector"])),
            AGE,
            CONTAINERS,
            IMAGES,
            SELECTOR,
        ],
        ("batch", "Job") => vec![
            NAME,
            computed("STATUS", job_status),
            computed("COMPLETIONS", completions),
            computed("DURATION", duration),
            AGE,
            CONTAINERS,
            IMAGES,
            SELECTOR,
        ],
        ("", "Endpoints") => vec![NAME, computed("ENDPOINTS", endpoints), AGE],
        ("coordination.k8s.io", "Lease") => vec![NAME, field("HOLDER", "/spec/holderIdentity", ""), AGE],
        ("apiextensions.k8s.io", "CustomResourceDefinition") => {
            vec![NAME, field("CREATED AT", "/metadata/creationTimestamp", "")]
        }
        ("policy", "PodDisruptionBudget") => vec![
            NAME,
            field("MIN AVAILABLE", "/spec/minAvailable", "N/A"),
            field("MAX UNAVAILABLE", "/spec/maxUnavailable", "N/A"),
            field("ALLOWED DISRUPTIONS", "/status/disruptionsAllowed", "0"),
            AGE,
        ],
        ("batch", "CronJob") => vec![
            NAME,
            field("SCHEDULE", "/spec/schedule", ""),
            field("TIMEZONE", "/spec/timeZone", NONE),
            computed("SUSPEND", |job, _| if job["spec"]["suspend"] == true { "True" } else { "False" }.into()),
            computed("ACTIVE", |job, _| items(&job["status"]["active"]).count().to_string()),
            computed("LAST SCHEDULE", last_schedule),
            AGE,
            computed("CONTAINERS", |job, _| of_containers(&job["spec"]["jobTemplate"], "name")).wide(),
            computed("IMAGES", |job, _| of_containers(&job["spec"]["jobTemplate"], "image")).wide(),
            computed("SELECTOR", |job, _| {
                key_value_pairs(&job["spec"]["jobTemplate"]["spec"]["selector"]["matchLabels"])
            })
            .wide(),
        ],
        _ => return None,
    })
}

/// Lists one field of each container in a workload's pod template.
fn of_containers(workload: &Value, field: &str) -> String {
    comma_separated(
        items(&workload["spec"]["template"]["spec"]["containers"]).map(|container| plain(&container[field])),
    )
}

fn data_entries(object: &Value, _: Time) -> String {
    ["data", "binaryData"]
        .iter()
        .filter_map(|field| object[field].as_object())
        .map(|map| map.len())
        .sum::<usize>()
        .to_string()
}

fn node_status(node: &Value, _: Time) -> String {
    let readiness = match condition(node, "Ready")["status"].as_str() {
        Some("True") => "Ready",
        Some(_) => "NotReady",
        None => "Unknown",
    };
    format!("{readiness}{}", if node["spec"]["unschedulable"] == true { ",SchedulingDisabled" } else { "" })
}

fn roles(node: &Value, _: Time) -> String {
    let labels = node["metadata"]["labels"].as_object().into_iter().flatten();
    comma_separated(labels.filter_map(|(label, value)| match label.strip_prefix("node-role.kubernetes.io/") {
        Some(role) => Some(role.into()),
        None => (label == "kubernetes.io/role").then(|| plain(value)),
    }))
}

fn address(node: &Value, kind: &str) -> String {
    let found = items(&node["status"]["addresses"]).find(|address| address["type"] == kind);
    found.map_or(NONE.into(), |address| plain(&address["address"]))
}

fn external_addresses(service: &Value, _: Time) -> String {
    let ingresses = items(&service["status"]["loadBalancer"]["ingress"]);
    let of_load_balancer = ingresses.map(|ingress| or_if_empty(plain(&ingress["ip"]), &plain(&ingress["hostname"])));
    let addresses = comma_separated(of_load_balancer.chain(items(&service["spec"]["externalIPs"]).map(plain)));
    match service["spec"]["type"].as_str() {
        Some("ExternalName") => plain(&service["spec"]["externalName"]),
        Some("LoadBalancer") if addresses == NONE => "<pending>".into(),
        _ => addresses,
    }
}

fn ports(service: &Value, _: Time) -> String {
    comma_separated(items(&service["spec"]["ports"]).map(|port| {
        let on_node = port["nodePort"].as_u64().map(|number| format!(":{number}")).unwrap_or_default();
        format!("{}{on_node}/{}", port["port"], plain(&port["protocol"]))
    }))
}

fn last_seen(event: &Value, now: Time) -> String {
    let times =
        [&event["series"]["lastObservedTime"], &event["lastTimestamp"], &event["firstTimestamp"], &event["eventTime"]];
    age_since(times.into_iter().find(|time| time.is_string()).unwrap_or(&Value::Null), now)
}

fn first_seen(event: &Value, now: Time) -> String {
    age_since(if event["firstTimestamp"].is_string() { &event["firstTimestamp"] } else { &event["eventTime"] }, now)
}

fn occurrences(event: &Value, _: Time) -> String {
    event["series"]["count"].as_u64().unwrap_or(number(&event["count"]).max(1)).to_string()
}

fn source(event: &Value, _: Time) -> String {
    let component = or_if_empty(plain(&event["source"]["component"]), &plain(&event["reportingComponent"]));
    match or_if_empty(plain(&event["source"]["host"]), &plain(&event["reportingInstance"])) {
        instance if instance.is_empty() => component,
        instance => format!("{component}, {instance}"),
    }
}

/// Formats a label selector as kubectl does, with its terms sorted by key.
fn selector(selector: &Value) -> String {
    let labels = selector["matchLabels"].as_object().into_iter().flatten();
    let labels = labels.map(|(key, value)| (key.clone(), format!("{key}={}", plain(value))));
    let expressions = items(&selector["matchExpressions"]).map(|expression| {
        let key = plain(&expression["key"]);
        let mut values: Vec<String> = items(&expression["values"]).map(plain).collect();
        values.sort();
        let text = match expression["operator"].as_str().unwrap_or_default() {
            "Exists" => key.clone(),
            "DoesNotExist" => format!("!{key}"),
            operator => format!("{key} {} ({})", operator.to_lowercase(), values.join(",")),
        };
        (key, text)
    });
    let mut terms: Vec<_> = labels.chain(expressions).collect();
    terms.sort_by(|a, b| a.0.cmp(&b.0));
    comma_separated(terms.into_iter().map(|(_, text)| text))
}

fn involved_object(event: &Value, _: Time) -> String {
    format!("{}/{}", plain(&event["involvedObject"]["kind"]).to_lowercase(), plain(&event["involvedObject"]["name"]))
}

fn job_status(job: &Value, _: Time) -> String {
    let first_true =
        |types: &[&'static str]| types.iter().copied().find(|kind| condition(job, kind)["status"] == "True");
    let status = match first_true(&["Complete", "Failed"]) {
        Some(finished) => finished,
        None if job["metadata"]["deletionTimestamp"].is_string() => "Terminating",
        None => first_true(&["Suspended", "FailureTarget", "SuccessCriteriaMet"]).unwrap_or("Running"),
    };
    status.into()
}

fn completions(job: &Value, _: Time) -> String {
    let done = number(&job["status"]["succeeded"]);
    match (job["spec"]["completions"].as_u64(), number(&job["spec"]["parallelism"])) {
        (Some(wanted), _) => format!("{done}/{wanted}"),
        (None, parallel @ 2..) => format!("{done}/1 of {parallel}"),
        (None, _) => format!("{done}/1"),
    }
}

fn duration(job: &Value, now: Time) -> String {
    let end = timestamp(&job["status"]["completionTime"]).unwrap_or(now);
    timestamp(&job["status"]["startTime"]).map(|start| age(end - start)).unwrap_or_default()
}

fn last_schedule(job: &Value, now: Time) -> String {
    let time = &job["status"]["lastScheduleTime"];
    if time.is_string() { age_since(time, now) } else { NONE.into() }
}

fn endpoints(object: &Value, _: Time) -> String {
    let mut all = Vec::new();
    for subset in items(&object["subsets"]) {
        let addresses = items(&subset["addresses"]).map(|address| plain(&address["ip"]));
        if subset["ports"].is_null() {
            all.extend(addresses.clone());
        }
        for port in items(&subset["ports"]).map(|port| &port["port"]) {
            let with_port =
                |ip: String| if ip.contains(':') { format!("[{ip}]:{port}") } else { format!("{ip}:{port}") };
            all.extend(addresses.clone().map(with_port));
        }
    }
    match all.len().checked_sub(MAX_ENDPOINTS) {
        Some(more @ 1..) => format!("{} + {more} more...", all[..MAX_ENDPOINTS].join(",")),
        _ => or_if_empty(all.join(","), if object["subsets"].is_null() { NONE } else { "" }),
    }
}
