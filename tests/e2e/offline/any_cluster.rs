//! The rules for any cluster: what each finds, and the look-alikes that it must leave alone.

use serde_json::{Value, json};

use super::{Desk, items};

/// A watch stream in the making. Minutes count from 09:00.
#[derive(Default)]
pub struct Stream(Vec<(u32, Value)>);

fn time(minute: u32) -> String {
    format!("2026-03-02T{:02}:{:02}:00Z", 9 + minute / 60, minute % 60)
}

impl Stream {
    /// `what` is `KIND NAME`, of the core group if Kubernetes has such a kind there.
    pub fn event(&mut self, minute: u32, change: &str, what: &str, fields: Value) -> &mut Stream {
        let (kind, name) = what.split_once(' ').unwrap();
        let api_version = match kind {
            "Node" | "Pod" | "ConfigMap" => "v1",
            "Lease" => "coordination.k8s.io/v1",
            _ => "example.com/v1",
        };
        let (namespace, version) = ((kind != "Node").then_some("shop"), (self.0.len() + 1).to_string());
        let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "uid": name}});
        json_patch::merge(&mut object, &json!({"metadata": {"namespace": namespace, "resourceVersion": version}}));
        json_patch::merge(&mut object, &fields);
        self.0.push((minute, json!({"time": time(minute), "type": change, "object": object})));
        self
    }

    pub fn put(&mut self, minute: u32, what: &str, fields: Value) -> &mut Stream {
        self.event(minute, "MODIFIED", what, fields)
    }

    pub fn write(&mut self, desk: &Desk) {
        self.0.sort_by_key(|(minute, _)| *minute);
        let lines = self.0.iter_mut().enumerate().map(|(index, (_, line))| {
            line["object"]["metadata"]["resourceVersion"] = json!((index + 1).to_string());
            format!("{line}\n")
        });
        desk.write("stream.jsonl", lines.collect::<String>());
    }

    fn replay(&mut self, minute: u32) -> Value {
        let desk = Desk::new();
        self.write(&desk);
        desk.json(&format!("replay stream.jsonl --until {}", time(minute)))
    }
}

/// `name state HH:MM: message` for each finding that has opened.
pub fn opened(report: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let opened = items(&report["findings"]).iter().filter(|it| it["openedAt"].is_string());
    let line = |it: &Value| {
        format!(
            "{} {} {}: {}",
            text(&it["subject"]["name"]),
            text(&it["state"]),
            &text(&it["openedAt"])[11..16],
            text(&it["message"])
        )
    };
    let mut lines = Vec::from_iter(opened.map(line));
    lines.sort();
    lines
}

fn managed(manager: &str, fields: Value) -> Value {
    json!([{"manager": manager, "operation": "Update", "fieldsType": "FieldsV1", "fieldsV1": fields}])
}

#[test]
fn a_generation_is_stale_only_while_status_stands_still() {
    let at = |generation: u32, observed: Value| json!({"metadata": {"generation": generation}, "status": {"observedGeneration": observed}});
    let mut stream = Stream::default();
    for minute in 0..40 {
        stream.put(minute, "Widget busy", at(minute + 2, json!(minute + 1)));
        stream.put(minute, "Widget ignored", at(minute + 1, json!(1)));
        stream.put(minute, "Widget stops", at(minute + 2, json!(minute.min(20) + 1)));
    }
    stream.put(0, "Widget hash", at(5, json!("1a2b"))).put(0, "Widget silent", at(5, Value::Null));
    stream.put(0, "Widget late", at(2, json!(1))).put(15, "Widget late", at(2, json!(2)));
    stream.put(
        0,
        "Widget suspended",
        json!({"metadata": {"generation": 2}, "spec": {"suspend": true}, "status": {"observedGeneration": 1}}),
    );
    let conditions = json!([{"type": "Old", "observedGeneration": 1}]);
    stream.put(
        0,
        "Widget condition",
        json!({"metadata": {"generation": 2}, "status": {"observedGeneration": 2, "conditions": conditions}}),
    );
    assert_eq!(
        opened(&stream.replay(40)),
        [
            "ignored open 09:11: the spec is at generation 40, and its controller has seen only 1",
            "late resolved 09:10: the spec is at generation 2, and its controller has seen only 1",
            "stops open 09:30: the spec is at generation 41, and its controller has seen only 21",
        ]
    );
}

