//! Faults between the daemon and the API server.

use driftlog_tests::fixtures::{WIDGETS, registry, widget};
use driftlog_tests::{ControlPlane, InjectedError, Interruption, Relay, WriteLoss, wait_until};
use serde_json::json;

use super::{SHORT_GRACES, changes_of, driftlog, lines_with, wait_until_recorded, wait_until_synced};

#[test]
fn expired_versions_throttling_and_broken_streams_lose_no_state() {
    let Some(plane) = ControlPlane::start_with(&["kubectl"]) else { return };
    plane.install_crd(WIDGETS);
    // Create enough Widgets for a list to take more than one page.
    let first = plane.apply(&widget("shop/first", 0));
    let widgets = Vec::from_iter((0..510).map(|number| plane.create(&widget(&format!("shop/w{number}"), 0))));
    let relay = Relay::start(&plane);
    let driftlog = driftlog(&plane, "watch: [widgets.example.com]").with_kubeconfig(relay.kubeconfig());
    let driftlog = driftlog.with_request_timeout("3s");
    let wait_for_recovery = || {
        relay.wait_for_faults();
        wait_until_synced(&driftlog, &plane, "example.com/v1", "Widget");
    };

    relay.inject_error(&["/widgets", "continue=ey"], InjectedError::Gone, 2);
    let mut daemon = driftlog.run("observe");
    wait_for_recovery();
    daemon.wait_for_logs("from its first page", 2);

    for (index, error) in [InjectedError::Gone, InjectedError::GoneInStream].into_iter().enumerate() {
        relay.inject_error(&["/widgets", "watch=true"], error, 1);
        plane.delete(&widgets[index]);
        daemon.wait_for_logs("listing Widget.example.com again", index + 1);
        wait_for_recovery();
    }

    relay.inject_error(&["/widgets"], InjectedError::TooManyRequests, 5);
    plane.apply(&widget("shop/first", 1));
    daemon.wait_for_log("answered 429");
    wait_for_recovery();

    for (interruption, mark, message) in
        [(Interruption::Disconnect, "first-half", "cut in mid-line"), (Interruption::Hang, "other-half", "was silent")]
    {
        relay.interrupt_at(mark, interruption);
        plane.patch(&first, json!({"spec": {"anything": {"mark": mark}}}));
        daemon.wait_for_log(message);
        wait_for_recovery();
    }
    assert_eq!(changes_of(&driftlog, &first), ["ADDED", "MODIFIED", "MODIFIED", "MODIFIED"]);
    assert_eq!(changes_of(&driftlog, &widgets[509]), ["ADDED"]);
}

#[test]
fn a_lost_reply_is_not_sent_again_and_a_renewed_token_is_picked_up() {
    let Some(mut plane) = ControlPlane::start_with(&["kubectl"]) else { return };
    plane.install_crd(registry::CONFIGS);
    let relay = Relay::start(&plane);
    relay.write_kubeconfig(Some("old"));
    relay.require_token("old");
    let driftlog = driftlog(&plane, &format!("{SHORT_GRACES}watch: []")).with_kubeconfig(relay.kubeconfig());
    let driftlog = driftlog.with_request_timeout("3s");
    let mut daemon = driftlog.run("enforce");

    relay.drop_writes(WriteLoss::Response);
    let config = registry::change_swift_url(&plane);
    relay.wait_for_dropped_write();
    assert_eq!(driftlog.wait_for_command("storage-endpoint", "applied")["attempts"][0]["code"], json!(null));
    driftlog.wait_for_finding("storage-endpoint", "resolved");

    relay.require_token("new");
    relay.disconnect_clients();
    daemon.wait_for_log("did not accept the credentials");
    let change = |plane: &ControlPlane, replicas| plane.patch(&config, json!({"spec": {"replicas": replicas}}));
    let missed = change(&plane, 2);
    relay.write_kubeconfig(Some("new"));
    wait_until_recorded(&driftlog, &missed);
    let is_up = |watch: &serde_json::Value| watch["status"] != "down";
    wait_until("every watch", || driftlog.json(&["status"])["watches"].as_array().unwrap().iter().all(is_up));

    // Behind a proxy, each watch gets its own error when the server is down. The daemon logs only one.
    let earlier = lines_with(&daemon.log(), "cannot watch").len();
    plane.stop_api_server();
    daemon.wait_for_logs("cannot watch", earlier + 1);
    plane.start_api_server();
    wait_until_recorded(&driftlog, &change(&plane, 3));
    assert_eq!(lines_with(&daemon.stop(), "cannot watch").len(), earlier + 1);
    assert_eq!(plane.writes(), ["patch configs/cluster/status"]);
}
