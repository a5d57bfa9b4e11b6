//! The chart's roles for the daemon are those that `rbac` prints, and it asks for others only if they would differ.

use driftlog_engine::LeftOut;
use serde_json::{Map, Value, json};

use super::helm::{CHART, Helm, driftlog_offline};
use crate::live::assert_says;

fn printed_roles(config: &Value) -> String {
    let line = "rbac --offline --config config.yaml --name RELEASE-NAME -n RELEASE-NAMESPACE";
    let printed = driftlog_offline(line, &config.to_string());
    assert_eq!(printed.code, Some(0), "{config}: {}", printed.stderr);
    printed.stdout
}

fn shipped_roles(mode: &str) -> String {
    std::fs::read_to_string(format!("{CHART}/files/{mode}.yaml")).unwrap()
}

#[test]
fn the_files_are_what_rbac_prints() {
    for mode in ["observe", "enforce"] {
        assert_eq!(shipped_roles(mode), printed_roles(&json!({"mode": mode})), "print it again");
    }
}

#[test]
fn the_clusters_own_groups_are_granted_except_those_with_credentials() {
    let Some(helm) = Helm::offline() else { return };
    let with_credentials = LeftOut::all().iter().filter(|row| row.has_credentials).flat_map(|row| row.resources);
    let groups = Vec::from_iter(with_credentials.filter_map(|resource| Some(resource.split_once('.')?.1)));
    let versions = Vec::from_iter(groups.iter().map(|group| format!("{group}/v1"))).join(",");

    let line = format!("template driftlog CHART --api-versions {versions},example.com/v1");
    let roles = helm.run(&line, "config: {mode: enforce}");
    assert!(roles.contains("- example.com") && !roles.contains("- secrets"), "{roles}");
    assert!(groups.iter().all(|group| !roles.contains(group)), "{roles}");
    assert!(!roles.contains("namespace: hypershift"), "{roles}");
}

#[test]
fn other_roles_are_demanded_exactly_when_rbac_prints_others() {
    let Some(helm) = Helm::offline() else { return };
    let names = Vec::from_iter(driftlog_engine::rules().map(|rule| rule.name));
    let in_mode =
        |mode: &str, names: &[&str]| Map::from_iter(names.iter().map(|name| (name.to_string(), json!({"mode": mode}))));

    let mut configs = vec![
        json!({"mode": "observe", "rules": in_mode("off", &names)}),
        json!({"mode": "observe", "rules": in_mode("approve", &["hot-loop"])}),
        json!({"mode": "observe", "rules": {"mirror-overrides": {"operator": "other/operator"}}}),
        json!({"mode": "enforce", "rules": {"stale-config": {"severity": "info"}}, "silences": []}),
        json!({"mode": "observe", "watch": ["*"]}),
        json!({"mode": "observe", "watch": ["secrets"]}),
        json!({"mode": "observe", "namespaces": ["shop"]}),
        json!({"mode": "enforce", "rules": in_mode("approve", &names)}),
        json!({"mode": "enforce", "rules": in_mode("off", &["node-labels-lost", "request-serving-nodes"])}),
        json!({"mode": "enforce", "rules": {"mirror-overrides": {"operator": "other/operator"}}}),
        json!({"mode": "enforce", "rules": {"stale-config": {"grace": "9m", "selector": "a=b", "writesPerMinute": 1}}}),
    ];
    configs.extend(names.iter().map(|name| json!({"mode": "enforce", "rules": in_mode("observe", &[name])})));

    for config in configs {
        let rendered = helm.try_run("template driftlog CHART", &json!({"config": config}).to_string());
        if printed_roles(&config) == shipped_roles(config["mode"].as_str().unwrap()) {
            assert_eq!(rendered.code, Some(0), "{config}: {}", rendered.stderr);
        } else {
            assert!(rendered.stderr.contains("needs its own roles"), "files/writers.yaml may be stale: {config}");
        }
    }

    let own_rule = helm.try_run("template driftlog CHART", "rules: {mine.yaml: 'name: mine'}");
    assert_says(&own_rule.stderr, &["needs its own roles, because of rules"]);
}

#[test]
fn roles_that_are_passed_in_are_used_as_they_are() {
    let Some(helm) = Helm::offline() else { return };
    let config = json!({"mode": "enforce", "namespaces": ["shop"]});
    let line = "rbac --offline --config config.yaml --lease shop/driftlog";
    let manifests = driftlog_offline(line, &config.to_string()).stdout;
    let values = json!({
        "config": config, "rbac": {"manifests": manifests}, "lease": {"namespace": "shop"},
        "web": {"enabled": false}, "access": {"authorizeOrders": false},
    });

    let rendered = helm.render("", &values.to_string());
    let printed: Vec<Value> = serde_saphyr::from_multiple(&manifests).unwrap();
    let roles = rendered.0.iter().filter(|object| object["apiVersion"] == "rbac.authorization.k8s.io/v1");
    assert_eq!(Vec::from_iter(roles.cloned()), printed);
}
