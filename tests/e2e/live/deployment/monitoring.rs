//! The chart's Grafana dashboard, and its alerts with two replicas.

use driftlog_tests::fixtures::{condition, deployment};
use driftlog_tests::{ControlPlane, Finished, free_address, get, tool, wait_for};
use regex::Regex;
use serde_json::{Value, json};

use super::helm::{CHART, FIXTURES};
use crate::live::driftlog;

fn dashboard_queries() -> Vec<String> {
    let text = std::fs::read_to_string(format!("{CHART}/files/dashboard.json")).unwrap();
    let dashboard: Value = serde_json::from_str(&text).unwrap();
    let targets = dashboard["panels"].as_array().unwrap().iter().flat_map(|panel| panel["targets"].as_array().unwrap());
    targets.map(|target| target["expr"].as_str().unwrap().replace("$__rate_interval", "5m")).collect()
}

#[test]
fn the_dashboard_reads_only_metrics_and_labels_that_the_daemon_serves() {
    let Some(plane) = ControlPlane::start() else { return };
    let web = plane.apply(&deployment("shop/web", json!([])));
    plane.patch_status(&web, json!({"conditions": [condition("Available", "False", "Checked", "")]}));
    // Nothing listens at the webhook's address, which is enough for the counter of failed deliveries to exist.
    let [listen, serve, webhook] = [(); 3].map(|()| free_address());
    let flags = format!("--listen {listen} --serve {serve} --webhook http://{webhook}");
    let config = "{watch: [], rules: {stale-generation: {grace: 100ms}}}";
    let driftlog = driftlog(&plane, config).with_flags(&flags);
    let _daemon = driftlog.run("approve");

    let metric = Regex::new(r"driftlog_\w+").unwrap();
    let grouping = Regex::new(r"by \(([^)]*)\)").unwrap();
    let mut patterns = Vec::new();
    for query in dashboard_queries() {
        let names = Vec::from_iter(metric.find_iter(&query).map(|name| name.as_str()));
        patterns.extend(names.iter().map(|name| format!(r"(?m)^{name}[{{ ]")));
        let labels = grouping.captures_iter(&query).flat_map(|found| found.get(1).unwrap().as_str().split(", "));
        // Prometheus adds the label `pod`.
        patterns.extend(labels.filter(|label| *label != "pod").map(|label| format!(r"{}\{{.*\b{label}=", names[0])));
    }
    let patterns = Vec::from_iter(patterns.iter().map(|pattern| Regex::new(pattern).unwrap()));

    let missing = || {
        let metrics = get(&format!("http://{listen}/metrics"), &[]).1;
        Vec::from_iter(patterns.iter().filter(|pattern| !pattern.is_match(&metrics)).map(Regex::as_str))
    };
    wait_for("every series of the dashboard", missing, Vec::is_empty);
}

#[test]
fn prometheus_parses_the_dashboards_queries() {
    let Some(mut promtool) = tool("promtool") else { return };
    let rules = Value::from_iter(dashboard_queries().iter().map(|query| json!({"record": "panel", "expr": query})));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, json!({"groups": [{"name": "dashboard", "rules": rules}]}).to_string()).unwrap();
    let checked = Finished::of(promtool.args(["check", "rules", "--lint=none"]).arg(file.path()));
    assert_eq!(checked.code, Some(0), "{checked:#?}");
}

#[test]
fn with_two_replicas_each_alert_fires_once_and_a_standby_raises_none() {
    let Some(mut promtool) = tool("promtool") else { return };
    let tested = Finished::of(promtool.args(["test", "rules", "replica-alerts.yaml"]).current_dir(FIXTURES));
    assert_eq!(tested.code, Some(0), "{tested:#?}");
}
