//! Kinds that are missing or forbidden, and a server that goes away.

use driftlog_tests::fixtures::{WIDGETS, hypershift, registry, widget};
use driftlog_tests::{ControlPlane, wait_until};
use serde_json::json;

use super::{SHORT_GRACES, changes_of, driftlog, lines_with, wait_until_recorded, wait_until_synced};

#[test]
fn a_missing_kind_is_reported_once_and_picked_up_when_it_appears() {
    let Some(plane) = ControlPlane::start() else { return };
    let driftlog = driftlog(&plane, &format!("{SHORT_GRACES}watch: [{WIDGETS}]"));
    let mut daemon = driftlog.run("enforce");
    let reports = ["not installed", "Config.imageregistry.operator.openshift.io,", "no resource `"];
    for report in &reports {
        daemon.wait_for_log(report);
    }

    // Meanwhile the daemon still records the built-in kinds.
    wait_until_recorded(&driftlog, &plane.apply(&hypershift::spare_node("a", "zone-a")));
    let polls = || plane.audit_events().iter().filter(|event| event.uri == "/apis").count();
    let first_round = polls();
    wait_until("the missing kinds to be polled", || polls() > first_round + 4);

    plane.install_crd(registry::CONFIGS);
    plane.install_crd(WIDGETS);
    registry::change_swift_url(&plane);
    wait_until_recorded(&driftlog, &plane.apply(&widget("shop/a", 1)));
    driftlog.wait_for_command("storage-endpoint", "applied");
    let log = daemon.stop();
    assert_eq!(reports.map(|report| lines_with(&log, report).len()), [1, 1, 1]);
}

#[test]
fn a_forbidden_kind_is_reported_once_and_picked_up_when_it_is_granted() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.grant(json!([
        {"apiGroups": [""], "resources": ["namespaces", "configmaps"], "verbs": ["get", "list", "watch"]},
        {"apiGroups": ["apps"], "resources": ["*"], "verbs": ["list", "watch"]},
    ]));
    let node = plane.apply(&hypershift::spare_node("a", "zone-a"));
    let driftlog = driftlog(&plane, "watch: []");
    let daemon = driftlog.run("observe");
    wait_until_recorded(&driftlog, &plane.apply(&hypershift::operator()));
    wait_until("nodes to be polled", || {
        plane.audit_events().iter().filter(|event| event.target == "nodes").count() > 3
    });

    let status = driftlog.json(&["status"]).to_string();
    assert!(status.contains("forbidden"), "{status}");
    assert_eq!(changes_of(&driftlog, &node), [""; 0]);

    plane.grant_everything();
    wait_until_recorded(&driftlog, &node);
    assert_eq!(lines_with(&daemon.stop(), "is forbidden").len(), 1);
}

#[test]
fn the_daemon_survives_a_restart_of_the_api_server_and_fixes_later_faults() {
    let Some(mut plane) = ControlPlane::start() else { return };
    plane.install_crds();
    let config = plane.apply(&registry::healthy());
    let driftlog = driftlog(&plane, SHORT_GRACES);
    let mut daemon = driftlog.run("enforce");
    wait_until_recorded(&driftlog, &config);

    plane.stop_api_server();
    daemon.wait_for_log("cannot watch the cluster");
    plane.start_api_server();
    registry::change_swift_url(&plane);
    plane.apply(&hypershift::spare_node("a", "zone-a"));
    driftlog.wait_for_command("storage-endpoint", "applied");
    wait_until_synced(&driftlog, &plane, "v1", "Node");

    // A starting server briefly lacks its custom kinds and its roles. The daemon must not report either as missing.
    assert!(!changes_of(&driftlog, &config).contains(&"DELETED".into()));
    let log = daemon.stop();
    assert_eq!(["not installed", "is forbidden;"].map(|text| lines_with(&log, text).len()), [0, 0]);
    assert_eq!(lines_with(&log, "cannot watch").len(), 1);
}

#[test]
fn what_controllers_do_is_recorded_with_the_default_watch_list() {
    let Some(mut plane) = ControlPlane::start_with(&["kube-controller-manager"]) else { return };
    let driftlog = driftlog(&plane, "mode: observe");
    let _daemon = driftlog.run("observe");
    plane.start_controllers();
    plane.patch(&plane.apply(&hypershift::operator()), json!({"spec": {"replicas": 20}}));
    wait_until("the pods to be made", || plane.list("v1", "Pod").len() == 20);
    for (api_version, kind) in [("v1", "Pod"), ("apps/v1", "ReplicaSet"), ("apps/v1", "Deployment"), ("v1", "Event")] {
        wait_until_synced(&driftlog, &plane, api_version, kind);
    }
}
