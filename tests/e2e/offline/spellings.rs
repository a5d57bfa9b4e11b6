//! A capture means the same however its JSON is spelled: with white space, with escapes, with its keys in any order.

#[path = "../../../engine/tests/support/spelling.rs"]
mod spelling;

use serde_json::{Value, json};
use spelling::Spelling;

use super::stream::{Stream, managed_fields, time};
use super::{Sandbox, items, scenarios_folder};

const SEEDS: u64 = 12;

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Returns the decisions and the export of a capture, and checks that every spelling of its lines gives the same.
fn read_alike(capture: &[Value]) -> (Value, Vec<Value>) {
    let sandbox = Sandbox::new();
    let read = |spelled: Vec<String>| {
        sandbox.write("capture.json", spelled.join("\n"));
        let report = sandbox.json("replay capture.json --strict --until 2026-04-01T00:00:00Z");
        let decisions = json!({"findings": report["findings"], "commands": report["commands"]});
        (decisions, lines(&sandbox.output("export -f capture.json")))
    };
    let plain = read(capture.iter().map(Value::to_string).collect());
    for seed in 0..SEEDS {
        // Each line has a spelling of its own, as when the output of several tools is joined.
        let spelled = (0..).zip(capture).map(|(line, value)| Spelling::new(seed * 1000 + line).write(value));
        assert_eq!(read(spelled.collect()), plain, "seed {seed}");
    }
    plain
}

fn rules_of(decisions: &Value) -> Vec<&str> {
    let mut rules = Vec::from_iter(items(&decisions["findings"]).iter().map(|it| it["rule"].as_str().unwrap()));
    rules.sort_unstable();
    rules
}

#[test]
fn a_watch_stream() {
    let mut stream = Stream::default();
    let look_alike =
        json!({"metadata": {"generation": 9, "deletionTimestamp": time(0)}, "status": {"observedGeneration": 1}});
    stream.put(0, "Widget wrapper", json!({"data": look_alike, "spec": {"text": look_alike.to_string()}}));
    stream.put(0, "Widget stale", json!({"metadata": {"generation": 2}, "status": {"observedGeneration": 1}}));
    stream.put(0, "Widget held", json!({"metadata": {"deletionTimestamp": time(0), "finalizers": ["a"]}}));
    let labelled = managed_fields("kubectl-label", json!({"f:metadata": {"f:labels": {"f:disk": {}}}}));
    stream.put(0, "Node back", json!({"metadata": {"labels": {"disk": "ssd"}, "managedFields": labelled}}));
    stream.event(1, "DELETED", "Node back", json!({})).event(
        2,
        "ADDED",
        "Node back",
        json!({"metadata": {"uid": "2"}}),
    );
    for turn in 0..8 {
        let owners = managed_fields(["one", "other"][turn % 2], json!({"f:spec": {"f:list": {}}}));
        let list = [json!([{"a": 1, "b": "<"}]), json!(["x", "y"])];
        stream.put(
            turn as u32,
            "Widget fought",
            json!({"metadata": {"managedFields": owners}, "spec": {"list": list[turn % 2]}}),
        );
    }
    let sandbox = Sandbox::new();
    stream.write(&sandbox);
    let (decisions, _) = read_alike(&lines(&std::fs::read_to_string(sandbox.path("stream.jsonl")).unwrap()));
    assert_eq!(rules_of(&decisions), ["node-labels-lost", "stale-generation", "stuck-deletion", "write-fight"]);
}

#[test]
fn a_recorded_incident() {
    let incident = std::fs::read_to_string(scenarios_folder().join("storage-container-changed.jsonl")).unwrap();
    // A redacted value is stored as a hash that differs from run to run, so this field is renamed.
    let incident = incident.replace("httpSecret", "note");
    assert_eq!(rules_of(&read_alike(&lines(&incident)).0), ["storage-endpoint"]);
}

#[test]
fn a_list_that_leaves_its_items_kind_and_its_time_to_be_inferred() {
    let metadata = json!({"name": "w", "generation": 2, "creationTimestamp": time(0)});
    let status = json!({"observedGeneration": 1, "conditions": [{"type": "Ready", "lastTransitionTime": time(7)}]});
    let item = json!({"metadata": metadata, "spec": {"kind": "Other", "apiVersion": "other/v1"}, "status": status});
    let (decisions, _) = read_alike(&[json!({"apiVersion": "example.com/v1", "kind": "WidgetList", "items": [item]})]);
    assert_eq!(decisions["findings"][0]["since"], time(7));
}

#[test]
fn an_audit_log_in_which_the_last_finalizer_is_removed() {
    let update = |minute: u32, finalizers: Value| {
        let metadata = json!({
            "name": "c", "namespace": "shop", "uid": "c", "resourceVersion": minute.to_string(),
            "deletionTimestamp": time(0), "finalizers": finalizers,
        });
        json!({
            "apiVersion": "audit.k8s.io/v1", "kind": "Event", "auditID": minute.to_string(), "stage": "ResponseComplete",
            "verb": "update", "user": {"username": "alice"}, "stageTimestamp": time(minute), "responseStatus": {"code": 200},
            "objectRef": {"apiVersion": "v1", "resource": "configmaps", "namespace": "shop", "name": "c"},
            "responseObject": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata},
        })
    };
    let (_, export) = read_alike(&[update(1, json!(["a"])), update(2, json!([]))]);
    assert!(export.iter().any(|line| line["type"] == "DELETED"), "{export:?}");
}
