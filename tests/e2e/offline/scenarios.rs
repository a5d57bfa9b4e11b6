//! Incidents recorded through a real API server. `NAME.expect.json` names moments, and as of each one:
//!
//! - `open`: exactly the open findings, with words that each message must hold; `resolved`: how many have resolved.
//! - `commands`: those decided so far, with the fields that they must leave on their target (`"*"` is any value).
//!   Any other may set only driftlog's own annotations and condition, and `noCommands` forbids those too.
//! - `gates`: by HostedCluster uid, the last value proposed for InitialRolloutComplete.
//! - `skipped`: a kind that the rule must say it lacks.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{Sandbox, items, scenarios_folder};

const GATE: &str = "InitialRolloutComplete";
const PLANTED_SECRET: &str = "canary-must-never-be-stored";

#[test]
fn each_scenario_gives_its_findings_and_commands_from_the_capture_and_from_a_store() {
    let files = std::fs::read_dir(scenarios_folder()).unwrap().map(|entry| entry.unwrap().file_name());
    let names: Vec<String> =
        files.filter_map(|file| Some(file.to_str()?.strip_suffix(".expect.json")?.into())).collect();
    assert!(names.len() >= 20);
    for name in names {
        let sandbox = Sandbox::with_scenario(&name);
        let read = |suffix| std::fs::read_to_string(scenarios_folder().join(format!("{name}.{suffix}"))).unwrap();
        let expected: Value = serde_json::from_str(&read("expect.json")).unwrap();
        let events = read("jsonl");
        let objects: Vec<Value> =
            events.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["object"].take()).collect();
        sandbox.output("import incident.jsonl --store store");
        for check in items(&expected["checks"]) {
            for source in ["incident.jsonl", "store"] {
                // The test runner shows this only if the test fails.
                eprintln!("{name}, from {source}, at {}: {}", check["until"], check["why"]);
                let report = sandbox.json(&format!("replay {source} --until {}", check["until"].as_str().unwrap()));
                assert!(!report.to_string().contains(PLANTED_SECRET));
                check_findings(&report, &expected["rule"], check);
                check_commands(items(&report["commands"]), check, &objects);
            }
        }
    }
}

fn name_of(object: &Value) -> String {
    ["kind", "namespace", "name"].map(|part| object[part].as_str().unwrap_or_default()).join("/")
}

fn check_findings(report: &Value, rule: &Value, check: &Value) {
    let in_state = |state: &'static str| items(&report["findings"]).iter().filter(move |found| found["state"] == state);
    let open: BTreeMap<String, &Value> = in_state("open").map(|found| (name_of(&found["subject"]), found)).collect();
    let wanted: BTreeSet<String> = items(&check["open"]).iter().map(|wanted| name_of(&wanted["subject"])).collect();
    assert_eq!(BTreeSet::from_iter(open.keys().cloned()), wanted);
    assert_eq!(
        [in_state("open").count(), in_state("resolved").count()],
        [wanted.len(), check["resolved"].as_u64().unwrap() as usize]
    );
    for wanted in items(&check["open"]) {
        let subject = name_of(&wanted["subject"]);
        let second = |time: &Value| time.as_str().unwrap()[..19].to_string();
        let found = open[&subject];
        assert_eq!([&found["rule"], &found["reason"]], [rule, &wanted["reason"]]);
        assert_eq!(second(&found["openedAt"]), second(&wanted["openedAt"]));
        assert!(items(&found["evidence"]).iter().any(|cited| cited["seq"].is_u64() && name_of(cited) == subject));
        for word in items(&wanted["mentions"]) {
            assert!(
                found["message"].as_str().unwrap().contains(word.as_str().unwrap()),
                "{} lacks {word}",
                found["message"]
            );
        }
    }
    let lacks = |skipped: &Value| skipped["rule"] == *rule && items(&skipped["needs"]).contains(&check["skipped"]);
    assert!(check["skipped"].is_null() || items(&report["skipped"]).iter().any(lacks));
}

