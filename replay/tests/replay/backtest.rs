//! A backtest shows the findings and remedies that other settings would have added, dropped or moved.

use driftlog_replay::{Recording, backtest};

use crate::support::incident;
use crate::support::{Folder, clock};

/// Each difference as `recorded > tested`, and the number of findings and remedies that are the same.
fn diffs(recording: &Recording, yaml: &str) -> (Vec<String>, usize) {
    let (result, _) = backtest(recording, incident::settings(yaml), None).unwrap();
    let findings = result.findings.iter().map(|diff| {
        [&diff.recorded, &diff.tested].map(|side| side.as_ref().map(|finding| clock(finding.opened_at.unwrap())))
    });
    let remedies = result.remedies.iter().map(|diff| {
        [&diff.recorded, &diff.tested]
            .map(|side| side.as_ref().map(|(it, mode)| format!("{mode} {}", clock(it.decided_at))))
    });
    let diffs = findings.chain(remedies).map(|sides| sides.map(|side| side.unwrap_or("none".into())).join(" > "));
    (diffs.collect(), result.same_findings + result.same_remedies)
}

#[test]
fn findings_and_remedies_stay_move_or_drop() {
    let cases: [(&str, &[&str], usize); 5] = [
        ("mode: observe", &[], 2),
        ("mode: enforce", &["observe 09:12 > enforce 09:12"], 1),
        ("rules: {storage-endpoint: {grace: 5m}}", &["09:12 > 09:15", "observe 09:12 > observe 09:15"], 0),
        ("rules: {storage-endpoint: {grace: 1h}}", &["09:12 > none", "observe 09:12 > none"], 0),
        ("rules: {storage-endpoint: {mode: \"off\"}}", &["09:12 > none", "observe 09:12 > none"], 0),
    ];
    let folder = Folder::new();
    folder.import(&incident::capture(&folder)).unwrap();
    for recording in [folder.store(), incident::capture(&folder).into()] {
        for (yaml, expected, same) in cases {
            assert_eq!(diffs(&recording, yaml), (expected.iter().map(|it| it.to_string()).collect(), same), "{yaml}");
        }
    }
}

#[test]
fn a_shorter_grace_adds_a_finding_after_the_last_event_of_a_capture() {
    let start: String = incident::template().lines().take(4).map(|line| format!("{line}\n")).collect();
    let end = r#"{"time": "2026-03-02T09:11:30Z", "type": "BOOKMARK", "notice": "end", "object": {}}"#;
    let folder = Folder::new();
    let (found, _) = diffs(&folder.capture("in", &(start + end)).into(), "rules: {storage-endpoint: {grace: 1m}}");
    assert_eq!(found, ["none > 09:11", "none > observe 09:11"]);
}
