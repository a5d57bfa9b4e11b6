//! Keeps the rows in sled equal to the views of the log's state, by writing only the rows that changed.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use driftlog_engine::{Entry, RowChange, State, StateSummary, View, ViewTracker};

use super::position::{LogEnd, RowsPosition};
use super::reader::{OpenRows, ViewReader};
use super::{encode_key, sled_folder};
use crate::Head;
use crate::disk::DiskPath;
use crate::views::{ViewsError, database};

/// This is enough for the empty databases and one save of a few rows.
const MIN_BYTES: u64 = 1 << 20;
/// sled frees little disk space, so the database is built anew once it is this many times the size of its rows.
const MAX_WASTE_FACTOR: u64 = 8;
/// Waste in a folder of less than this is not worth building it anew.
const LARGE_BYTES: u64 = 4 << 20;
/// Rows that outgrow their limit sooner than this after they were built are given up, and not built again and again.
const MIN_SAVES_BETWEEN_REBUILDS: u64 = 60;
/// A long save checks the folder's size after each so many rows.
const ROWS_PER_SIZE_CHECK: usize = 1000;

pub(crate) struct RowWriter {
    dir: DiskPath,
    /// Whether the folder counts towards the size of the store. On a simulated disk it does not.
    is_in_store: bool,
    phase: Phase,
    reader: ViewReader,
    /// The size of the folder after the last save.
    folder_bytes: u64,
}

enum Phase {
    /// The next save computes every row. Rows from an earlier run are not reused: finding out what each row reads
    /// takes computing it, and writing it then costs little more.
    Unbuilt,
    Built(Box<Tables>),
    /// A save failed under this size limit. No other is tried until the limit changes or the store is opened again.
    Failed {
        max_bytes: u64,
    },
}

struct Tables {
    tracker: ViewTracker,
    /// The databases, by folder. Their trees work only while these are open.
    _databases: BTreeMap<PathBuf, sled::Db>,
    trees: BTreeMap<View, sled::Tree>,
    /// The size of all keys and rows.
    row_bytes: u64,
    saves: u64,
}

impl RowWriter {
    /// Returns `None` for a store on a disk that has no place for sled.
    pub fn for_store(store_dir: &DiskPath) -> Option<RowWriter> {
        let dir = DiskPath::local(&store_dir.disk.rows_folder(store_dir)?);
        Some(RowWriter {
            folder_bytes: dir.size(),
            is_in_store: store_dir.disk.is_local(),
            dir,
            phase: Phase::Unbuilt,
            reader: ViewReader::default(),
        })
    }

    pub fn reader(&self) -> ViewReader {
        self.reader.clone()
    }

    /// The disk space to keep free for the rows, including their growth in the next save.
    pub fn space_needed(&self, max_bytes: u64) -> u64 {
        match self.phase {
            _ if !self.is_in_store => 0,
            _ if max_bytes < MIN_BYTES => self.folder_bytes,
            Phase::Failed { .. } => self.folder_bytes,
            Phase::Unbuilt | Phase::Built(_) => self.folder_bytes + MIN_BYTES,
        }
    }

    pub fn apply(&mut self, entry: &Entry) {
        if let Phase::Built(tables) = &mut self.phase {
            tables.tracker.apply(entry);
        }
    }

    /// Saves the rows of `state`, which must be the state at `head`, and committed. Returns how many rows it wrote.
    ///
    /// A failure is logged and removes the rows. It never stops the recording, since readers can fold the log.
    pub fn save(&mut self, state: &State, head: Head, log_end: LogEnd, max_bytes: u64) -> usize {
        let max_bytes = if self.is_in_store { max_bytes } else { u64::MAX };
        if matches!(self.phase, Phase::Failed { max_bytes: failed_at } if failed_at == max_bytes) {
            return 0;
        }
        if max_bytes < MIN_BYTES {
            self.discard(Phase::Failed { max_bytes });
            return 0;
        }

        let may_rebuild = matches!(&self.phase, Phase::Built(tables) if tables.saves >= MIN_SAVES_BETWEEN_REBUILDS);
        let mut attempt = || {
            let outcome = catch_unwind(AssertUnwindSafe(|| self.try_save(state, head, log_end.clone(), max_bytes)));
            outcome.unwrap_or_else(|_| Err("the save panicked".into()))
        };
        // A failed attempt leaves no tables, so the second one builds them anew, without sled's waste.
        let outcome = attempt().or_else(|error| if may_rebuild { attempt() } else { Err(error) });
        outcome.unwrap_or_else(|error| {
            tracing::warn!("cannot save the rows of the views, so `view` reads the log instead: {error}");
            self.discard(Phase::Failed { max_bytes });
            0
        })
    }

