//! The daemon against a real API server.

mod failures;
mod observe;
mod remedies;
mod restarts;
mod secrets;
mod sight;

use driftlog_tests::{ControlPlane, Driftlog, wait_for};
use serde_json::Value;

/// Every grace is short enough to wait out.
const SHORT_GRACES: &str = "
rules:
  mirror-overrides: {grace: 2s}
  operator-upgrade: {grace: 1s}
  premature-available: {grace: 1s}
  request-serving-nodes: {grace: 1s}
  storage-endpoint: {grace: 1s}
";

fn driftlog(plane: &ControlPlane, config: &str) -> Driftlog {
    Driftlog::new(env!("CARGO_BIN_EXE_driftlog"), plane, config)
}

fn assert_no_writes(plane: &ControlPlane) {
    assert_eq!(plane.writes(), Vec::<String>::new());
    assert!(plane.audit_events().iter().any(|event| event.verb == "watch"), "the audit log does not show driftlog");
}

/// Waits until the store has this version of an object.
#[track_caller]
fn wait_until_recorded(driftlog: &Driftlog, object: &Value) {
    let identity = |object: &Value| ["uid", "resourceVersion"].map(|field| object["metadata"][field].clone());
    let is_recorded = || driftlog.export().iter().any(|event| identity(&event["object"]) == identity(object));
    wait_for(&format!("{} {} to be recorded", object["kind"], object["metadata"]["name"]), is_recorded, |found| *found);
}

/// Waits until the store's objects of a kind equal a fresh list, field for field.
#[track_caller]
fn wait_until_in_step(driftlog: &Driftlog, plane: &ControlPlane, api_version: &str, kind: &str) {
    let sorted = |mut objects: Vec<Value>| {
        objects.sort_by_key(|object| object["metadata"]["uid"].to_string());
        objects
    };
    let both = || {
        let printed = driftlog.try_output(&["get", kind, "-A", "-o", "json", "--show-managed-fields"]).stdout;
        let stored = serde_json::from_str::<Value>(&printed).ok().and_then(|list| list["items"].as_array().cloned());
        (stored.map(sorted), Some(sorted(plane.list(api_version, kind))))
    };
    wait_for(&format!("the stored {kind} objects to equal a fresh list"), both, |(stored, listed)| stored == listed);
}

/// The types of the exported events of one object, oldest first.
fn changes_of(driftlog: &Driftlog, object: &Value) -> Vec<String> {
    let events = driftlog.export().into_iter().filter(|e| e["object"]["metadata"]["uid"] == object["metadata"]["uid"]);
    events.map(|event| event["type"].as_str().unwrap().to_string()).collect()
}

fn lines_with<'a>(log: &'a str, text: &str) -> Vec<&'a str> {
    log.lines().filter(|line| line.contains(text)).collect()
}
