//! `verify` passes an intact store, and fails one that was damaged, truncated or forged.

use std::fs;

use driftlog_engine::{Decision, Entry, Input, Notice};
use driftlog_replay::{Verified, verify};
use driftlog_store::{Head, Store};

use crate::support::Folder;
use crate::support::incident;
use crate::support::segmented_store::{SegmentedStore, entries_of, filler};

fn entries() -> Vec<Entry> {
    entries_of(&(incident::template() + &filler("10", 10..22)))
}

impl SegmentedStore {
    fn verify(&self, expected: Option<Head>) -> Verified {
        verify(&Store::open(&self.folder.path("store")).unwrap(), expected).unwrap()
    }

    fn failure(&self, expected: Option<Head>) -> String {
        self.verify(expected).failure.map(|failure| failure.message).unwrap_or_default()
    }
}

fn forge_message(entries: &mut [Entry]) -> u64 {
    let mut numbered = entries.iter_mut().flat_map(|entry| (entry.batch.end()..).zip(&mut entry.decisions));
    let first_finding = numbered.find_map(|(seq, decision)| match decision {
        Decision::Finding(finding) => Some((seq, finding)),
        _ => None,
    });
    let (seq, finding) = first_finding.unwrap();
    finding.message = "all is well".into();
    seq
}

#[test]
fn an_intact_store_passes_with_every_head_that_it_has_had() {
    let entries = entries();
    let records = entries.last().unwrap().end() - 1;
    let decisions = entries.iter().map(|it| it.decisions.len() as u64).sum();
    let stored = SegmentedStore::new(entries);
    let verified = stored.verify(None);
    assert_eq!(
        (verified.head, verified.records, verified.decisions),
        (stored.heads.last().copied(), records, decisions)
    );
    for head in &stored.heads {
        assert_eq!(stored.failure(Some(*head)), "", "{head}");
    }
}

#[test]
fn an_import_passes() {
    let folder = Folder::new();
    let head = folder.import(&incident::capture(&folder)).unwrap().head;
    assert_eq!(SegmentedStore { folder, heads: Vec::new() }.failure(Some(head)), "");
}

#[test]
fn a_changed_byte_fails_and_names_its_segment() {
    let stored = SegmentedStore::new(entries());
    for path in stored.segments() {
        let original = fs::read(&path).unwrap();
        for at in (0..5).map(|step| step * (original.len() - 1) / 4) {
            let mut changed = original.clone();
            changed[at] ^= 1;
            fs::write(&path, changed).unwrap();
            assert!(stored.failure(None).contains(path.to_str().unwrap()), "byte {at} of {}", path.display());
        }
        fs::write(&path, original).unwrap();
    }
}

#[test]
fn any_removed_segment_fails() {
    let stored = SegmentedStore::new(entries());
    for path in stored.segments() {
        fs::rename(&path, stored.folder.path("aside")).unwrap();
        assert!(stored.failure(None).contains("missing"), "{}", path.display());
        fs::rename(stored.folder.path("aside"), &path).unwrap();
    }
    for path in stored.segments() {
        fs::remove_file(path).unwrap();
    }
    assert_eq!(stored.failure(None), "the store has no log: its segments are gone");
}

#[test]
fn a_forged_decision_fails_at_its_record_although_the_chain_holds() {
    let mut changed = entries();
    let record = forge_message(&mut changed);
    let message = SegmentedStore::new(changed).failure(None);
    assert!(message.starts_with(&format!("record {record}: finding ")), "{message}");
    assert!(message.contains(r#"has "all is well" at finding.message"#), "{message}");

    let opens = |entry: &Entry| matches!(entry.decisions.first(), Some(Decision::Finding(_)));
    let timer = entries().iter().position(|entry| entry.batch.inputs.is_empty() && opens(entry)).unwrap();
    let mut removed = entries();
    let mut added = entries();
    added.last_mut().unwrap().decisions = removed.remove(timer).decisions;
    assert!(SegmentedStore::new(removed).failure(None).ends_with("at 2026-03-02T09:12:00Z is missing before it"));
    assert!(SegmentedStore::new(added).failure(None).ends_with("does not follow from the inputs"));
}

#[test]
fn decisions_of_another_version_of_a_rule_are_counted_apart() {
    let made_by_older = |rule: &str| {
        let mut entries = entries();
        forge_message(&mut entries);
        let Input::Notice(notice) = &mut entries[0].batch.inputs[0] else { panic!("a log opens with a notice") };
        let Notice::Started(started) = &mut **notice else { panic!("that notice is the start") };
        started.program = "0.0.1".into();
        started.rules.insert(rule.into(), 0);
        SegmentedStore::new(entries).verify(None)
    };
    let verified = made_by_older("storage-endpoint");
    let all = Vec::from_iter(entries().into_iter().flat_map(|entry| entry.decisions));
    let decisions = all.iter().filter(|decision| decision.rule() == "storage-endpoint").count() as u64;
    assert_eq!(verified.other_versions, [("storage-endpoint version 0 in driftlog 0.0.1".into(), decisions)].into());
    assert_eq!((verified.decisions, verified.failure.is_none()), (all.len() as u64 - decisions, true));
    assert!(made_by_older("mirror-overrides").failure.is_some(), "the other rules are still checked");
}

#[test]
fn an_expected_head_catches_a_log_that_was_cut_or_rewritten() {
    let stored = SegmentedStore::new(entries());
    let head = stored.heads.last().copied();
    let mut cut = entries();
    let mut rewritten = entries();
    cut.pop();
    rewritten.last_mut().unwrap().batch.time = crate::support::template::at("11:00");
    for (entries, words) in [(cut, "it was cut"), (rewritten, "it was rewritten")] {
        let other = SegmentedStore::new(entries);
        assert_eq!(other.failure(None), "");
        assert!(other.failure(head).contains(words), "{words}");
    }
}