    fn try_save(&mut self, state: &State, head: Head, log_end: LogEnd, max_bytes: u64) -> Result<usize, ViewsError> {
        let mut tables = self.take_tables(state, max_bytes)?;
        let check_size = || match self.dir.size() {
            bytes if bytes > max_bytes => Err(format!("they take more than their share of maxSize, {max_bytes} bytes")),
            bytes => Ok(bytes),
        };

        let Tables { tracker, trees, row_bytes, saves, .. } = &mut *tables;
        *saves += 1;
        let mut written = 0;
        let mut changed_views = BTreeSet::new();
        for change in tracker.changes(state, state.time()) {
            changed_views.insert(change.view);
            *row_bytes = row_bytes.saturating_add_signed(write_row(&trees[&change.view], change)?);
            written += 1;
            if written % ROWS_PER_SIZE_CHECK == 0 {
                check_size()?;
            }
        }
        for view in changed_views {
            trees[&view].flush()?;
        }
        if written > 0 {
            self.folder_bytes = check_size()?;
        }

        let checksums = View::ALL.iter().map(|view| (*view, tracker.checksum(*view))).collect();
        let summary = StateSummary::of(state);
        RowsPosition { version: View::VERSION, head, log_end, checksums, summary }.write(&self.dir)?;

        self.reader.set(Some(OpenRows { dir: self.dir.path.clone(), trees: trees.clone() }));
        self.phase = Phase::Built(tables);
        Ok(written)
    }

    /// Returns the tables in use, or empty ones if there are none or they waste too much space.
    fn take_tables(&mut self, state: &State, max_bytes: u64) -> Result<Box<Tables>, ViewsError> {
        if let Phase::Built(tables) = std::mem::replace(&mut self.phase, Phase::Unbuilt) {
            let is_mostly_waste = self.folder_bytes > MAX_WASTE_FACTOR * tables.row_bytes + MIN_BYTES / 2;
            let is_large = self.folder_bytes > LARGE_BYTES.min(max_bytes / 2);
            if !(is_mostly_waste && is_large) {
                return Ok(tables);
            }
        }

        self.discard(Phase::Unbuilt);
        self.dir.create_dir()?;
        let tables = Tables::create(&self.dir, state)?;
        self.folder_bytes = self.dir.size();
        Ok(Box::new(tables))
    }

    fn discard(&mut self, next: Phase) {
        self.reader.set(None);
        self.phase = next;
        if let Err(error) = self.dir.remove() {
            tracing::warn!("{error}");
        }
        self.folder_bytes = self.dir.size();
    }
}

impl Drop for RowWriter {
    /// A reader that outlives the writer must not keep sled locked, nor answer with rows that no longer follow the log.
    fn drop(&mut self) {
        self.reader.set(None);
    }
}

impl Tables {
    fn create(rows_dir: &Path, state: &State) -> Result<Tables, ViewsError> {
        let mut databases = BTreeMap::new();
        let mut trees = BTreeMap::new();
        for view in View::ALL {
            let folder = sled_folder(rows_dir, *view);
            if !databases.contains_key(&folder) {
                databases.insert(folder.clone(), database::open(&folder)?);
            }
            trees.insert(*view, databases[&folder].open_tree(view.as_str())?);
        }
        for db in databases.values() {
            db.flush()?;
        }
        Ok(Tables { tracker: ViewTracker::new(View::ALL, state), _databases: databases, trees, row_bytes: 0, saves: 0 })
    }
}

/// Returns by how many bytes the tree's keys and rows grew.
fn write_row(tree: &sled::Tree, change: RowChange) -> sled::Result<i64> {
    let key = encode_key(&change.key);
    let size = |row: Option<&[u8]>| row.map_or(0, |row| (key.len() + row.len()) as i64);
    let new = change.row.as_ref().map(|row| row.as_bytes());
    let old = match new {
        Some(row) => tree.insert(key.as_slice(), row)?,
        None => tree.remove(&key)?,
    };
    Ok(size(new) - size(old.as_deref()))
}
