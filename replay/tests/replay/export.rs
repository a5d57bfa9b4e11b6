//! An export gives back what went in, and any part of it replays to the same findings.

use driftlog_engine::{Finding, Kind, Scope, Span, Time};
use driftlog_replay::{ExportFilter, KindName, Recording};
use serde_json::Value;

use crate::incident::{self, FINDING};
use crate::rig::{Folder, Outcome, brief, captures, exported, shared};
use crate::template::{at, expand};

fn extent(since: Option<Time>, namespace: &str, kind: &str) -> ExportFilter {
    let mut extent = ExportFilter::default();
    extent.since = since;
    extent.namespaces.extend((!namespace.is_empty()).then(|| namespace.into()));
    extent.kinds.extend((!kind.is_empty()).then(|| KindName::new(kind)));
    extent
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
        let mut period = extent(Some(at("09:11")), "", "");
        period.until = Some(at("09:14"));
        let outcome = Outcome::of(folder.export(&recording, &period)).unwrap();
        assert_eq!(
            outcome.events,
            ["09:11 Added Pod bank/db 3", "09:11 Added Pod shop/web 2", "09:11 Added Config cluster 4"]
        );
        assert_eq!(outcome.findings(), [FINDING.replace("resolved", "open")]);
    }
}

#[test]
fn filters_leave_out_the_rest_and_do_not_call_it_absent() {
    let folder = Folder::new();
    let read = |namespace, kind| {
        Outcome::of(folder.export(&incident::capture(&folder).into(), &extent(None, namespace, kind))).unwrap()
    };
    let shop = read("shop", "");
    assert_eq!(shop.events, ["09:00 Added Pod shop/web 2", "09:15 Modified Pod shop/web 5"]);
    assert_eq!(shop.covers, ["Pod in shop"]);
    assert!(shop.reached.skipped.iter().any(|skipped| skipped.rule == "storage-endpoint"));
    let registry = read("", "configs.imageregistry");
    assert_eq!((registry.events.len(), registry.findings()), (3, vec![FINDING.into()]));
}

/// Exports around each finding by namespace, kind and time. Returns how many exports it compared.
fn check_findings(recording: &Recording) -> usize {
    let (folder, whole) = (Folder::new(), Outcome::of(recording.clone()).unwrap());
    let mut compared = 0;
    for finding in whole.report.findings() {
        let (key, first_seen) = (&finding.subject.key, finding.first_seen);
        let times = [None, Some(first_seen), Some(first_seen + Span::seconds(1)), finding.opened_at];
        let filters = [("", ""), (&*key.namespace, ""), ("", &*key.kind.name), (&*key.namespace, &*key.kind.name)];
        for (since, (namespace, kind)) in times.into_iter().flat_map(|since| filters.map(|filter| (since, filter))) {
            let extent = extent(since, namespace, kind);
            let is_asked = |other: &&Finding| {
                let key = &other.subject.key;
                ["", &key.namespace].contains(&namespace)
                    && ["", &key.kind.name].contains(&kind)
                    && other.resolved_at.is_none_or(|resolved| Some(resolved) >= since)
            };
            let told = |outcome: &Outcome| {
                let asked = outcome.report.findings().into_iter().filter(is_asked);
                let mut told: Vec<_> =
                    asked.map(|it| (it.id.clone(), brief(it), it.message.clone(), it.resolved_at)).collect();
                told.sort();
                told
            };
            assert_eq!(told(&Outcome::of(folder.export(recording, &extent)).unwrap()), told(&whole), "{extent:?}");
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
fn so_does_any_part_of_the_recorded_scenarios() {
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
fn a_stopped_daemon_lacks_only_what_it_lacked_while_it_ran() {
    let folder = Folder::new();
    let notice = |clock: &str, notice: &str| {
        format!(r#"{{"time": "{}", "type": "BOOKMARK", "notice": {notice}, "object": {{}}}}"#, at(clock))
    };
    let sight = |sight: &str| {
        let scope = Scope::new(Kind::of("imageregistry.operator.openshift.io/v1", "Config"), None);
        format!(r#"{{"sight": {{"scope": {}, "sight": {sight}}}}}"#, serde_json::json!(scope))
    };
    let lacks_config = |before_stop: &str| {
        let listed = notice("09:00", &sight(r#"{"listed": {"apiVersion": "v1", "version": "1"}}"#));
        let stopped = notice("09:10", r#""stopped""#);
        let daemon =
            folder.capture("in", &format!("<09:00 ADDED Config cluster 1>\n{listed}\n{before_stop}\n{stopped}"));
        let outcome = Outcome::of(folder.export(&daemon.into(), &ExportFilter::default())).unwrap();
        assert!(outcome.reached.caveats(|_| true)[0].starts_with("Config not watched since"));
        outcome.reached.skipped.iter().any(|skipped| skipped.rule == "storage-endpoint")
    };
    assert!(!lacks_config(""));
    assert!(lacks_config(&notice("09:05", &sight(r#"{"forbidden": {"message": "no"}}"#))));
}
