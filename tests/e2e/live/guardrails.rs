//! Guardrails hold a command back until their condition ends or a person releases it.

use driftlog_tests::fixtures::{condition, hypershift, object, registry};
use driftlog_tests::{ControlPlane, wait_until};
use serde_json::json;

use super::{SHORT_GRACES, assert_no_writes, assert_says, driftlog, lines_with, text};

const NODES: &str = "request-serving-nodes";
const STORAGE: &str = "storage-endpoint";

#[test]
fn the_budget_the_attempts_and_a_pause_hold_across_a_crash() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crds();
    plane.grant(json!([
        {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]},
        {"apiGroups": ["*"], "resources": ["nodes", "hostedclusters/status"], "verbs": ["patch"]},
    ]));
    let with_budget = |writes| {
        let rules = SHORT_GRACES.replace("available: {", &format!("available: {{writesPerMinute: {writes}, "));
        format!("{rules}guardrails: {{backoff: 10ms}}")
    };
    let driftlog = driftlog(&plane, &with_budget(2));
    let daemon = driftlog.run("enforce");

    driftlog.output(&["pause", "--rule", NODES, "--for", "1h", "--reason", "new machines"]);
    hypershift::leave_short_of_a_node(&plane, "east");
    registry::change_swift_url(&plane);
    let limits = [(NODES, "pause"), (STORAGE, "attempts"), ("premature-available", "budget")];
    let hold_of = |(rule, guard)| driftlog.wait_for_hold(rule, guard)["hold"].clone();
    assert_says(text(&hold_of(limits[0])["message"]), &["new machines"]);
    assert_says(text(&hold_of(limits[1])["message"]), &["3 attempts", "is forbidden"]);

    // A turn in the queue is only an estimate until the writes before it are sent, so the third fault waits for those.
    hypershift::report_available_early(&plane, "a");
    hypershift::report_available_early(&plane, "b");
    wait_until("the budget to be spent", || plane.writes().len() >= 3 + 2);
    hypershift::report_available_early(&plane, "c");
    let holds = limits.map(hold_of);
    let writes = plane.writes();
    assert_eq!(writes[..3], ["patch configs/cluster/status"; 3]);
    assert_eq!(writes.len(), 3 + 2, "{writes:?}");
    assert_eq!(lines_with(&daemon.log(), "found: Config").len(), 1, "a retry is not a new fault");

    daemon.kill();
    plane.grant_everything();
    let daemon = driftlog.run("enforce");
    let status = driftlog.wait_for_watches();
    assert_eq!(limits.map(hold_of), holds);
    assert_eq!(plane.writes(), writes);
    assert_says(&daemon.log(), &["1 command waiting for a person"]);
    assert_eq!(lines_with(&daemon.log(), "held: "), [""; 0], "a restart is no news about a hold");
    assert_eq!(status["pauses"][0]["rule"], NODES);
    assert_eq!(status["waiting"][0]["rule"], STORAGE);
    assert_eq!(status["gaps"].as_array().unwrap().len(), 1, "{status}");
    assert_says(&driftlog.output(&["status"]), &["Paused request-serving-nodes until", "without a clean stop"]);

    driftlog.output(&["resume", "--rule", NODES]);
    driftlog.wait_for_command(NODES, "applied");
    driftlog.output(&["approve", text(&status["waiting"][0]["id"])]);
    driftlog.wait_for_command(STORAGE, "applied");
    driftlog.configure(&with_budget(3));
    wait_until("the third cluster to get its condition", || plane.writes().len() == writes.len() + 3);
}

#[test]
fn a_silenced_finding_is_hidden_and_left_alone_until_the_silence_ends() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crds();
    let driftlog = driftlog(&plane, SHORT_GRACES);
    let _daemon = driftlog.run("enforce");
    assert_says(&driftlog.output(&["pause"]), &["Paused every rule"]);
    registry::change_swift_url(&plane);
    let finding = &driftlog.wait_for_hold(STORAGE, "pause")["finding"];
    assert_eq!(driftlog.json(&["findings"])["findings"][0]["id"], *finding);

    driftlog.output(&["silence", text(finding), "--for", "7d", "--reason", "known"]);
    assert_says(&driftlog.output(&["resume"]), &["Resumed every rule"]);
    assert_says(&driftlog.output(&["resume"]), &["Nothing is paused"]);
    assert_says(text(&driftlog.wait_for_hold(STORAGE, "silence")["hold"]["message"]), &["known"]);
    assert_eq!(driftlog.json(&["findings"])["findings"], json!([]));
    assert_no_writes(&plane);

    driftlog.output(&["silence", text(finding), "--for", "1s"]);
    driftlog.wait_for_command(STORAGE, "applied");
}

#[test]
fn the_operator_is_not_restarted_while_the_cluster_version_is_progressing() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_small_crds();
    let progressing = |status| {
        let fields = json!({"status": {"conditions": [condition("Progressing", status, "Upgrade", "")]}});
        plane.apply(&object("config.openshift.io/v1", "ClusterVersion", "version", fields))
    };

    progressing("True");
    plane.apply(&hypershift::operator());
    hypershift::start_without_mirrors(&plane, "east");
    hypershift::add_mirror(&plane);
    let driftlog = driftlog(&plane, SHORT_GRACES);
    let _daemon = driftlog.run("enforce");

    assert_eq!(driftlog.wait_for_hold("mirror-overrides", "upgrade")["target"]["name"], "operator");
    assert_eq!(plane.writes(), ["patch hostedclusters/east"]);
    progressing("False");
    wait_until("the restart", || plane.writes() == ["patch hostedclusters/east", "patch deployments/operator"]);
}
