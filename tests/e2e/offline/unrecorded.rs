//! An empty answer about something that was not recorded comes with a warning, and any other answer with none.

use serde_json::{Value, json};

use super::{Sandbox, items};

const FROM: &str = "--from 2026-03-02T09:00:30Z";
const SOURCES: [&str; 2] = ["-f events.jsonl", "--store store"];

fn event(time: &str, change: &str, kind: &str, name: &str, spec: Value) -> String {
    let api_version = if kind == "Deployment" { "apps/v1" } else { "v1" };
    let metadata = json!({"namespace": "shop", "name": name, "uid": name, "resourceVersion": time.replace(':', "")});
    let object = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec});
    format!("{}\n", json!({"time": format!("2026-03-02T{time}:00Z"), "type": change, "object": object}))
}

/// Returns a sandbox with a capture and a store, both of which have Deployments from the start and Services from 09:05.
fn recorded() -> Sandbox {
    let sandbox = Sandbox::new();
    let events = [
        event("09:00", "ADDED", "Deployment", "web", json!({"replicas": 1, "paused": false})),
        event("09:00", "ADDED", "Deployment", "db", json!({"replicas": 1})),
        event("09:05", "ADDED", "Service", "front", json!({})),
        event("09:10", "MODIFIED", "Deployment", "web", json!({"replicas": 2, "paused": false})),
    ];
    sandbox.write("events.jsonl", events.concat());
    sandbox.output("import events.jsonl --store store");
    sandbox
}

/// Asserts that the command line gives one warning with these words, in text and in JSON, or none if `words` is empty.
#[track_caller]
fn assert_warns(sandbox: &Sandbox, line: &str, words: &str) {
    let answer = sandbox.json(line);
    let in_json = Vec::from_iter(items(&answer["warnings"]).iter().map(|warning| warning.as_str().unwrap()));
    let stderr = sandbox.run(line).stderr;
    let in_text = Vec::from_iter(stderr.lines().filter_map(|line| line.strip_prefix("warning: ")));
    assert_eq!(in_text, in_json, "{line}");
    assert_eq!(in_json.len(), usize::from(!words.is_empty()), "{line}: {in_json:?}");
    assert!(in_json.concat().contains(words), "{line}: {in_json:?}");
}

#[test]
fn each_question_about_an_unrecorded_kind_gets_a_warning() {
    let sandbox = recorded();
    for source in SOURCES {
        for (line, words) in [
            (format!("diff configmaps {FROM}"), "configmaps were not recorded"),
            (format!("diff cm/settings -n shop {FROM}"), "configmaps were not recorded"),
            (format!("diff -n bank {FROM}"), "nothing was recorded in namespace bank"),
            (format!("diff deploy/wbe {FROM}"), "no version of deployments.apps \"wbe\""),
            (format!("diff deploy/web -l app=db {FROM}"), ""),
            (format!("diff deployments {FROM}"), ""),
            (format!("diff deploy/db {FROM}"), ""),
            (format!("diff -n shop {FROM}"), ""),
            ("view nodes".into(), "nodes were not recorded"),
            ("view health -n shop".into(), "pods were not recorded"),
            ("findings --rule storage-endpoint".into(), "configs.imageregistry.operator.openshift.io"),
            ("findings --rule stale-generation".into(), ""),
        ] {
            assert_warns(&sandbox, &format!("{line} {source}"), words);
        }
        for (line, words) in [
            ("get configmaps", "warning: configmaps were not recorded"),
            ("get all -n shop", "pods, daemonsets.apps"),
            ("history configmap settings", "configmaps were not recorded, so it may have existed"),
            ("export --kind configmaps,deploy", "warning: no kind called \"configmaps\" was recorded\nExported"),
        ] {
            let stderr = sandbox.run(&format!("{line} {source}")).stderr;
            assert!(stderr.contains(words), "{line} {source}: {stderr}");
        }
    }
    assert_warns(&sandbox, &format!("diff services {FROM} --store store"), "services were not yet recorded at");
}

#[test]
fn a_kind_that_was_recorded_in_one_namespace_is_unknown_in_another() {
    let sandbox = Sandbox::new();
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "shop", "name": "web"}});
    sandbox.write("pods.json", json!({"apiVersion": "v1", "kind": "List", "items": [pod]}).to_string());
    sandbox.output("import pods.json --captured-at 2026-03-02T09:00:30Z --store store");
    assert_warns(
        &sandbox,
        &format!("diff pods -n bank {FROM} --store store"),
        "pods were not recorded in namespace bank",
    );
    assert_warns(&sandbox, &format!("diff pods {FROM} --store store"), "only some pods were recorded");
}

