//! Reads one stored view: from sled when no writer has it open, and otherwise through that writer.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use driftlog_engine::{Row, StateSummary, View, ViewRows};
use serde::{Deserialize, Serialize};

use super::position::{LogEnd, RowsPosition};
use super::{decode_key, encode_key, sled_folder};
use crate::codec::record::{from_bincode, to_bincode, to_json};
use crate::views::{ViewsError, database};
use crate::{Head, Store};

/// How long to wait for another reader to close sled. After that, folding the log is likely to be quicker.
const LOCK_WAIT: Duration = Duration::from_millis(100);
/// A read that overlaps a save finds a wrong checksum, and is tried again.
const ATTEMPTS: usize = 3;

/// The stored rows of one view, checked against their checksum.
#[derive(Debug)]
#[non_exhaustive]
pub struct StoredView {
    /// The rows.
    pub rows: ViewRows,
    /// The time of the rows, and which kinds were watched then.
    pub summary: StateSummary,
    /// The head of the log after the last entry that the rows include.
    pub head: Head,
}

/// Why stored rows cannot be used. Nothing is lost: [`ViewRows::compute`] gives the same rows from the log's state.
#[derive(Debug, thiserror::Error)]
#[error("the stored rows cannot be used: {0}")]
pub struct ViewUnavailable(String);

impl From<ViewsError> for ViewUnavailable {
    fn from(error: ViewsError) -> ViewUnavailable {
        ViewUnavailable(error.to_string())
    }
}

impl Store {
    /// Reads a view as of the end of the log, without folding the log.
    ///
    /// This fails while a writer has the store open; ask its [`ViewReader`] then. It also fails for an archive, for a
    /// copy, for another user's store, and for rows that are damaged or behind the log.
    pub fn read_view(&self, view: View) -> Result<StoredView, ViewUnavailable> {
        if self.visibility.is_some() {
            return Err(ViewUnavailable("the stored rows are of the whole cluster".into()));
        }
        let dir = self.dir.disk.rows_folder(&self.dir).ok_or(ViewUnavailable("the store is not a folder".into()))?;
        Ok(self.read_view_in(&dir, view)?)
    }

    fn read_view_in(&self, dir: &Path, view: View) -> Result<StoredView, ViewsError> {
        let position = RowsPosition::read(dir)?;
        let newest = self.segments()?.pop().ok_or("the log is missing")?;
        if LogEnd::of(newest.number, &newest.path)? != position.log_end {
            return Err("the log has changed since they were saved".into());
        }

        // sled creates files when it opens a folder. Root would leave some that the store's owner cannot replace.
        let sled_dir = sled_folder(dir, view);
        if sled_dir.join("db").metadata()?.uid() != rustix::process::geteuid().as_raw() {
            return Err("they belong to another user".into());
        }
        database::wait_for_lock(&sled_dir, LOCK_WAIT);
        let db = database::open(&sled_dir)?;
        read_tree(&db.open_tree(view.as_str())?, view, position)
    }
}

/// Reads the views of a store that a [`Writer`](crate::Writer) has open, from any thread and without delaying it.
#[derive(Clone, Default)]
pub struct ViewReader(Arc<Mutex<Option<OpenRows>>>);

#[derive(Clone)]
pub(super) struct OpenRows {
    pub dir: PathBuf,
    pub trees: BTreeMap<View, sled::Tree>,
}

impl ViewReader {
    /// Reads a view as of the writer's last save. This fails before its first save, and once it is dropped.
    pub fn read(&self, view: View) -> Result<StoredView, ViewUnavailable> {
        let open = self.0.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let OpenRows { dir, trees } = open.ok_or(ViewUnavailable("the writer has not saved any".into()))?;
        let attempt = || read_tree(&trees[&view], view, RowsPosition::read(&dir)?);
        Ok((1..ATTEMPTS).fold(attempt(), |outcome, _| outcome.or_else(|_| attempt()))?)
    }

    pub(super) fn set(&self, open: Option<OpenRows>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = open;
    }
}

fn read_tree(tree: &sled::Tree, view: View, position: RowsPosition) -> Result<StoredView, ViewsError> {
    let scan = || -> Result<Vec<_>, ViewsError> {
        let mut rows = Vec::new();
        for pair in tree {
            let (key, row) = pair?;
            rows.push((decode_key(&key)?, Row::from_bytes(&row)));
        }
        Ok(rows)
    };
    // sled can panic on a damaged page.
    let rows = ViewRows::new(view, catch_unwind(AssertUnwindSafe(scan)).map_err(|_| "sled cannot read them")??);

    if position.checksums.get(&view) != Some(&rows.checksum()) {
        return Err("they do not have the checksum that was saved with them".into());
    }
    Ok(StoredView { rows, summary: position.summary, head: position.head })
}

/// A [`StoredView`] on its way from the daemon to a client.
#[derive(Serialize, Deserialize)]
struct Message<'a> {
    version: u32,
    head: Head,
    summary_json: &'a [u8],
    rows: Vec<(&'a [u8], &'a [u8])>,
}

impl StoredView {
    /// Encodes the view for another process.
    pub fn to_bytes(&self) -> Vec<u8> {
        let keys: Vec<Vec<u8>> = self.rows.iter().map(|(key, _)| encode_key(key)).collect();
        let rows = keys.iter().zip(self.rows.iter()).map(|(key, (_, row))| (key.as_slice(), row.as_bytes()));
        let summary_json = &to_json(&self.summary);
        to_bincode(&Message { version: View::VERSION, head: self.head, summary_json, rows: rows.collect() })
    }

    /// Decodes what [`StoredView::to_bytes`] gave for this view.
    pub fn from_bytes(view: View, bytes: &[u8]) -> Result<StoredView, ViewUnavailable> {
        let decode = || -> Result<StoredView, ViewsError> {
            let message: Message = from_bincode(bytes)?;
            if message.version != View::VERSION {
                return Err("another version of driftlog sent them".into());
            }
            let rows = message.rows.into_iter().map(|(key, row)| Ok((decode_key(key)?, Row::from_bytes(row))));
            Ok(StoredView {
                rows: ViewRows::new(view, rows.collect::<Result<Vec<_>, ViewsError>>()?),
                summary: serde_json::from_slice(message.summary_json)?,
                head: message.head,
            })
        };
        Ok(decode()?)
    }
}
