//! The watch of one scope, when it ends, when the server restarts, and when its cursor expires.

use driftlog_adapters::{Observation, Plan};
use driftlog_tests::fixtures::{WIDGETS, config_map, object, widget};
use driftlog_tests::{ControlPlane, wait_until};
use serde_json::json;

use crate::support::{Watcher, connect, connect_with_short_timeout, describe, plan, stored};

fn node(name: &str) -> serde_json::Value {
    object("v1", "Node", name, json!({}))
}

fn nodes_from(api_version: &str, cursor: &str) -> Plan {
    Plan { cursors: [stored(api_version, "Node", cursor)].into(), ..plan(&["Node"], &[]) }
}

#[test]
fn a_watch_that_ends_as_planned_is_reopened_without_a_report() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.apply(&node("a"));
    let watcher = Watcher::start(&connect_with_short_timeout(&plane), plan(&["Node"], &[]));
    watcher.expect(&["Listed Node [a]"]);
    plane.apply(&node("b"));
    let watches = || plane.audit_events().iter().filter(|event| event.verb == "watch").count();
    wait_until("a second watch request", || watches() > 1);
    plane.delete(&node("a"));
    watcher.expect(&["Added b", "Deleted a"]);
}

#[test]
fn a_stored_cursor_is_resumed_only_if_the_server_still_has_it() {
    let Some(mut plane) = ControlPlane::start() else { return };
    let connection = connect(&plane);
    let first = plane.apply(&node("a"));
    let cursor = first["metadata"]["resourceVersion"].as_str().unwrap();
    plane.apply(&node("b"));
    plane.delete(&first);

    Watcher::start(&connection, nodes_from("v1", cursor)).expect(&["Resumed Node [Added b, Deleted a]"]);
    Watcher::start(&connection, nodes_from("v1", "")).expect(&["Listed Node [b]"]);
    Watcher::start(&connection, nodes_from("v1beta1", cursor)).expect(&["Listed Node [b]"]);
    Watcher::start(&connection, nodes_from("v1", "999999999")).expect(&["Lost Node", "Listed Node [b]"]);

    plane.stop_api_server();
    plane.start_api_server();
    Watcher::start(&connect(&plane), nodes_from("v1", cursor)).expect(&["Lost Node", "Listed Node [b]"]);
}

#[test]
fn a_catch_up_too_large_to_hold_arrives_whole_and_in_order() {
    let Some(plane) = ControlPlane::start() else { return };
    let first = plane.apply(&config_map("shop/first", ""));
    let names: Vec<String> = (0..24).map(|number| format!("large-{number}")).collect();
    for name in &names {
        plane.create(&config_map(&format!("shop/{name}"), &"- ".repeat(450_000)));
    }
    let cursors = [stored("v1", "ConfigMap", first["metadata"]["resourceVersion"].as_str().unwrap())].into();
    let watcher = Watcher::start(&connect(&plane), Plan { cursors, ..plan(&[], &["cm"]) });

    let mut events = Vec::new();
    let mut resumed_with = None;
    while events.len() < names.len() || resumed_with.is_none() {
        match watcher.next() {
            Observation::Event(event) => events.push(event),
            Observation::Missed { events: earlier, .. } => events.extend(earlier),
            Observation::Resumed { missed, .. } => {
                resumed_with = Some(missed.len());
                events.extend(missed);
            }
            other => panic!("unexpected: {}", describe(&other)),
        }
    }
    assert_eq!(Vec::from_iter(events.iter().map(|event| event.object.key().name.to_string())), names);
    assert!(resumed_with.unwrap() < names.len());
}

#[test]
fn an_outage_is_reported_once_and_another_cluster_is_not_watched() {
    let Some(mut plane) = ControlPlane::start() else { return };
    plane.apply(&node("a"));
    let watcher = Watcher::start(&connect(&plane), plan(&["Node"], &[]));
    watcher.expect(&["Listed Node [a]"]);

    plane.stop_api_server();
    watcher.expect(&["Lost Node"]);
    plane.start_api_server();
    // Whether the cursor outlives the restart depends on what else was written since.
    let regained = describe(&watcher.next());
    assert!(["Listed Node [a]", "Resumed Node []"].contains(&regained.as_str()), "{regained}");
    plane.apply(&node("b"));
    watcher.expect(&["Added b"]);

    plane.replace_cluster();
    watcher.expect(&["Lost Node", "OtherCluster"]);
}

#[test]
fn an_object_that_cannot_be_read_keeps_its_identity() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crd(WIDGETS);
    let watcher = Watcher::start(&connect(&plane), plan(&[], &["wd"]));
    watcher.expect(&["Listed Widget.example.com []"]);
    let first = plane.apply(&widget("shop/a", 1));
    watcher.expect(&["Added a"]);

    let nested = format!("{}{{}}{}", r#"{"password":"planted-value","deeper":"#.repeat(300), "}".repeat(300));
    plane.patch_text(&first, &format!(r#"{{"spec":{{"anything":{nested}}}}}"#));
    let Observation::Event(event) = watcher.next() else { panic!("the change is an event") };
    let json = String::from_utf8_lossy(event.object.json());
    assert_eq!(event.object.uid(), first["metadata"]["uid"]);
    assert!(json.contains("driftlog/unreadable") && !json.contains("planted-value"), "{json}");

    plane.apply(&widget("shop/b", 1));
    watcher.expect(&["Added b"]);
}
