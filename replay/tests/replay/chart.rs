//! The lanes of a chart agree with the health report, and put each rollout at its own time.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use driftlog_engine::{ObjectKey, Span, Time, health};
use driftlog_replay::{Chart, Lane, MarkKind, ObjectStatus, Recording, ReplayStep, Scan};
use serde::Deserialize;
use serde_json::json;

use crate::support::outage::{Cluster, Step};
use crate::support::{Folder, captures, clock, shared};

fn chart_of(recording: &Recording) -> Chart {
    let mut chart = Chart::default();
    chart.extend(recording, None).unwrap();
    chart
}

/// Compares the two after each entry, and returns how many failures it compared.
fn assert_lanes_agree_with_health(recording: &Recording, name: &str) -> usize {
    let mut reported = BTreeMap::<Time, BTreeSet<ObjectKey>>::new();
    let visit = |step: ReplayStep| {
        if let ReplayStep::Entry(_, state) = step {
            let failures = health(state, state.time()).ailments;
            let objects = failures.iter().flat_map(|it| it.symptoms.iter().map(|(key, _)| key).chain([&it.owner]));
            reported.insert(state.time(), objects.cloned().collect());
        }
        Ok(())
    };
    recording.read(Scan::default(), visit).unwrap();

    let chart = chart_of(recording);
    for (time, expected) in &reported {
        let failing = chart.lanes().iter().filter(|(_, lane)| {
            let observed = lane.marks().iter().filter(|mark| mark.time <= *time && !mark.is_inferred);
            observed.rev().find_map(|mark| mark.standing) == Some(ObjectStatus::Failing)
        });
        assert_eq!(&BTreeSet::from_iter(failing.map(|(key, _)| key.clone())), expected, "{name} at {time}");
    }
    if let Some(failing) = reported.values().flatten().next() {
        assert_a_narrow_chart_has_the_same_lanes(recording, &chart, failing);
    }
    reported.values().map(BTreeSet::len).sum()
}

fn assert_a_narrow_chart_has_the_same_lanes(recording: &Recording, whole: &Chart, object: &ObjectKey) {
    let before_all = whole.span().unwrap().0 - Span::seconds(1);
    let mut narrow = Chart::around(std::slice::from_ref(object), recording, before_all).unwrap();
    narrow.extend(recording, None).unwrap();
    let is_near = |key: &ObjectKey| key.namespace.is_empty() || key.namespace == object.namespace;
    let describe = |(key, lane): (&ObjectKey, &Lane)| format!("{key} {:?}", lane.marks());
    let expected = Vec::from_iter(whole.lanes().iter().filter(|(key, _)| is_near(key)).map(describe));
    assert_eq!(Vec::from_iter(narrow.lanes().iter().map(describe)), expected);
}

#[test]
fn a_lane_is_failing_exactly_when_health_says_so() {
    #[derive(Deserialize)]
    struct Outage {
        name: String,
        #[serde(default)]
        given: Step,
        steps: Vec<Step>,
    }

    let mut compared = 0;
    for file in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/replay/outages").read_dir().unwrap() {
        let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
        for Outage { name, given, steps } in serde_saphyr::from_str::<Vec<Outage>>(&text).unwrap() {
            let folder = Folder::new();
            let stream = folder.write("watch.jsonl", Cluster::play(&given, &steps, Span::minutes(10)).stream);
            compared += assert_lanes_agree_with_health(&captures([stream]).into(), &name);
        }
    }
    assert!(compared > 100, "only {compared} failures were compared");

    for name in ["captures/support-bundle.tar.gz", "captures/must-gather.tar.gz"] {
        if let Some(path) = shared(name) {
            assert!(assert_lanes_agree_with_health(&captures([path]).into(), name) > 0);
        }
    }
}

/// The rollouts on the lane of the Deployment, after events of its ReplicaSets and pods. Each event has its time, the
/// object's kind and name, when that was created, and for a ReplicaSet its revisions.
fn rollouts(events: &[(&str, &str, &str, &[&str])]) -> Vec<String> {
    let time = |clock: &str| format!("2026-03-02T{clock}:00Z");
    let lines = events.iter().enumerate().map(|(index, (seen, object, created, revisions))| {
        let (kind, name) = object.split_once(' ').unwrap();
        let (api_version, owner) = match kind {
            "Pod" => ("v1", ["ReplicaSet", name.rsplit_once('-').unwrap().0]),
            _ => ("apps/v1", ["Deployment", "web"]),
        };
        let annotations = revisions.split_last().map(|(revision, earlier)| {
            json!({"deployment.kubernetes.io/revision": revision, "deployment.kubernetes.io/revision-history": earlier.join(",")})
        });
        let metadata = json!({
            "namespace": "shop", "name": name, "uid": name, "resourceVersion": (index + 1).to_string(),
            "creationTimestamp": time(created), "annotations": annotations,
            "ownerReferences": [{"apiVersion": "apps/v1", "kind": owner[0], "name": owner[1], "controller": true}],
        });
        let object = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata});
        format!("{}\n", json!({"time": time(seen), "type": "MODIFIED", "object": object}))
    });
    let folder = Folder::new();
    let chart = chart_of(&captures([folder.write("watch.jsonl", String::from_iter(lines))]).into());
    let marks = chart.lanes().values().flat_map(|lane| lane.marks()).filter(|mark| mark.kind == MarkKind::Rollout);
    marks.map(|mark| format!("{} {}", &clock(mark.time)[..5], mark.note.as_deref().unwrap())).collect()
}

#[test]
fn a_recorded_rollback_is_a_rollout_of_its_own() {
    let found = rollouts(&[
        ("09:00", "ReplicaSet web-a", "08:00", &["1"]),
        ("09:10", "ReplicaSet web-b", "09:10", &["2"]),
        ("09:20", "ReplicaSet web-a", "08:00", &["1", "3"]),
    ]);
    let expected = [
        "08:00 ReplicaSet web-a, revision 1",
        "09:10 ReplicaSet web-b, revision 2",
        "09:20 ReplicaSet web-a, revision 3",
    ];
    assert_eq!(found, expected);
}

#[test]
fn an_earlier_rollback_is_dated_by_its_pods_unless_they_ran_throughout() {
    let with_pod_from = |created| {
        rollouts(&[
            ("09:00", "ReplicaSet web-a", "08:00", &["1", "3"]),
            ("09:00", "ReplicaSet web-b", "08:10", &["2"]),
            ("09:01", "Pod web-a-1", created, &[]),
        ])
    };
    let created = ["08:00 ReplicaSet web-a, revision 1", "08:10 ReplicaSet web-b, revision 2"];
    assert_eq!(with_pod_from("08:00"), created);
    assert_eq!(with_pod_from("08:30"), [&created[..], &["08:30 ReplicaSet web-a, revision 3"]].concat());
}
