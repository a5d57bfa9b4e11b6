//! Commands wait for a person's approval, and the log records who gave it.

use driftlog_tests::fixtures::{hypershift, registry};
use driftlog_tests::{ControlPlane, Driftlog, wait_for};
use serde_json::{Value, json};

use super::{SHORT_GRACES, assert_no_writes, assert_says, driftlog, text};

const NODES: &str = "request-serving-nodes";

fn wait_for_approval_queue(driftlog: &Driftlog, count: usize) -> Vec<Value> {
    let waiting = || driftlog.json(&["status"])["waiting"].as_array().unwrap().clone();
    wait_for(&format!("{count} commands to wait for a person"), waiting, |waiting| waiting.len() == count)
}

#[track_caller]
fn assert_refused(driftlog: &Driftlog, arguments: &[&str], code: i32, why: &str) {
    let refusal = driftlog.try_output(arguments);
    assert_eq!(refusal.code, Some(code), "{refusal:?}");
    assert_says(&refusal.stderr, &[why]);
}

#[test]
fn in_approve_mode_only_what_was_approved_is_sent_and_the_approver_is_recorded() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crds();
    let config = registry::change_swift_url(&plane);
    for name in ["east", "west"] {
        hypershift::leave_short_of_a_node(&plane, name);
    }

    let driftlog = driftlog(&plane, SHORT_GRACES);
    let daemon = driftlog.run("approve");
    let waiting = wait_for_approval_queue(&driftlog, 3);
    let [url, east, west] = ["cluster", "east", "west"]
        .map(|name| text(&waiting.iter().find(|command| command["subject"]["name"] == name).unwrap()["id"]));
    assert_says(&driftlog.output(&["status"]), &["approve mode", "Waiting for", url, east, west]);

    assert_says(&driftlog.output(&["approve", url, "--dry-run"]), &[registry::OLD_URL, registry::NEW_URL]);
    std::fs::write(driftlog.file("wrong.token"), "wrong").unwrap();
    assert_refused(&driftlog, &["approve", url, "--token-file", "wrong.token"], 2, "does not accept your token");
    assert_refused(&driftlog, &["approve", "--rule", NODES], 2, "--yes");
    assert_eq!(driftlog.json(&["status"])["waiting"], json!(waiting));
    assert_no_writes(&plane);

    let admin = plane.admin_kubeconfig();
    driftlog.output(&["reject", west, "--reason", "being retired", "--kubeconfig", admin.to_str().unwrap()]);
    let review = &driftlog.wait_for_command(NODES, "rejected")["review"];
    assert_eq!((&review["by"], &review["approved"]), (&json!({"name": "admin", "authenticated": true}), &json!(false)));

    // The command can still be approved after an unrelated update. The authenticated user name overrides `--as`.
    plane.patch(&config, json!({"metadata": {"labels": {"team": "storage"}}}));
    let token = plane.admin_token_file();
    driftlog.output(&["approve", url, "--token-file", token.to_str().unwrap(), "--as", "ann", "--reason", "moved"]);
    driftlog.wait_for_command("storage-endpoint", "applied");
    assert_says(&driftlog.output(&["explain", url]), &["approved by admin (authenticated)", "moved"]);

    driftlog.output(&["approve", east, "--kubeconfig", "absent", "--as", "ann"]);
    let applied = driftlog.wait_for_command(NODES, "applied");
    assert_eq!(applied["review"]["by"], json!({"name": "ann", "authenticated": false}));

    let log = daemon.stop();
    assert_eq!(plane.writes(), ["patch configs/cluster/status", "patch nodes/east-spare"]);
    assert_says(&log, &[&format!("admin (authenticated) orders it to reject command {west}: being retired")]);
    assert!(!log.contains(&std::fs::read_to_string(token).unwrap()), "the token is in the log");
    assert_refused(&driftlog, &["approve", west], 3, "no daemon is running");
}

#[test]
fn the_breaker_stops_a_change_to_most_subjects_until_the_rule_is_approved() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crds();
    let names = ["a", "b", "c", "d", "e", "f"];
    for name in names {
        hypershift::leave_short_of_a_node(&plane, name);
    }
    let driftlog = driftlog(&plane, SHORT_GRACES);
    let _daemon = driftlog.run("enforce");
    for command in wait_for_approval_queue(&driftlog, 6) {
        assert_says(text(&command["hold"]["message"]), &["changes 6 of its 6 subjects"]);
    }
    assert_no_writes(&plane);

    let shown = driftlog.output(&["approve", "--rule", NODES, "--yes"]);
    assert_says(&shown, &["a-spare", "f-spare", "Approved 6 commands"]);
    let all_resolved = |findings: &Vec<Value>| findings.iter().all(|finding| finding["state"] == "resolved");
    wait_for("every finding to resolve", || driftlog.findings(NODES), all_resolved);
    let mut writes = plane.writes();
    writes.sort();
    assert_eq!(writes, names.map(|name| format!("patch nodes/{name}-spare")));
}
