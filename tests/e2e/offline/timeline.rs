//! The timeline in a real browser. `DRIFTLOG_TEST_SCREENSHOT=FILE` saves the README's picture.

use driftlog_tests::{Browser, Served, wait_for};
use serde_json::{Value, json};

use super::Sandbox;

const ESCAPE: &str = "\u{e00c}";
const DOWN: &str = "\u{e015}";
const LEFT: &str = "\u{e012}";
pub const MARKUP: &str = "<img src=x onerror=alert(1)><script>alert(2)</script>";

fn demo(browser: &Browser) -> (Sandbox, Served) {
    let sandbox = Sandbox::new();
    sandbox.output("demo --store store");
    let served = Served::start(sandbox.command("serve --store store"));
    browser.open(served.timeline());
    browser.wait_for_text("#detail", "OverridesStale on HostedCluster clusters/east");
    (sandbox, served)
}

fn address_with(browser: &Browser, part: &str) -> String {
    wait_for(part, || browser.eval("location.href").as_str().unwrap().to_owned(), |href| href.contains(part))
}

fn lanes(browser: &Browser, expected: &[&str]) {
    let names =
        || Vec::from_iter(browser.texts(".lane .name").iter().map(|text| text.lines().next().unwrap().to_owned()));
    wait_for("the lanes", names, |names| names == expected);
}

#[test]
fn the_demo_incident_leads_from_its_finding_to_its_evidence() {
    let Some(browser) = Browser::start() else { return };
    let (_sandbox, _served) = demo(&browser);
    assert_eq!(browser.texts("#tally"), ["6 findings, 0 unresolved"]);
    assert_eq!(browser.texts(".track .fault").len(), 6);
    if let Some(file) = std::env::var_os("DRIFTLOG_TEST_SCREENSHOT") {
        std::fs::write(file, browser.screenshot()).unwrap();
    }

    browser.click(".story", "NodeUnlabelled");
    let story = browser.wait_for_text("#detail", "NodeUnlabelled on HostedCluster clusters/east (critical, resolved)");
    assert!(story.contains("Guardrails") && story.contains("Outcome"), "{story}");
    browser.click("#tabs button", "Nodes");
    let before = browser.wait_for_text("#detail table", "serving-c");
    browser.press(&".".repeat(30));
    wait_for(
        "the view after the remedy",
        || browser.texts("#detail table"),
        |table| table.len() == 1 && table[0] != before,
    );

    browser.click("#tabs button", "Story");
    browser.click("#detail a", "Node serving-c, version");
    browser.wait_for_text("#detail pre", "name: serving-c");
    assert!(browser.texts(".lane[aria-selected=true]")[0].contains("serving-c"));
    browser.click(".lane[aria-selected=true] .mark.changed", "");
    let change = browser.wait_for_text("#detail", "modified by driftlog");
    assert!(change.contains("+ metadata.labels"), "{change}");

    let shared = address_with(&browser, "object=/Node//serving-c");
    assert!(!shared.contains("token"), "{shared}");
    browser.open(&shared);
    assert_eq!(browser.wait_for_text("#detail", "modified by driftlog"), change);
    browser.click(".lane[aria-selected=true] .command.sent", "");
    browser.wait_for_text("#detail", "Finding");
    browser.eval("history.back()");
    browser.wait_for_text("#detail", "modified by driftlog");
    assert_eq!(browser.errors(), json!([]));

    browser.eval("localStorage.clear()");
    browser.open(&shared);
    browser.wait_for_text("dialog[open]", "needs its token");
}

#[test]
fn it_works_from_the_keyboard_and_in_the_dark() {
    let Some(browser) = Browser::start() else { return };
    let (_sandbox, _served) = demo(&browser);
    browser.press("jj");
    browser.wait_for_text("#detail", "AvailableBeforeRollout on");
    browser.press(&format!("0/serving node{ESCAPE}"));
    lanes(&browser, &["east", "serving-c", "serving-a", "serving-b"]);
    browser.press(&format!("{DOWN}{DOWN}"));
    browser.wait_for_text("#detail", "modified by driftlog");
    browser.press(LEFT);
    browser.wait_for_text("#detail", "created by");
    browser.press("2");
    browser.wait_for_text("#detail table", "serving-a");

    let ticks = || browser.texts("#ticks span");
    let wide = ticks();
    browser.press("+");
    let closer = wait_for("a closer look", ticks, |now| *now != wide);
    browser.drag([900, 100], [1000, 100]);
    wait_for("the dragged range", ticks, |now| *now != wide && *now != closer);

    let background = || browser.eval("getComputedStyle(document.body).backgroundColor");
    browser.prefer_dark(false);
    assert_eq!(background(), "rgb(255, 255, 255)");
    browser.prefer_dark(true);
    assert_eq!(background(), "rgb(18, 22, 28)");
    browser.click("#theme", "");
    assert_eq!(background(), "rgb(255, 255, 255)");
    assert_eq!(browser.errors(), json!([]));
}

/// Returns a sandbox with a snapshot of a failed rollout, whose messages are HTML markup.
pub fn sandbox_with_snapshot() -> Sandbox {
    let meta = |name: &str, created: &str| -> Value {
        json!({"name": name, "namespace": "shop", "uid": name, "resourceVersion": "1", "creationTimestamp": format!("2026-03-02T{created}:00Z")})
    };
    let mut set = meta("web-2", "09:30");
    set["ownerReferences"] =
        json!([{"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "controller": true}]);
    set["annotations"] = json!({"deployment.kubernetes.io/revision": "2"});
    let unavailable = json!({"type": "Available", "status": "False", "message": MARKUP, "lastTransitionTime": "2026-03-02T09:35:00Z"});
    let items = json!([
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": meta("web", "08:00"), "status": {"conditions": [unavailable]}},
        {"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": set},
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": meta("<b onclick=x>\"", "08:00")},
        {"apiVersion": "v1", "kind": "Event", "metadata": meta("web.1", "09:10"), "type": "Warning", "reason": "Failed", "message": MARKUP,
         "lastTimestamp": "2026-03-02T09:10:00Z", "involvedObject": {"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "shop", "name": "web"}},
    ]);
    let sandbox = Sandbox::new();
    sandbox.write("all.json", json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string());
    sandbox
}

#[test]
fn a_snapshot_gets_an_inferred_timeline_in_which_markup_stays_text() {
    let Some(browser) = Browser::start() else { return };
    let sandbox = sandbox_with_snapshot();
    let served = Served::start(sandbox.command("serve -f all.json --captured-at 2026-03-02T10:00:00Z"));
    browser.open(served.timeline());
    browser.wait_for_text("#notices", "inferred");
    browser.wait_for_text("#detail", MARKUP);
    lanes(&browser, &["web", "<b onclick=x>\"", "web-2"]);
    assert_eq!(browser.texts("#lane-0 .band.failing.inferred").len(), 1);
    for (mark, words) in
        [("rollout", "ReplicaSet web-2, revision 2"), ("warning", "Failed: <img"), ("condition", "Available=False")]
    {
        browser.click(&format!("#lane-0 .mark.{mark}"), "");
        browser.wait_for_text("#detail .field", words);
        browser.wait_for_text("#detail", "inferred from a field");
    }
    browser.click(".lane .name", "onclick");
    browser.wait_for_text("#detail h2", "onclick");
    assert_eq!(browser.texts("body img, body script, [onclick]").len(), 0);
    assert_eq!(browser.errors(), json!([]));
}
