//! Each segment has a summary of its decisions, whether it was saved with one or not.

use std::collections::BTreeSet;
use std::path::Path;

use driftlog_engine::{Decision, Entry, Id};
use driftlog_store::{SegmentSummary, Store};

use crate::history::{History, read_all, segments, small};

fn summaries(dir: &Path) -> Option<Vec<SegmentSummary>> {
    Store::open(dir).unwrap().summaries().unwrap()
}

/// Checks the summaries against the entries that they are of.
fn check(dir: &Path) {
    let summaries = summaries(dir).unwrap();
    let (entries, _) = read_all(dir);
    assert_eq!(summaries.len(), segments(dir).len());
    assert!(summaries.iter().any(|summary| !summary.decided.is_empty()));
    for (index, summary) in summaries.iter().enumerate() {
        let end = summaries.get(index + 1).map_or(u64::MAX, |next| next.first_seq);
        let own = Vec::from_iter(entries.iter().filter(|entry| (summary.first_seq..end).contains(&entry.batch.seq)));
        let events = own.iter().flat_map(|entry| &entry.batch.inputs).filter(|input| input.as_event().is_some());
        assert_eq!(summary.events, events.count() as u64);
        assert_eq!(summary.to, own.last().map_or(summary.from, |entry| entry.batch.time));
        for entry in own {
            for id in lasting_ids(entry) {
                assert!(summary.decided[id].end >= entry.end(), "{id} in {summary:?}");
            }
        }
    }
}

/// The remedies and the findings that have opened. Only a pending finding may vanish from a summary.
fn lasting_ids(entry: &Entry) -> BTreeSet<&Id> {
    let ids = entry.decisions.iter().filter_map(|decision| match decision {
        Decision::Finding(finding) if finding.opened_at.is_some() => Some(&finding.id),
        Decision::Remedy(remedy) => Some(&remedy.id),
        _ => None,
    });
    ids.collect()
}

#[test]
fn every_sealed_segment_is_saved_with_its_summary() {
    let dir = History::new(1, 300).stored(small());
    check(dir.path());
    let saved = Store::open(dir.path()).unwrap().saved_summaries().unwrap();
    assert!(saved.len() > 2 && summaries(dir.path()).unwrap().starts_with(&saved));
}

#[test]
fn the_summaries_of_a_released_store_are_made_from_its_entries() {
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/store/format-1");
    assert_eq!(Store::open(&stored).unwrap().saved_summaries().unwrap(), []);
    check(&stored);
}

#[test]
fn a_store_with_a_missing_or_truncated_segment_has_no_summaries() {
    for is_missing in [true, false] {
        let dir = History::new(1, 300).stored(small());
        let second = &segments(dir.path())[1];
        let bytes = std::fs::read(second).unwrap();
        match is_missing {
            true => std::fs::remove_file(second).unwrap(),
            false => std::fs::write(second, &bytes[..bytes.len() / 2]).unwrap(),
        }
        assert_eq!(summaries(dir.path()), None);
    }
}
