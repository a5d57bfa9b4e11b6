//! The documents that `report` writes.

use std::os::unix::fs::PermissionsExt;

use super::page::captures::{self, MARKUP};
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
    assert!(period.contains("| Node serving-c | added by machine-controller |"), "{period}");
    assert!(sandbox.output("report --store store -o markdown").contains("## 6 findings\n"));

    sandbox.write("report.html", "readable by all");
    sandbox.output(&format!("report {id} --store store --out report.html"));
    assert_eq!(sandbox.path("report.html").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn markdown_names_its_cluster_and_capture_keeps_markup_as_text_and_speaks_of_no_timeline() {
    let sandbox = Sandbox::new();
    let markdown = sandbox.output(&format!("report {} -o markdown", captures::snapshot(&sandbox)));
    assert!(markdown.contains("- **Cluster:** cluster ID c-1\n- **Capture:** all.json\n"), "{markdown}");
    assert!(markdown.contains(r"\<img src=x onerror=alert(1)\>\<script\>") && !markdown.contains(MARKUP), "{markdown}");
    assert!(!markdown.to_lowercase().contains("timeline"), "{markdown}");
}

#[test]
fn a_period_before_a_snapshot_has_only_what_had_begun_by_then() {
    let sandbox = Sandbox::new();
    let source = captures::snapshot(&sandbox);
    let until = |time: &str| sandbox.run(&format!("report {source} --until 2026-03-02T{time}:00Z -o markdown"));

    let during = until("09:40").stdout;
    assert!(during.contains("## Failing at 2026-03-02T09:40:00Z, inferred\n"), "{during}");
    assert!(during.contains("at least 1 failing") && during.contains("Deployment shop/web"), "{during}");
    assert!(!during.contains("Node late"), "{during}");
    let before = until("09:20").stdout;
    assert!(before.contains("Health: unknown") && !before.contains("Deployment shop/web"), "{before}");
    assert!(until("06:00").stderr.contains("no object is older than 2026-03-02T08:00:00Z"));
}

#[test]
fn a_report_of_one_namespace_says_what_it_hides() {
    let sandbox = Sandbox::new();
    let report = sandbox.output(&format!("report {} -n other -o markdown", captures::snapshot(&sandbox)));
    assert!(report.contains("- **Filter:** only the namespace other\n"), "{report}");
    assert!(report.contains("the filter hides 2 failures") && !report.contains("shop/web"), "{report}");
}
