//! An export gives back what went in, and any part of it replays to the same findings.

use driftlog_engine::{Finding, Kind, KindName, Scope, Span, Time};
use driftlog_replay::{ExportFilter, Recording};
use serde_json::Value;

use crate::support::incident::{self, FINDING};
use crate::support::template::{at, expand};
use crate::support::{Folder, Replayed, captures, exported, shared, summary_of};

fn filter(since: Option<Time>, namespace: &str, kind: &str) -> ExportFilter {
    let mut filter = ExportFilter::default();
    filter.since = since;
    if !namespace.is_empty() {
        filter.namespaces.push(namespace.into());
    }
    if !kind.is_empty() {
        filter.kinds.push(KindName::new(kind));
    }
    filter
}

#[test]
fn a_stream_comes_back_line_for_line() {
    let folder = Folder::new();
    let bookmark = r#"{"time": "2026-03-02T09:40:00.000007Z", "type": "BOOKMARK",
        "object": {"apiVersion": "v1", "kind": "Pod", "metadata": {"resourceVersion": "9"}}}"#;
    let repeats = "<09:31 MODIFIED Widget w 8 spec.ratio=0.1 spec.big=18446744073709551615 spec.text=é>\n".repeat(2);
    let text = expand(&format!("{}\n{repeats}{bookmark}", incident::template()));
    folder.import(&captures([folder.write("in", &text)])).unwrap();
    let values =
        |text: &str| serde_json::Deserializer::from_str(text).into_iter().map(Result::unwrap).collect::<Vec<Value>>();
    assert_eq!(values(&exported(&folder.store(), &ExportFilter::default())), values(&text));
}

#[test]
fn a_period_starts_with_the_state_then_and_lasts_to_its_end() {
    let folder = Folder::new();
    folder.import(&incident::capture(&folder)).unwrap();
    for recording in [folder.store(), incident::capture(&folder).into()] {
        let mut period = filter(Some(at("09:11")), "", "");
        period.until = Some(at("09:14"));
        let replayed = Replayed::of(folder.export(&recording, &period)).unwrap();
        assert_eq!(
            replayed.events,
            ["09:11 Added Pod bank/db 3", "09:11 Added Pod shop/web 2", "09:11 Added Config cluster 4"]
        );
        assert_eq!(replayed.findings(), [FINDING.replace("resolved", "open")]);
    }
}

#[test]
fn objects_that_a_filter_leaves_out_do_not_count_as_absent() {
    let folder = Folder::new();
    let read = |namespace, kind| {
        Replayed::of(folder.export(&incident::capture(&folder).into(), &filter(None, namespace, kind))).unwrap()
    };
    let shop = read("shop", "");
    assert_eq!(shop.events, ["09:00 Added Pod shop/web 2", "09:15 Modified Pod shop/web 5"]);
    assert_eq!(shop.covers, ["Pod in shop"]);
    assert!(shop.result.skipped.iter().any(|skipped| skipped.rule == "storage-endpoint"));
    let registry = read("", "configs.imageregistry");
    assert_eq!((registry.events.len(), registry.findings()), (3, vec![FINDING.into()]));
}

/// Exports by the namespace, kind and times of each finding, and checks that each export replays to the same findings.
/// Returns the number of exports.
fn check_findings(recording: &Recording) -> usize {
    let folder = Folder::new();
    let whole = Replayed::of(recording.clone()).unwrap();
    let mut compared = 0;
    for finding in whole.report.findings() {
        let key = &finding.subject.key;
        let first_seen = finding.first_seen;
        let times = [None, Some(first_seen), Some(first_seen + Span::seconds(1)), finding.opened_at];
        let filters = [("", ""), (&*key.namespace, ""), ("", &*key.kind.name), (&*key.namespace, &*key.kind.name)];
        for (since, (namespace, kind)) in times.into_iter().flat_map(|since| filters.map(|filter| (since, filter))) {
            let filter = filter(since, namespace, kind);
            let is_asked = |other: &&Finding| {
                let key = &other.subject.key;
                ["", &key.namespace].contains(&namespace)
                    && ["", &key.kind.name].contains(&kind)
                    && other.resolved_at.is_none_or(|resolved| Some(resolved) >= since)
            };
            let described = |replayed: &Replayed| {
                let asked = replayed.report.findings().into_iter().filter(is_asked);
                let mut described: Vec<_> =
                    asked.map(|it| (it.id.clone(), summary_of(it), it.message.clone(), it.resolved_at)).collect();
                described.sort();
                described
            };
            assert_eq!(
                described(&Replayed::of(folder.export(recording, &filter)).unwrap()),
                described(&whole),
                "{filter:?}"
            );
            compared += 1;
        }
    }
    compared
}

#[test]
fn any_part_of_an_incident_replays_to_the_same_findings() {
    let folder = Folder::new();
    assert_eq!(check_findings(&incident::capture(&folder).into()), 16);
}

#[test]
fn any_part_of_a_recorded_scenario_replays_to_the_same_findings() {
    let Some(scenarios) = shared("scenarios") else { return };
    let paths = scenarios.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let compared = paths.filter(|path| path.extension().is_some_and(|end| end == "jsonl")).map(|path| {
        let folder = Folder::new();
        println!("{}", path.display());
        folder.import(&captures([path])).unwrap();
        check_findings(&folder.store())
    });
    assert!(compared.sum::<usize>() > 200);
}

#[test]
fn stopping_the_daemon_does_not_make_a_rule_count_as_skipped() {
    let folder = Folder::new();
    let notice = |clock: &str, notice: &str| {
        format!(r#"{{"time": "{}", "type": "BOOKMARK", "notice": {notice}, "object": {{}}}}"#, at(clock))
    };
    let coverage = |change: &str| {
        let scope = Scope::new(Kind::of("imageregistry.operator.openshift.io/v1", "Config"), None);
        format!(r#"{{"sight": {{"scope": {}, "sight": {change}}}}}"#, serde_json::json!(scope))
    };
    let lacks_config = |before_stop: &str| {
        let listed = notice("09:00", &coverage(r#"{"listed": {"apiVersion": "v1", "version": "1"}}"#));
        let stopped = notice("09:10", r#""stopped""#);
        let daemon =
            folder.capture("in", &format!("<09:00 ADDED Config cluster 1>\n{listed}\n{before_stop}\n{stopped}"));
        let replayed = Replayed::of(folder.export(&daemon.into(), &ExportFilter::default())).unwrap();
        assert!(replayed.result.caveats(|_| true)[0].starts_with("Config not watched since"));
        replayed.result.skipped.iter().any(|skipped| skipped.rule == "storage-endpoint")
    };
    assert!(!lacks_config(""));
    assert!(lacks_config(&notice("09:05", &coverage(r#"{"forbidden": {"message": "no"}}"#))));
}
