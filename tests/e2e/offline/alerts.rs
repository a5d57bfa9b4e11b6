//! The firing alerts of a must-gather or an Insights archive, in `replay` and `view health`.

use serde_json::{Value, json};

use super::{Sandbox, items};

const RULES: &str = "gather/image/monitoring/prometheus/rules.json";
const INSIGHTS: &str = "insights-2026-03-02-130000";

fn write(sandbox: &Sandbox, path: &str, content: impl ToString) {
    std::fs::create_dir_all(sandbox.path(path).parent().unwrap()).unwrap();
    sandbox.write(path, content.to_string());
}

/// A must-gather of 12:00 and an Insights archive of 13:00, each with one Node and no alerts yet.
fn captures() -> Sandbox {
    let sandbox = Sandbox::new();
    let status = json!({"conditions": [{"type": "Ready", "status": "True"}]});
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a"}, "status": status});
    write(&sandbox, "gather/timestamp", "2026-03-02 12:00:00.0 +0000 UTC m=+0.1\n");
    write(&sandbox, "gather/image/cluster-scoped-resources/core/nodes/a.yaml", &node);
    write(&sandbox, &format!("{INSIGHTS}/config/node/a.json"), &node);
    sandbox
}

/// An alert as Prometheus writes it.
fn firing(name: &str, severity: &str, namespace: &str) -> Value {
    json!({
        "labels": {"alertname": name, "severity": severity, "namespace": namespace},
        "annotations": {"summary": format!("About {name}.")},
        "state": "firing",
        "activeAt": "2026-03-02T09:00:00.123456789Z",
        "value": "1e+00",
    })
}

/// An alert as Alertmanager writes it.
fn received(name: &str, severity: &str, silenced_by: &[&str]) -> Value {
    json!({
        "labels": {"alertname": name, "severity": severity, "namespace": "shop", "prometheus": "monitoring/k8s"},
        "annotations": {"message": format!("About {name}.")},
        "startsAt": "2026-03-02T10:00:00.565Z",
        "status": {"inhibitedBy": [], "silencedBy": silenced_by},
    })
}

fn rules(alerts: &[Value]) -> Value {
    let rules = json!([{"type": "recording", "name": "up:sum"}, {"type": "alerting", "alerts": alerts}]);
    json!({"status": "success", "data": {"groups": [{"name": "general", "rules": rules}]}})
}

fn names(sandbox: &Sandbox, line: &str) -> Value {
    items(&sandbox.json(line)["alerts"]).iter().map(|alert| alert["name"].clone()).collect()
}

fn section(sandbox: &Sandbox, line: &str) -> String {
    sandbox.output(line).split_once("\nAlerts: ").map(|(_, rest)| rest.to_owned()).unwrap_or_default()
}

#[test]
fn firing_alerts_are_grouped_by_name_with_the_worst_first() {
    let sandbox = captures();
    let mut pending = firing("NotYet", "critical", "shop");
    pending["state"] = "pending".into();
    let mut alerts = vec![
        pending,
        firing("Watchdog", "warning", "monitoring"),
        firing("InfoInhibitor", "none", "shop"),
        firing("TargetDown", "warning", "shop"),
        firing("TargetDown", "warning", "bank"),
        firing("etcdNoLeader", "critical", "etcd"),
    ];
    alerts.extend(["A", "B", "C", "D", "E"].map(|name| firing(name, "info", "misc")));
    write(&sandbox, RULES, rules(&alerts));

    let expected = "\
8 firing as of 2026-03-02T12:00:00Z, worst first
critical    etcdNoLeader in etcd, since 2026-03-02T09:00:00Z (179m): About etcdNoLeader.
warning     TargetDown (2 instances) in bank and shop, since 2026-03-02T09:00:00Z (179m): About TargetDown.
info        A in misc, since 2026-03-02T09:00:00Z (179m): About A.
info        B in misc, since 2026-03-02T09:00:00Z (179m): About B.
info        C in misc, since 2026-03-02T09:00:00Z (179m): About C.
            and 2 more; -o json has them all
";
    for line in ["replay gather", "view health -f gather"] {
        assert_eq!(section(&sandbox, line), expected);
        assert_eq!(names(&sandbox, line), json!(["etcdNoLeader", "TargetDown", "TargetDown", "A", "B", "C", "D", "E"]));
    }
    assert_eq!(names(&sandbox, "view health -f gather -n shop"), json!(["TargetDown"]));
    assert!(section(&sandbox, "view health -f gather -n other").starts_with("none firing in other as of"));
}

