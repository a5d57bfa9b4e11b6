//! The objects that a user's rule relates to its subject: only matches count, and only they are evidence.

use serde_json::{Value, json};

use super::stream::{Stream, opened};
use super::{Sandbox, items};

const BY_LABELS: &str = "labels: object.spec.selector";
const BY_OWNER: &str = "owned: true";

/// All Pods share their first label, so that only the second tells them apart.
fn pod_of(widget: &str) -> Value {
    json!({"metadata": {"labels": {"a-team": "shop", "widget": widget}, "ownerReferences": [{"uid": widget}]}})
}

/// Writes the stream, and a rule that relates Pods to a Widget by `selector`.
fn sandbox_with(stream: &mut Stream, selector: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    stream.write(&sandbox);
    let rule = format!(
        "name: pods
subject: {{apiVersion: example.com/v1, kind: Widget}}
related: {{pods: {{apiVersion: v1, kind: Pod, {selector}}}}}
when: size(pods) != 1 || has(pods[0].status)
grace: 0s
message: '{{{{ pods.map(pod, pod.metadata.name) }}}}'"
    );
    sandbox.write("rule.yaml", rule);
    sandbox
}

fn add_widget(stream: &mut Stream, name: &str) {
    let selector = &pod_of(name)["metadata"]["labels"];
    stream.put(0, &format!("Widget {name}"), json!({"spec": {"selector": selector}}));
}

fn evidence(sandbox: &Sandbox, widget: &str) -> String {
    let report = sandbox.json("replay stream.jsonl --rules rule.yaml");
    let finding = items(&report["findings"]).iter().find(|finding| finding["subject"]["name"] == widget).unwrap();
    sandbox.json(&format!("explain {} -f stream.jsonl --rules rule.yaml", finding["id"].as_str().unwrap()))["evidence"]
        .to_string()
}

#[test]
fn a_relation_follows_its_own_objects_among_many_others() {
    let mut stream = Stream::default();
    for name in ["changed", "deserted", "joined", "quiet", "robbed"] {
        add_widget(&mut stream, name);
        stream.put(0, &format!("Pod of-{name}"), pod_of(name));
    }
    for number in 0..1001 {
        stream.put(0, &format!("Pod bystander-{number}"), pod_of("nobody"));
    }
    let mut elsewhere = pod_of("quiet");
    elsewhere["metadata"]["namespace"] = json!("other");
    let mut failed = pod_of("changed");
    failed["status"] = json!({"phase": "Failed"});
    stream.put(1, "Pod elsewhere", elsewhere).put(2, "Pod of-changed", failed);
    stream.event(3, "DELETED", "Pod of-deserted", pod_of("deserted")).put(4, "Pod of-robbed", pod_of("joined"));
    for selector in [BY_LABELS, BY_OWNER] {
        let sandbox = sandbox_with(&mut stream, selector);
        assert_eq!(
            opened(&sandbox.json("replay stream.jsonl --rules rule.yaml")),
            [
                r#"changed open 09:02: ["of-changed"]"#,
                "deserted open 09:03: []",
                r#"joined open 09:04: ["of-joined","of-robbed"]"#,
                "robbed open 09:04: []",
            ],
            "{selector}"
        );
        let evidence = evidence(&sandbox, "joined");
        assert!(evidence.contains("of-robbed") && !evidence.contains("bystander"), "{evidence}");
    }
}

#[test]
fn a_kind_without_a_namespace_is_not_looked_for_in_the_subjects() {
    let rbac = "rbac.authorization.k8s.io/v1";
    let mut stream = Stream::default();
    stream.put(0, "ClusterRole reader", json!({"apiVersion": rbac, "metadata": {"namespace": null}}));
    for role in ["reader", "absent"] {
        stream.put(0, &format!("Widget of-{role}"), json!({"spec": {"role": role}}));
    }
    let sandbox = Sandbox::new();
    stream.write(&sandbox);
    let rule = format!(
        "name: role
subject: {{apiVersion: example.com/v1, kind: Widget}}
related: {{role: {{apiVersion: {rbac}, kind: ClusterRole, name: object.spec.role}}}}
when: role == null
grace: 0s
message: no role"
    );
    sandbox.write("rule.yaml", rule);
    assert_eq!(opened(&sandbox.json("replay stream.jsonl --rules rule.yaml")), ["of-absent open 09:00: no role"]);
}

