//! `rules new` turns a finding into a rule, a capture and a test.

use driftlog_engine::{Span, Time};
use serde_json::{Value, json};

use super::custom_rules::rule;
use super::stream::{Stream, time};
use super::{Sandbox, items, scenarios_folder};

/// Drafts a rule from a finding, and returns its text. The test must pass as written, and the rule must still load and
/// run once its remedy is uncommented.
#[track_caller]
fn draft(sandbox: &Sandbox, finding: &Value, source: &str) -> String {
    let id = finding["id"].as_str().unwrap();
    sandbox.output(&format!("rules new {id} {source} --name draft --out {id}"));
    assert!(sandbox.output(&format!("rules test {id}")).ends_with("1 of 1 test passed.\n"));

    let text = std::fs::read_to_string(sandbox.path(&format!("{id}/draft.yaml"))).unwrap();
    let (rule, fix) = text.split_once("# fix:").unwrap();
    sandbox.write("fixing.yaml", format!("{rule}fix:{}", fix.replace("\n# ", "\n")));
    let until = finding["since"].as_str().unwrap().parse::<Time>().unwrap() + Span::days(7);
    let report = sandbox.json(&format!("replay {id}/draft.jsonl --rules fixing.yaml --until {until}"));
    let own = Vec::from_iter(items(&report["findings"]).iter().filter(|it| it["rule"] == "draft"));
    assert!(!own.is_empty() && own.iter().all(|it| it["reason"] != "RuleError"), "{text}\n{own:?}");
    Vec::from_iter(text.split_whitespace().filter(|word| *word != "#")).join(" ")
}

/// Drafts a rule from the finding of another custom rule, whose text the draft cannot see in the evidence.
#[track_caller]
fn draft_after(stream: &mut Stream, original: &str, grace: &str) -> String {
    let sandbox = Sandbox::new();
    stream.put(59, "Clock late", json!({})).write(&sandbox);
    rule(&sandbox, &format!("{original}\nmessage: \"it's {{{{ '{{' + '{{' }}}} odd\""));
    sandbox.write("config.yaml", format!("ruleFiles: [mine.yaml]\nrules: {{mine: {{grace: {grace}}}}}"));
    sandbox.output("import stream.jsonl --store store --config config.yaml");
    let findings = sandbox.json("findings --all --rule mine --store store");
    draft(&sandbox, &findings["findings"][0], "--store store")
}

#[track_caller]
fn assert_has(draft: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(draft.contains(phrase), "`{phrase}` is not in: {draft}");
    }
}

fn child(fields: Value) -> Value {
    let mut object = json!({"metadata": {"ownerReferences": [{"kind": "Widget", "name": "a", "uid": "a"}]}});
    json_patch::merge(&mut object, &fields);
    object
}

const QUIET_AND_CLEARS: &str = "and nothing before it. It clears when the fault does.";

#[test]
fn every_finding_of_the_scenarios_and_the_demo_gives_a_draft_that_passes_its_test() {
    let sandbox = Sandbox::new();
    sandbox.output("demo");
    let scenarios = std::fs::read_dir(scenarios_folder()).unwrap().map(|entry| entry.unwrap().path());
    let captures = scenarios.filter(|path| path.extension().unwrap() == "jsonl");
    let mut drafts = 0;
    for source in captures.map(|path| format!("-f {}", path.display())).chain([String::new()]) {
        for finding in items(&sandbox.json(&format!("findings --all {source}"))["findings"]) {
            let sandbox_folder = sandbox.path(finding["id"].as_str().unwrap());
            draft(&sandbox, finding, &source);
            // Two scenarios can have a finding with the same id.
            std::fs::remove_dir_all(sandbox_folder).unwrap();
            drafts += 1;
        }
    }
    assert!(drafts >= 20, "{drafts}");
}

#[test]
fn a_value_that_a_child_did_not_follow_gives_a_comparison_and_a_patch_of_that_child() {
    let mut stream = Stream::default();
    stream.put(0, "Widget a", json!({"spec": {"image": "app:1"}})).put(
        20,
        "Widget a",
        json!({"spec": {"image": "app:2"}}),
    );
    stream.put(0, "Shelf s", child(json!({"spec": {"runs": "app:1"}}))).put(0, "Shelf unrelated", json!({}));
    stream.put(40, "Shelf s", child(json!({"spec": {"runs": "app:2"}})));
    let original = "related: {s: {apiVersion: example.com/v1, kind: Shelf, name: \"'s'\"}}\nwhen: s.spec.runs != object.spec.image";
    let when = "shelfs.exists(item, item.?spec.?runs.orValue('') != object.?spec.?image.orValue(''))";
    let patch = "{'spec': {'runs': object.?spec.?image.orValue('')}}";
    assert_has(
        &draft_after(&mut stream, original, "2m"),
        &["owned: true", when, "grace: 2m", "target: shelfs", patch, QUIET_AND_CLEARS],
    );
}

#[test]
fn an_old_value_inside_an_argument_is_found() {
    let pod =
        |level: &str| child(json!({"spec": {"containers": [{"name": "app", "args": [format!("--log={level}")]}]}}));
    let mut stream = Stream::default();
    stream.put(0, "Widget a", json!({"spec": {"log": "info"}})).put(20, "Widget a", json!({"spec": {"log": "debug"}}));
    stream.put(0, "Pod p", pod("info")).put(40, "Pod p", pod("debug"));
    let original = "related: {p: {apiVersion: v1, kind: Pod, owned: true}}
when: \"!p[0].spec.containers[0].args[0].endsWith(object.spec.log)\"";
    assert_has(
        &draft_after(&mut stream, original, "2m"),
        &[".contains(string(object.?spec.?log.orValue('')))", QUIET_AND_CLEARS],
    );
}

