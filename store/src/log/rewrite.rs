//! Writes a store's whole log anew. An import does this, since its captures may be older than the existing records.

use std::path::Path;

use driftlog_engine::State;

use super::header::list_segments;
use super::replacement::{recover_replacement, replace_log};
use super::segment_writer::SegmentWriter;
use crate::disk::DiskPath;
use crate::folder::names;
use crate::folder::redaction_key::RedactionKey;
use crate::views::rows::{LogEnd, RowWriter};
use crate::{Head, Origin, Result, Store, StoreLock, Tuning, Writer};

/// A new log that is written beside the old one. Readers see the old log until [`Rewrite::finish`] swaps the two.
/// Dropping a `Rewrite` before that leaves the store as it was.
pub struct Rewrite {
    dir: DiskPath,
    /// A new key is saved only with the new log, so that a lost key can still be restored after a failed rewrite.
    key: RedactionKey,
    /// Appends to the new log, which starts empty.
    pub writer: Writer,
}

impl Rewrite {
    /// Locks the store and starts the new log. Also returns the existing store, if there is one, to read the old log.
    pub fn begin(dir: &Path, origin: Origin, tuning: Tuning) -> Result<(Rewrite, Option<Store>)> {
        let dir = DiskPath::local(dir);
        let (lock, key) = StoreLock::acquire_without_saving_key(dir.clone(), origin, None)?;
        let new_log = dir.join(names::NEW_LOG);
        new_log.remove()?;
        let segment = SegmentWriter::start(&new_log, &lock.manifest, 1, Head::default(), &State::default(), tuning)?;
        let writer = Writer::new(&lock, tuning, segment);
        let existing = Store::open(&dir).ok();
        Ok((Rewrite { dir, key, writer }, existing))
    }

    /// Replaces the old log with the new one, and returns the new head. A crash leaves one of the two, complete.
    pub fn finish(mut self) -> Result<Head> {
        self.replace_log()
    }

    /// Like [`Rewrite::finish`], and also stores the views. `state` is the state after the last entry.
    pub fn finish_with_views(mut self, state: &State) -> Result<Head> {
        let head = self.replace_log()?;
        let newest = list_segments(&self.dir.join(names::LOG)).ok().and_then(|mut segments| segments.pop());
        if let Some(log_end) = newest.and_then(|newest| LogEnd::of(newest.number, &newest.path).ok())
            && let Some(mut rows) = RowWriter::for_store(&self.dir)
        {
            rows.save(state, head, log_end, u64::MAX);
        }
        Ok(head)
    }

    fn replace_log(&mut self) -> Result<Head> {
        let head = self.writer.end_block()?;
        self.key.save(&self.dir)?;
        self.writer.manifest().write_if_new(&self.dir)?;
        self.dir.join(names::CHECKPOINT).remove()?;
        self.dir.join(names::ROWS).remove()?;
        replace_log(&self.dir)?;
        Ok(head)
    }
}

impl Drop for Rewrite {
    /// Removes the unfinished log, or the old one that was replaced. If that fails, the next rewrite removes it.
    fn drop(&mut self) {
        _ = recover_replacement(&self.dir);
        _ = self.dir.join(names::NEW_LOG).remove();
    }
}