#[test]
fn a_fight_takes_two_writers_and_two_values() {
    let sized = |size: u32, manager: &str| json!({"metadata": {"managedFields": managed(manager, json!({"f:spec": {"f:size": {}}}))}, "spec": {"size": size}});
    let mut stream = Stream::default();
    for minute in 0..10 {
        let (side, writer) = (minute % 2, ["argo", "hpa"][minute as usize % 2]);
        stream.put(minute, "Widget fought", sized(side, writer));
        stream.put(minute * 11, "Widget slow", sized(side, writer));
        stream.put(minute, "Widget toggled", sized(side, "hpa"));
        stream.put(minute, "Widget growing", sized(minute, writer));
        stream.put(minute, "Lease leader", sized(side, writer));
        stream.put(minute, "Widget flapping", json!({"status": {"ready": side == 0}}));
        stream.put(minute, "ConfigMap beat", json!({"data": {"at": time(minute)}}));
        stream.put(minute, "ConfigMap bare", json!({"metadata": {"labels": {"a.b/c": (side == 0).then_some("x")}}}));
        let owner = managed(writer, json!({"f:status": {"f:phase": {}}}));
        stream.put(minute, "Widget status", json!({"metadata": {"managedFields": owner}, "status": {"phase": writer}}));
    }
    assert_eq!(
        opened(&stream.replay(120)),
        [
            r#"bare resolved 09:06: metadata.labels["a.b/c"] keeps flipping between "x" (by an unknown writer) and absent (by an unknown writer)"#,
            "fought resolved 09:06: spec.size keeps flipping between 0 (by argo) and 1 (by hpa)",
            r#"status resolved 09:06: status.phase keeps flipping between "argo" (by argo) and "hpa" (by hpa)"#,
        ]
    );
}

#[test]
fn a_node_gets_back_only_what_a_person_gave_it_and_it_never_had_since() {
    let mut owners = managed(
        "kubectl-label",
        json!({"f:metadata": {"f:labels": {"f:disk": {}, "f:rack": {}}}, "f:spec": {"f:taints": {}}}),
    );
    owners
        .as_array_mut()
        .unwrap()
        .push(managed("kubelet", json!({"f:metadata": {"f:labels": {"f:cpu": {}}}}))[0].clone());
    let taints = json!([{"key": "gpu", "effect": "NoSchedule"}, {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}]);
    let old = json!({"metadata": {"labels": {"disk": "ssd", "rack": "1", "cpu": "x"}, "managedFields": owners}, "spec": {"taints": taints}});
    let own = json!({"key": "own", "effect": "NoExecute"});
    let new = json!({"metadata": {"uid": "new", "labels": {"rack": "2"}}, "spec": {"taints": [own]}});
    let mut stream = Stream::default();
    stream.put(0, "Node back", old.clone()).event(5, "DELETED", "Node back", old.clone()).event(
        60,
        "ADDED",
        "Node back",
        new,
    );
    stream.put(0, "Node edited", old.clone()).put(5, "Node edited", json!({}));
    stream.put(0, "Node gone", old.clone()).event(5, "DELETED", "Node gone", old);
    let report = stream.replay(90);
    assert_eq!(
        opened(&report),
        ["back open 10:05: it came back as a new object, without label disk=ssd, taint gpu:NoSchedule"]
    );
    let [command] = items(&report["commands"]) else { panic!("{report}") };
    assert_eq!(
        (&command["needsApproval"], &command["body"]["metadata"]["labels"]),
        (&json!(true), &json!({"disk": "ssd"}))
    );
    assert_eq!(command["body"]["spec"]["taints"], json!([own, {"key": "gpu", "value": "", "effect": "NoSchedule"}]));
}

#[test]
fn a_stuck_deletion_names_its_finalizers_and_proposes_nothing() {
    let owner = managed("backup", json!({"f:metadata": {"f:finalizers": {".": {}, "v:\"example.com/save\"": {}}}}));
    let held = json!({"metadata": {"deletionTimestamp": time(1), "finalizers": ["example.com/save", "other"], "managedFields": owner}});
    let mut stream = Stream::default();
    stream.put(1, "Widget held", held.clone()).put(1, "Widget brief", held.clone()).event(
        20,
        "DELETED",
        "Widget brief",
        held,
    );
    stream.put(1, "Pod lost", json!({"metadata": {"deletionTimestamp": time(10)}, "spec": {"nodeName": "dead"}}));
    let report = stream.replay(60);
    assert_eq!(
        opened(&report),
        [
            "held open 09:31: it was to be gone at 2026-03-02T09:01:00Z, and waits for example.com/save (added by backup), other",
            "lost open 09:40: it was to be gone at 2026-03-02T09:10:00Z, and has no finalizer: the kubelet of dead has not confirmed it",
        ]
    );
    assert_eq!(report["commands"], json!([]));
}
