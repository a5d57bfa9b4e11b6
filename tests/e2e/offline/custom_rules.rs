//! Rules that users write, from an incident to a test.

use serde_json::{Value, json};

use super::stream::{Stream, opened};
use super::{Sandbox, items, scenarios_folder};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/rules");

/// Writes a rule on Widgets as `mine.yaml`. `rest` is the YAML after its name, subject and grace.
pub(super) fn rule(sandbox: &Sandbox, rest: &str) {
    sandbox.write(
        "mine.yaml",
        format!("name: mine\nsubject: {{apiVersion: example.com/v1, kind: Widget}}\ngrace: 0s\n{rest}"),
    );
}

/// Replays the stream with such a rule, and returns the findings that opened.
pub(super) fn messages(stream: &mut Stream, rest: &str) -> Vec<String> {
    let sandbox = Sandbox::new();
    stream.write(&sandbox);
    rule(&sandbox, rest);
    opened(&sandbox.json("replay stream.jsonl --rules mine.yaml --until 2026-03-02T12:00:00Z"))
}

#[test]
fn the_examples_pass_their_tests() {
    assert!(Sandbox::new().output(&format!("rules test {EXAMPLES}")).ends_with("5 of 5 tests passed.\n"));
}

#[test]
fn the_swift_example_proposes_what_the_built_in_rule_does() {
    let sandbox = Sandbox::new();
    let mut proposed = 0;
    let scenarios = std::fs::read_dir(scenarios_folder()).unwrap().map(|entry| entry.unwrap().path());
    let storage =
        scenarios.filter(|path| path.to_string_lossy().contains("/storage-") && path.extension().unwrap() == "jsonl");
    for capture in storage.chain([format!("{EXAMPLES}/swift-endpoint.jsonl").into()]) {
        let line =
            format!("replay {} --rules {EXAMPLES}/swift-endpoint.yaml --until 2026-12-01T00:00:00Z", capture.display());
        let report = sandbox.json(&line);
        let of = |rule: &str| {
            let commands = items(&report["commands"]).iter().filter(|it| it["rule"] == rule);
            Vec::from_iter(commands.map(|it| json!([it["verb"], it["target"], it["subresource"], it["body"]])))
        };
        assert_eq!(of("swift-endpoint"), of("storage-endpoint"), "{}", capture.display());
        assert!(!report.to_string().contains("RuleError"), "{report}");
        proposed += of("swift-endpoint").len();
    }
    assert!(proposed > 0);
}

#[test]
fn the_hypershift_examples_find_and_first_propose_what_the_built_in_rules_do() {
    let sandbox = Sandbox::new();
    for (prefix, example, built_in) in
        [("/mirrors-", "stale-mirrors", "mirror-overrides"), ("/node-", "unlabelled-node", "request-serving-nodes")]
    {
        let scenarios = std::fs::read_dir(scenarios_folder()).unwrap().map(|entry| entry.unwrap().path());
        let scenarios = scenarios.map(|path| path.display().to_string());
        let mut proposed = 0;
        for capture in scenarios.filter(|path| path.contains(prefix) && path.ends_with(".jsonl")) {
            let line = format!("replay {capture} --rules {EXAMPLES}/{example}.yaml --until 2026-12-01T00:00:00Z");
            let report = sandbox.json(&line);
            let findings = |rule: &str| {
                let own = items(&report["findings"]).iter().filter(|it| it["rule"] == rule);
                Vec::from_iter(own.map(|it| json!([it["subject"], it["reason"], it["openedAt"], it["resolvedAt"]])))
            };
            // The restart of the operator's Deployment is the second remedy.
            let commands = |rule: &str| {
                let own = items(&report["commands"]).iter().filter(|it| it["rule"] == rule);
                let first = own.filter(|it| it["target"]["kind"] != "Deployment");
                Vec::from_iter(first.map(|it| json!([it["decidedAt"], it["target"], it["body"]])))
            };
            assert_eq!(findings(example), findings(built_in), "{capture}");
            assert_eq!(commands(example), commands(built_in), "{capture}");
            proposed += commands(example).len();
        }
        assert!(proposed >= 2, "{example}");
    }
}