#[test]
fn each_file_of_a_must_gather_is_read_and_an_alert_counts_once() {
    let sandbox = captures();
    let with_shared = |name: &str| [firing(name, "warning", "shop"), firing("Shared", "info", "shop")];
    write(&sandbox, RULES, rules(&with_shared("A")));
    write(&sandbox, "gather/image/monitoring/alerts.json", rules(&with_shared("B")));
    let listed = json!({"status": "success", "data": {"alerts": with_shared("C")}});
    write(&sandbox, "gather/image/monitoring/prometheus/alerts.json", listed);
    assert_eq!(names(&sandbox, "replay gather"), json!(["A", "B", "C", "Shared"]));
}

#[test]
fn silenced_alerts_are_marked_and_alone_are_not_the_whole_list() {
    let sandbox = captures();
    let replay = format!("replay {INSIGHTS}");
    let muted = received("Muted", "warning", &["2c5a3bfc"]);
    write(&sandbox, &format!("{INSIGHTS}/config/silenced_alerts.json"), json!([muted]));
    assert!(section(&sandbox, &replay).starts_with("at least 1 firing"));

    write(&sandbox, &format!("{INSIGHTS}/config/alerts.json"), json!([muted, received("Open", "warning", &[])]));
    let expected = "\
2 firing as of 2026-03-02T13:00:00Z, worst first
warning     Open in shop, since 2026-03-02T10:00:00Z (179m): About Open.
warning     Muted (silenced) in shop, since 2026-03-02T10:00:00Z (179m): About Muted.
";
    assert_eq!(section(&sandbox, &replay), expected);
}

#[test]
fn the_latest_capture_up_to_the_time_asked_for_counts() {
    let sandbox = captures();
    write(&sandbox, RULES, rules(&[firing("Both", "warning", "shop"), firing("Ended", "warning", "shop")]));
    let later = json!([received("Both", "warning", &[]), received("New", "warning", &[])]);
    write(&sandbox, &format!("{INSIGHTS}/config/alerts.json"), later);

    let view = format!("view health -f {INSIGHTS} -f gather");
    assert_eq!(names(&sandbox, &view), json!(["Both", "New"]));
    assert_eq!(names(&sandbox, &format!("{view} --at 2026-03-02T12:30:00Z")), json!(["Both", "Ended"]));
    assert_eq!(sandbox.json(&format!("{view} --at 2026-03-02T11:00:00Z")).get("alerts"), None);
    // At one time the two are merged, although only Alertmanager's alerts have the label `prometheus`.
    let merged = names(&sandbox, &format!("{view} --captured-at 2026-03-02T14:00:00Z"));
    assert_eq!(items(&merged).len(), 3, "{merged}");
}

#[test]
fn a_file_that_cannot_be_read_is_named_and_does_not_mean_that_none_is_firing() {
    let sandbox = captures();
    assert_eq!(section(&sandbox, "replay gather"), "");
    for (content, warning, strict_code) in [
        ("{\"data\":\n{\"groups\": [", ", line 2: the alerts cannot be read: the JSON is cut off", 2),
        ("Service Unavailable", ", line 1: the alerts cannot be read: invalid JSON at column 1", 2),
        ("{}", ": the alerts cannot be read: it has neither data.groups nor data.alerts", 2),
        ("", ": the alerts were not collected: the file is empty", 0),
        (r#"{"status": "error", "error": "not ready"}"#, ": the alerts were not collected: not ready", 0),
    ] {
        write(&sandbox, RULES, content);
        let replayed = sandbox.run("replay gather");
        assert!(replayed.stderr.contains(&format!("warning: {RULES}{warning}")), "{replayed:#?}");
        assert!(replayed.stdout.contains("Alerts: unknown"), "{replayed:#?}");
        assert_eq!(sandbox.run("replay gather --strict").code, Some(strict_code), "{content}");
    }
}

#[test]
fn an_object_at_the_path_of_an_alerts_file_is_read_as_an_object() {
    let sandbox = Sandbox::new();
    let rule = json!({"apiVersion": "monitoring.coreos.com/v1", "kind": "PrometheusRule", "metadata": {"name": "a"}});
    write(&sandbox, "manifests/monitoring/alerts.json", rule);
    let replayed = sandbox.json("replay manifests --strict");
    assert_eq!((&replayed["objects"], replayed.get("alerts")), (&json!(1), None));
}

#[test]
fn the_text_of_an_alert_is_redacted_and_cannot_control_the_terminal() {
    let sandbox = captures();
    let mut alert = firing("Bad\u{1b}[2J", "\u{1b}[31m", "shop\u{202e}");
    alert["labels"]["password"] = "hunter2-in-label".into();
    alert["annotations"]["summary"] = "Cannot reach\npostgres://app:hunter2@db/shop\u{7}".into();
    write(&sandbox, RULES, rules(&[alert]));
    for line in ["replay gather", "replay gather -o json"] {
        let printed = sandbox.output(line);
        assert!(printed.contains("Cannot reach") && printed.contains("[redacted:"), "{printed}");
        assert!(!printed.contains("hunter2") && !printed.contains(['\u{1b}', '\u{7}', '\u{202e}']), "{printed}");
    }
}
