//! Notifications that a receiver rejects, and Events for a finding whose reason changes.

use driftlog_tests::fixtures::{WIDGETS, object, widget};
use driftlog_tests::{Alertmanager, ControlPlane, MockServer, free_address, wait_for, wait_until};
use serde_json::{Value, json};

use super::lease::{CONFIG, RULE};
use super::{driftlog, lines_with, text};

#[test]
fn a_rejected_notification_does_not_block_the_others() {
    if !Alertmanager::is_installed() {
        return;
    }
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crd(WIDGETS);
    let address = free_address();
    let alertmanager = Alertmanager::start(&address);
    let gateway = MockServer::forwarding_to(&address, |request| request.contains("malformed").then_some(400));
    let webhook = MockServer::start(|request| {
        let status = if request.contains("malformed") {
            400
        } else if request.contains("crashing") && request.contains(r#""state":"open""#) {
            500
        } else {
            200
        };
        (status, String::new())
    });
    let driftlog = driftlog(&plane, &CONFIG.replace("enforce", "observe"))
        .with_flags(&format!("--alertmanager {} --webhook {}", gateway.url, webhook.url));

    let statuses_for = |name: &str| {
        Vec::from_iter(webhook.requests().into_iter().filter(|(it, _)| it.contains(name)).map(|(_, status)| status))
    };
    let wait_for_alerts = |names: &[&str]| {
        let firing = || {
            let mut firing =
                Vec::from_iter(alertmanager.alerts().iter().map(|it| text(&it["labels"]["name"]).to_owned()));
            firing.sort();
            firing
        };
        wait_for("the alerts", firing, |firing| firing == names);
    };

    // These open together, and so share a request to Alertmanager.
    for name in ["shop/malformed", "shop/crashing", "shop/early"] {
        plane.apply(&widget(name, 1));
    }
    let daemon = driftlog.run("observe");
    wait_for_alerts(&["crashing", "early"]);
    wait_until("a 500 to be tried again", || statuses_for("crashing").len() > 1);
    plane.apply(&widget("shop/tardy", 1));
    wait_until("a later message", || statuses_for("tardy") == [200]);
    assert_eq!(statuses_for("malformed"), [400]);

    for name in ["shop/malformed", "shop/crashing"] {
        plane.apply(&widget(name, 4));
    }
    wait_for_alerts(&["early", "tardy"]);
    wait_until("the end of a finding whose start failed", || statuses_for("crashing").ends_with(&[200]));
    assert_eq!(statuses_for("early"), [200]);

    let log = daemon.stop();
    assert_eq!(driftlog.findings(RULE).len(), 4);
    assert!(lines_with(&log, "the webhook at 127.0.0.1 did not take").iter().any(|it| it.contains("400")), "{log}");
}

#[test]
fn each_change_of_reason_makes_an_event_and_a_restart_makes_none() {
    const CONFIG: &str = "
watch: []
customRules:
  - name: phased
    subject: {apiVersion: v1, kind: ConfigMap}
    when: has(object.data) && 'limit' in object.data && int(object.data.limit) > 1
    grace: 0s
    message: the limit is high
rules: {phased: {mode: approve}}
";
    let Some(plane) = ControlPlane::start() else { return };
    let driftlog = driftlog(&plane, CONFIG);
    let set_limit =
        |name: &str, limit: &str| plane.apply(&object("v1", "ConfigMap", name, json!({"data": {"limit": limit}})));
    let wait_for_reasons = |expected: &[&str]| {
        let reasons = || {
            let mut events = plane.list("v1", "Event");
            events.retain(|event| event["source"]["component"] == "driftlog");
            events.sort_by_key(|event| text(&event["metadata"]["resourceVersion"]).parse::<u64>().unwrap());
            Value::from_iter(events.iter().map(|event| event["reason"].clone()))
        };
        wait_for("the Events", reasons, |reasons| *reasons == json!(expected));
    };
    let daemon = driftlog.run("observe");

    let history = ["Matched", "RuleError", "Matched", "Resolved"];
    for (step, limit) in ["2", "no number", "3"].into_iter().enumerate() {
        set_limit("shop/settings", limit);
        wait_for_reasons(&history[..=step]);
    }
    daemon.stop();
    let _daemon = driftlog.run("observe");
    set_limit("shop/settings", "0");
    wait_for_reasons(&history);
}
