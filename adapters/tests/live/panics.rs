//! A panic in a watch's task, planted in the function that takes its observations.

use std::sync::atomic::{AtomicBool, Ordering};

use driftlog_adapters::Observation;
use driftlog_tests::ControlPlane;
use driftlog_tests::fixtures::object;
use serde_json::json;

use crate::support::{Watcher, connect, plan};

fn watch_nodes(plane: &ControlPlane, panics_at: fn(&Observation) -> bool) -> Watcher {
    let has_panicked = AtomicBool::new(false);
    Watcher::start_with(&connect(plane), plan(&["Node"], &[]), move |observation| {
        assert!(!panics_at(observation) || has_panicked.swap(true, Ordering::Relaxed), "planted");
    })
}

#[test]
fn a_watch_that_panics_is_reported_lost_and_lists_what_it_dropped() {
    let Some(plane) = ControlPlane::start() else { return };
    let add_node = |name| plane.apply(&object("v1", "Node", name, json!({})));
    let watcher = watch_nodes(&plane, |observation| matches!(observation, Observation::Event(_)));
    watcher.expect(&["Listed Node []"]);
    add_node("a");
    watcher.expect(&["Lost Node", "Listed Node [a]"]);

    // This one is raised in the supervisor, which runs all the watches.
    let watcher = watch_nodes(&plane, |observation| matches!(observation, Observation::Surveyed));
    watcher.expect(&["Listed Node [a]", "Lost Node", "Listed Node [a]"]);
    add_node("b");
    watcher.expect(&["Added b"]);
}
