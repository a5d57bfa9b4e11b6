//! The rules for any cluster, and a user's rule, with their faults staged on the real API server.

use driftlog_tests::fixtures::{config_map, deployment, object, widget};
use driftlog_tests::{ControlPlane, wait_until};
use serde_json::json;

use super::{assert_says, driftlog, text, wait_until_recorded};

const CONFIG: &str = "
watch: [configmaps]
rules: {stale-generation: {grace: 100ms}, node-labels-lost: {grace: 100ms}, stuck-deletion: {grace: 100ms}}
";

#[test]
fn each_rule_fires_on_its_fault_and_only_an_approved_node_is_written_to() {
    let Some(plane) = ControlPlane::start_with(&["kubectl"]) else { return };
    let driftlog = driftlog(&plane, CONFIG);
    let _daemon = driftlog.run("enforce");
    let assert_finding_says =
        |rule: &str, words: &str| assert_says(text(&driftlog.wait_for_finding(rule, "open")["message"]), &[words]);

    let web = plane.apply(&deployment("shop/web", json!([])));
    plane.patch_status(&web, json!({"observedGeneration": 1}));
    plane.patch(&web, json!({"spec": {"replicas": 5}}));
    assert_finding_says("stale-generation", "at generation 2, and its controller has seen only 1");
    plane.patch_status(&web, json!({"observedGeneration": 2}));
    driftlog.wait_for_finding("stale-generation", "resolved");

    let settings = plane.apply(&config_map("shop/settings", "one"));
    for writer in ["left", "right"].repeat(4) {
        plane.patch_as(writer, &settings, json!({"data": {"side": writer}}));
    }
    assert_finding_says("write-fight", r#"data.side keeps flipping between "left" (by left) and "right" (by right)"#);

    plane.patch_as("backup", &settings, json!({"metadata": {"finalizers": ["example.com/save"]}}));
    plane.delete(&settings);
    assert_finding_says("stuck-deletion", "waits for example.com/save (added by backup)");

    let node = object("v1", "Node", "worker", json!({"metadata": {"labels": {"of-the-machine": "x"}}}));
    plane.create(&node);
    plane.kubectl(&["label", "node", "worker", "disk=ssd"]);
    plane.kubectl(&["taint", "node", "worker", "gpu=yes:NoSchedule"]);
    wait_until_recorded(&driftlog, &plane.get(&node));
    plane.delete(&node);
    plane.create(&object("v1", "Node", "worker", json!({})));
    assert_finding_says("node-labels-lost", "without label disk=ssd, taint gpu:NoSchedule");

    let command = driftlog.wait_for_command("node-labels-lost", "awaiting-approval");
    assert_eq!(plane.applied_writes().len(), 0);
    driftlog.output(&["approve", text(&command["id"]), "--yes"]);
    driftlog.wait_for_finding("node-labels-lost", "resolved");
    let fixed = plane.get(&node);
    assert_eq!(fixed["metadata"]["labels"], json!({"disk": "ssd"}));
    assert!(
        fixed["spec"]["taints"]
            .as_array()
            .unwrap()
            .contains(&json!({"key": "gpu", "value": "yes", "effect": "NoSchedule"}))
    );
    assert_eq!(plane.applied_writes().len(), 1);
}

#[test]
fn a_custom_rule_watches_an_unknown_kind_and_fixes_it_once_it_is_enforced() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crd("widgets.example.com");
    let rule = "name: too-small
subject: {apiVersion: example.com/v1, kind: Widget}
related: {limits: {apiVersion: v1, kind: ConfigMap, name: \"'limits'\"}}
when: limits != null && object.spec.size < int(limits.data.least)
grace: 100ms
message: its size is {{ object.spec.size }}
fix: {summary: grow it, patch: \"{'spec': {'size': int(limits.data.least)}}\"}
";
    let driftlog = driftlog(&plane, "ruleFiles: [rules]");
    std::fs::create_dir(driftlog.file("rules")).unwrap();
    let daemon = driftlog.run("enforce");
    let small = plane.apply(&widget("shop/small", 1));
    plane.apply(&object("v1", "ConfigMap", "shop/limits", json!({"data": {"least": "4"}})));

    std::fs::write(driftlog.file("rules/too-small.yaml"), rule).unwrap();
    wait_until("the rule to be loaded", || driftlog.try_output(&["findings", "--rule", "too-small"]).code == Some(0));
    driftlog.wait_for_command("too-small", "proposed");
    assert_eq!(plane.get(&small)["spec"]["size"], 1);

    driftlog.configure("ruleFiles: [rules]\nrules: {too-small: {mode: enforce}}");
    let finding = driftlog.wait_for_finding("too-small", "resolved");
    assert_eq!(plane.get(&small)["spec"]["size"], 4);
    assert_eq!(plane.applied_writes().len(), 1);
    let explanation = driftlog.output(&["explain", text(&finding["id"])]);
    assert_says(&explanation, &["ConfigMap shop/limits, version", "spec.size: 1 -> 4", "fresh-read"]);

    // Stopping verifies the store. That must work from the copy of the rule in the log, because its file is gone.
    std::fs::remove_file(driftlog.file("rules/too-small.yaml")).unwrap();
    daemon.stop();
}

#[test]
fn beside_the_real_controllers_only_a_writer_that_keeps_undoing_one_is_in_a_fight() {
    let Some(mut plane) = ControlPlane::start_with(&["kubectl", "kube-controller-manager"]) else { return };
    plane.start_controllers();
    let driftlog = driftlog(&plane, "watch: [replicasets, pods]");
    let _daemon = driftlog.run("observe");
    let web = plane.apply(&deployment("shop/web", json!([])));
    plane.create(&object("v1", "Node", "worker", json!({})));

    let is_observed = |web: &serde_json::Value| web["status"]["observedGeneration"] == web["metadata"]["generation"];
    for replicas in [2, 1].repeat(4) {
        plane.patch(&web, json!({"spec": {"replicas": replicas}}));
        plane.wait_for("the new size to be observed", &web, is_observed);
        plane.kubectl(&[if replicas == 2 { "cordon" } else { "uncordon" }, "worker"]);
    }

    let replica_set = plane.list("apps/v1", "ReplicaSet").remove(0);
    plane.wait_for("the ReplicaSet to have its size", &replica_set, |replica_set| replica_set["spec"]["replicas"] == 1);
    for _ in 0..4 {
        plane.patch_as("autoscaler", &replica_set, json!({"spec": {"replicas": 3}}));
        plane.wait_for("the controller to undo it", &replica_set, |replica_set| replica_set["spec"]["replicas"] == 1);
    }

    let finding = driftlog.wait_for_finding("write-fight", "open");
    assert_eq!(
        finding["message"],
        "spec.replicas keeps flipping between 1 (by kube-controller-manager) and 3 (by autoscaler)"
    );
    assert_eq!(driftlog.findings("write-fight").len(), 1);
}

#[test]
fn findings_end_when_their_crd_is_removed() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crd("widgets.example.com");
    let driftlog = driftlog(&plane, "ruleFiles: [any.yaml]\nrules: {stuck-deletion: {grace: 100ms}}");
    let rule = "{name: any, subject: {apiVersion: example.com/v1, kind: Widget}, when: 'true', grace: 0s, message: m}";
    std::fs::write(driftlog.file("any.yaml"), rule).unwrap();
    let _daemon = driftlog.run("observe");

    plane.apply(&widget("shop/plain", 1));
    let held = plane.apply(&widget("shop/held", 1));
    plane.patch(&held, json!({"metadata": {"finalizers": ["example.com/save"]}}));
    plane.delete(&held);
    driftlog.wait_for_finding("stuck-deletion", "open");
    driftlog.wait_for_finding("any", "open");

    // Removing the CRD's finalizers deletes the CRD without a watch event for the Widget that is still terminating.
    let crd = object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", json!({}));
    plane.delete(&crd);
    plane.patch(&crd, json!({"metadata": {"finalizers": null}}));
    driftlog.wait_for_finding("stuck-deletion", "resolved");
    wait_until("the user's findings to end", || driftlog.findings("any").iter().all(|it| it["state"] == "resolved"));
}
