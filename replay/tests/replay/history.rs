//! The state at a moment, the versions of an object, and what changed between two moments.

use driftlog_engine::{KindName, Noise, Object};
use driftlog_replay::{Recording, Revision, Scan, changes_between, history};

use crate::support::incident;
use crate::support::segmented_store::{SegmentedStore, entries_of, filler};
use crate::support::template::at;
use crate::support::{Folder, clock};

/// A capture and the store that it is imported into, which must give the same answers.
fn both(folder: &Folder, template: &str) -> [Recording; 2] {
    let captures = folder.capture("in", template);
    folder.import(&captures).unwrap();
    [captures.into(), folder.store()]
}

fn describe(revision: &Revision) -> String {
    let flags = [(revision.is_first_seen(), "first seen"), (revision.is_recreated(), "recreated")];
    let words = flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| flag.to_owned());
    let fields = revision.changes(Noise::Hidden).into_iter().map(|change| change.path);
    let words = words.chain(revision.managers().iter().map(|name| format!("by {name}"))).chain(fields);
    format!("{} {:?} {}", clock(revision.time), revision.change, words.collect::<Vec<_>>().join(", ")).trim().into()
}

#[test]
fn each_version_has_its_writer_and_its_changed_fields() {
    let managed = |name: &str, time: &str| {
        format!(
            r#"metadata.managedFields=[{{"manager":"{name}","time":"{time}","fieldsV1":{{"f:spec":{{"f:replicas":{{}}}}}}}}]"#
        )
    };
    let helm = managed("helm", "2026-03-02T08:00:00Z");
    let kubectl = managed("kubectl", "2026-03-02T09:01:00Z");
    let template = format!(
        "<09:00 ADDED Deployment shop/web 1 spec.replicas=1 {helm}>\n\
         <09:00 ADDED Deployment bank/web 2 uid=other>\n\
         <09:01 MODIFIED Deployment shop/web 3 spec.replicas=2 {kubectl}>\n\
         <09:02 MODIFIED Deployment shop/web 4 spec.replicas=2 status.lastUpdateTime=now {kubectl}>\n\
         <09:03 DELETED Deployment shop/web 5 spec.replicas=2>\n\
         <09:04 ADDED Deployment shop/web 6 uid=b spec.replicas=2 {helm}>"
    );
    let folder = Folder::new();
    for recording in both(&folder, &template) {
        let of = |namespace, until| {
            history(&recording, &KindName::new("deploy"), namespace, "web", [None, until]).unwrap().0
        };
        let expected = [
            "09:00 Added first seen",
            "09:01 Modified by kubectl, spec.replicas",
            "09:02 Modified",
            "09:03 Deleted",
            "09:04 Added recreated, by helm, metadata.uid",
        ];
        assert_eq!(of(Some("shop"), None).values().flatten().map(describe).collect::<Vec<_>>(), expected);
        assert_eq!(of(None, Some(at("09:01"))).values().map(Vec::len).collect::<Vec<_>>(), [1, 2]);
    }
}

/// Pod `web` is created, deleted and recreated, with segments of other events and a gap in between.
fn sparse_history() -> String {
    let gap = r#"{"time": "2026-03-02T10:30:00Z", "type": "ERROR", "object": {"code": 410}}"#;
    [
        "<08:00 ADDED Pod shop/other 1>",
        &filler("08", 10..30),
        "\n<09:00 ADDED Pod shop/web 2>",
        &filler("09", 10..30),
        "\n<10:00 DELETED Pod shop/web 3>",
        &filler("10", 10..30),
        "\n",
        gap,
        &filler("10", 35..55),
        "\n<11:00 ADDED Pod shop/web 4 uid=b>\n<11:01 MODIFIED Pod shop/web 5 uid=b spec.nodeName=a>",
        &filler("11", 10..30),
    ]
    .concat()
}

#[test]
fn a_period_of_history_does_not_depend_on_where_segments_begin() {
    let folder = Folder::new();
    let stored = SegmentedStore::new(entries_of(&sparse_history()));
    assert!(stored.segments().len() > 10);
    let [whole, segmented] = [folder.capture("in", &sparse_history()).into(), stored.folder.store()];
    let answer = |recording: &Recording, period| {
        let (found, result) = history(recording, &KindName::new("pod"), Some("shop"), "web", period).unwrap();
        (Vec::from_iter(found.values().flatten().map(describe)), result.caveats(|_| false))
    };
    let times = ["08:20", "09:00", "09:20", "10:00", "10:20", "10:32", "10:50", "11:00", "11:01", "11:20"];
    for period in times.map(|time| Some(at(time))).into_iter().flat_map(|it| [[it, None], [None, it]]) {
        assert_eq!(answer(&segmented, period), answer(&whole, period), "{period:?}");
    }
    assert!(answer(&segmented, [Some(at("10:50")), None]).0[0].contains("recreated"));
    assert!(answer(&segmented, [None, Some(at("10:32"))]).1[0].contains("falls in a gap"));
}