#[test]
fn a_change_that_reached_no_child_is_told_by_the_times() {
    let mut stream = Stream::default();
    stream.put(0, "Widget a", json!({"spec": {"fast": false}})).put(20, "Widget a", json!({"spec": {"fast": true}}));
    stream.put(0, "Shelf of-a", child(json!({"spec": {"mode": 1}}))).put(
        40,
        "Shelf of-a",
        child(json!({"spec": {"mode": 2}})),
    );
    let original = "related: {s: {apiVersion: example.com/v1, kind: Shelf, name: \"'of-a'\"}}
when: object.spec.fast && s.spec.mode == 1";
    let when = "lastChange(shelf.spec).time < lastChange(object.spec.fast).time";
    assert_has(&draft_after(&mut stream, original, "2m"), &["'of-' + object.metadata.name", when, QUIET_AND_CLEARS]);
}

#[test]
fn a_deleted_child_is_found_although_the_evidence_cannot_cite_it() {
    let mut stream = Stream::default();
    stream.put(0, "Widget a", json!({})).put(0, "ConfigMap a-config", child(json!({})));
    stream.event(20, "DELETED", "ConfigMap a-config", child(json!({}))).put(40, "ConfigMap a-config", child(json!({})));
    let original = "when: passed(timestamp('2026-03-02T09:20:00Z')) && !passed(timestamp('2026-03-02T09:40:00Z'))";
    let relation = "name: \"object.metadata.name + '-config'\"";
    assert_has(&draft_after(&mut stream, original, "2m"), &[relation, "configMap == null", QUIET_AND_CLEARS]);
}

#[test]
fn pods_that_are_older_than_their_configuration_are_found() {
    let pod = |minute: u32| child(json!({"metadata": {"creationTimestamp": time(minute)}}));
    let mut stream = Stream::default();
    stream.put(0, "Widget a", json!({})).put(0, "Pod old", pod(0)).put(0, "ConfigMap c", json!({"data": {"k": "1"}}));
    stream.put(20, "ConfigMap c", json!({"data": {"k": "2"}}));
    stream.put(40, "Pod new", pod(40)).event(40, "DELETED", "Pod old", pod(0));
    let original = "related:
  c: {apiVersion: v1, kind: ConfigMap, name: \"'c'\"}
  p: {apiVersion: v1, kind: Pod, name: \"'old'\"}
when: c.data.k == '2' && p != null";
    let when = "timestamp(pod.metadata.creationTimestamp) < lastChange(configMap.data).time";
    assert_has(&draft_after(&mut stream, original, "2m"), &[when, "restartedAt", QUIET_AND_CLEARS]);
}

#[test]
fn a_field_that_keeps_changing_is_found() {
    let mut stream = Stream::default();
    stream.put(0, "Widget a", json!({"status": {"turn": 0}}));
    for turn in 0..60 {
        stream.event_at_second(1200 + 5 * turn, "MODIFIED", "Widget a", json!({"status": {"turn": turn + 1}}));
    }
    let original = "when: object.status.turn > 0 && !passed(timestamp('2026-03-02T09:30:00Z'))";
    let when = "!passed(lastChange(object.status.turn).time + duration('11s'))";
    assert_has(&draft_after(&mut stream, original, "2m"), &[when, QUIET_AND_CLEARS]);
}

#[test]
fn a_fault_that_the_objects_do_not_show_gets_a_placeholder_and_says_so() {
    let mut stream = Stream::default();
    stream.put(0, "Widget a", json!({}));
    let draft = draft_after(&mut stream, "when: passed(timestamp('2026-03-02T09:20:00Z'))", "0s");
    assert_has(&draft, &["when: >- true", "is a placeholder", "it's { { odd"]);
}

#[test]
fn a_stuck_deletion_gives_a_rule_for_terminating_objects_and_no_file_is_replaced() {
    let sandbox = Sandbox::new();
    let deleting = json!({"metadata": {"deletionTimestamp": time(20), "finalizers": ["example.com/hold"]}});
    let mut stream = Stream::default();
    stream
        .put(0, "Widget a", json!({}))
        .put(20, "Widget a", deleting)
        .put(200, "Clock late", json!({}))
        .write(&sandbox);
    let finding = &sandbox.json("findings --rule stuck-deletion -f stream.jsonl")["findings"][0];
    let text = draft(&sandbox, finding, "-f stream.jsonl");
    assert_has(&text, &["includeTerminating: true", "has(object.metadata.deletionTimestamp)", "nothing before it"]);

    let new = format!("rules new {} -f stream.jsonl --name", finding["id"].as_str().unwrap());
    sandbox.write("rules/kept.expect.json", "mine");
    for (name, error) in [("kept", "kept.expect.json exists"), ("../up", "--name"), ("write-fight", "built-in")] {
        let refused = sandbox.run(&format!("{new} {name}"));
        assert!(refused.code != Some(0) && refused.stderr.contains(error), "{refused:?}");
    }
    assert_eq!(sandbox.path("rules").read_dir().unwrap().count(), 1);
    assert_eq!(std::fs::read_to_string(sandbox.path("rules/kept.expect.json")).unwrap(), "mine");
}
