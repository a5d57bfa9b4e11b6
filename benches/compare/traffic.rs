//! Seeded traffic of a hosting cluster: hosted clusters with their nodes and components, and pods that come and go.

use std::io::{BufWriter, Write};
use std::path::Path;

use driftlog_engine::{Span, Time};
use driftlog_tests::Rng;
use driftlog_tests::fixtures::hypershift;
use serde_json::{Value, json};

const START: &str = "2026-03-02T09:00:00Z";
const COMPONENTS: usize = 40;
const APPS: usize = 37;
/// A pod that is in the initial list and never changes.
pub const QUIET_POD: &str = "pod quiet -n clusters-c0";
pub const BUSY_CLUSTER: &str = "hc c0 -n clusters";

#[derive(Clone, Copy)]
pub struct Shape {
    /// The number of hosted clusters. Each has three nodes and forty components.
    pub clusters: usize,
    pub workers: usize,
    pub pods: usize,
    /// The number of events after the initial list.
    pub events: usize,
    /// How many steps in a hundred change something that the rules read. Each other step replaces a pod.
    pub percent_read: usize,
}

struct Writer {
    out: BufWriter<std::fs::File>,
    rng: Rng,
    now: Time,
    version: u64,
}

pub fn start() -> Time {
    START.parse().unwrap()
}

/// Writes a watch stream to `path`, and returns the time of its last event.
pub fn write(path: &Path, shape: Shape) -> Time {
    let out = BufWriter::new(std::fs::File::create(path).unwrap());
    let mut writer = Writer { out, rng: Rng::with_seed(1), now: start(), version: 1000 };

    let mut clusters: Vec<Vec<Value>> = (0..shape.clusters).map(hosted_cluster_objects).collect();
    for object in clusters.iter_mut().flatten() {
        writer.emit("ADDED", object);
    }
    for index in 0..shape.workers {
        writer.emit("ADDED", &mut hypershift::spare_node(&format!("worker-{index}"), "zone-c"));
    }

    let mut quiet = pod(&mut writer.rng, "clusters-c0", 0);
    quiet["metadata"]["name"] = json!("quiet");
    writer.emit("ADDED", &mut quiet);
    // This gives every history the same one finding.
    let deleted_at = (start() - Span::days(1)).whole_seconds();
    let metadata = json!({"namespace": "clusters-c0", "name": "stuck", "deletionTimestamp": deleted_at, "finalizers": ["example.com/hold"]});
    writer.emit("ADDED", &mut json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}));

    // Keep only each pod's seed, because a hundred thousand whole pods would not fit in memory.
    let mut seeds: Vec<u64> = (0..shape.pods as u64).collect();
    let pod_of = |seed: u64| {
        pod(
            &mut Rng::with_seed(seed),
            &format!("clusters-c{}", seed as usize / APPS % shape.clusters),
            seed as usize % APPS,
        )
    };
    for seed in &seeds {
        writer.emit("ADDED", &mut pod_of(*seed));
    }

    let end = writer.version + shape.events as u64;
    while writer.version < end {
        writer.now = writer.now + Span::millis(1);
        if writer.rng.usize(..100) < shape.percent_read {
            let cluster = &mut clusters[writer.rng.usize(..shape.clusters)];
            let object = &mut cluster[writer.rng.usize(..COMPONENTS + 4)];
            object["status"]["conditions"][0]["message"] = json!(format!("checked at {}", writer.now));
            writer.emit("MODIFIED", object);
            continue;
        }
        let index = writer.rng.usize(..seeds.len());
        let successor = seeds[index] + (shape.pods * APPS * shape.clusters) as u64;
        writer.replace_pod(pod_of(std::mem::replace(&mut seeds[index], successor)), pod_of(successor));
    }
    writer.out.flush().unwrap();
    writer.now
}

