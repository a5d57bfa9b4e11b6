//! The daemon against a real API server.

mod access;
mod any_cluster;
mod approvals;
mod archive;
mod captures;
mod check;
mod churn;
mod clocks;
mod compaction;
mod crashes;
mod credential_plugins;
mod custom_rules;
mod deployment;
mod disk;
mod every_kind;
mod failures;
mod fleet;
mod general_rules;
mod guardrails;
mod kubeconfigs;
mod lease;
mod lost_key;
mod lost_pauses;
mod manual;
mod mass_incident;
mod monitoring;
mod namespaces;
mod network;
mod notifications;
mod observe;
mod olm_races;
mod page;
mod reinstall;
mod reload;
mod remedies;
mod replicas;
mod restarts;
mod restores;
mod secrets;
mod serve;
mod silences;
mod tampering;
mod thinning;
mod time_travel;
mod unavailable_kinds;
mod views;
mod who;
mod write_fights;

use std::path::PathBuf;

use driftlog_tests::{ControlPlane, Driftlog, Rng, wait_for};
use serde_json::Value;

/// Grace periods that are short enough for a test to wait for.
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
    assert!(plane.audit_events().iter().any(|event| event.verb == "list"), "the audit log does not show driftlog");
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
fn wait_until_synced(driftlog: &Driftlog, plane: &ControlPlane, api_version: &str, kind: &str) {
    let both = || (objects(driftlog, kind, &[]), Some(sorted(plane.list(api_version, kind))));
    wait_for(&format!("the stored {kind} objects to equal a fresh list"), both, |(stored, listed)| stored == listed);
}

/// Returns the complete objects that `get` prints for a kind, [`sorted`] by UID, or `None` if `get` fails.
fn objects(driftlog: &Driftlog, kind: &str, flags: &[&str]) -> Option<Vec<Value>> {
    let printed = driftlog.try_output(&[&["get", kind, "-A", "-o", "json", "--show-managed-fields"], flags].concat());
    serde_json::from_str::<Value>(&printed.stdout).ok()?["items"].as_array().cloned().map(sorted)
}

fn sorted(mut objects: Vec<Value>) -> Vec<Value> {
    objects.sort_by_key(|object| object["metadata"]["uid"].to_string());
    objects
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}

/// Asserts that the output contains each phrase, wherever its lines are wrapped.
#[track_caller]
fn assert_says(printed: &str, phrases: &[&str]) {
    let single_spaced = Vec::from_iter(printed.split_whitespace()).join(" ");
    for phrase in phrases {
        assert!(single_spaced.contains(phrase), "`{phrase}` is not in:\n{printed}");
    }
}

/// The types of the exported events of one object, oldest first.
fn changes_of(driftlog: &Driftlog, object: &Value) -> Vec<String> {
    let events = driftlog.export().into_iter().filter(|e| e["object"]["metadata"]["uid"] == object["metadata"]["uid"]);
    events.map(|event| event["type"].as_str().unwrap().to_string()).collect()
}

fn lines_with<'a>(log: &'a str, text: &str) -> Vec<&'a str> {
    log.lines().filter(|line| line.contains(text)).collect()
}

fn segments(driftlog: &Driftlog) -> Vec<PathBuf> {
    let files = driftlog.store().join("log").read_dir().unwrap().map(|file| file.unwrap().path());
    let mut paths = Vec::from_iter(files.filter(|path| path.extension().is_some_and(|extension| extension == "seg")));
    paths.sort();
    paths
}

/// Returns random text, which compresses badly.
fn noise(rng: &mut Rng, bytes: usize) -> String {
    (0..bytes).map(|_| rng.alphanumeric()).collect()
}

/// Reads a number from an environment variable, so that a developer can ask for a longer run.
fn number_from_env(variable: &str, default: u64) -> u64 {
    std::env::var(variable)
        .map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{variable} is not a number")))
}
