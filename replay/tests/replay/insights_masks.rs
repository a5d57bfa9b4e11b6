//! An Insights archive's masked values do not count as changes when another snapshot has the real values.

use driftlog_engine::{KindName, Noise};
use driftlog_replay::history;

use crate::support::template::expand;
use crate::support::{Folder, captures};

/// The paths that differ between the Node in a must-gather of 10:00 and in an Insights archive of this time.
fn changed_paths(insights_time: &str, masked_node: &str) -> Vec<String> {
    let folder = Folder::new();
    let node = "<Node n1 5 metadata.labels.region=eu-west-1 spec.providerID=aws://a-1 status.phase=Up>";
    folder.write("mg/timestamp", "2026-03-02 10:00:00 +0000 UTC");
    folder.write("mg/cluster-scoped-resources/core/nodes/n1.yaml", expand(node));
    let insights = format!("insights-2026-03-02-{insights_time}");
    folder.write(&format!("{insights}/config/node/n1.json"), expand(masked_node));
    let both = captures([folder.path("mg"), folder.path(&insights)]).into();
    let (found, _) = history(&both, &KindName::new("node"), None, "n1", [None; 2]).unwrap();
    found.values().flatten().flat_map(|revision| revision.changes(Noise::Hidden)).map(|change| change.path).collect()
}

#[test]
fn a_masked_copy_of_the_same_version_has_no_changes() {
    for time in ["090000", "110000"] {
        assert_eq!(changed_paths(time, "<Node n1 5 metadata.labels.region=xxxxxxxxx>"), [""; 0]);
    }
}

#[test]
fn another_version_differs_only_in_what_is_not_masked() {
    for (time, version) in [("090000", 4), ("110000", 6)] {
        let node =
            format!("<Node n1 {version} metadata.labels.region=xxxxxxxxx spec.providerID=xxx://x-x status.phase=Down>");
        assert_eq!(changed_paths(time, &node), ["status.phase"]);
    }
}

#[test]
fn a_mask_of_another_length_is_a_change() {
    let node = "<Node n1 6 metadata.labels.region=xxx spec.providerID=xxxxxxxxx status.phase=Up>";
    assert_eq!(changed_paths("110000", node), ["metadata.labels.region"]);
}
