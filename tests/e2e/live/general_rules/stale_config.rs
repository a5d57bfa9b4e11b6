//! The one remedy of the general rules: a restart, which waits for a person and for a fresh read of its evidence.

use driftlog_tests::cache_operator::Bug;
use driftlog_tests::{Interruption, Relay, wait_for};
use serde_json::{Value, json};

use super::shop::{GRACE, Shop, expect_finding, expect_only_finding_to_clear, start};
use crate::live::{assert_no_writes, assert_says, driftlog, text};

const RULE: &str = "stale-config";

pub fn a_restart_waits_for_approval_and_for_current_evidence(shop: &Shop) {
    shop.ready_caches(["sessions"]);
    let old_pods = shop.pods_of("sessions");
    // This daemon records the whole cluster, as it does by default.
    let relay = Relay::start(shop.plane);
    let config = format!("rules: {{{RULE}: {{grace: {}s}}}}", GRACE.as_secs());
    let driftlog = driftlog(shop.plane, &config).with_kubeconfig(relay.kubeconfig());
    let _daemon = start(&driftlog, "enforce");
    shop.assert_raises_nothing(&driftlog);

    shop.operator.introduce(Bug::ReadsSettingsOnce);
    shop.set_workers("sessions", "2");
    let finding = expect_finding(&driftlog, RULE, "Deployment sessions", &[&old_pods[0]]);
    let command = driftlog.wait_for_hold(RULE, "approval");
    assert_no_writes(shop.plane);

    // The watch of ConfigMaps hangs just before a change of the one that the remedy rests on.
    relay.interrupt_at("unseen-label", Interruption::Hang);
    let settings = shop.object("v1", "ConfigMap", "sessions-settings");
    shop.plane.patch(&settings, json!({"metadata": {"labels": {"unseen-label": "yes"}}}));
    relay.wait_for_faults();
    driftlog.output(&["approve", text(&command["id"])]);
    let is_behind = |command: &Value| command["hold"].to_string().contains("the watch is behind on ConfigMap");
    wait_for("the fresh read to hold the restart", || driftlog.commands(RULE), |all| all.iter().any(is_behind));
    assert_no_writes(shop.plane);
    assert_eq!(shop.pods_of("sessions"), old_pods);

    relay.disconnect_clients();
    driftlog.wait_for_command(RULE, "applied");
    let is_replaced = |pods: &Vec<String>| pods.len() == 1 && *pods != old_pods;
    wait_for("the controller manager to replace the pod", || shop.pods_of("sessions"), is_replaced);
    expect_only_finding_to_clear(&driftlog, &finding);
    assert_eq!(shop.plane.writes(), ["patch deployments/sessions"]);
    let explanation = driftlog.output(&["explain", text(&finding["id"])]);
    assert_says(&explanation, &["restartedAt", "fresh-read: the server confirmed the evidence"]);
}
