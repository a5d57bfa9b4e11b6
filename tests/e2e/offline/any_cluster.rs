//! The rules for any cluster: what each finds, and the look-alikes that it must leave alone.

use serde_json::{Value, json};

use super::items;
use super::stream::{Stream, managed_fields, opened, time};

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

/// Makes a Widget at generation 3 from each entry, and returns the names of those that are reported as stale.
fn stale_among(widgets: Value) -> Vec<String> {
    let mut stream = Stream::default();
    for (name, fields) in widgets.as_object().unwrap() {
        let mut widget = json!({"metadata": {"generation": 3}, "status": {"observedGeneration": 2}});
        json_patch::merge(&mut widget, fields);
        stream.put(1, &format!("Widget {name}"), widget);
    }
    opened(&stream.replay(60)).iter().map(|line| line.split(' ').next().unwrap().into()).collect()
}

#[test]
fn a_paused_resource_is_not_stale_whatever_its_operator_calls_that() {
    let annotated = |key: &str, value: &str| json!({"metadata": {"annotations": {key: value}}});
    let condition = |fields: Value| json!({"status": {"conditions": [fields]}});
    let paused = json!({
        "strimzi": annotated("strimzi.io/pause-reconciliation", "true"),
        "cluster-api": annotated("cluster.x-k8s.io/paused", ""),
        "cnpg": annotated("cnpg.io/reconciliationLoop", "disabled"),
        "azure": annotated("serviceoperator.azure.com/reconcile-policy", "skip"),
        "argo": annotated("argocd.argoproj.io/skip-reconcile", "true"),
        "elastic": annotated("eck.k8s.elastic.co/managed", "false"),
        "confluent": annotated("platform.confluent.io/block-reconcile", "true"),
        "gardener": annotated("shoot.gardener.cloud/ignore", "true"),
        "metal3": annotated("baremetalhost.metal3.io/detached", ""),
        "rabbitmq": {"metadata": {"labels": {"rabbitmq.com/pauseReconciliation": "true"}}},
        "percona": {"spec": {"pause": true}},
        "openshift": {"spec": {"managementState": "Unmanaged"}},
        "node-pool": {"spec": {"pausedUntil": time(90)}},
        "by-type": condition(json!({"type": "ReconciliationPaused", "status": "True"})),
        "by-reason": condition(json!({"type": "Synced", "status": "False", "reason": "ReconcilePaused"})),
    });
    assert_eq!(stale_among(paused), [""; 0]);
    let running = json!({
        "deployment": {"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"paused": true}},
        "ended": {"spec": {"pausedUntil": time(5)}},
        "false": annotated("strimzi.io/pause-reconciliation", "false"),
        "image": {"spec": {"pauseImage": "pause:3", "suspend": false, "managementState": "Managed"}},
        "ours": annotated("driftlog/paused", "true"),
        "requested": annotated("reconcile.fluxcd.io/requestedAt", "now"),
        "resumed": condition(json!({"type": "Paused", "status": "False", "reason": "NotPaused"})),
        "shapeless": {"spec": "text"},
    });
    assert_eq!(stale_among(running.clone()), Vec::from_iter(running.as_object().unwrap().keys().cloned()));
}

#[test]
fn conditions_show_which_generation_was_seen() {
    let seen = |name: &str, generation: u32| json!({"type": name, "status": "False", "observedGeneration": generation});
    let only = |conditions: Value| json!({"status": {"observedGeneration": null, "conditions": conditions}});
    let changed_at = |minute: u32| {
        let metadata = json!({"managedFields": [{"manager": "person", "time": time(1)}]});
        json!({"metadata": metadata, "status": {"conditions": [{"type": "Ready", "lastTransitionTime": time(minute)}]}})
    };
    let mut refused = changed_at(1);
    refused["status"]["conditions"][0]["status"] = json!("False");
    let current = json!({
        "refused-at-once": refused,
        "waits": {"status": {"observedGeneration": -1, "conditions": [seen("Ready", 3)]}},
        "one-of-two": only(json!([seen("Ready", 1), seen("Accepted", 3)])),
        "set-once": only(json!([seen("Scheduled", 1), {"type": "Ready"}])),
        "never-filled": only(json!([seen("Ready", 0)])),
        "answered": changed_at(2),
        "embedded": {"status": {"observedGeneration": null, "child": {"observedGeneration": 1}}},
    });
    assert_eq!(stale_among(current), [""; 0]);
    let stale = json!({
        "all": only(json!([seen("Accepted", 2), seen("Programmed", 1)])),
        "ready": only(json!([seen("Ready", 2), {"type": "Other"}])),
        "route": {"status": {"observedGeneration": null, "parents": [{"conditions": [seen("Accepted", 2)]}]}},
        "text": {"status": {"observedGeneration": "2"}},
        "unanswered": changed_at(0),
    });
    assert_eq!(stale_among(stale), ["all", "ready", "route", "text", "unanswered"]);
}

#[test]
fn a_node_gets_back_only_what_a_person_gave_it_and_it_never_had_since() {
    let mut owners = managed_fields(
        "kubectl-label",
        json!({"f:metadata": {"f:labels": {"f:disk": {}, "f:rack": {}}}, "f:spec": {"f:taints": {}}}),
    );
    owners
        .as_array_mut()
        .unwrap()
        .push(managed_fields("kubelet", json!({"f:metadata": {"f:labels": {"f:cpu": {}}}}))[0].clone());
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
    let owner =
        managed_fields("backup", json!({"f:metadata": {"f:finalizers": {".": {}, "v:\"example.com/save\"": {}}}}));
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
