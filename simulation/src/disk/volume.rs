//! A file system in memory. It knows both what programs see, and what would survive a power cut.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use fastrand::Rng;

use crate::Tally;
use crate::random::RngExt;

/// Far smaller than a real sector, because the simulation's frames are small too.
const SECTOR: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Node {
    Folder,
    /// An index into [`Volume::files`].
    File(usize),
}

#[derive(Clone, Default)]
pub struct File {
    pub bytes: Vec<u8>,
    /// How many of the bytes are durable.
    pub synced: usize,
    /// After a failed fsync Linux still lets programs read these bytes, but never writes them to the disk.
    pub never_written: Option<Range<usize>>,
}

/// What one operation did to the names of one folder. It survives whole or not at all.
type Edit = Vec<(PathBuf, Option<Node>)>;
type Names = BTreeMap<PathBuf, Node>;

#[derive(Clone, Default)]
pub struct Volume {
    pub files: Vec<File>,
    /// The paths that programs see.
    pub names: Names,
    /// The paths that are sure to survive a power cut.
    durable: Names,
    unsynced: Vec<Edit>,
}

fn apply(names: &mut Names, edit: &Edit) {
    for (path, node) in edit {
        match node {
            Some(node) => names.insert(path.clone(), *node),
            None => names.remove(path),
        };
    }
}

impl Volume {
    pub fn edit(&mut self, edit: Edit) {
        apply(&mut self.names, &edit);
        self.unsynced.push(edit);
    }

    pub fn sync_folder(&mut self, folder: &Path) {
        for edit in self.unsynced.extract_if(.., |edit| edit[0].0.parent() == Some(folder)) {
            apply(&mut self.durable, &edit);
        }
    }

    /// The path itself, and everything below it.
    pub fn under(&self, path: &Path) -> impl Iterator<Item = (&PathBuf, &Node)> {
        self.names.range(path.to_owned()..).take_while(move |(name, _)| name.starts_with(path))
    }

    pub fn size(&self, path: &Path) -> Option<u64> {
        let bytes = |node: &Node| if let Node::File(file) = node { self.files[*file].bytes.len() as u64 } else { 0 };
        self.names.contains_key(path).then(|| self.under(path).map(|(_, node)| bytes(node)).sum())
    }

    /// Any of the unsynced names may survive, and any part of the unsynced bytes.
    pub fn cut_power(&mut self, rng: &mut Rng, tally: &mut Tally) {
        for edit in std::mem::take(&mut self.unsynced) {
            if rng.bool() { apply(&mut self.durable, &edit) } else { tally.count("disk: name change lost") }
        }
        for file in self.files.iter_mut().filter(|file| file.bytes.len() > file.synced) {
            let start = file.synced;
            let cut = start + rng.index(file.bytes.len() - start);
            let fault = rng.pick(&[
                "disk: write lost",
                "disk: write torn",
                "disk: zero-filled",
                "disk: reordered",
                "disk: write kept",
            ]);
            match fault {
                "disk: write lost" => file.bytes.truncate(start),
                "disk: write torn" => file.bytes.truncate(cut),
                "disk: zero-filled" => file.bytes[cut..].fill(0),
                "disk: reordered" => {
                    for sector in file.bytes[start..].chunks_mut(SECTOR) {
                        if rng.one_in(4) {
                            sector.fill(0);
                        }
                    }
                }
                _ => {}
            }
            tally.count(fault);
            file.synced = file.bytes.len();
        }
        self.keep_only_synced();
    }

    /// The worst power cut: all that was not synced is lost.
    pub fn keep_only_synced(&mut self) {
        for file in &mut self.files {
            file.bytes.truncate(file.synced);
            if let Some(range) = file.never_written.take() {
                for byte in file.bytes.iter_mut().take(range.end).skip(range.start) {
                    *byte = 0;
                }
            }
        }
        self.unsynced.clear();
        self.names.clear();
        // A file whose folder was lost is lost too.
        for (path, node) in &self.durable {
            if path.parent().is_some_and(|folder| folder == Path::new("/") || self.names.contains_key(folder)) {
                self.names.insert(path.clone(), *node);
            }
        }
        self.durable = self.names.clone();
    }
}
