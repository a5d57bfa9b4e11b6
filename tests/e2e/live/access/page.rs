//! A person follows the link of a notification, signs in with a token, and approves on the page.

use driftlog_tests::fixtures::widget;
use driftlog_tests::{Browser, ControlPlane, MockServer, wait_for};
use serde_json::Value;

use super::{RULE, serving, verbs_on_rules, viewer};
use crate::live::text;

in_each_browser!(an_approver_follows_a_link_signs_in_and_approves);

fn an_approver_follows_a_link_signs_in_and_approves(browser: &Browser) {
    let Some(plane) = ControlPlane::start() else { return };
    let webhook = MockServer::start(|_| (200, String::new()));
    let (driftlog, port) = serving(&plane, "watch: []", "");
    let driftlog =
        driftlog.with_flags(&format!("{} --webhook={} --external-url={}", port.flags(), webhook.url, port.url()));
    let _daemon = driftlog.run("observe");
    let small = plane.apply(&widget("shop/a", 1));
    let ada = viewer(&plane, "ada", Some("shop"));

    let waiting = || webhook.requests().into_iter().find(|(request, _)| request.contains("command-waiting"));
    let (request, _) = wait_for("the notification", waiting, Option::is_some).unwrap();
    let message: Value = serde_json::from_str(request.split_once("\n\n").unwrap().1).unwrap();
    assert_eq!(message["command"]["id"], driftlog.wait_for_hold(RULE, "approval")["id"]);

    browser.open(text(&message["link"]));
    browser.wait_for_text("#login-title", "Sign in to the cluster");
    browser.fill("#token", "wrong");
    browser.wait_for_text("#login-error", "not accepted");
    browser.fill("#token", &ada.token);
    browser.wait_for_text(".remedy .line[data-sign='+']", "size: 4");
    browser.wait_for_text("#notices", "only what you may read (namespace shop)");
    assert_eq!(browser.eval("localStorage.length"), 0);

    let approve = || {
        browser.click(".remedy button", "Approve");
        browser.wait_for_text(".remedy button", "Yes, approve this change");
        browser.fill(".remedy input", "it is safe");
    };
    approve();
    browser.wait_for_text(".refusal", "ada may not approve");
    assert_eq!(plane.writes(), [""; 0]);

    plane.allow(&ada, Some("shop"), verbs_on_rules(&["approve"], &[RULE]));
    approve();
    plane.wait_for("the remedy", &small, |now| now["spec"]["size"] == 4);
    browser.wait_for_text(".remedy .chip", "applied");
    let review = driftlog.commands(RULE)[0]["review"].clone();
    assert_eq!((text(&review["by"]["name"]), text(&review["reason"])), (ada.user.as_str(), "it is safe"));
}
