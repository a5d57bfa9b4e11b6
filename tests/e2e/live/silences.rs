//! Standing silences and a rule's severity, from orders and from the configuration.

use driftlog_tests::fixtures::{WIDGETS, widget};
use driftlog_tests::{Alertmanager, ControlPlane, free_address, wait_for};
use serde_json::json;

use super::lease::{CONFIG, RULE};
use super::{assert_says, driftlog, text};

#[test]
fn a_silence_outlasts_an_episode_and_a_restart_until_it_is_lifted_and_then_a_person_is_called() {
    let Some(plane) = ControlPlane::start().filter(|_| Alertmanager::is_installed()) else { return };
    plane.install_crd(WIDGETS);
    let address = free_address();
    let alertmanager = Alertmanager::start(&address);
    let config = CONFIG.replace("mode: enforce", "mode: approve, severity: critical")
        + "watch: []\nsilences: [{namespace: 'ci-*', reason: these come and go}]";
    let driftlog = driftlog(&plane, &config)
        .with_flags(&format!("--alertmanager http://{address} --external-url https://driftlog.example.com/"));
    let daemon = driftlog.run("observe");
    driftlog.output(&["silence", "--rule", RULE, "-l", "tier=test", "--for", "1h", "--reason", "a trial"]);

    let mut trial = widget("shop/trial", 1);
    trial["metadata"]["labels"] = json!({"tier": "test"});
    plane.apply(&trial);
    driftlog.wait_for_hold(RULE, "silence");
    plane.patch(&trial, json!({"spec": {"size": 5}}));
    driftlog.wait_for_finding(RULE, "resolved");

    daemon.kill();
    let _daemon = driftlog.run("observe");
    plane.apply(&trial);
    plane.apply(&widget("ci-17/job", 1));
    let hides_one_each = |all: &serde_json::Value| (0..2).all(|index| all[index]["findings"][0].is_string());
    let silences = wait_for("both silences", || driftlog.json(&["silences"])["silences"].clone(), hides_one_each);
    assert_eq!(driftlog.json(&["findings"])["findings"], json!([]));
    assert_says(&driftlog.output(&["silences"]), &["no end 1 the configuration namespace ci-*", "a trial"]);
    assert_eq!(json!(alertmanager.alerts()), json!([]));

    let refused = driftlog.try_output(&["unsilence", text(&silences[1]["id"])]);
    assert_says(&refused.stderr, &["is in the configuration"]);
    driftlog.output(&["unsilence", text(&silences[0]["id"])]);
    let mut alerts = wait_for("two alerts", || alertmanager.alerts(), |alerts| alerts.len() == 2);
    alerts.sort_by_key(|alert| alert["labels"]["alertname"].to_string());
    let command = driftlog.wait_for_hold(RULE, "approval");
    assert_eq!(alerts[0]["labels"]["alertname"], "DriftlogCommandWaiting");
    assert_eq!(alerts[0]["generatorURL"], format!("https://driftlog.example.com/#story={}", text(&command["finding"])));
    assert_eq!((text(&alerts[1]["labels"]["name"]), text(&alerts[1]["labels"]["severity"])), ("trial", "critical"));

    driftlog.output(&["approve", text(&command["id"])]);
    wait_for("the alerts to end", || alertmanager.alerts(), Vec::is_empty);
    assert_eq!(plane.writes(), ["patch widgets/trial"]);
}
