//! When another controller keeps undoing a change, driftlog stops and says so.

use driftlog_tests::fixtures::{hypershift, registry};
use driftlog_tests::{ControlPlane, Driftlog, wait_until};
use serde_json::{Value, json};

use super::{SHORT_GRACES, assert_says, driftlog, text};

/// Runs the other controller until driftlog gives up, and returns the reason that the finding gives.
fn fight(driftlog: &Driftlog, rule: &str, reconcile: impl Fn()) -> String {
    wait_until("driftlog to give up", || {
        reconcile();
        driftlog.commands(rule).iter().any(|command| command["hold"]["guard"] == "fight")
    });
    text(&driftlog.wait_for_finding(rule, "open")["escalation"]).into()
}

#[test]
fn a_label_remover_gets_at_most_three_writes_and_a_url_overwriter_is_named() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crds();
    let node = hypershift::replace_node(&plane, &hypershift::dedicate_nodes(&plane));
    let config = registry::change_swift_url(&plane);
    let driftlog = driftlog(&plane, &format!("{SHORT_GRACES}guardrails: {{backoff: 10ms}}"));
    let daemon = driftlog.run("enforce");

    let label = "hypershift.openshift.io/cluster";
    let reason = fight(&driftlog, "request-serving-nodes", || {
        if plane.get(&node)["metadata"]["labels"][label].is_string() {
            plane.patch_as("label-remover", &node, json!({"metadata": {"labels": {label: null}}}));
        }
    });
    assert_says(&reason, &["another writer", "undid this change 2 times"]);

    let url = || plane.get(&config)["status"]["storage"]["swift"]["authURL"].clone();
    let reason = fight(&driftlog, "storage-endpoint", || {
        if url() == registry::NEW_URL {
            let old = json!({"status": {"storage": {"swift": {"authURL": registry::OLD_URL}}}});
            plane.patch_as("stubborn-operator", &config, old);
        }
    });
    assert_says(&reason, &["field manager stubborn-operator"]);
    assert_says(&daemon.log(), &["needs a person", "stubborn-operator"]);

    daemon.kill();
    let _daemon = driftlog.run("enforce");
    let waiting = driftlog.wait_for_watches()["waiting"].as_array().unwrap().clone();
    assert_eq!(Vec::from_iter(waiting.iter().map(|command| &command["hold"]["guard"])), ["fight"; 2]);
    let mut writes = plane.writes();
    writes.sort();
    assert_eq!(writes, [["patch configs/cluster/status"; 2], ["patch nodes/replacement"; 2]].concat());

    // Once the other writer is stopped, a person can have the change made again.
    driftlog.output(&["approve", "--rule", "storage-endpoint", "--yes"]);
    wait_until("the new URL in status", || url() == registry::NEW_URL);
    assert_eq!(plane.get(&node)["metadata"]["labels"][label], Value::Null);
}
