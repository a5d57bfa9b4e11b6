use std::os::unix::fs::PermissionsExt;

use driftlog_tests::Browser;
use serde_json::json;

use super::timeline::{MARKUP, desk_with_snapshot};
use super::{Desk, items};

#[test]
fn a_report_tells_a_finding_with_its_evidence_or_a_period_with_its_findings() {
    let desk = Desk::new();
    desk.output("demo --store store");
    let findings = desk.json("findings --all --store store");
    let finding = items(&findings["findings"]).iter().find(|it| it["reason"] == "NodeUnlabelled").unwrap();
    let id = finding["id"].as_str().unwrap();

    let story = desk.output(&format!("report {id} --store store -o markdown"));
    for part in [
        "# NodeUnlabelled on HostedCluster clusters/east\n",
        "- **Fault:**",
        "```diff\n+ metadata.labels",
        "name: serving-c",
    ] {
        assert!(story.contains(part), "{part}: {story}");
    }
    let (from, to) = (finding["since"].as_str().unwrap(), finding["resolvedAt"].as_str().unwrap());
    let period = desk.output(&format!("report --since {from} --until {to} --store store -o markdown"));
    assert!(period.contains("## 1 finding\n") && period.contains(&format!("| {id} | critical |")), "{period}");
    assert!(desk.output("report --store store -o markdown").contains("## 5 findings\n"));

    desk.write("report.html", "readable by all");
    desk.output(&format!("report {id} --store store --out report.html"));
    assert_eq!(desk.path("report.html").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_report_loads_nothing_and_keeps_markup_as_text() {
    let desk = desk_with_snapshot();
    let markdown = desk.output("report -f all.json --captured-at 2026-03-02T10:00:00Z -o markdown");
    assert!(markdown.contains(r"\<img src=x onerror=alert(1)\>\<script\>"), "{markdown}");

    let Some(browser) = Browser::start() else { return };
    desk.output("report -f all.json --captured-at 2026-03-02T10:00:00Z --out report.html");
    browser.open(&format!("file://{}", desk.path("report.html").display()));
    browser.wait_for_text("body", MARKUP);
    browser.wait_for_text("body", "This is one snapshot");
    assert_eq!(browser.texts(".lane .band.failing.inferred").len(), 1);
    assert_eq!(browser.texts("script, link, [src], [href], [onclick]").len(), 0);
    assert_eq!(browser.errors(), json!([]));
}
