//! `rows/position.json`, which ties the stored rows to a point in the log.
//!
//! It is a plain file so that a reader can tell that the rows are outdated without opening sled, which writes to its
//! folder even for a read.

use std::collections::BTreeMap;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::SystemTime;

use driftlog_engine::{StateSummary, View};
use serde::{Deserialize, Serialize};

use crate::Head;
use crate::codec::record::to_json;
use crate::disk::DiskPath;
use crate::views::ViewsError;

const FILE: &str = "position.json";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RowsPosition {
    pub version: u32,
    pub head: Head,
    pub log_end: LogEnd,
    pub checksums: BTreeMap<View, u64>,
    pub summary: StateSummary,
}

/// Identifies the newest segment's file cheaply. Any append, truncation, edit or replacement changes it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct LogEnd {
    segment: u64,
    length: u64,
    /// These are the checksum of the last frame.
    last_bytes: Vec<u8>,
    /// `None` on a simulated disk.
    modified: Option<SystemTime>,
}

impl LogEnd {
    pub fn of(segment: u64, path: &DiskPath) -> std::io::Result<LogEnd> {
        Ok(LogEnd {
            segment,
            length: path.size(),
            last_bytes: path.disk.read_end(path, 4)?,
            modified: path.disk.is_local().then(|| path.metadata()?.modified()).transpose()?,
        })
    }
}

/// The position's own checksum is in the file with it, because nothing else would show damage to the summary.
#[derive(Serialize, Deserialize)]
struct Checked<'a> {
    crc32: u32,
    #[serde(borrow)]
    position: &'a serde_json::value::RawValue,
}

impl RowsPosition {
    pub fn read(rows_dir: &Path) -> Result<RowsPosition, ViewsError> {
        let json = std::fs::read(rows_dir.join(FILE))?;
        let Checked { crc32, position } = serde_json::from_slice(&json)?;
        if crc32fast::hash(position.get().as_bytes()) != crc32 {
            return Err("their position is damaged".into());
        }
        let position: RowsPosition = serde_json::from_slice(position.get().as_bytes())?;
        if position.version != View::VERSION {
            return Err("another version of driftlog wrote them".into());
        }
        Ok(position)
    }

    /// Replaces the file atomically. It is not synced: if a power cut loses it, readers compute the rows from the log.
    pub fn write(&self, rows_dir: &Path) -> Result<(), ViewsError> {
        let position = serde_json::value::to_raw_value(self)?;
        let json = to_json(&Checked { crc32: crc32fast::hash(position.get().as_bytes()), position: &position });

        let temporary = rows_dir.join(FILE).with_extension("tmp");
        std::fs::File::options()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .open(&temporary)?
            .write_all(&json)?;
        Ok(std::fs::rename(temporary, rows_dir.join(FILE))?)
    }
}
