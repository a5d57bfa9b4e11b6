//! What the read-only subcommands print. `cargo insta review` shows and accepts a change.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Sandbox, items};

const UNTIL: &str = "2026-03-02T09:30:00Z";

#[test]
fn an_incident_from_replay_to_its_history() {
    let sandbox = Sandbox::with_scenario("storage-swift-url-changed");
    sandbox.write("patient.yaml", "rules:\n  storage-endpoint: {grace: 5m, mode: enforce}\n");
    let id = sandbox.json("findings --all -f incident.jsonl")["findings"][0]["id"].as_str().unwrap()[..6].to_string();
    let transcript = sandbox.transcript(&[
        "replay incident.jsonl",
        &format!("findings -f incident.jsonl --at {UNTIL} --fail-on warning"),
        &format!("audit -f incident.jsonl --until {UNTIL}"),
        &format!("explain {id} -f incident.jsonl"),
        "view storage -f incident.jsonl",
        "view nodes -f incident.jsonl",
        "get config -f incident.jsonl",
        "history config/cluster -f incident.jsonl",
        "history config cluster --field spec.storage.swift.authURL -f incident.jsonl",
        "diff --from 2026-03-02T09:00:30Z -f incident.jsonl",
        &format!("backtest --config patient.yaml -f incident.jsonl --until {UNTIL}"),
    ]);
    insta::assert_snapshot!(transcript);
}

#[test]
fn a_store_answers_as_its_capture_does() {
    let sandbox = Sandbox::with_scenario("node-replaced");
    sandbox.output("import incident.jsonl --store store");
    for line in [
        "findings --all",
        "audit",
        "view nodes --at 2026-03-02T09:00:30Z",
        "view health",
        "get nodes -o wide --show-labels",
        "diff --from 2026-03-02T09:00:30Z",
    ] {
        let from_store = sandbox.output(&format!("{line} --store store"));
        assert_eq!(from_store, sandbox.output(&format!("{line} -f incident.jsonl")), "{line}");
        assert!(!from_store.is_empty(), "{line} printed nothing");
    }
}

#[test]
fn one_name_in_a_store_means_what_it_does_in_its_capture() {
    let objects = [
        ("v1", "Node", "", "a"),
        ("longhorn.io/v1beta2", "Node", "storage", "b"),
        ("v1", "Pod", "shop", "web"),
        ("v1", "Pod", "bank", "web"),
    ];
    let events = objects.map(|(api_version, kind, namespace, name)| {
        let metadata = json!({"namespace": namespace, "name": name, "resourceVersion": "1"});
        let object = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata});
        format!("{}\n", json!({"time": UNTIL, "type": "ADDED", "object": object}))
    });
    let sandbox = Sandbox::new();
    sandbox.write("events.jsonl", events.concat());
    sandbox.output("import events.jsonl --store store");
    for (line, rows) in [("node b", 0), ("nodes.longhorn.io b", 1), ("node a", 1), ("pod web -A -n shop", 2)] {
        for source in ["--store store", "-f events.jsonl"] {
            assert_eq!(
                sandbox.run(&format!("get {line} -o name {source}")).stdout.lines().count(),
                rows,
                "{line} {source}"
            );
        }
    }
}

#[test]
fn fail_on_counts_open_findings_and_those_present_in_a_snapshot() {
    let sandbox = Sandbox::with_scenario("node-replaced");
    let found = sandbox.json(&format!("replay incident.jsonl --until {UNTIL}"))["findings"][0].clone();
    let [since, opened] = ["since", "openedAt"].map(|field| found[field].as_str().unwrap());
    let code = |line: String| sandbox.run(&line).code;
    assert_eq!(code(format!("replay incident.jsonl --fail-on critical --until {since}")), Some(0));
    assert_eq!(code(format!("replay incident.jsonl --fail-on critical --until {opened}")), Some(1));

    sandbox.write("snapshot.yaml", sandbox.output(&format!("get nodes,hc -A -o yaml -f incident.jsonl --at {since}")));
    let snapshot = sandbox.run("replay snapshot.yaml --fail-on warning");
    assert!(snapshot.code == Some(1) && snapshot.stdout.contains("present at capture"), "{snapshot:?}");
    sandbox.output("import snapshot.yaml --store store");
    assert_eq!(code("replay store --fail-on warning".into()), Some(1));
}

/// Collects the path of every value in `found`, without the indexes of lists.
fn paths(prefix: &str, value: &Value, found: &mut BTreeSet<String>) {
    const CLUSTER_DATA: [&str; 10] =
        ["body", "from", "to", "checked", "notJudged", "spec", "status", "settings", "queries", "skipped"];
    let is_data =
        CLUSTER_DATA.iter().any(|name| prefix.ends_with(&format!(".{name}"))) || prefix.ends_with(".evidence[].object");
    match value {
        Value::Object(fields) if !is_data => {
            for (name, value) in fields {
                paths(&format!("{prefix}.{name}"), value, found);
            }
        }
        Value::Array(_) if !items(value).is_empty() && !is_data => {
            for item in items(value) {
                paths(&format!("{prefix}[]"), item, found);
            }
        }
        _ => {
            found.insert(prefix.into());
        }
    }
}

/// Programs depend on these fields: a line may be added to this snapshot, but none may be removed.
#[test]
fn json_fields() {
    let sandbox = Sandbox::with_scenario("storage-swift-url-changed");
    sandbox.write("patient.yaml", "rules:\n  mirror-overrides: {grace: 1m}\n");
    sandbox.output("demo");
    let reinstall = sandbox.json("audit --rule operator-upgrade")["commands"][0]["id"].as_str().unwrap().to_string();
    let mut found = BTreeSet::new();
    for line in [
        "replay",
        "replay incident.jsonl",
        "findings --all",
        "audit",
        &format!("explain {reinstall}"),
        "view components",
        "view health",
        "view health -n numa",
        "history node serving-c",
        "diff --from 1h",
        "why",
        "why deployment web",
        "changes",
        "verify",
        "status",
        "silences",
        "rules list",
        "report",
        "backtest --config patient.yaml",
        "import incident.jsonl --store store",
    ] {
        paths(line.split(' ').next().unwrap(), &sandbox.json(line), &mut found);
    }
    insta::assert_snapshot!(Vec::from_iter(found).join("\n"));
}
