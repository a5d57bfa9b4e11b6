//! `findings` and `explain` skip most segments, and answer as if they had read them all.

use driftlog_engine::{Finding, Noise, Remedy, Time};
use driftlog_replay::{Recording, Report, Revision, Scan, current_findings, explain};

use crate::support::segmented_store::{SegmentedStore, entries_of, filler};
use crate::support::{Folder, incident};

/// A fault that is resolved, and one that stays open, with several segments before, between and after them.
fn template() -> String {
    let incident = incident::template();
    let fault = incident.lines().nth(3).unwrap();
    let second_fault = fault.replace("09:10", "11:00").replace("cluster 4", "cluster 8").replace("=new", "=newer");
    [&filler("08", 10..40), "\n", &incident, &filler("10", 10..40), "\n", &second_fault, &filler("11", 10..40)].concat()
}

fn at(clock: &str) -> Option<Time> {
    Some(format!("2026-03-02T{clock}:00Z").parse().unwrap())
}

fn current(recording: &Recording, until: Option<Time>) -> (Vec<Finding>, Vec<Remedy>, usize, u64, Option<Time>) {
    let (current, result) = current_findings(recording, until).unwrap();
    let findings = current.report.findings().into_iter().cloned().collect();
    let remedies = current.report.remedies().into_iter().cloned().collect();
    (findings, remedies, current.resolved.len(), result.events, result.first)
}

#[test]
fn the_current_findings_are_those_of_the_whole_history() {
    let store = SegmentedStore::new(entries_of(&template()));
    assert!(store.segments().len() > 6);
    let folder = Folder::new();
    let capture = folder.capture("in", &template()).into();
    for (until, open, resolved) in [(at("08:30"), 0, 0), (at("09:15"), 1, 0), (at("10:30"), 0, 1), (None, 1, 1)] {
        let answer = current(&store.folder.store(), until);
        assert_eq!((answer.0.len(), answer.2), (open, resolved));
        assert_eq!(answer, current(&capture, until));
    }
}

#[test]
fn an_explanation_is_that_of_the_whole_history() {
    let store = SegmentedStore::new(entries_of(&template()));
    let folder = Folder::new();
    let capture: Recording = folder.capture("in", &template()).into();
    let (report, _) = Report::of(&capture, Scan::default()).unwrap();
    let ids = report.findings().into_iter().map(|it| &it.id).chain(report.remedies().into_iter().map(|it| &it.id));
    let ids = Vec::from_iter(ids);
    assert_eq!(ids.len(), 4);
    for id in ids {
        let [skipping, whole] = [&store.folder.store(), &capture].map(|recording| {
            let (it, result) = explain(recording, id.as_str()).unwrap();
            let describe = |revision: &Revision| (revision.seq, revision.time, revision.changes(Noise::Hidden));
            let began = Vec::from_iter(it.began.iter().map(describe));
            let cited = Vec::from_iter(it.cited.values().map(|revision| (revision.seq, revision.object.clone())));
            assert!(!began.is_empty() && !cited.is_empty());
            (it.finding, it.remedies, it.settings, began, cited, result.events, result.first)
        });
        assert_eq!(skipping, whole);
    }
}

#[test]
fn only_damage_to_a_segment_that_the_answer_rests_on_is_met() {
    let store = SegmentedStore::new(entries_of(&template()));
    let recording = store.folder.store();
    let before = current(&recording, None);
    let damage = |index: usize| {
        let segment = &store.segments()[index];
        let mut bytes = std::fs::read(segment).unwrap();
        bytes[700] ^= 1;
        std::fs::write(segment, bytes).unwrap();
    };
    let damage_met = || {
        let explained = explain(&recording, before.0[0].id.as_str()).unwrap().1;
        [current_findings(&recording, None).unwrap().1.damage.len(), explained.damage.len()]
    };

    damage(0);
    assert_eq!((damage_met(), current(&recording, None)), ([0, 0], before.clone()));
    damage(store.segments().len() - 1);
    assert!(damage_met().iter().all(|met| *met > 0));
    assert_eq!(current(&recording, None).0, before.0);
}
