//! A restarted daemon resumes where it stopped.

use driftlog_tests::ControlPlane;
use driftlog_tests::fixtures::{WIDGETS, hypershift, registry, widget};
use serde_json::json;

use super::{SHORT_GRACES, assert_no_writes, changes_of, driftlog, wait_until_recorded, wait_until_synced};

const WATCH_WIDGETS: &str = "watch: [widgets.example.com]";

#[test]
fn the_daemon_catches_up_on_every_change_made_while_it_was_stopped() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crd(WIDGETS);
    let [kept, changed, deleted, recreated] =
        ["kept", "changed", "deleted", "recreated"].map(|name| plane.apply(&widget(&format!("shop/{name}"), 1)));
    let node = plane.apply(&hypershift::spare_node("a", "zone-a"));
    let driftlog = driftlog(&plane, WATCH_WIDGETS);
    let daemon = driftlog.run("observe");
    wait_until_recorded(&driftlog, &recreated);
    wait_until_recorded(&driftlog, &node);
    daemon.stop();

    plane.apply(&widget("shop/changed", 2));
    plane.apply(&widget("shop/changed", 3));
    plane.delete(&deleted);
    plane.delete(&recreated);
    let successor = plane.apply(&widget("shop/recreated", 2));
    let short_lived = plane.apply(&widget("shop/fleeting", 1));
    plane.delete(&short_lived);
    plane.patch(&node, json!({"spec": {"unschedulable": true}}));
    plane.apply(&hypershift::spare_node("b", "zone-b"));

    let _daemon = driftlog.run("observe");
    wait_until_synced(&driftlog, &plane, "example.com/v1", "Widget");
    wait_until_synced(&driftlog, &plane, "v1", "Node");
    assert_eq!(changes_of(&driftlog, &kept), ["ADDED"]);
    assert_eq!(changes_of(&driftlog, &successor), ["ADDED"]);
    // A list could show neither of these, so the watch was resumed.
    assert_eq!(changes_of(&driftlog, &changed), ["ADDED", "MODIFIED", "MODIFIED"]);
    assert_eq!(changes_of(&driftlog, &short_lived), ["ADDED", "DELETED"]);
}

#[test]
fn an_expired_cursor_leads_to_a_list_that_yields_the_missed_deletes() {
    let Some(mut plane) = ControlPlane::start() else { return };
    let [kept, changed, deleted] =
        ["kept", "changed", "deleted"].map(|name| plane.apply(&hypershift::spare_node(name, "a")));
    let driftlog = driftlog(&plane, "watch: []");
    let daemon = driftlog.run("observe");
    wait_until_recorded(&driftlog, &deleted);
    daemon.stop();

    plane.delete(&deleted);
    for zone in ["b", "c"] {
        plane.patch(&changed, json!({"metadata": {"labels": {"topology.kubernetes.io/zone": zone}}}));
    }
    plane.stop_api_server();
    plane.start_api_server();

    let _daemon = driftlog.run("observe");
    wait_until_synced(&driftlog, &plane, "v1", "Node");
    assert_eq!(changes_of(&driftlog, &kept), ["ADDED"]);
    assert_eq!(changes_of(&driftlog, &deleted), ["ADDED", "DELETED"]);
    // Two changes show as one, so this came from a list.
    assert_eq!(changes_of(&driftlog, &changed), ["ADDED", "MODIFIED"]);
}

#[test]
fn a_crash_loses_no_change_and_records_none_twice() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crd(WIDGETS);
    let first = plane.apply(&widget("shop/a", 0));
    let driftlog = driftlog(&plane, WATCH_WIDGETS);
    let mut daemon = driftlog.run("observe");
    wait_until_recorded(&driftlog, &first);

    for size in 1..=30 {
        plane.patch(&first, json!({"spec": {"size": size}}));
        if size % 10 == 5 {
            daemon.kill();
            daemon = driftlog.run("observe");
        }
    }
    wait_until_synced(&driftlog, &plane, "example.com/v1", "Widget");
    let sizes = driftlog.export().into_iter().filter_map(|event| event["object"]["spec"]["size"].as_u64());
    assert_eq!(Vec::from_iter(sizes), Vec::from_iter(0..=30));
}

#[test]
fn the_daemon_sends_nothing_for_faults_that_were_fixed_while_it_was_stopped() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crds();
    let config = registry::change_swift_url(&plane);
    hypershift::replace_node(&plane, &hypershift::dedicate_nodes(&plane));
    let driftlog = driftlog(&plane, SHORT_GRACES);
    let daemon = driftlog.run("observe");
    let rules = ["storage-endpoint", "request-serving-nodes"];
    for rule in rules {
        driftlog.wait_for_command(rule, "proposed");
    }
    daemon.stop();

    plane.patch_status(&config, json!({"storage": {"swift": {"authURL": registry::NEW_URL}}}));
    // The proposed target is untouched, so its precondition alone would let the stale command through.
    let mut other = hypershift::spare_node("by-hand", "zone-b");
    other["metadata"]["labels"]["hypershift.openshift.io/cluster"] = json!("clusters-east");
    plane.apply(&other);

    let daemon = driftlog.run("enforce");
    for rule in rules {
        driftlog.wait_for_finding(rule, "resolved");
        assert_eq!(driftlog.wait_for_command(rule, "withdrawn")["attempts"], json!([]));
    }
    daemon.stop();
    assert_no_writes(&plane);
}

#[test]
fn restarted_from_observe_into_enforce_it_acts_on_what_is_still_open() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crds();
    let config = registry::change_swift_url(&plane);
    let driftlog = driftlog(&plane, SHORT_GRACES);
    let daemon = driftlog.run("observe");
    let open = driftlog.wait_for_finding("storage-endpoint", "open");
    let proposed = driftlog.wait_for_command("storage-endpoint", "proposed");
    daemon.stop();
    assert_no_writes(&plane);

    let _daemon = driftlog.run("enforce");
    assert_eq!(driftlog.wait_for_command("storage-endpoint", "applied")["id"], proposed["id"]);
    assert_eq!(driftlog.wait_for_finding("storage-endpoint", "resolved")["id"], open["id"]);
    assert_eq!(plane.get(&config)["status"]["storage"]["swift"]["authURL"], registry::NEW_URL);
    assert_eq!(plane.writes(), ["patch configs/cluster/status"]);
}
