//! The demo, and the store that it leaves.

use std::collections::BTreeSet;

use super::{Sandbox, items};

#[test]
fn every_rule_finds_its_fault_and_fixes_it_and_each_suggested_command_works() {
    let sandbox = Sandbox::new();
    let shown = sandbox.output("demo");
    assert!(shown.contains("simulated"));
    assert!(shown.lines().last().unwrap().contains("kubectl patch configmap/web-settings"), "{shown}");
    let report = sandbox.json("findings --all");
    let of_state = |list: &str, state: &str| {
        let matching = items(&report[list]).iter().filter(|item| item["state"] == state);
        BTreeSet::from_iter(matching.map(|item| item["rule"].as_str().unwrap().to_string()))
    };
    let fixing = BTreeSet::from_iter(driftlog_engine::rules().take(5).map(|rule| rule.name.to_string()));
    let mut finding = fixing.clone();
    finding.insert("ignored-change".into());
    assert_eq!(of_state("findings", "resolved"), finding);
    let audit = sandbox.json("audit --state applied");
    assert_eq!(
        BTreeSet::from_iter(items(&audit["commands"]).iter().map(|item| item["rule"].as_str().unwrap().into())),
        fixing
    );

    let suggested: Vec<&str> =
        shown.lines().filter_map(|line| line.trim().strip_prefix(env!("CARGO_BIN_EXE_driftlog"))).collect();
    assert_eq!(suggested.len(), 8);
    for line in suggested {
        assert!(!sandbox.output(line).is_empty(), "{line} printed nothing");
    }
}

#[test]
fn the_finding_on_the_unknown_kind_quotes_what_was_learned_from_earlier_changes() {
    let sandbox = Sandbox::new();
    sandbox.output("demo");
    let report = sandbox.json("findings --all --rule ignored-change");
    let [finding] = items(&report["findings"]) else { panic!("{report}") };
    assert_eq!(finding["subject"]["kind"], "Cache");
    let message = finding["message"].as_str().unwrap();
    assert!(message.contains("StatefulSet sessions still has registry.example.com/cache:7.3"), "{message}");
    assert!(message.contains("The last 3 such changes"), "{message}");

    let view = sandbox.json("view expectations");
    let learned =
        items(&view["rows"]).iter().find(|row| row["about"] == "spec.image" && row["kind"] == "Cache").unwrap();
    assert_eq!([&learned["met"], &learned["broken"]], [3, 1]);
}

#[test]
fn a_second_demo_replaces_the_first_but_never_another_store() {
    let sandbox = Sandbox::with_scenario("storage-swift-url-changed");
    sandbox.output("demo");
    sandbox.output("demo");
    assert_eq!(items(&sandbox.json("findings --all")["findings"]).len(), 6);

    sandbox.output("import incident.jsonl --store kept");
    let before = sandbox.output("export --store kept");
    let refused = sandbox.run("demo --store kept");
    assert!(refused.code == Some(2) && refused.stderr.contains("origin import"), "{refused:?}");
    assert_eq!(sandbox.output("export --store kept"), before);
}

#[test]
fn audit_filters_by_rule_object_state_and_time() {
    let sandbox = Sandbox::new();
    sandbox.output("demo");
    let targets = |filter: &str| {
        let report = sandbox.json(&format!("audit {filter}"));
        Vec::from_iter(
            items(&report["commands"]).iter().map(|command| command["target"]["name"].as_str().unwrap().to_string()),
        )
    };
    assert_eq!(targets("--rule mirror-overrides"), ["east", "operator"]);
    assert_eq!(targets("--object node/serving-c"), ["serving-c"]);
    assert_eq!(targets("--object hc/clusters/east"), ["east", "operator", "serving-c"]);
    assert_eq!(targets("-n hypershift"), ["operator"]);
    assert_eq!(targets("--state held,failed"), [""; 0]);
    let decided =
        sandbox.json("audit --rule operator-upgrade")["commands"][0]["decidedAt"].as_str().unwrap().to_string();
    assert_eq!(targets(&format!("--since {decided}")).len(), 5);
    assert_eq!(targets(&format!("--until {decided} --state awaiting-approval")).len(), 4);

    let text = sandbox.output("audit -o csv");
    let rows: Vec<csv::StringRecord> =
        csv::Reader::from_reader(text.as_bytes()).records().map(Result::unwrap).collect();
    assert_eq!(Vec::from_iter(rows.iter().map(|row| &row[9])), targets(""));
}
