//! Findings are resolved when their subjects' CRD is removed, in whichever way a capture shows that.

use serde_json::{Value, json};

use super::stream::{Stream, opened, time};
use super::{Sandbox, items};

const RULE: &str = "{name: any, subject: {apiVersion: example.com/v1, kind: Widget}, when: 'true', message: m}";
const CRD: &str = "CustomResourceDefinition widgets.example.com";

fn definition() -> Value {
    json!({"apiVersion": "apiextensions.k8s.io/v1", "metadata": {"namespace": null}, "spec": {"names": {"kind": "Widget"}}})
}

fn stale() -> Value {
    json!({"metadata": {"generation": 2}, "status": {"observedGeneration": 1}})
}

/// Returns a stream in which each of three rules finds a fault on a Widget.
fn stream_with_faults() -> Stream {
    let mut stream = Stream::default();
    let held = json!({"metadata": {"deletionTimestamp": time(0), "finalizers": ["example.com/save"]}});
    stream.put(0, CRD, definition()).put(0, "Widget stale", stale()).put(0, "Widget held", held);
    stream
}

/// Returns the rule and the time of resolution of each finding.
fn resolutions(sandbox: &Sandbox) -> Vec<String> {
    sandbox.write("any.yaml", RULE);
    let report = sandbox.json(&format!("replay stream.jsonl --rules any.yaml --until {}", time(120)));
    assert_eq!(opened(&report).len(), 3, "{report}");
    let resolution =
        |it: &Value| format!("{} {}", it["rule"].as_str().unwrap(), it["resolvedAt"].as_str().unwrap_or("open"));
    let mut resolutions = Vec::from_iter(items(&report["findings"]).iter().map(resolution));
    resolutions.sort();
    resolutions
}

fn all_resolved_at(minute: u32) -> [String; 3] {
    ["any", "stale-generation", "stuck-deletion"].map(|rule| format!("{rule} {}", time(minute)))
}

#[test]
fn a_recording_says_that_the_kind_is_no_longer_installed() {
    let sandbox = Sandbox::new();
    stream_with_faults()
        .event(60, "DELETED", "Widget stale", json!({}))
        .event(60, "DELETED", "Widget held", json!({}))
        .write(&sandbox);
    let sight = json!({"scope": {"kind": {"group": "example.com", "name": "Widget"}}, "sight": "notInstalled"});
    let notice = json!({"time": time(60), "type": "BOOKMARK", "notice": {"sight": sight}, "object": {}});
    sandbox.write("stream.jsonl", std::fs::read_to_string(sandbox.path("stream.jsonl")).unwrap() + &notice.to_string());
    assert_eq!(resolutions(&sandbox), all_resolved_at(60));
}

#[test]
fn a_capture_shows_only_the_crd_going() {
    let sandbox = Sandbox::new();
    stream_with_faults()
        .event(60, "DELETED", CRD, definition())
        .event(61, "DELETED", "Widget stale", stale())
        .write(&sandbox);
    assert_eq!(resolutions(&sandbox), all_resolved_at(60));
    let export = sandbox.output("export -f stream.jsonl");
    let removals = export.lines().filter(|line| line.contains("DELETED") && line.contains(r#""name":"stale""#));
    assert_eq!(removals.count(), 1, "{export}");
}