impl Writer {
    fn emit(&mut self, change: &str, object: &mut Value) {
        self.version += 1;
        let metadata = &mut object["metadata"];
        metadata["resourceVersion"] = json!(self.version.to_string());
        if metadata["uid"].is_null() {
            metadata["uid"] = json!(uid(&mut self.rng));
            metadata["creationTimestamp"] = json!(self.now.whole_seconds());
        }
        writeln!(self.out, r#"{{"time":"{}","type":"{change}","object":{object}}}"#, self.now).unwrap();
    }

    /// Emits the six events with which a rollout replaces one pod.
    fn replace_pod(&mut self, mut old: Value, mut new: Value) {
        let running = new["status"].take();
        let steps = [
            ("ADDED", json!({"phase": "Pending"})),
            ("MODIFIED", json!({"phase": "Pending", "conditions": running["conditions"]})),
            ("MODIFIED", running.clone()),
            ("MODIFIED", running),
        ];
        for (change, mut status) in steps {
            self.now = self.now + Span::millis(self.rng.i64(1..15));
            status["startTime"] = json!(self.now.whole_seconds());
            new["metadata"]["managedFields"][0]["time"] = json!(self.now.whole_seconds());
            new["status"] = status;
            self.emit(change, &mut new);
        }
        old["metadata"]["deletionTimestamp"] = json!(self.now.whole_seconds());
        for change in ["MODIFIED", "DELETED"] {
            self.now = self.now + Span::millis(self.rng.i64(1..15));
            self.emit(change, &mut old);
        }
    }
}

fn uid(rng: &mut Rng) -> String {
    format!(
        "{:08x}-{:04x}-4{:03x}-8{:03x}-{:012x}",
        rng.u32(..),
        rng.u16(..),
        rng.u16(..4096),
        rng.u16(..4096),
        rng.u64(..1 << 48)
    )
}

/// The cluster, its three nodes and its components.
fn hosted_cluster_objects(index: usize) -> Vec<Value> {
    let name = format!("c{index}");
    let mut cluster = hypershift::hosted_cluster(&name);
    cluster["metadata"]["annotations"] = json!({
        "hypershift.openshift.io/topology": "dedicated-request-serving-components",
        "hypershift.openshift.io/cluster-scheduled": "true",
    });
    cluster["status"] = json!({"conditions": [{"type": "Available", "status": "True"}, {"type": "InitialRolloutComplete", "status": "True"}]});
    let nodes = ["a", "b", "spare"].map(|role| {
        let mut node = hypershift::spare_node(&format!("{name}-{role}"), role);
        node["metadata"]["labels"]["osd-fleet-manager.openshift.io/paired-nodes"] = json!(name);
        if role != "spare" {
            node["metadata"]["labels"]["hypershift.openshift.io/cluster"] = json!(format!("clusters-{name}"));
        }
        node
    });
    let components =
        (0..COMPONENTS).map(|component| hypershift::component(&name, &format!("part-{component}"), "True"));
    [cluster]
        .into_iter()
        .chain(nodes)
        .chain(components)
        .chain([hypershift::control_plane_operator(&name, "=")])
        .collect()
}

/// A running pod of about 7 kB. Pods of one app share their spec, and one variable in it is a secret.
pub fn pod(rng: &mut Rng, namespace: &str, app: usize) -> Value {
    let name = format!("app-{app}");
    let mut app_rng = Rng::with_seed(app as u64);
    let word = |rng: &mut Rng| String::from_iter((0..rng.usize(5..12)).map(|_| rng.lowercase()));
    let mut env = Vec::from_iter(
        (0..12).map(|_| json!({"name": word(&mut app_rng).to_uppercase(), "value": word(&mut app_rng)})),
    );
    env.push(json!({"name": "DB_PASSWORD", "value": word(&mut app_rng)}));
    let volumes = Vec::from_iter((0..8).map(|_| word(&mut app_rng)));
    let image = format!("registry.example.com/{name}@sha256:{:032x}{:032x}", app_rng.u128(..), app_rng.u128(..));

    let spec = json!({
        "nodeName": format!("worker-{}", rng.u16(..500)),
        "containers": [{
            "name": name, "image": image, "env": env,
            "args": Vec::from_iter((0..12).map(|_| format!("--{}={}", word(&mut app_rng), word(&mut app_rng)))),
            "resources": {"requests": {"cpu": "10m", "memory": "100Mi"}},
            "volumeMounts": Vec::from_iter(volumes.iter().map(|volume| json!({"name": volume, "mountPath": format!("/etc/{volume}")}))),
        }],
        "volumes": Vec::from_iter(volumes.iter().map(|volume| json!({"name": volume, "secret": {"secretName": volume, "defaultMode": 416}}))),
    });

    let conditions = ["Initialized", "Ready", "ContainersReady", "PodScheduled"]
        .map(|kind| json!({"type": kind, "status": "True", "lastTransitionTime": START}));
    let status = json!({
        "phase": "Running", "conditions": conditions, "podIP": format!("10.{}.{}.{}", rng.u8(..), rng.u8(..), rng.u8(1..)),
        "containerStatuses": [{
            "name": name, "image": image, "imageID": image, "ready": true, "restartCount": 0, "state": {"running": {"startedAt": START}},
            "containerID": format!("cri-o://{:032x}{:032x}", rng.u128(..), rng.u128(..)),
        }],
    });

    let managers = [("kube-controller-manager", "f:spec", &spec), ("kubelet", "f:status", &status)].map(|(manager, part, fields)| {
        json!({"manager": manager, "operation": "Update", "apiVersion": "v1", "time": START, "fieldsType": "FieldsV1", "fieldsV1": {part: field_set(fields)}})
    });
    let metadata = json!({
        "namespace": namespace, "name": format!("{name}-{:010x}", rng.u64(..1 << 40)), "uid": uid(rng), "creationTimestamp": START,
        "labels": {"app": name}, "ownerReferences": [replica_set_reference(namespace, &name)], "managedFields": managers,
    });
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec, "status": status})
}

/// A reference to the ReplicaSet that controls an app's pods. All pods of one app in one namespace get the same UID.
fn replica_set_reference(namespace: &str, name: &str) -> Value {
    let bytes = namespace.bytes().chain(name.bytes());
    let seed = bytes.fold(0_u64, |seed, byte| seed.wrapping_mul(257).wrapping_add(byte.into()));
    json!({
        "apiVersion": "apps/v1", "kind": "ReplicaSet", "name": name, "uid": uid(&mut Rng::with_seed(seed)),
        "controller": true, "blockOwnerDeletion": true,
    })
}

/// Returns the `fieldsV1` entry of a manager that owns every field of `value`.
fn field_set(value: &Value) -> Value {
    let fields = value.as_object().into_iter().flatten().map(|(name, inner)| (format!("f:{name}"), field_set(inner)));
    let named = value.as_array().into_iter().flatten().filter(|item| item["name"].is_string());
    Value::Object(
        fields.chain(named.map(|item| (format!("k:{}", json!({"name": item["name"]})), field_set(item)))).collect(),
    )
}
