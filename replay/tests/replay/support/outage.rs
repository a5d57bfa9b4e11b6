//! Plays a script of changes to the Deployment `shop/web` and to what is around it, and writes the watch stream.

use std::collections::BTreeMap;

use driftlog_engine::{KindName, Span, Time};
use serde::Deserialize;
use serde_json::{Value, json};

/// One thing that happens, 30 s after the one before unless `after` says otherwise.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Step {
    after: Option<Span>,
    /// The field manager. The default is `kubectl-edit`.
    by: Option<String>,
    /// Merge patches by `Kind name`. An object that does not exist is created.
    set: BTreeMap<String, Value>,
    /// Merge patches for the Deployment's pod spec, and for its only container.
    spec: Value,
    container: Value,
    delete: Option<String>,
    /// Replaces the pod by one from the present template, in this state: `ready`, `unready`, `unschedulable`,
    /// `OOMKilled`, or a reason for which its container waits.
    pod: Option<String>,
    /// Puts the running pod into such a state.
    becomes: Option<String>,
    /// What that pod says.
    message: String,
    /// A Warning Event of that pod, as its reason and its message.
    event: Option<[String; 2]>,
    /// The API server refuses new pods with this message.
    refused: Option<String>,
}

pub struct Cluster {
    pub objects: BTreeMap<String, Value>,
    pub stream: String,
    now: Time,
    version: u64,
    pod: String,
}

