//! What other settings would have added, dropped or moved.

use driftlog_replay::{Recording, backtest};

use crate::incident;
use crate::rig::{Folder, clock};

/// Each shift as `recorded > tested`, and how many findings and remedies stay.
fn shifts(recording: &Recording, yaml: &str) -> (Vec<String>, usize) {
    let (result, _) = backtest(recording, incident::settings(yaml), None).unwrap();
    let findings = result.findings.iter().map(|shift| {
        [&shift.recorded, &shift.tested].map(|side| side.as_ref().map(|finding| clock(finding.opened_at.unwrap())))
    });
    let remedies = result.remedies.iter().map(|shift| {
        [&shift.recorded, &shift.tested]
            .map(|side| side.as_ref().map(|(it, mode)| format!("{mode} {}", clock(it.decided_at))))
    });
    let shifts = findings.chain(remedies).map(|sides| sides.map(|side| side.unwrap_or("none".into())).join(" > "));
    (shifts.collect(), result.same_findings + result.same_remedies)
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
            assert_eq!(shifts(&recording, yaml), (expected.iter().map(|it| it.to_string()).collect(), same), "{yaml}");
        }
    }
}

#[test]
fn a_shorter_grace_adds_a_finding_in_the_quiet_end_of_a_capture() {
    let start: String = incident::template().lines().take(4).map(|line| format!("{line}\n")).collect();
    let end = r#"{"time": "2026-03-02T09:11:30Z", "type": "BOOKMARK", "notice": "end", "object": {}}"#;
    let folder = Folder::new();
    let (found, _) = shifts(&folder.capture("in", &(start + end)).into(), "rules: {storage-endpoint: {grace: 1m}}");
    assert_eq!(found, ["none > 09:11", "none > observe 09:11"]);
}