#[test]
fn explain_shows_the_expressions_that_were_in_force_and_not_todays() {
    let sandbox = Sandbox::new();
    let mut stream = Stream::default();
    stream.put(0, "Widget a", json!({"spec": {"size": 0}})).put(5, "Widget a", json!({"spec": {"size": 9}}));
    stream.write(&sandbox);
    let rest = "variables: [{name: limit, expression: 2 - 1}]\nmessage: m\nfix: {summary: s, patch: \"{'spec': {'size': 1}}\"}";
    rule(&sandbox, &format!("when: object.spec.size < variables.limit\n{rest}"));
    sandbox.output("import stream.jsonl --store earlier --rules mine.yaml");
    Stream::default().put(10, "Widget b", json!({"spec": {"size": 50}})).write(&sandbox);
    rule(&sandbox, &format!("when: object.spec.size > 40\n{rest}"));
    sandbox.output("import stream.jsonl --store later --rules mine.yaml");
    // An export has the settings, so this capture changes the rule half way.
    sandbox.write("both.jsonl", sandbox.output("export --store earlier") + &sandbox.output("export --store later"));

    let findings = sandbox.json("findings --all -f both.jsonl");
    let explain = |name: &str| {
        let finding = items(&findings["findings"]).iter().find(|it| it["subject"]["name"] == name).unwrap();
        format!("explain {} -f both.jsonl", finding["id"].as_str().unwrap())
    };
    let printed = Vec::from_iter(sandbox.output(&explain("a")).split_whitespace()).join(" ");
    let expected = "Variables limit = 2 - 1 When object.spec.size < variables.limit Fix patch: {'spec': {'size': 1}}";
    assert!(printed.contains(expected), "{printed}");
    assert_eq!(sandbox.json(&explain("b"))["rule"]["definition"]["when"], "object.spec.size > 40");
}

#[test]
fn an_incident_is_backtested_recorded_and_then_guards_the_rule() {
    let sandbox = Sandbox::new();
    Stream::default()
        .put(0, "Widget a", json!({"spec": {"size": 3}}))
        .put(5, "Widget a", json!({"spec": {"size": 0}}))
        .write(&sandbox);
    let fix = "message: its size is {{ object.spec.size }}\nfix: {summary: grow it, patch: \"{'spec': {'size': 1}}\"}";
    rule(&sandbox, &format!("when: object.spec.size < 1\n{fix}"));
    sandbox.output("import stream.jsonl --store store");
    assert!(sandbox.output("backtest --store store --rules mine.yaml").contains("Widget shop/a"));
    assert!(
        sandbox.run("rules test stream.jsonl --record mine").stderr.contains("1 open finding, 0 resolved, 1 command")
    );
    assert_eq!(sandbox.output("rules test ."), "ok    ./stream\n1 of 1 test passed.\n");

    rule(&sandbox, &format!("when: object.spec.size < 1\n{}", fix.replace("1}}", "1, 'extra': true}}")));
    let failed = sandbox.run("rules test .");
    assert!(
        failed.code == Some(1) && failed.stdout.contains("did not expect a patch of Widget shop/a"),
        "{}",
        failed.stdout
    );
    rule(&sandbox, &format!("when: object.spec.size < 0\n{fix}"));
    assert!(sandbox.run("rules test .").stdout.contains("expected an open finding on Widget shop/a"));

    sandbox.write("config.yaml", "mode: enforce\nruleFiles: [mine.yaml]");
    let listed = sandbox.json("rules list --config config.yaml");
    let mode = |name: &str| &items(&listed["rules"]).iter().find(|rule| rule["name"] == name).unwrap()["mode"];
    assert_eq!([mode("mine"), mode("write-fight")], ["observe", "enforce"]);
}

