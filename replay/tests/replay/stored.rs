//! A store of many small segments.

use std::ops::Range;
use std::path::PathBuf;

use driftlog_engine::{Entry, State};
use driftlog_replay::{Recording, ReplayStep, Scan};
use driftlog_store::{Head, Origin, Tuning, Writer};

use crate::rig::Folder;

/// An event each minute, with text that does not compress, so that segments fill.
pub fn filler(hour: &str, minutes: Range<u64>) -> String {
    let event = |minute| {
        let mut rng = fastrand::Rng::with_seed(minute);
        let text: String = std::iter::repeat_with(|| rng.alphabetic()).take(3000).collect();
        format!("\n<{hour}:{minute} MODIFIED Widget w {minute} status.text={text}>")
    };
    minutes.map(event).collect()
}

pub fn entries_of(template: &str) -> Vec<Entry> {
    let (folder, mut entries) = (Folder::new(), Vec::new());
    let keep = |moment: ReplayStep| {
        entries.extend(if let ReplayStep::Entry(entry, _) = moment { Some(entry.clone()) } else { None });
        Ok(())
    };
    Recording::from(folder.capture("in", template)).read(Scan::default(), keep).unwrap();
    entries
}

pub struct Stored {
    pub folder: Folder,
    /// After each entry.
    pub heads: Vec<Head>,
}

impl Stored {
    /// The writer computes a sound chain over whatever it is given.
    pub fn new(entries: Vec<Entry>) -> Stored {
        let (folder, mut tuning, mut state) = (Folder::new(), Tuning::default(), State::default());
        tuning.segment_bytes = 1;
        let (mut writer, _) = Writer::open(&folder.path("store"), Origin::Import, None, tuning).unwrap();
        let append = |mut entry: Entry| {
            entry.batch.seq = writer.next_seq();
            state.apply(&entry);
            writer.append(&entry, &state).unwrap();
            writer.commit().unwrap()
        };
        Stored { heads: entries.into_iter().map(append).collect(), folder }
    }

    pub fn segments(&self) -> Vec<PathBuf> {
        let mut paths: Vec<_> =
            self.folder.path("store/log").read_dir().unwrap().map(|it| it.unwrap().path()).collect();
        paths.sort();
        assert!(paths.len() >= 3, "{paths:?}");
        paths
    }
}
