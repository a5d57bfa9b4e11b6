//! The restart checkpoint: a copy of the state in sled, with which a restart reads only the end of the newest segment.

mod format;

use std::time::Duration;

use driftlog_engine::Ledger;
use format::StoredValues;
pub(crate) use format::{CheckpointPosition, RestartCheckpoint};

use super::{ViewsError, database};
use crate::codec::encoder::Slot;
use crate::disk::DiskPath;

const LOCK_WAIT: Duration = Duration::from_secs(2);
/// sled frees little disk space, so the database is recreated when it exceeds twice its contents by this much.
const MAX_WASTE_BYTES: u64 = 1 << 20;
const SLED_OVERHEAD_BYTES: u64 = 512 << 10;

/// The writer's handle on the database. The database is open only during a load or a save, because sled
/// would keep the checkpoint in memory.
pub(crate) struct CheckpointDb {
    dir: DiskPath,
    /// What the database holds of the restart checkpoint.
    checkpoint: StoredValues,
}

impl CheckpointDb {
    pub fn new(dir: DiskPath) -> CheckpointDb {
        CheckpointDb { dir, checkpoint: StoredValues::default() }
    }

    fn open(&self) -> Result<sled::Db, ViewsError> {
        self.dir.create_dir()?;
        database::wait_for_lock(&self.dir, LOCK_WAIT);
        database::open(&self.dir)
    }

    /// The size of the folder on disk.
    pub fn size(&self) -> u64 {
        self.dir.size()
    }

    /// The most disk space that the folder takes during a save, given the size of a checkpoint in the log.
    pub fn space_needed(checkpoint_bytes: u64) -> u64 {
        4 * checkpoint_bytes + MAX_WASTE_BYTES + SLED_OVERHEAD_BYTES
    }

    /// Deletes the database's folder.
    pub fn discard(&mut self) {
        self.checkpoint = StoredValues::default();
        if let Err(error) = self.dir.remove() {
            tracing::warn!("{error}");
        }
    }

    pub fn load_checkpoint(&mut self) -> Result<RestartCheckpoint, ViewsError> {
        if !self.dir.exists() {
            return Err("there is no restart checkpoint".into());
        }
        let db = self.open()?;
        self.checkpoint.load(&db)
    }

    pub fn save_checkpoint(
        &mut self,
        position: CheckpointPosition,
        ledger: &Ledger,
        slots: &[Option<Slot>],
    ) -> Result<(), ViewsError> {
        if self.size() > 2 * self.checkpoint.bytes() + MAX_WASTE_BYTES {
            self.discard();
        }
        let batch = self.checkpoint.update(position, ledger, slots)?;
        let db = self.open()?;
        db.apply_batch(batch)?;
        db.flush()?;
        Ok(())
    }
}
