//! The configuration changes under a running daemon.

use driftlog_tests::fixtures::{WIDGETS, config_map, hypershift, widget};
use driftlog_tests::{ControlPlane, free_address, get, wait_for};
use serde_json::{Value, json};

use super::lease::{CONFIG, RULE};
use super::{SHORT_GRACES, assert_no_writes, assert_says, driftlog, objects, text, wait_until_recorded};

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

    // If the misspelt key were ignored, this file would enforce the rule on every cluster.
    driftlog.configure(&with("mode: enforce, selectr: ring=first"));
    daemon.wait_for_log("is refused");
    daemon.reload();
    daemon.wait_for_logs("is refused", 2);
    assert_says(&daemon.log(), &["config.yaml, line 2: unknown key `selectr`; did you mean `selector`?"]);
    assert_says(&driftlog.output(&["status"]), &["request-serving-nodes in enforce mode for ring=first"]);
    assert_eq!(driftlog.json(&["status"])["selectors"], json!({NODES: "ring=first"}));
    assert_eq!(plane.writes(), ["patch nodes/canary-spare"]);

    driftlog.configure(&with("mode: enforce"));
    daemon.reload();
    daemon.wait_for_logs("applied: ", 2);
    assert_eq!(plane.writes(), ["patch nodes/canary-spare", "patch nodes/other-spare"]);
}

#[test]
fn an_approval_outlasts_a_wider_and_a_narrower_watch_of_a_kind_that_its_rule_reads() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crds();
    hypershift::leave_short_of_a_node(&plane, "east");
    let prices = plane.apply(&config_map("shop/prices", "low"));
    let narrow = format!("{SHORT_GRACES}watch: []");
    let driftlog = driftlog(&plane, &narrow);
    let mut daemon = driftlog.run("approve");
    driftlog.output(&["pause"]);
    driftlog.output(&["approve", text(&driftlog.wait_for_hold(NODES, "approval")["id"])]);

    let wait_for_only_watch = |namespace: Value| {
        let scopes = || {
            let watches = driftlog.wait_for_watches()["watches"].as_array().unwrap().clone();
            Vec::from_iter(watches.iter().filter(|it| it["kind"] == "ConfigMap").map(|it| it["namespace"].clone()))
        };
        wait_for("one watch of ConfigMaps", scopes, |scopes| matches!(&scopes[..], [only] if *only == namespace));
    };

    driftlog.configure(&format!("{SHORT_GRACES}watch: [configmaps]"));
    daemon.reload();
    wait_for_only_watch(Value::Null);
    wait_until_recorded(&driftlog, &prices);

    driftlog.configure(&narrow);
    daemon.reload();
    wait_for_only_watch(json!("hypershift-request-serving-node-placeholders"));
    assert_eq!(objects(&driftlog, "configmaps", &[]), Some(Vec::new()));

    assert_eq!(driftlog.commands(NODES)[0]["review"]["approved"], true);
    driftlog.output(&["resume"]);
    driftlog.wait_for_command(NODES, "applied");
}

#[test]
fn a_refused_file_shows_and_a_restart_records_under_the_last_good_one_and_sends_nothing() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crd(WIDGETS);
    let good = format!("{CONFIG}watch: [configmaps]\nredact: {{patterns: ['hunter[0-9]']}}\n");
    let address = free_address();
    let driftlog = driftlog(&plane, &good).with_flags(&format!("--last-good-config last-good --listen {address}"));
    let wait_for_metric = |line: &str| {
        let metrics = || get(&format!("http://{address}/metrics"), &[]).1;
        wait_for(line, metrics, |metrics| metrics.contains(line));
    };
    let check_offline =
        || driftlog.try_output(&["doctor", "--offline", "--config", "config.yaml", "--kubeconfig", "no"]);
    let daemon = driftlog.run("observe");
    wait_for_metric("driftlog_config_valid{} 1");
    assert_eq!(check_offline().code, Some(0));

    driftlog.configure(&good.replace("redact", "redcat"));
    wait_for_metric("driftlog_config_valid{} 0");
    assert_says(&driftlog.output(&["status"]), &["refused since", "unknown key `redcat`", "the one before"]);
    assert_eq!(check_offline().code, Some(1));

    daemon.stop();
    let _daemon = driftlog.run("observe");
    let small = plane.apply(&widget("shop/a", 1));
    driftlog.wait_for_command(RULE, "proposed");
    wait_until_recorded(&driftlog, &plane.apply(&config_map("shop/settings", "it is hunter2")));
    assert!(!driftlog.output(&["export"]).contains("hunter"));
    assert_says(&driftlog.output(&["status"]), &["started on its last good configuration"]);
    wait_for_metric("driftlog_config_valid{} 0");
    assert_no_writes(&plane);

    driftlog.configure(&good);
    plane.wait_for("the remedy", &small, |now| now["spec"]["size"] == 4);
    assert_eq!(driftlog.json(&["status"])["refusedConfig"], Value::Null);
}