#[test]
fn an_error_or_too_many_steps_on_one_object_does_not_affect_the_others() {
    let mut stream = Stream::default();
    stream.put(0, "Widget bare", json!({})).put(0, "Widget fine", json!({"spec": {"list": [1]}}));
    stream.put(0, "Widget huge", json!({"spec": {"list": Vec::from_iter(0..2000)}}));
    let cubic = "variables: [{name: l, expression: object.spec.list}]\nmessage: m\nwhen: l.all(a, l.all(b, l.all(c, a >= 0))) || true";
    assert_eq!(
        messages(&mut stream, cubic),
        [
            "bare open 09:00: m",
            "fine open 09:00: m",
            "huge open 09:00: the rule cannot judge it: when: it takes more than the limit of 500000 steps",
        ]
    );
    let deepest = format!("message: m\nwhen: size(object){} > 0", " + 1".repeat(45));
    assert!(messages(&mut stream, &deepest).iter().all(|message| message.ends_with(": m")));
    let doubling = format!("message: m\nwhen: size([object.metadata.name]{}) > 0", ".map(s, s + s + s + s)".repeat(20));
    assert!(messages(&mut stream, &doubling).iter().all(|message| message.contains("limit of 500000 steps")));
    assert_eq!(
        messages(&mut stream, "message: m\nwhen: size(object.spec.list) == 1"),
        [
            "bare open 09:00: the rule cannot judge it: when: there is no field `spec`; test with has(), or write .?spec",
            "fine open 09:00: m"
        ]
    );
}

#[test]
fn maps_have_an_order_and_text_stays_a_value() {
    let labels: Value = ('a'..='h').map(|key| (key.to_string(), "x")).collect();
    let note = r#""}, 'kind': 'Secret' {{ 1 + 1 }}"#;
    let sandbox = Sandbox::new();
    let mut stream = Stream::default();
    stream.put(0, "Widget a", json!({"metadata": {"labels": labels}, "spec": {"note": note}})).write(&sandbox);
    let message = "message: \"{{ object.metadata.labels.map(key, key).join('') }} {{ object.spec.note }}\"";
    rule(
        &sandbox,
        &format!(
            "when: 'true'\n{message}\nfix: {{summary: copy, patch: \"{{'spec': {{'copy': object.spec.note}}}}\"}}"
        ),
    );
    let report = sandbox.json("replay stream.jsonl --rules mine.yaml");
    assert_eq!(opened(&report), [format!("a open 09:00: abcdefgh {note}")]);
    assert_eq!(report["commands"][0]["body"]["spec"], json!({"copy": note}));
    let renaming = "when: 'true'\nmessage: m\nfix: {summary: s, patch: \"{'metadata': {'name': 'other'}}\"}";
    assert!(messages(&mut stream, renaming)[0].contains("cannot change what the object is"));
}

#[test]
fn related_objects_are_found_by_name_and_owner_and_time_wakes_a_rule() {
    let owner = |kind: &str, name: &str| json!({"ownerReferences": [{"kind": kind, "name": name, "uid": name}]});
    let mut stream = Stream::default();
    stream.put(0, "Shelf top", json!({})).put(0, "Pod stray", json!({})).put(
        0,
        "Pod child",
        json!({"metadata": owner("Widget", "a")}),
    );
    stream.put(
        0,
        "Widget a",
        json!({"metadata": owner("Shelf", "top"), "spec": {"config": "c", "due": "2026-03-02T09:30:00Z"}}),
    );
    stream.put(0, "ConfigMap c", json!({})).event(10, "DELETED", "ConfigMap c", json!({}));
    for (api_version, kind) in [("example.com/v1", "Shelf"), ("v1", "Pod"), ("v1", "ConfigMap")] {
        let metadata =
            json!({"name": null, "namespace": null, "uid": null, "annotations": {"k8s.io/initial-events-end": "true"}});
        stream.event(0, "BOOKMARK", &format!("{kind} -"), json!({"apiVersion": api_version, "metadata": metadata}));
    }
    let rest = "related:
  config: {apiVersion: v1, kind: ConfigMap, name: object.spec.config}
  shelf: {apiVersion: example.com/v1, kind: Shelf, owner: true}
  pods: {apiVersion: v1, kind: Pod, owned: true}
when: config == null && passed(timestamp(object.spec.due) + duration('15m'))
message: '{{ shelf.metadata.name }} {{ pods.map(pod, pod.metadata.name) }}'";
    assert_eq!(messages(&mut stream, rest), [r#"a open 09:45: top ["child"]"#]);
    let unrecorded = "related: {key: {apiVersion: v1, kind: Secret, name: \"'k'\"}}\nwhen: key == null\nmessage: m";
    assert_eq!(messages(&mut stream, unrecorded), [""; 0], "what was not recorded is not absent");
}
