//! Builds a store with many small segments.

use std::ops::Range;
use std::path::PathBuf;

use driftlog_engine::{Entry, State};
use driftlog_replay::{Recording, ReplayStep, Scan};
use driftlog_store::{Head, Origin, Tuning, Writer};

use crate::support::Folder;

/// A template with one event each minute. Its text does not compress, so it fills segments quickly.
pub fn filler(hour: &str, minutes: Range<u64>) -> String {
    let event = |minute| {
        let mut rng = fastrand::Rng::with_seed(minute);
        // Versions of one size could be a hot loop, on which that rule would keep notes.
        let length = 3000 + 50 * (minute as usize % 2);
        let text: String = std::iter::repeat_with(|| rng.alphabetic()).take(length).collect();
        format!("\n<{hour}:{minute} MODIFIED Widget w {minute} status.text={text}>")
    };
    minutes.map(event).collect()
}

pub fn entries_of(template: &str) -> Vec<Entry> {
    let folder = Folder::new();
    let mut entries = Vec::new();
    let keep = |step: ReplayStep| {
        if let ReplayStep::Entry(entry, _) = step {
            entries.push(entry.clone());
        }
        Ok(())
    };
    Recording::from(folder.capture("in", template)).read(Scan::default(), keep).unwrap();
    entries
}

pub struct SegmentedStore {
    pub folder: Folder,
    /// The head after each entry.
    pub heads: Vec<Head>,
}

impl SegmentedStore {
    /// The hash chain is valid whatever the entries are, so a test can forge them.
    pub fn new(entries: Vec<Entry>) -> SegmentedStore {
        let folder = Folder::new();
        let mut tuning = Tuning::default();
        let mut state = State::default();
        tuning.segment_bytes = 1;
        let (mut writer, _) = Writer::open(&folder.path("store"), Origin::Import, None, tuning).unwrap();
        let append = |mut entry: Entry| {
            entry.batch.seq = writer.next_seq();
            state.apply(&entry);
            writer.append(&entry, &state).unwrap();
            writer.commit().unwrap()
        };
        SegmentedStore { heads: entries.into_iter().map(append).collect(), folder }
    }

    pub fn segments(&self) -> Vec<PathBuf> {
        let mut paths: Vec<_> =
            self.folder.path("store/log").read_dir().unwrap().map(|it| it.unwrap().path()).collect();
        paths.sort();
        assert!(paths.len() >= 3, "{paths:?}");
        paths
    }
}