/// This repeats the comparison of `rules test` on purpose, so that a defect there cannot hide one in a rule.
fn check_commands(commands: &[Value], check: &Value, objects: &[Value]) {
    assert!(check["noCommands"] == false || commands.is_empty());
    let expected = items(&check["commands"]);
    let mut met = Vec::new();
    let mut gates = serde_json::Map::new();
    for command in commands {
        let target = &command["target"];
        let body = &command["body"];
        assert!(command["state"] == "proposed" || command["state"] == "withdrawn");
        let version = json!({"metadata": {"uid": target["uid"], "resourceVersion": target["resourceVersion"]}});
        let before = objects.iter().find(|object| fits(object, &version));
        assert!(command["verb"] == "create" || before.is_some(), "{target} is no recorded version");
        let mut after = body.clone();
        let mut changed = None;
        if let Some(before) = before.filter(|_| command["verb"] == "patch") {
            assert!(fits(body, &version), "{body} has no preconditions");
            after = before.clone();
            json_patch::merge(&mut after, body);
            let old = foreign_fields(before);
            let new = foreign_fields(&after);
            changed = Some(BTreeSet::from_iter(
                old.keys().chain(new.keys()).filter(|path| old.get(*path) != new.get(*path)).cloned(),
            ));
        }
        for gate in items(&body["status"]["conditions"]).iter().filter(|condition| condition["type"] == GATE) {
            assert_eq!(command["subresource"], "status");
            assert_ne!(
                gates.insert(target["uid"].as_str().unwrap().into(), gate["status"].clone()).as_ref(),
                Some(&gate["status"])
            );
        }
        let is_meant = |wanted: &Value| {
            let allowed = foreign_fields(&wanted["result"]);
            ["verb", "subresource", "needsApproval"].iter().all(|field| command[field] == wanted[field])
                && name_of(target) == name_of(&wanted["target"])
                && (command["verb"] == "delete" || fits(&after, &wanted["result"]))
                && changed.iter().flatten().all(|path| allowed.contains_key(path))
        };
        match expected.iter().position(is_meant) {
            Some(index) => met.push(index),
            None => assert_eq!(changed, Some(BTreeSet::new()), "{command} is not expected"),
        }
    }
    assert!(met.iter().filter(|index| expected[**index]["verb"] != "patch").is_sorted(), "the steps are out of order");
    met.sort();
    assert_eq!(met, Vec::from_iter(0..expected.len()), "each expected command comes once");
    assert_eq!(Value::Object(gates), check["gates"]);
}

/// Whether `actual` has all that `wanted` has. An object may have more fields, and a list may have another order.
fn fits(actual: &Value, wanted: &Value) -> bool {
    match wanted {
        Value::Object(fields) => actual.is_object() && fields.iter().all(|(name, value)| fits(&actual[name], value)),
        Value::Array(all) => {
            items(actual).len() == all.len() && all.iter().all(|one| items(actual).iter().any(|item| fits(item, one)))
        }
        _ if wanted == "*" => !actual.is_null() && actual != "",
        _ => actual == wanted,
    }
}

/// Returns every leaf by its path, apart from driftlog's own annotations and condition.
fn foreign_fields(object: &Value) -> BTreeMap<String, Value> {
    fn walk(path: String, value: &Value, leaves: &mut BTreeMap<String, Value>) {
        match value {
            Value::Object(fields) => {
                for (name, value) in fields {
                    walk(format!("{path} {name}"), value, leaves);
                }
            }
            _ if path.starts_with(" metadata annotations driftlog/") && !path.ends_with("/paused") => {}
            Value::Array(conditions) if path == " status conditions" => {
                let others: Vec<&Value> = conditions.iter().filter(|condition| condition["type"] != GATE).collect();
                if !others.is_empty() {
                    leaves.insert(path, json!(others));
                }
            }
            _ => {
                leaves.insert(path, value.clone());
            }
        }
    }
    let mut leaves = BTreeMap::new();
    walk(String::new(), object, &mut leaves);
    leaves
}
