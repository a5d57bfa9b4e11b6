//! What a custom rule can read and patch besides its subject, and the names that it shares with admission policies.

use serde_json::{Value, json};

use super::custom_rules::{messages, rule};
use super::stream::{Stream, opened, time};
use super::{Sandbox, items};

fn owned_by(kind: &str, name: &str) -> Value {
    json!({"ownerReferences": [{"kind": kind, "name": name, "uid": name}]})
}

fn ready(status: &str) -> Value {
    json!({"status": {"conditions": [{"type": "Ready", "status": status, "reason": "Disk"}]}})
}

/// Imports the stream under a whole rule, checks that `verify` derives the same decisions, and returns the findings.
fn findings_of(stream: &mut Stream, text: &str) -> Vec<String> {
    let sandbox = Sandbox::new();
    stream.write(&sandbox);
    sandbox.write("mine.yaml", format!("name: mine\ngrace: 0s\n{text}"));
    sandbox.output("import stream.jsonl --store store --rules mine.yaml");
    sandbox.output("verify --store store");
    opened(&sandbox.json("findings --all --rule mine --store store"))
}

#[test]
fn a_relation_builds_on_others_whatever_their_order() {
    let mut stream = Stream::default();
    stream.put(0, "Widget a", json!({})).put(0, "Shelf mine", json!({"metadata": owned_by("Widget", "a")}));
    stream.put(0, "Shelf other", json!({})).put(0, "Pod stray", json!({"metadata": owned_by("Shelf", "other")}));
    stream.put(0, "Node n1", json!({})).put(0, "Node n2", json!({}));
    stream.put(0, "Pod p", json!({"metadata": owned_by("Shelf", "mine"), "spec": {"nodeName": "n1"}}));
    stream.put(7, "Node n1", json!({"spec": {"unschedulable": true}}));
    let rest = "related:
  back: {apiVersion: example.com/v1, kind: Shelf, owner: true, of: pods}
  everyNode: {apiVersion: v1, kind: Node, all: true}
  nodes: {apiVersion: v1, kind: Node, names: 'pods.map(pod, pod.spec.nodeName)'}
  pods: {apiVersion: v1, kind: Pod, owned: true, of: shelves}
  shelves: {apiVersion: example.com/v1, kind: Shelf, owned: true}
when: nodes.exists(node, node.?spec.?unschedulable.orValue(false))
message: '{{ [back, pods, nodes, everyNode].map(objects, objects.map(it, it.metadata.name)) }}'";
    assert_eq!(messages(&mut stream, rest), [r#"a open 09:07: [["mine"],["p"],["n1"],["n1","n2"]]"#]);
}

#[test]
fn a_related_object_is_patched_at_the_version_that_was_read_and_rbac_grants_only_that() {
    let sandbox = Sandbox::new();
    let mut stream = Stream::default();
    stream.put(0, "ConfigMap sizes", json!({"data": {"a": "1"}})).put(1, "Widget a", json!({"spec": {"size": 2}}));
    stream.write(&sandbox);
    let rest = "related:
  sizes: {apiVersion: v1, kind: ConfigMap, namespace: \"'shop'\", name: \"'sizes'\"}
when: sizes.data.a != string(object.spec.size)
reason: Too{{ int(sizes.data.a) < object.spec.size ? 'Small' : 'Large' }}
message: m
fix: {summary: 'edit {{ target.metadata.name }}', target: sizes, patch: \"{'data': {'a': string(object.spec.size)}}\"}";
    let rest = rest.replace("reason: Too", "reason: >\n  Too");
    rule(&sandbox, &rest);

    let report = sandbox.json("replay stream.jsonl --rules mine.yaml");
    assert_eq!(report["findings"][0]["reason"], "TooSmall");
    assert_eq!(report["commands"][0]["summary"], "edit sizes");
    let body = json!({"data": {"a": "2"}, "metadata": {"uid": "sizes", "resourceVersion": "1"}});
    assert_eq!(report["commands"][0]["body"], body);

    sandbox.write("config.yaml", "ruleFiles: [mine.yaml]\nrules: {mine: {mode: enforce}}");
    let roles = sandbox.json("rbac --offline --config config.yaml");
    let patches = items(&roles["items"]).iter().flat_map(|role| {
        let rules = items(&role["rules"]).iter().filter(|rule| items(&rule["verbs"]).contains(&json!("patch")));
        rules.map(|rule| json!([role["metadata"]["namespace"], rule["resources"], rule["resourceNames"]]))
    });
    assert_eq!(Vec::from_iter(patches), [json!(["shop", ["configmaps"], ["sizes"]])]);

    let picks_the_subject = rest.replace("target: sizes", "target: sizes, pick: object");
    assert!(
        messages(&mut stream, &picks_the_subject)[0].ends_with("fix.pick: it must give an item of `sizes`, or null")
    );
    assert!(messages(&mut stream, &rest.replace("'Small'", "' small'"))[0].contains(r#""Too small" is not one word"#));
}

#[test]
fn a_wildcard_subject_takes_every_kind_or_those_of_one_group() {
    let labelled = json!({"metadata": {"labels": {"team": "none"}}});
    let mut stream = Stream::default();
    stream.put(0, "Widget w", json!({})).put(0, "Node n", labelled.clone()).put(0, "Pod fine", json!({}));
    stream.put(3, "Widget w", labelled).put(5, "Node n", json!({}));
    let rest = "when: object.metadata.?labels.?team.orValue('') == 'none'\nmessage: '{{ object.kind }}'";
    let mut of = |subject: &str| findings_of(&mut stream, &format!("subject: {subject}\n{rest}"));
    assert_eq!(of("{kind: '*'}"), ["n resolved 09:00: Node", "w open 09:03: Widget"]);
    assert_eq!(of("{apiVersion: example.com/v1, kind: '*'}"), ["w open 09:03: Widget"]);
}

#[test]
fn a_wildcard_rule_runs_once_its_related_kind_is_known_and_follows_it() {
    let mut stream = Stream::default();
    stream.put(0, "Widget w", json!({})).put(2, "ConfigMap other", json!({})).put(4, "ConfigMap w", json!({}));
    stream.event(6, "DELETED", "ConfigMap w", json!({}));
    let text = "subject: {apiVersion: example.com/v1, kind: '*'}
related: {config: {apiVersion: v1, kind: ConfigMap, name: object.metadata.name}}
when: config == null
message: m";
    assert_eq!(findings_of(&mut stream, text), ["w open 09:06: m", "w resolved 09:02: m"]);
}

#[test]
fn last_change_names_the_time_and_the_writer_of_one_field() {
    let entry = |manager: &str, minute: u32, fields: Value| json!({"manager": manager, "time": time(minute), "fieldsV1": fields});
    let widget = |size: u32, colour: &str, entries: &[&Value]| json!({"metadata": {"managedFields": entries}, "spec": {"size": size, "colour": colour}});
    let created = entry("helm", 0, json!({"f:spec": {"f:size": {}, "f:colour": {}}}));
    let shrunk = entry("helm", 0, json!({"f:spec": {"f:colour": {}}}));
    let scaled = entry("scaler", 10, json!({"f:spec": {"f:size": {}}}));
    let painted = entry("helm", 20, json!({"f:spec": {"f:colour": {}}}));

    let mut stream = Stream::default();
    stream.put(1, "Widget a", widget(1, "red", &[&created])).put(10, "Widget a", widget(2, "red", &[&shrunk, &scaled]));
    stream.put(20, "Widget a", widget(2, "blue", &[&painted, &scaled]));
    stream.put(1, "Widget untouched", widget(1, "red", &[&created]));
    stream.put(1, "ConfigMap c", json!({"data": {"k": "1"}})).put(25, "ConfigMap c", json!({"data": {"k": "2"}}));
    stream.put(59, "ConfigMap c", json!({"metadata": {"labels": {"a": "b"}}, "data": {"k": "2"}}));
    let text = "subject: {apiVersion: example.com/v1, kind: Widget}
related: {config: {apiVersion: v1, kind: ConfigMap, name: \"'c'\"}}
variables: [{name: resized, expression: lastChange(object.spec.size)}]
when: passed(resized.time + duration('30m'))
message: >
  size {{ resized.time }} {{ resized.by }} {{ resized.observed }}; spec {{ lastChange(object.spec).by }};
  data {{ lastChange(config.data['k']).time }} by '{{ lastChange(config.data['k']).by }}'";
    assert_eq!(
        findings_of(&mut stream, text),
        [
            "a open 09:40: size 2026-03-02T09:10:00Z scaler true; spec helm; data 2026-03-02T09:25:00Z by ''",
            "untouched open 09:30: size 2026-03-02T09:00:00Z helm false; spec helm; data 2026-03-02T09:25:00Z by ''",
        ]
    );
}

#[test]
fn health_is_that_of_the_view_and_follows_related_objects_and_time() {
    let mut stream = Stream::default();
    stream.put(0, "Widget a", ready("True")).put(0, "Shelf a", ready("True")).put(5, "Shelf a", ready("False"));
    let rest = "related: {shelf: {apiVersion: example.com/v1, kind: Shelf, name: object.metadata.name}}
when: health(object).status == 'healthy' && health(shelf).status == 'failing'
message: '{{ health(shelf).state }} {{ health(shelf).reason }} {{ health(null).status }}'";
    assert_eq!(messages(&mut stream, rest), ["a open 09:05: Ready=False Disk unknown"]);

    let progressing = json!({"type": "Progressing", "status": "True", "lastTransitionTime": time(0)});
    let mut stream = Stream::default();
    stream.put(0, "Widget slow", json!({"status": {"conditions": [progressing]}}));
    let rest = "when: health(object).status == 'failing'\nmessage: '{{ health(object).state }}'";
    assert_eq!(messages(&mut stream, rest), ["slow open 11:00: Progressing=True for over 2h"]);

    stream.put(1, "Widget slow", ready("True"));
    let of_the_past = "when: health(previous).status == 'failing'\nmessage: m";
    assert!(messages(&mut stream, of_the_past)[0].contains("no earlier version"));
}

#[test]
fn the_health_of_a_service_follows_a_new_endpoint_slice() {
    let slice = json!({"metadata": {"labels": {"kubernetes.io/service-name": "web"}}, "endpoints": [{"conditions": {"ready": true}}]});
    let mut stream = Stream::default();
    stream.put(0, "Service web", json!({"spec": {"selector": {"app": "web"}}})).put(3, "EndpointSlice web-1", slice);
    let text = "subject: {apiVersion: v1, kind: Service}
when: health(object).status == 'healthy'
message: m";
    assert_eq!(findings_of(&mut stream, text), ["web open 09:03: m"]);
}

#[test]
fn the_names_of_an_admission_policy_work_unless_the_rule_has_taken_them() {
    let mut stream = Stream::default();
    stream.put(0, "Widget a", json!({"spec": {"memory": "2Gi"}})).put(0, "ConfigMap a", json!({"data": {"x": "mine"}}));
    stream.put(5, "Widget a", json!({"spec": {"memory": "512Mi"}}));
    let policy = "variables:
  - {name: x, expression: quantity(object.spec.memory)}
  - {name: shrunk, expression: '[1].all(x, variables.x.isLessThan(quantity(oldObject.spec.memory)))'}
  - {name: broken, expression: object.nope}
when: variables.shrunk && has(variables.x)
message: was {{ oldObject.spec.memory }}";
    assert_eq!(messages(&mut stream, policy), ["a open 09:05: was 2Gi"]);
    let failing = policy.replace("has(variables.x)", "variables.broken");
    assert!(messages(&mut stream, &failing)[0].contains("variables.broken: there is no field `nope`"));

    for name in ["variables", "oldObject", "health", "lastChange", "target", "request", "sets", "format"] {
        let rest = format!(
            "related: {{{name}: {{apiVersion: v1, kind: ConfigMap, name: \"'a'\"}}}}
when: {name}.size() > 0
message: '{{{{ {name}.data.x }}}}'"
        );
        assert_eq!(messages(&mut stream, &rest), ["a open 09:00: mine"], "{name}");
    }
}
