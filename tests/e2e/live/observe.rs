//! In observe mode the daemon finds every fault and proposes its remedy, but sends nothing.

use driftlog_tests::ControlPlane;
use driftlog_tests::fixtures::{hypershift, olm, registry};
use serde_json::json;

use super::{SHORT_GRACES, assert_no_writes, driftlog};

#[test]
fn the_audit_log_shows_no_write_with_all_five_faults_open() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_small_crds();
    let driftlog = driftlog(&plane, SHORT_GRACES);
    let daemon = driftlog.run("observe");

    hypershift::replace_node(&plane, &hypershift::dedicate_nodes(&plane));
    hypershift::report_available_early(&plane, "west");
    hypershift::start_without_mirrors(&plane, "north");
    hypershift::add_mirror(&plane);
    registry::change_swift_url(&plane);
    plane.patch(&olm::stall_upgrade(&plane)[0], json!({"metadata": {"annotations": {"driftlog/reinstall": "now"}}}));

    for (rule, view, subject) in [
        ("mirror-overrides", "mirrors", "north"),
        ("operator-upgrade", "operators", olm::NEW),
        ("premature-available", "components", "oauth"),
        ("request-serving-nodes", "nodes", "replacement"),
        ("storage-endpoint", "storage", registry::NEW_URL),
    ] {
        driftlog.wait_for_finding(rule, "open");
        assert_eq!(driftlog.wait_for_command(rule, "proposed")["attempts"], json!([]));
        let rows = driftlog.json(&["view", view]).to_string();
        assert!(rows.contains(subject), "view {view} lacks {subject}: {rows}");
    }
    daemon.stop();
    assert_no_writes(&plane);
    assert!(!plane.audit_events().iter().any(|event| event.stores_something()), "not even a Lease or an Event");
}
