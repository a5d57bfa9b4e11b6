//! Events get no bookmarks, so on a quiet cluster the version of their watch expires.

use driftlog_tests::fixtures::object;
use driftlog_tests::{ControlPlane, wait_for, wait_until};
use serde_json::{Value, json};

use super::{driftlog, wait_until_recorded};

fn event(name: &str) -> Value {
    let subject = json!({"kind": "Pod", "namespace": "default", "name": "web"});
    object("v1", "Event", &format!("default/{name}"), json!({"involvedObject": subject, "reason": "Pulled"}))
}

#[test]
fn an_expired_version_is_a_gap_only_if_something_can_have_been_missed() {
    let Some(plane) = ControlPlane::start_with(&["kubectl"]) else { return };
    let driftlog = driftlog(&plane, "watch: [events]").with_request_timeout("3s");
    let mut daemon = driftlog.run("observe");
    wait_until_recorded(&driftlog, &plane.apply(&event("first")));

    let requests =
        |verb: &str| plane.audit_events().iter().filter(|it| it.verb == verb && it.target == "events").count();
    let gaps = || {
        let all = driftlog.json(&["status"])["gaps"].as_array().unwrap().clone();
        all.iter().filter(|gap| gap["relisted"].as_array().unwrap().contains(&json!("Event"))).count()
    };

    for _ in 0..2 {
        let lists = requests("list");
        plane.compact();
        wait_until("the version to be refused, and a list", || requests("list") > lists);
    }
    wait_until_recorded(&driftlog, &plane.apply(&event("second")));
    assert_eq!(gaps(), 0, "{}", daemon.log());

    // The server ends the watch while the daemon is frozen, so no watch delivers this Event.
    let mut missed = Value::Null;
    daemon.frozen_during(|| {
        let open_watches = || plane.kubectl(&["get", "--raw", "/metrics"]).lines().any(is_open_watch_of_events);
        wait_until("the watch to end", || !open_watches());
        missed = plane.apply(&event("missed"));
        plane.compact();
    });
    wait_until_recorded(&driftlog, &missed);
    wait_for("the gap", gaps, |count| *count == 1);
}

fn is_open_watch_of_events(metric: &str) -> bool {
    metric.starts_with("apiserver_longrunning_requests")
        && metric.contains(r#"resource="events""#)
        && !metric.ends_with(" 0")
}