#[test]
fn too_many_matches_are_an_error_with_little_evidence_until_one_goes() {
    let mut stream = Stream::default();
    add_widget(&mut stream, "crowded");
    for number in 0..1001 {
        stream.put(0, &format!("Pod p-{number}"), pod_of("crowded"));
    }
    let sandbox = sandbox_with(&mut stream, BY_OWNER);
    assert_eq!(
        opened(&sandbox.json("replay stream.jsonl --rules rule.yaml")),
        ["crowded open 09:00: the rule cannot judge it: related.pods: more than 1000 objects match"]
    );
    let evidence = evidence(&sandbox, "crowded");
    assert!(evidence.contains("p-0") && !evidence.contains("p-2"), "{evidence}");

    stream.event(1, "DELETED", "Pod p-7", pod_of("crowded"));
    let report = sandbox_with(&mut stream, BY_OWNER).json("replay stream.jsonl --rules rule.yaml");
    assert_eq!(report["findings"][0]["reason"], "Matched");
}

#[test]
fn explain_lists_a_label_query_that_found_nothing_although_another_found_that_kind() {
    let sandbox = Sandbox::new();
    Stream::default().put(0, "Widget a", json!({})).put(0, "Pod front", pod_of("front")).write(&sandbox);
    let rule = r#"name: pair
subject: {apiVersion: example.com/v1, kind: Widget}
related:
  front: {apiVersion: v1, kind: Pod, labels: "{'widget': 'front'}"}
  back: {apiVersion: v1, kind: Pod, labels: "{'widget': 'back'}"}
when: size(front) != size(back)
grace: 0s
message: unpaired"#;
    sandbox.write("rule.yaml", rule);

    let report = sandbox.json("replay stream.jsonl --rules rule.yaml");
    let id = report["findings"][0]["id"].as_str().unwrap();
    let explained = sandbox.output(&format!("explain {id} -f stream.jsonl --rules rule.yaml"));
    let not_found = explained.lines().find(|line| line.starts_with("Not found")).unwrap_or_default();
    assert!(not_found.contains("back") && !not_found.contains("front"), "{explained}");
}

#[test]
fn explain_says_when_no_change_triggered_a_finding() {
    // The Pods are listed half a second after the Widget, and the rule cannot call one absent until then.
    let event = |time: &str, api_version: &str, kind: &str| {
        let metadata = json!({"namespace": "shop", "name": "a", "uid": kind, "resourceVersion": "1"});
        let object = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata});
        format!("{}\n", json!({"time": format!("2026-03-02T{time}Z"), "type": "ADDED", "object": object}))
    };
    let rule = r#"name: alone
subject: {apiVersion: example.com/v1, kind: Widget}
related: {pod: {apiVersion: v1, kind: Pod, name: "'absent'"}}
when: pod == null
grace: 0s
message: alone"#;

    for (listed_at, expected) in [
        ("09:00:00.5", "No change triggered this. It was already so when recording began at 2026-03-02T09:00:00Z."),
        ("09:05:00", "No recorded change triggered this. The rule saw it at 2026-03-02T09:05:00Z"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("stream.jsonl", event("09:00:00", "example.com/v1", "Widget") + &event(listed_at, "v1", "Pod"));
        sandbox.write("rule.yaml", rule);

        let report = sandbox.json("replay stream.jsonl --rules rule.yaml");
        let id = report["findings"][0]["id"].as_str().unwrap();
        let explained = sandbox.output(&format!("explain {id} -f stream.jsonl --rules rule.yaml"));
        assert!(explained.contains(expected), "{explained}");
    }
}