#[test]
fn a_history_says_when_any_segment_is_missing() {
    let stored = SegmentedStore::new(entries_of(&sparse_history()));
    let segments = stored.segments();
    let aside = stored.folder.path("aside");
    for segment in &segments[..segments.len() - 1] {
        std::fs::rename(segment, &aside).unwrap();
        let (_, result) = history(&stored.folder.store(), &KindName::new("pod"), None, "web", [None; 2]).unwrap();
        assert!(result.damage_warnings().any(|warning| warning.contains("are missing")), "{}", segment.display());
        std::fs::rename(&aside, segment).unwrap();
    }
}

#[test]
fn a_manager_that_lost_a_field_is_not_its_writer() {
    let owns =
        |name: &str, fields: &str| format!(r#"{{"manager":"{name}","fieldsV1":{{"f:spec":{{"f:list":{fields}}}}}}}"#);
    let both = r#"{"f:a":{},"f:b":{}}"#;
    let one = r#"{"f:a":{}}"#;
    let other = r#"{"f:b":{}}"#;
    let template = format!(
        "<09:00 ADDED Widget w 1 spec.list=[1] metadata.managedFields=[{}]>\n\
         <09:01 MODIFIED Widget w 2 spec.list=[2] metadata.managedFields=[{},{}]>",
        owns("creator", both),
        owns("creator", one),
        owns("editor", other)
    );
    let folder = Folder::new();
    let found =
        history(&folder.capture("in", &template).into(), &KindName::new("widget"), None, "w", [None; 2]).unwrap().0;
    assert_eq!(found.values().flatten().last().unwrap().managers(), ["editor"]);
}

#[test]
fn a_diff_has_both_ends_and_includes_objects_that_existed_only_in_between() {
    let folder = Folder::new();
    for recording in both(&folder, &incident::template()) {
        let between = |from, to: Option<&str>, kind: Option<&str>| -> Vec<String> {
            let found = changes_between(&recording, at(from), to.map(at), kind.map(KindName::new), |_| true).unwrap().0;
            let version = |side: &Option<std::sync::Arc<Object>>| {
                side.as_ref().map_or("-", |it| it.resource_version()).to_owned()
            };
            found
                .iter()
                .map(|(key, it)| format!("{key} {} to {} in {}", version(&it.before), version(&it.after), it.events))
                .collect()
        };
        assert_eq!(
            between("09:00", None, None),
            ["Pod bank/db - to - in 2", "Pod shop/web 2 to 5 in 1", "Config cluster 1 to 6 in 2"]
        );
        assert_eq!(between("09:05", Some("09:10"), None), ["Config cluster 1 to 4 in 1"]);
        assert_eq!(
            between("08:00", Some("09:05"), Some("po")),
            ["Pod bank/db - to 3 in 1", "Pod shop/web - to 2 in 1"]
        );
        assert_eq!(between("09:30", None, None), [""; 0]);
    }
}

#[test]
fn an_answer_outside_of_the_history_or_in_a_gap_says_so() {
    let template = "[<Pod shop/a 1>]\n<09:00 MODIFIED Pod shop/a 2>\n<09:10 MODIFIED Pod shop/a 3>\n\
        {\"time\": \"2026-03-02T09:12:00Z\", \"type\": \"ERROR\", \"object\": {\"code\": 410}}\n<09:20 DELETED Pod shop/a 4>";
    let expected = [
        ("07:00", "", "is before the history, which starts at 2026-03-02T08:00:00Z"),
        ("08:00", "1", ""),
        ("08:30", "1", "(a snapshot shows one moment only)"),
        ("09:05", "2", ""),
        (
            "09:15",
            "3",
            "falls in a gap from 2026-03-02T09:12:00Z to 2026-03-02T09:20:00Z (the watch ended with error 410",
        ),
        ("09:20", "", ""),
        ("10:00", "", "is after the history, which ends at 2026-03-02T09:20:00Z"),
    ];
    let folder = Folder::new();
    for recording in both(&folder, template) {
        for (time, version, caveat) in expected {
            let result = recording.state(Scan::state_at(Some(at(time)))).unwrap();
            let found: String = result.state.objects().map(|it| it.object.resource_version()).collect();
            let caveats = result.caveats(|_| true).concat();
            assert_eq!((&*found, caveats.is_empty()), (version, caveat.is_empty()), "{time}: {caveats}");
            assert!(caveats.contains(caveat), "{time}: {caveats}");
        }
    }
}
