//! The demo, and the store that it leaves.

use std::collections::BTreeSet;

use super::{Desk, items};

#[test]
fn every_rule_finds_its_fault_and_mends_it_and_each_suggested_command_works() {
    let desk = Desk::new();
    let shown = desk.output("demo");
    assert!(shown.contains("simulated"));
    let report = desk.json("findings --all");
    let of_state = |list: &str, state: &str| {
        let matching = items(&report[list]).iter().filter(|item| item["state"] == state);
        BTreeSet::from_iter(matching.map(|item| item["rule"].as_str().unwrap().to_string()))
    };
    let all = BTreeSet::from_iter(driftlog_engine::rules().take(5).map(|rule| rule.name.to_string()));
    assert_eq!(of_state("findings", "resolved"), all);
    let audit = desk.json("audit --state applied");
    assert_eq!(
        BTreeSet::from_iter(items(&audit["commands"]).iter().map(|item| item["rule"].as_str().unwrap().into())),
        all
    );

    let suggested: Vec<&str> =
        shown.lines().filter_map(|line| line.trim().strip_prefix(env!("CARGO_BIN_EXE_driftlog"))).collect();
    assert_eq!(suggested.len(), 6);
    suggested.iter().for_each(|line| assert!(!desk.output(line).is_empty(), "{line} printed nothing"));
}

#[test]
fn a_second_demo_replaces_the_first_but_never_another_store() {
    let desk = Desk::with_scenario("storage-swift-url-changed");
    desk.output("demo");
    desk.output("demo");
    assert_eq!(items(&desk.json("findings --all")["findings"]).len(), 5);

    desk.output("import incident.jsonl --store kept");
    let before = desk.output("export --store kept");
    let refused = desk.run("demo --store kept");
    assert!(refused.code == Some(2) && refused.stderr.contains("origin import"), "{refused:?}");
    assert_eq!(desk.output("export --store kept"), before);
}

#[test]
fn audit_filters_by_rule_object_state_and_time() {
    let desk = Desk::new();
    desk.output("demo");
    let targets = |filter: &str| {
        let report = desk.json(&format!("audit {filter}"));
        Vec::from_iter(
            items(&report["commands"]).iter().map(|command| command["target"]["name"].as_str().unwrap().to_string()),
        )
    };
    assert_eq!(targets("--rule mirror-overrides"), ["east", "operator"]);
    assert_eq!(targets("--object node/serving-c"), ["serving-c"]);
    assert_eq!(targets("--object hc/clusters/east"), ["east", "operator", "serving-c"]);
    assert_eq!(targets("-n hypershift"), ["operator"]);
    assert_eq!(targets("--state held,failed"), [""; 0]);
    let decided = desk.json("audit --rule operator-upgrade")["commands"][0]["decidedAt"].as_str().unwrap().to_string();
    assert_eq!(targets(&format!("--since {decided}")).len(), 5);
    assert_eq!(targets(&format!("--until {decided} --state awaiting-approval")).len(), 4);

    let text = desk.output("audit -o csv");
    let rows: Vec<csv::StringRecord> =
        csv::Reader::from_reader(text.as_bytes()).records().map(Result::unwrap).collect();
    assert_eq!(Vec::from_iter(rows.iter().map(|row| &row[9])), targets(""));
}