impl Cluster {
    /// Plays `given` before the recording begins and `steps` after that, with a pod that runs well in between.
    pub fn play(given: &Step, steps: &[Step], ends_after: Span) -> Cluster {
        let start: Time = "2026-03-02T09:00:00Z".parse().unwrap();
        let mut cluster = Cluster {
            objects: BTreeMap::new(),
            stream: String::new(),
            now: start - Span::days(1),
            version: 0,
            pod: String::new(),
        };
        let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "web", "image": "web:1"}]}});
        cluster.set("helm", "Deployment web", &json!({"spec": {"replicas": 1, "template": template}}));
        cluster.set("kubelet", "Node a", &json!({"status": {"conditions": [{"type": "Ready", "status": "True"}]}}));
        cluster.step(given);
        cluster.step(&Step { pod: Some("ready".into()), ..Step::default() });

        cluster.now = start;
        cluster.stream.clear();
        cluster.objects.clone().values().for_each(|object| cluster.emit("ADDED", object));
        steps.iter().for_each(|step| cluster.step(step));
        cluster.now = cluster.now + ends_after;
        cluster.emit("BOOKMARK", &json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"resourceVersion": "9999"}}));
        cluster
    }

    fn step(&mut self, step: &Step) {
        self.now = self.now + step.after.unwrap_or(Span::seconds(30));
        let manager = step.by.as_deref().unwrap_or("kubectl-edit");
        if let Some(object) = step.delete.as_ref().map(|name| self.objects.remove(name).unwrap()) {
            self.emit("DELETED", &object);
        }
        step.set.iter().for_each(|(name, patch)| self.set(manager, name, patch));
        if step.spec.is_object() || step.container.is_object() {
            let mut container = self.objects["Deployment web"]["spec"]["template"]["spec"]["containers"][0].clone();
            if step.container.is_object() {
                json_patch::merge(&mut container, &step.container);
            }
            let mut spec = step.spec.clone();
            spec["containers"] = json!([container]);
            self.set(manager, "Deployment web", &json!({"spec": {"template": {"spec": spec}}}));
        }

        if let Some(state) = &step.pod {
            self.replace_pod(state, &step.message);
        }
        if let Some(state) = &step.becomes {
            self.set("kubelet", &self.pod.clone(), &json!({"status": self.status(state, &step.message)}));
        }
        if let Some([reason, message]) = &step.event {
            let pod = json!({"apiVersion": "v1", "kind": "Pod", "namespace": "shop", "name": self.pod["Pod ".len()..]});
            let event = json!({"type": "Warning", "reason": reason, "message": message, "involvedObject": pod});
            self.set("kubelet", &format!("Event e{}", self.version), &event);
        }
        if let Some(message) = &step.refused {
            let condition =
                json!({"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate", "message": message});
            self.set("kube-controller-manager", "Deployment web", &json!({"status": {"conditions": [condition]}}));
        }
    }

    fn replace_pod(&mut self, state: &str, message: &str) {
        if let Some(old) = self.objects.remove(&self.pod) {
            self.emit("DELETED", &old);
        }
        let mut pod = self.objects["Deployment web"]["spec"]["template"].clone();
        pod["metadata"]["labels"]["pod-template-hash"] = "5d".into();
        pod["metadata"]["ownerReferences"] =
            json!([{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web-5d", "controller": true}]);
        pod["spec"]["nodeName"] = if state == "unschedulable" { Value::Null } else { "a".into() };
        pod["status"] = self.status(state, message);
        self.pod = format!("Pod web-5d-{}", self.version);
        self.set("kube-controller-manager", &self.pod.clone(), &pod);
    }

    fn status(&self, state: &str, message: &str) -> Value {
        let ended = |reason| json!({"terminated": {"exitCode": 1, "reason": reason, "message": message}});
        let container = match state {
            "unschedulable" => {
                let condition =
                    json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message});
                return json!({"phase": "Pending", "conditions": [condition]});
            }
            "ready" | "unready" => json!({"state": {"running": {}}, "ready": state == "ready"}),
            "OOMKilled" => json!({"state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": ended(state)}),
            "CrashLoopBackOff" => json!({"state": {"waiting": {"reason": state}}, "lastState": ended("Error")}),
            _ => json!({"state": {"waiting": {"reason": state, "message": message}}}),
        };
        let mut status = json!({"phase": "Running", "containerStatuses": [container]});
        status["containerStatuses"][0]["name"] = "web".into();
        status["conditions"] = json!([{"type": "Ready", "status": if state == "ready" { "True" } else { "False" }}]);
        status
    }

    fn set(&mut self, manager: &str, kind_and_name: &str, patch: &Value) {
        self.version += 1;
        let existing = self.objects.get(kind_and_name).cloned();
        let event_type = if existing.is_some() { "MODIFIED" } else { "ADDED" };
        let mut object = existing.unwrap_or_else(|| self.new_object(kind_and_name, patch));
        json_patch::merge(&mut object, patch);
        object["metadata"]["resourceVersion"] = self.version.to_string().into();
        match patch.get("status").and(object.pointer_mut("/status/conditions")).and_then(Value::as_array_mut) {
            Some(conditions) => conditions.iter_mut().for_each(|it| it["lastTransitionTime"] = json!(self.now)),
            None => {
                let fields = json!({"f:spec": {}, "f:data": {}, "f:metadata": {"f:labels": {}, "f:annotations": {}}});
                object["metadata"]["managedFields"] =
                    json!([{"manager": manager, "time": self.now, "fieldsV1": fields}]);
            }
        }
        self.emit(event_type, &object);
        self.objects.insert(kind_and_name.into(), object);
    }

    /// A kind that is not well known is in `example.com/v1`, unless the patch says otherwise.
    fn new_object(&self, kind_and_name: &str, patch: &Value) -> Value {
        let (kind, name) = kind_and_name.split_once(' ').unwrap();
        let known = KindName::new(kind).resolve([]).pop().map(|known| known.api_version("v1"));
        let api_version = patch["apiVersion"].as_str().or(known.as_deref()).unwrap_or("example.com/v1");
        let namespace =
            (!driftlog_engine::Kind::of(api_version, kind).is_known_to_be_cluster_scoped()).then_some("shop");
        let metadata = json!({"namespace": namespace, "name": name, "uid": self.version.to_string(), "creationTimestamp": self.now});
        let mut object = json!({"apiVersion": api_version, "kind": kind});
        json_patch::merge(&mut object, &json!({"metadata": metadata}));
        object
    }

    fn emit(&mut self, event_type: &str, object: &Value) {
        self.stream += &format!("{}\n", json!({"time": self.now, "type": event_type, "object": object}));
    }
}
