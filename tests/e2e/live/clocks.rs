//! The machine's clock and the API server's disagree. Only the server's is moved, in the `Date` of its replies.

use driftlog_tests::fixtures::{hypershift::spare_node, olm, registry};
use driftlog_tests::{ControlPlane, Relay};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::{assert_no_writes, assert_says, changes_of, driftlog, text, wait_until_recorded};

const YEAR: i64 = 365 * 86_400;

#[test]
fn a_clock_that_is_years_off_expires_no_history_and_no_grace() {
    let Some(plane) = ControlPlane::start_with(&["kubectl"]) else { return };
    plane.install_crd(registry::CONFIGS);

    let relay = Relay::start(&plane);
    relay.offset_clock(-3 * YEAR);
    let config = "{watch: [], retention: {maxAge: 1d}, rules: {storage-endpoint: {grace: 1h}}}";
    let driftlog = driftlog(&plane, config).with_kubeconfig(relay.kubeconfig());

    let early = plane.apply(&spare_node("early", "a"));
    let daemon = driftlog.run("observe");
    wait_until_recorded(&driftlog, &early);
    wait_until_recorded(&driftlog, &registry::change_swift_url(&plane));
    daemon.stop();

    let mut daemon = driftlog.run("observe");
    assert_says(&daemon.log(), &["recorded time follows the server's"]);
    relay.offset_clock(0);
    relay.disconnect_clients();
    daemon.wait_for_log("behind the clock; it runs 10% fast");
    wait_until_recorded(&driftlog, &plane.apply(&spare_node("late", "a")));

    let status = driftlog.json(&["status"]);
    let recorded: Timestamp = text(&status["at"]).parse().unwrap();
    assert!(recorded < Timestamp::now() - SignedDuration::from_secs(2 * YEAR), "{status}");
    assert!(status["expiredUntil"].is_null() && status["findings"]["pending"] == 1, "{status}");
    assert_eq!(changes_of(&driftlog, &early), ["ADDED"]);
}

#[test]
fn a_window_goes_by_the_time_of_day_while_recorded_time_is_catching_up() {
    let Some(plane) = ControlPlane::start_with(&["kubectl"]) else { return };
    plane.install_crds();
    let subscription = &olm::stall_upgrade(&plane)[0];
    plane.patch(subscription, json!({"metadata": {"annotations": {"driftlog/reinstall": "now"}}}));
    let relay = Relay::start(&plane);
    let hour = |from_now: i64| (Timestamp::now() + SignedDuration::from_hours(from_now)).strftime("%H:%M");
    let config = format!("guardrails: {{maintenanceWindow: '{}-{}'}}", hour(-1), hour(1));
    let driftlog = driftlog(&plane, &config).with_kubeconfig(relay.kubeconfig());
    let mut daemon = driftlog.run("enforce");
    let command = driftlog.wait_for_hold("operator-upgrade", "approval");

    relay.offset_clock(6 * 3600);
    relay.disconnect_clients();
    daemon.wait_for_log("behind the clock");
    driftlog.output(&["approve", text(&command["id"])]);
    driftlog.wait_for_hold("operator-upgrade", "window");
    assert_no_writes(&plane);

    relay.offset_clock(0);
    relay.disconnect_clients();
    driftlog.wait_for_command("operator-upgrade", "applied");
}
