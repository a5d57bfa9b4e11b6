//! The documents that `report` writes.

use std::os::unix::fs::PermissionsExt;

use driftlog_tests::Browser;
use serde_json::json;

use super::timeline::{MARKUP, sandbox_with_snapshot};
use super::{Sandbox, items};

#[test]
fn a_report_explains_a_finding_with_its_evidence_or_a_period_with_its_findings() {
    let sandbox = Sandbox::new();
    sandbox.output("demo --store store");
    let findings = sandbox.json("findings --all --store store");
    let finding = items(&findings["findings"]).iter().find(|it| it["reason"] == "NodeUnlabelled").unwrap();
    let id = finding["id"].as_str().unwrap();

    let explained = sandbox.output(&format!("report {id} --store store -o markdown"));
    for part in [
        "# NodeUnlabelled on HostedCluster clusters/east\n",
        "- **Fault:**",
        "```diff\n+ metadata.labels",
        "name: serving-c",
    ] {
        assert!(explained.contains(part), "{part}: {explained}");
    }
    let from = finding["since"].as_str().unwrap();
    let to = finding["resolvedAt"].as_str().unwrap();
    let period = sandbox.output(&format!("report --since {from} --until {to} --store store -o markdown"));
    assert!(period.contains("## 1 finding\n") && period.contains(&format!("| {id} | critical |")), "{period}");
    assert!(sandbox.output("report --store store -o markdown").contains("## 6 findings\n"));

    sandbox.write("report.html", "readable by all");
    sandbox.output(&format!("report {id} --store store --out report.html"));
    assert_eq!(sandbox.path("report.html").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_report_loads_nothing_and_keeps_markup_as_text() {
    let sandbox = sandbox_with_snapshot();
    let markdown = sandbox.output("report -f all.json --captured-at 2026-03-02T10:00:00Z -o markdown");
    assert!(markdown.contains(r"\<img src=x onerror=alert(1)\>\<script\>"), "{markdown}");

    let Some(browser) = Browser::start() else { return };
    sandbox.output("report -f all.json --captured-at 2026-03-02T10:00:00Z --out report.html");
    browser.open(&format!("file://{}", sandbox.path("report.html").display()));
    browser.wait_for_text("body", MARKUP);
    browser.wait_for_text("body", "This is one snapshot");
    assert_eq!(browser.texts(".lane .band.failing.inferred").len(), 1);
    assert_eq!(browser.texts("script, link, [src], [href], [onclick]").len(), 0);
    assert_eq!(browser.errors(), json!([]));
}
