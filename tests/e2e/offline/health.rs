//! How the health report reads: its order, its shared causes, and what an all-clear rests on.

use driftlog_tests::Finished;
use driftlog_tests::fixtures::object;
use serde_json::{Value, json};

use super::Sandbox;

fn with_condition(api_version: &str, kind: &str, path: &str, condition: &str, message: &str) -> Value {
    let (name, status) = condition.split_once('=').unwrap();
    let condition =
        json!({"type": name, "status": status, "message": message, "lastTransitionTime": "2026-03-02T09:00:00Z"});
    object(api_version, kind, path, json!({"status": {"conditions": [condition]}}))
}

fn operator(name: &str, message: &str) -> Value {
    with_condition("config.openshift.io/v1", "ClusterOperator", name, "Degraded=True", message)
}

fn widget(path: &str, condition: &str) -> Value {
    with_condition("example.com/v1", "Widget", path, condition, "the licence has expired")
}

/// A sandbox with the objects as `cluster.jsonl`, all seen at 10:00.
fn cluster(objects: &[Value]) -> Sandbox {
    let sandbox = Sandbox::new();
    let event = |object| format!("{}\n", json!({"time": "2026-03-02T10:00:00Z", "type": "ADDED", "object": object}));
    sandbox.write("cluster.jsonl", objects.iter().map(event).collect::<String>());
    sandbox
}

#[test]
fn the_worst_comes_first_and_a_shared_cause_is_shown_once() {
    let mut objects = vec![
        widget("shop/a", "Ready=False"),
        widget("shop/b", "Ready=False"),
        operator("console", "the route is not answering"),
        with_condition("v1", "Node", "master-2", "Ready=Unknown", "Kubelet stopped posting node status."),
    ];
    objects.extend(["etcd", "dns", "network"].map(|name| operator(name, "node \"master-2\" is not ready")));
    insta::assert_snapshot!(cluster(&objects).transcript(&["view health -f cluster.jsonl"]));
}

/// The snapshot also holds the JSON fields of an upgrade and of an Event, none of which may be removed.
#[test]
fn a_hung_upgrade_names_the_budget_that_blocks_it() {
    const CONFIG: &str = "config.openshift.io/v1";
    let history = json!([
        {"version": "4.17.2", "state": "Partial", "startedTime": "2026-03-02T05:00:00Z"},
        {"version": "4.16.9", "state": "Completed"},
    ]);
    let old_version = json!({"status": {"versions": [{"name": "operator", "version": "4.16.9"}]}});
    let pool = json!({"status": {"machineCount": 3, "updatedMachineCount": 1}});
    let pod = json!({"metadata": {"labels": {"app": "db"}}, "spec": {"nodeName": "b"}, "status": {"phase": "Running"}});
    let budget = json!({"spec": {"selector": {"matchLabels": {"app": "db"}}}, "status": {"expectedPods": 1}});
    let event = json!({
        "type": "Warning", "reason": "Slow", "message": "waiting on machine-config", "count": 4,
        "involvedObject": {"apiVersion": CONFIG, "kind": "ClusterVersion", "name": "version"},
        "lastTimestamp": "2026-03-02T09:55:00Z",
    });
    let sandbox = cluster(&[
        object(CONFIG, "ClusterVersion", "version", json!({"status": {"history": history}})),
        object(CONFIG, "ClusterOperator", "machine-config", old_version),
        object("machineconfiguration.openshift.io/v1", "MachineConfigPool", "worker", pool),
        object("v1", "Node", "b", json!({"spec": {"unschedulable": true}})),
        object("v1", "Pod", "shop/db", pod),
        object("policy/v1", "PodDisruptionBudget", "shop/db", budget),
        object("v1", "Event", "default/slow", event),
    ]);
    let transcript = sandbox.transcript(&["view health -f cluster.jsonl", "view health -f cluster.jsonl -o json"]);
    insta::assert_snapshot!(transcript);
}

