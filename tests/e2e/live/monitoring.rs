//! The daemon reports to Prometheus, Alertmanager, a webhook, Kubernetes Events and its own log.

use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpStream;

use driftlog_tests::fixtures::{condition, deployment, widget};
use driftlog_tests::{Alertmanager, ControlPlane, Finished, Webhook, free_address, get, tool, wait_for};
use serde_json::{Value, json};

use super::lease::{CONFIG, RULE};
use super::{assert_says, driftlog, text};

const ALERTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/chart/files/alerts.yaml");

#[test]
fn a_finding_and_its_resolution_reach_every_receiver_even_after_an_outage() {
    let Some(mut promtool) = tool("promtool") else { return };
    if !Alertmanager::is_installed() {
        return;
    }
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crd("widgets.example.com");
    let [listen, alertmanager_address] = [free_address(), free_address()];
    let webhook = Webhook::start(3);
    let flags = format!(
        "--listen {listen} --alertmanager http://{alertmanager_address} --webhook {} --cluster-name east --log-format json",
        webhook.url
    );
    let driftlog = driftlog(&plane, &CONFIG.replace("enforce", "approve")).with_flags(&flags);
    let mut daemon = driftlog.run("observe");

    let probe = |path: &str| get(&format!("http://{listen}/{path}"), &[]);
    wait_for("readiness", || probe("readyz").0, |status| *status == 200);
    assert_eq!([probe("healthz").0, probe("api/overview").0], [200, 404]);
    let wait_for_metric = |line: &str| wait_for(line, || probe("metrics").1, |all| all.lines().any(|it| it == line));

    let web = plane.apply(&deployment("shop/web", json!([])));
    plane.patch_status(&web, json!({"conditions": [condition("Available", "False", "Checked", "")]}));
    let metrics = wait_for_metric(r#"driftlog_failing_objects{kind="Deployment.apps"} 1"#);
    assert_says(&metrics, &["driftlog_health_known{} 1"]);
    assert_says(&driftlog.output(&["view", "health"]), &["Deployment shop/web"]);
    plane.delete(&web);
    wait_for_metric(r#"driftlog_failing_objects{kind="Deployment.apps"} 0"#);

    plane.apply(&widget("shop/unusual-name", 1));
    wait_for_metric(r#"driftlog_findings{rule="too-small",severity="warning"} 1"#);
    let metrics = wait_for_metric(r#"driftlog_commands_waiting{rule="too-small"} 1"#);
    assert!(!metrics.contains("unusual-name") && !metrics.contains("shop"), "{metrics}");

    daemon.wait_for_log("the alertmanager at 127.0.0.1 fails");
    let alertmanager = Alertmanager::start(&alertmanager_address);
    for alert in wait_for("alerts for the finding and its command", || alertmanager.alerts(), |all| all.len() == 2) {
        assert_eq!([&alert["labels"]["cluster"], &alert["labels"]["name"]], ["east", "unusual-name"]);
    }
    assert_eq!(webhook.next()["finding"]["state"], "open");
    assert_eq!(webhook.next()["event"], "command-waiting");

    driftlog.output(&["approve", text(&driftlog.wait_for_command(RULE, "awaiting-approval")["id"]), "--yes"]);
    wait_for("the alert to end", || alertmanager.alerts(), Vec::is_empty);
    assert_eq!(webhook.next()["finding"]["state"], "resolved");

    let events = || {
        let ours = plane.list("v1", "Event").into_iter().filter(|event| event["source"]["component"] == "driftlog");
        Value::from_iter(ours.map(|event| json!([event["type"], event["reason"], event["involvedObject"]["name"]])))
    };
    wait_for("the Events", events, |all| {
        *all == json!([["Warning", "Matched", "unusual-name"], ["Normal", "Resolved", "unusual-name"]])
    });

    let metrics = wait_for_metric(r#"driftlog_commands_total{outcome="applied"} 1"#);
    let rules = std::fs::read_to_string(ALERTS).unwrap();
    for name in rules.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| word.starts_with("driftlog_")) {
        assert!(metrics.lines().any(|line| line.starts_with(name)), "an alert reads {name}, which is not served");
    }

    assert_says(&Finished::of(promtool.args(["check", "rules", ALERTS])).stdout, &["SUCCESS: 12 rules found"]);
    std::fs::write(driftlog.file("metrics"), metrics).unwrap();
    let parsed = Finished::of(
        tool("promtool").unwrap().args(["check", "metrics"]).stdin(File::open(driftlog.file("metrics")).unwrap()),
    );
    // Exit code 3 means a lint warning, which promtool gives for every OpenMetrics counter. A parse error would be 1.
    assert!(matches!(parsed.code, Some(0 | 3)), "{}", parsed.stderr);

    let log = daemon.stop();
    assert!(
        log.lines().all(|line| serde_json::from_str::<Value>(line).is_ok_and(|it| it["message"].is_string())),
        "{log}"
    );
    assert!(!log.contains("secret-path"), "{log}");
}

#[test]
fn the_alerts_about_health_fire_after_fifteen_minutes() {
    let Some(mut promtool) = tool("promtool") else { return };
    let cases = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/live/alert_rules.yaml");
    let tested = Finished::of(promtool.args(["test", "rules", cases]));
    assert_eq!(tested.code, Some(0), "{tested:#?}");
}

#[test]
fn idle_connections_are_closed_to_admit_a_probe() {
    let Some(plane) = ControlPlane::start() else { return };
    let listen = free_address();
    let driftlog = driftlog(&plane, "watch: []").with_flags(&format!("--listen {listen}"));
    let _daemon = driftlog.run("observe");

    let request_prefixes = ["", "GET /healthz HTT", "GET /healthz HTTP/1.1\r\nhost: probe\r\n\r\n"];
    let connect = |prefix: &&str| {
        let mut stream = TcpStream::connect(&listen).unwrap();
        stream.write_all(prefix.as_bytes()).unwrap();
        stream
    };
    let mut idle = Vec::from_iter(request_prefixes.iter().cycle().take(300).map(connect));
    assert_eq!(get(&format!("http://{listen}/healthz"), &[]).0, 200);

    // Had the probe waited for the idle ones to time out, they would all be closed by now.
    let is_open = |stream: &mut TcpStream| {
        stream.set_nonblocking(true).unwrap();
        stream.read_to_end(&mut Vec::new()).is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock)
    };
    assert_eq!(idle.iter_mut().map(is_open).filter(|is_open| *is_open).count(), 255);
}
