//! In enforce mode, each of the five incidents gets its remedy and nothing more.

use driftlog_tests::fixtures::{hypershift, olm, registry, status_of};
use driftlog_tests::{ControlPlane, Driftlog, wait_for};
use serde_json::{Value, json};

use super::{SHORT_GRACES, assert_no_writes, assert_says, driftlog, text, wait_until_recorded};

#[test]
fn a_replacement_node_gets_its_labels_and_taint() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crds();
    let old = hypershift::dedicate_nodes(&plane);
    let driftlog = driftlog(&plane, SHORT_GRACES);
    let _daemon = driftlog.run("enforce");
    wait_until_recorded(&driftlog, &old);

    let before = hypershift::replace_node(&plane, &old);
    let finding = driftlog.wait_for_finding("request-serving-nodes", "resolved");
    assert_eq!(finding["reason"], "NodeUnlabelled");

    let node = plane.get(&before);
    for (label, value) in [("cluster", "clusters-east"), ("cluster-name", "east"), ("cluster-namespace", "clusters")] {
        assert_eq!(node["metadata"]["labels"][format!("hypershift.openshift.io/{label}")], value);
    }
    let taint = json!({"key": "hypershift.openshift.io/cluster", "value": "clusters-east", "effect": "NoSchedule"});
    assert_eq!(node["spec"]["taints"], json!([before["spec"]["taints"][0], taint]));
    assert_eq!(plane.writes(), ["patch nodes/replacement"]);

    let command = driftlog.wait_for_command("request-serving-nodes", "applied");
    let audited = plane.audit_events().into_iter().find(|event| event.is_write()).unwrap();
    assert!(command["attempts"][0].to_string().contains(&audited.id), "no Audit-Id in {command}");
    let explanation = driftlog.output(&["explain", &text(&command["id"])[..6]]);
    let audit_id = format!("Audit-Id {}", audited.id);
    assert_says(&explanation, &["NodeUnlabelled", "serving-b deleted", "mode enforce", "attempt 1 of 3", &audit_id]);
}

#[test]
fn the_swift_url_reaches_status() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crds();
    let driftlog = driftlog(&plane, SHORT_GRACES);
    let _daemon = driftlog.run("enforce");

    let config = registry::change_swift_url(&plane);
    assert_eq!(config["status"]["storage"]["swift"]["authURL"], registry::OLD_URL);
    let has_new_url = |config: &Value| config["status"]["storage"]["swift"]["authURL"] == registry::NEW_URL;
    let fixed = plane.wait_for("the new URL in status", &config, has_new_url);
    assert_eq!(fixed["status"]["storage"], config["spec"]["storage"]);
    assert_eq!(driftlog.wait_for_finding("storage-endpoint", "resolved")["subject"]["uid"], config["metadata"]["uid"]);
    assert_eq!(plane.writes(), ["patch configs/cluster/status"]);
}

#[test]
fn initial_rollout_complete_goes_false_then_true() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crds();
    let cluster = hypershift::report_available_early(&plane, "east");
    let driftlog = driftlog(&plane, SHORT_GRACES);
    let _daemon = driftlog.run("enforce");
    let wait_for_gate = |status| {
        plane.wait_for(status, &cluster, |cluster| status_of(cluster, "InitialRolloutComplete") == Some(status))
    };

    wait_for_gate("False");
    let finding = driftlog.wait_for_finding("premature-available", "open");
    assert!(finding["message"].as_str().unwrap().contains("oauth"), "{finding}");

    plane.apply(&hypershift::component("east", "oauth", "True"));
    let complete = wait_for_gate("True");
    driftlog.wait_for_finding("premature-available", "resolved");
    assert_eq!(complete["status"]["conditions"][0], cluster["status"]["conditions"][0], "Available was touched");
    assert_eq!(plane.writes(), ["patch hostedclusters/east/status"; 2]);
}

/// Waits until every remedy for a cluster's finding has been tried, so that the finding is only reported.
fn wait_for_last_escalation(driftlog: &Driftlog, cluster: &str) {
    let is_last = |f: &Value| f["subject"]["name"] == cluster && f["advice"].to_string().contains("was restarted");
    wait_for(
        &format!("{cluster} to be only reported"),
        || driftlog.findings("mirror-overrides"),
        |all| all.iter().any(is_last),
    );
}

#[test]
fn stale_clusters_are_nudged_and_then_the_operator_is_restarted_once() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crds();
    let operator = plane.apply(&hypershift::operator());
    let [east, _] = ["east", "west"].map(|name| hypershift::start_without_mirrors(&plane, name));
    let driftlog = driftlog(&plane, SHORT_GRACES);
    let daemon = driftlog.run("enforce");

    hypershift::add_mirror(&plane);
    wait_for_last_escalation(&driftlog, "east");
    wait_for_last_escalation(&driftlog, "west");
    let mut writes = plane.writes();
    writes[..2].sort();
    assert_eq!(writes, ["patch hostedclusters/east", "patch hostedclusters/west", "patch deployments/operator"]);

    let restarted = plane.get(&operator);
    let hash = &plane.get(&east)["metadata"]["annotations"]["driftlog/mirrors"];
    assert!(hash.is_string() && restarted["metadata"]["annotations"]["driftlog/restarted-for"] == *hash);
    assert!(restarted["spec"]["template"]["metadata"]["annotations"]["kubectl.kubernetes.io/restartedAt"].is_string());

    // Neither a crash nor a third stale cluster causes a second restart.
    daemon.kill();
    let _daemon = driftlog.run("enforce");
    hypershift::start_without_mirrors(&plane, "north");
    wait_for_last_escalation(&driftlog, "north");
    assert_eq!(plane.writes()[3..], ["patch hostedclusters/north"]);

    for name in ["east", "west", "north"] {
        plane.apply(&hypershift::control_plane_operator(name, hypershift::MIRROR));
    }
    let states = || Vec::from_iter(driftlog.findings("mirror-overrides").iter().map(|found| found["state"].clone()));
    wait_for("all three findings to resolve", states, |states| *states == ["resolved"; 3]);
}

#[test]
fn a_stuck_upgrade_is_diagnosed_and_nothing_is_deleted() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crds();
    let objects = olm::stall_upgrade(&plane);
    let driftlog = driftlog(&plane, SHORT_GRACES);
    let daemon = driftlog.run("enforce");

    let is_diagnosis = |found: &Value| found["state"] == "open" && found["reason"] == "CRDUpdateRefused";
    let findings =
        wait_for("the diagnosis", || driftlog.findings("operator-upgrade"), |all| all.iter().any(is_diagnosis));
    let finding = findings.iter().find(|found| is_diagnosis(found)).unwrap();
    assert_eq!(finding["subject"]["name"], olm::NEW);
    assert!(finding["message"].as_str().unwrap().contains(olm::REFUSAL), "{finding}");
    assert_eq!(driftlog.commands("operator-upgrade"), Vec::<Value>::new());

    // Even when a person asks for the reinstall, its steps wait for approval.
    plane.patch(&objects[0], json!({"metadata": {"annotations": {"driftlog/reinstall": "now"}}}));
    driftlog.wait_for_command("operator-upgrade", "awaiting-approval");
    daemon.stop();
    let steps = driftlog.commands("operator-upgrade");
    assert_eq!(Vec::from_iter(steps.iter().map(|step| step["verb"].clone())), ["delete", "delete", "delete", "create"]);
    assert!(steps.iter().all(|step| step["needsApproval"] == true));
    assert!(objects.iter().all(|object| plane.exists(object)));
    assert_no_writes(&plane);
}