#[test]
fn a_long_report_is_cut_unless_all_is_asked_for() {
    let operators = Vec::from_iter((10..50).map(|number| operator(&format!("o{number}"), &format!("error {number}."))));
    let sandbox = cluster(&operators);
    let short = sandbox.output("view health -f cluster.jsonl");
    assert!(short.contains("error 39.") && !short.contains("error 40.") && short.contains("and 10 more"), "{short}");
    assert!(sandbox.output("view health -f cluster.jsonl --all").contains("error 49."));
}

#[test]
fn an_all_clear_says_what_it_rests_on() {
    let silent = object("example.com/v1", "Gadget", "shop/a", json!({}));
    let sandbox = cluster(&[widget("shop/a", "Ready=True"), widget("bank/b", "Ready=False"), silent.clone()]);
    let with_nothing_to_judge = cluster(&[silent]).transcript(&["view health -f cluster.jsonl"]);
    insta::assert_snapshot!(sandbox.transcript(&["view health -f cluster.jsonl -n shop"]) + &with_nothing_to_judge);
}

#[test]
fn findings_and_health_each_mention_the_other() {
    let sandbox = cluster(&[widget("shop/a", "Ready=False")]);
    sandbox.output("import cluster.jsonl --store store");
    for (source, is_mentioned) in
        [("-f cluster.jsonl", true), ("--store store", true), ("--store store -n bank", false)]
    {
        let said = sandbox.run(&format!("findings {source}")).stderr;
        assert_eq!(said.contains("but health has 1 failing"), is_mentioned, "{said}");
    }
    let input = std::fs::File::open(sandbox.path("cluster.jsonl")).unwrap();
    assert!(Finished::of(sandbox.command("findings -f -").stdin(input)).stderr.contains("but health has 1 failing"));
    let failing = sandbox.output("replay cluster.jsonl");
    assert!(failing.contains("Findings: none in what the rules could see, but health has 1 failing"), "{failing}");

    let sandbox = cluster(&[widget("shop/a", "Ready=True")]);
    let subject = json!({"apiVersion": "example.com/v1", "kind": "Widget"});
    let rule = json!({"name": "no-widgets", "subject": subject, "when": "true", "grace": "0s", "message": "it exists"});
    sandbox.write("config.yaml", json!({"customRules": [rule]}).to_string());
    let shown = sandbox.output("replay cluster.jsonl --config config.yaml");
    assert!(shown.contains("Health: not clear, with 1 unresolved finding"), "{shown}");
}

#[test]
fn the_rules_for_hypershift_are_mentioned_only_where_it_runs() {
    let node = with_condition("v1", "Node", "a", "Ready=True", "");
    let namespace = object("v1", "Namespace", "hypershift", json!({}));
    assert!(!cluster(std::slice::from_ref(&node)).output("replay cluster.jsonl").contains("HostedCluster"));
    assert!(cluster(&[node, namespace]).output("replay cluster.jsonl").contains("HostedCluster"));
}

#[test]
fn the_check_in_the_manual_works_and_a_mistake_in_it_is_located() {
    let manual = include_str!("../../../docs/health.md");
    let example = manual.split_once("```yaml\n").unwrap().1.split_once("```").unwrap().0;
    let replica = object("db.example.com/v1", "Replica", "shop/a", json!({"status": {"lagSeconds": 301}}));
    let sandbox = cluster(&[replica]);
    sandbox.write("config.yaml", example);
    assert!(sandbox.output("replay cluster.jsonl --config config.yaml").contains("Lagging: it is 301 s behind"));
    sandbox.output("import cluster.jsonl --config config.yaml --store store");
    assert!(sandbox.output("view health --store store").contains("Lagging: it is 301 s behind"));

    sandbox.write("config.yaml", example.replacen("Replica", "Replcia", 1));
    assert!(sandbox.output("replay cluster.jsonl --config config.yaml").contains("Replcia.db.example.com"));

    sandbox.write("config.yaml", example.replace("== 'standby'", "=="));
    let refused = sandbox.run("replay cluster.jsonl --config config.yaml");
    assert!(refused.code == Some(2) && refused.stderr.contains("config.yaml, line 8,"), "{refused:#?}");
}
