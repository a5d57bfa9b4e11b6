//! The configuration changes under a running daemon.

use driftlog_tests::ControlPlane;
use driftlog_tests::fixtures::{config_map, hypershift};
use serde_json::json;

use super::{assert_no_writes, assert_says, driftlog, wait_until_recorded};

const NODES: &str = "request-serving-nodes";

#[test]
fn enforce_spreads_from_a_canary_as_the_file_changes_and_a_bad_file_is_refused() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crds();
    let [canary, _] = ["canary", "other"].map(|name| hypershift::leave_short_of_a_node(&plane, name));
    plane.patch(&canary, json!({"metadata": {"labels": {"ring": "first"}}}));
    let with = |keys: &str| format!("rules:\n  {NODES}: {{grace: 1s, {keys}}}\n");
    let driftlog = driftlog(&plane, &with("mode: observe"));
    let mut daemon = driftlog.run("observe");
    driftlog.wait_for_command(NODES, "proposed");
    daemon.reload();
    daemon.wait_for_log("the configuration is unchanged");
    assert_no_writes(&plane);

    driftlog.configure(&with("mode: enforce, selector: ring=first"));
    assert_eq!(driftlog.wait_for_command(NODES, "applied")["subject"]["name"], "canary");
    assert_eq!(driftlog.wait_for_command(NODES, "proposed")["subject"]["name"], "other");

    // Read leniently, this file would enforce everywhere.
    driftlog.configure(&with("mode: enforce, selectr: ring=first"));
    daemon.wait_for_log("is refused");
    daemon.reload();
    daemon.wait_for_logs("is refused", 2);
    assert_says(&daemon.log(), &["config.yaml, line 2: unknown key `selectr`; did you mean `selector`?"]);
    assert_says(&driftlog.output(&["status"]), &["request-serving-nodes in enforce mode for ring=first"]);
    assert_eq!(driftlog.json(&["status"])["selectors"], json!({NODES: "ring=first"}));
    assert_eq!(plane.writes(), ["patch nodes/canary-spare"]);

    driftlog.configure(&(with("mode: enforce") + "watch: [configmaps]"));
    daemon.reload();
    wait_until_recorded(&driftlog, &plane.apply(&config_map("shop/prices", "low")));
    daemon.wait_for_logs("applied: ", 2);
    assert_eq!(plane.writes(), ["patch nodes/canary-spare", "patch nodes/other-spare"]);
}
