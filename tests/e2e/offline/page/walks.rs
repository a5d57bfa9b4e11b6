//! From the first screen to the cause, in one click. `DRIFTLOG_TEST_SCREENSHOTS=FOLDER` saves the manual's pictures.

use std::path::Path;

use driftlog_tests::{Browser, BrowserKind};
use serde_json::json;

use super::{Sandbox, assert_shows, captures, changed_lines, lane, open, open_demo, shared, wait_for_lanes};

in_each_browser!(the_node_incident_of_the_demo, a_crash_with_its_log_line, an_edited_config_map);

fn save_screenshot(browser: &Browser, name: &str) {
    let folder = std::env::var_os("DRIFTLOG_TEST_SCREENSHOTS").filter(|_| browser.kind == BrowserKind::Chromium);
    folder.iter().for_each(|folder| std::fs::write(Path::new(folder).join(name), browser.screenshot()).unwrap());
}

fn the_node_incident_of_the_demo(browser: &Browser) {
    let sandbox = Sandbox::new();
    let _served = open_demo(browser, &sandbox);
    assert_shows(
        browser,
        "#earlier-problems",
        &["Node serving-b deleted", "Node serving-c added by machine-controller"],
    );

    browser.click(".problem h3 a", "NodeUnlabelled");
    assert_shows(browser, "#cause", &["Node serving-c added by machine-controller", "Node serving-b deleted"]);
    assert!(changed_lines(browser, "#cause").contains(&"- hypershift.openshift.io/cluster: clusters-east".into()));
    assert_eq!(browser.texts("#chain .node.cause a"), ["serving-b", "serving-c"]);
    wait_for_lanes(browser, &["east", "serving-b", "serving-c", "serving-a"]);
    assert_shows(browser, "#commands", &["Guardrails", "applied (HTTP 200)"]);

    browser.click("#chain a", "serving-c");
    assert_shows(browser, "#detail", &["modified by driftlog"]);
    assert!(changed_lines(browser, "#detail").contains(&"+ hypershift.openshift.io/cluster-name: east".into()));
    assert_eq!(browser.errors(), json!([]));
}

fn a_crash_with_its_log_line(browser: &Browser) {
    let sandbox = Sandbox::new();
    browser.resize(1024, 768);
    let made_up = (captures::crash_after_rollback(&sandbox), "ops/backup", "serve", "4", "09:50:00");
    let velero = shared("support-bundle.tar.gz").map(|source| (source, "velero/velero", "server", "8", "00:58:08"));
    for (source, name, verb, revision, time) in [made_up].into_iter().chain(velero) {
        let _served = open(browser, &sandbox, &source);
        let error = format!("Error: unknown command \"{verb}-junk\"");
        let diff = [format!("- - {verb}"), format!("+ - {verb}-junk")];

        browser.click(".problem h3 a", name);
        assert_shows(browser, ".crash .log", &[&error]);
        browser.wait_until("document.querySelector('.log .error').getBoundingClientRect().bottom < innerHeight");
        assert_shows(browser, "#cause", &["modified by kubectl-edit", time]);
        assert_eq!(changed_lines(browser, "#cause"), diff);

        // The Deployment fails through its pod, and its rollout used an old ReplicaSet again.
        let deployment = lane(&format!("apps/Deployment/{name}"));
        browser.click(&format!("{deployment} .mark.rollout"), "");
        assert_shows(browser, "#detail", &[&format!("revision {revision}"), time, "by kubectl-edit"]);
        assert_eq!(changed_lines(browser, "#detail"), diff);
        assert_eq!(browser.texts(&format!("{deployment} .band.failing.inferred")).len(), 1);

        browser.click("#shortcuts a", "Logs");
        assert_shows(browser, "#detail .log", &[&error]);

        browser.fill("#text", &format!("{verb}-junk kubectl-edit"));
        assert_shows(browser, "#current", &[name]);
        assert_shows(browser, "#latest", &["modified by kubectl-edit", time]);
        assert_eq!(browser.errors(), json!([]));
    }
}

fn an_edited_config_map(browser: &Browser) {
    let sandbox = Sandbox::new();
    browser.resize(1440, 960);
    let outages = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/incidents/outages.jsonl.zst");
    let _served = open(browser, &sandbox, &format!("-f {}", outages.display()));
    assert_shows(browser, "#current", &["ConfigMap shop/web-settings modified by kubectl-edit"]);
    assert_shows(browser, "#latest", &["modified by autoscaler"]);
    save_screenshot(browser, "overview.png");

    browser.click(".problem h3 a", "shop/web");
    assert_shows(browser, "#cause", &["ConfigMap shop/web-settings modified by kubectl-edit"]);
    assert_eq!(changed_lines(browser, "#cause"), [r#"- POOL_SIZE: "20""#, r#"+ POOL_SIZE: "0""#]);
    assert_eq!(browser.texts("#chain .edge"), ["runs", "takes variables from"]);
    wait_for_lanes(browser, &["web", "web-769cd5ff7", "web-769cd5ff7-2rtsm", "web-769cd5ff7-k2qg4", "web-settings"]);
    assert_eq!(browser.texts(".lane.owned").len(), 3);
    // The recording goes on for twelve quiet minutes, which the lanes leave out.
    assert!(browser.texts("#ticks span").iter().all(|tick| tick.starts_with("19:14:")));
    save_screenshot(browser, "timeline.png");

    browser.click("#shortcuts a", "Events");
    assert_shows(browser, "#detail", &["BackOff: back-off 40s", "Pod web-769cd5ff7-2rtsm"]);
    browser.click("#inspector a", "Logs");
    assert_shows(browser, "#detail", &["no such log", "kubectl logs pod/web-769cd5ff7-2rtsm -n shop"]);

    browser.click("#pages a", "Changes");
    browser.fill("#text", "pool_size edit shop");
    assert_shows(browser, "#headline", &["2 changes up to"]);
    browser.click("#feed a", "shop/web-settings");
    assert_shows(browser, "#detail", &["modified by kubectl-edit", "record 425"]);

    browser.fill("#text", "shop");
    browser.click("#pages a", "Compare");
    browser.fill("#from", "2026-12-25 19:14:20");
    assert_shows(browser, "#health-changes", &["Began to fail", "Deployment shop/web"]);
    assert!(changed_lines(browser, "#differences").contains(&r#"+ POOL_SIZE: "0""#.into()));
    assert_eq!(browser.errors(), json!([]));
}