#[test]
fn a_period_warns_of_a_watch_that_ended_before_the_recording_did() {
    let notice = |time: &str, notice: Value| {
        format!(
            "{}\n",
            json!({"time": format!("2026-03-02T{time}:00Z"), "type": "BOOKMARK", "notice": notice, "object": {}})
        )
    };
    let scope = json!({"kind": {"group": "apps", "name": "Deployment"}, "namespace": null});
    let sight = |time: &str, sight: Value| notice(time, json!({"sight": {"scope": scope, "sight": sight}}));
    let endings = [
        (
            sight("09:05", json!({"forbidden": {"message": "no access"}})) + &notice("09:10", json!("end")),
            "not watched since",
        ),
        (
            sight("09:05", json!({"lost": {"message": "timed out"}}))
                + &event("09:10", "ADDED", "Service", "a", json!({})),
            "timed out",
        ),
        (notice("09:10", json!("stopped")), ""),
    ];
    for (ending, words) in endings {
        let sandbox = Sandbox::new();
        let listed = sight("09:00", json!({"listed": {"apiVersion": "apps/v1", "version": "1"}}));
        sandbox.write("events.jsonl", event("09:00", "ADDED", "Deployment", "web", json!({})) + &listed + &ending);
        sandbox
            .write("rule.yaml", "name: a\nsubject: {apiVersion: apps/v1, kind: Deployment}\nwhen: 'false'\nmessage: b");
        sandbox.output("import events.jsonl --store store");
        for line in [&format!("diff deploy {FROM}"), "history deploy web", "backtest --rules rule.yaml"] {
            assert_warns(&sandbox, &format!("{line} --store store"), words);
        }
        let exported = sandbox.run("export --kind deploy --store store").stderr;
        assert_eq!(exported.contains("not watched since"), !words.is_empty(), "{exported}");
    }

    let sandbox = Sandbox::new();
    let elsewhere = json!({"kind": scope["kind"], "namespace": "bank"});
    let forbidden = json!({"sight": {"scope": elsewhere, "sight": {"forbidden": {"message": "no access"}}}});
    sandbox
        .write("events.jsonl", event("09:00", "ADDED", "Deployment", "web", json!({})) + &notice("09:05", forbidden));
    assert_warns(&sandbox, "history deploy web -n shop -f events.jsonl", "");
}

#[test]
fn a_diff_of_snapshots_shows_nodes_in_any_namespace_and_warns_of_a_kind_that_the_later_one_lacks() {
    let sandbox = Sandbox::new();
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "shop", "name": "web"}});
    let node =
        |zone: &str| json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n", "labels": {"zone": zone}}});
    for (day, items) in [(2, json!([pod, node("a")])), (3, json!([node("b")]))] {
        sandbox.write("list.json", json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string());
        sandbox.output(&format!("import list.json --captured-at 2026-03-0{day}T09:00:30Z --store store"));
    }
    assert_warns(&sandbox, &format!("diff pods -n shop {FROM} --store store"), "pods were last captured at 2026-03-02");
    let nodes = sandbox.json(&format!("diff nodes -n shop {FROM} --store store"));
    assert_eq!((items(&nodes["objects"]).len(), &nodes["warnings"]), (1, &json!([])));
}

#[test]
fn a_backtest_says_what_its_rules_could_not_see_or_judge() {
    let sandbox = recorded();
    let deployments = "subject: {apiVersion: apps/v1, kind: Deployment}";
    let pods = "related: {pods: {apiVersion: v1, kind: Pod, owned: true}}";
    let rules = [
        ("subject: {apiVersion: v1, kind: ConfigMap}\nwhen: 'true'".into(), "than is shown: configmaps"),
        (format!("{deployments}\n{pods}\nwhen: size(pods) == 0"), "than is shown: pods"),
        (format!("{deployments}\nwhen: object.spec.replikas == 0"), "failed with an error on all 2 objects"),
        (format!("{deployments}\nwhen: object.spec.paused"), "on 1 of 2 objects"),
        (format!("{deployments}\nwhen: object.spec.replicas == 0"), ""),
    ];
    let configurations = [
        ("rules: {storage-endpoint: {grace: 1m}}", "storage-endpoint reads what was not recorded"),
        ("watch: [configmaps, deployments.apps]", "`watch` adds configmaps, which were not recorded"),
        ("rules: {storage-endpoint: {mode: \"off\"}}", ""),
    ];
    for source in SOURCES {
        for (rule, words) in &rules {
            sandbox.write("rule.yaml", format!("name: mine\nsummary: a trial\nmessage: it matches\n{rule}\n"));
            assert_warns(&sandbox, &format!("backtest --rules rule.yaml {source}"), words);
        }
        for (configuration, words) in configurations {
            sandbox.write("config.yaml", configuration);
            assert_warns(&sandbox, &format!("backtest --config config.yaml {source}"), words);
        }
    }
}

#[test]
fn status_lists_the_rules_that_users_wrote() {
    let sandbox = recorded();
    let subject = "subject: {apiVersion: apps/v1, kind: Deployment}";
    sandbox
        .write("rule.yaml", format!("name: mine\nsummary: a trial\nmessage: it matches\n{subject}\nwhen: 'false'\n"));
    sandbox.write("config.yaml", "ruleFiles: [rule.yaml]\nrules: {mine: {selector: tier=test}}");
    sandbox.output("import events.jsonl --config config.yaml --store ruled");
    let status = sandbox.json("status --store ruled");
    assert_eq!(status["rules"]["mine"], "observe");
    assert_eq!(status["selectors"]["mine"], "tier=test");
}
