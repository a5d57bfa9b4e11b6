//! The sled database in `views/`. Everything in it is derived from the log, so it is deleted on any doubt.

pub(crate) mod checkpoint;

use std::fs::{File, TryLockError};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::{Duration, Instant};

use driftlog_engine::Ledger;

use self::checkpoint::{CheckpointPosition, RestartCheckpoint, StoredValues};
use crate::codec::encoder::Slot;
use crate::disk::DiskPath;

const CACHE_BYTES: u64 = 1 << 20;
const SLED_SEGMENT_BYTES: usize = 64 << 10;
/// sled frees little disk space, so the database is recreated when it exceeds twice its contents by this much.
const MAX_WASTE_BYTES: u64 = 1 << 20;
const SLED_OVERHEAD_BYTES: u64 = 512 << 10;

/// Why the views cannot be used. This is only logged, since the log has everything that they have.
pub(crate) type ViewsError = Box<dyn std::error::Error>;

/// The writer's handle on the database. The database is opened on first use.
pub(crate) struct Views {
    dir: DiskPath,
    db: Option<sled::Db>,
    /// What the database holds of the restart checkpoint.
    checkpoint: StoredValues,
}

impl Views {
    pub fn new(dir: DiskPath) -> Views {
        Views { dir, db: None, checkpoint: StoredValues::default() }
    }

    fn db(&mut self) -> Result<sled::Db, ViewsError> {
        if let Some(db) = &self.db {
            return Ok(db.clone());
        }
        self.dir.create_dir()?;
        wait_for_sled_lock(&self.dir);
        let config = sled::Config::new()
            .path(&self.dir.path)
            .cache_capacity(CACHE_BYTES)
            .segment_size(SLED_SEGMENT_BYTES)
            .flush_every_ms(None);
        // sled can panic on a damaged folder.
        let db = catch_unwind(AssertUnwindSafe(|| config.open())).map_err(|_| "sled cannot open the folder")??;
        self.db = Some(db.clone());
        Ok(db)
    }

    /// The size of the folder on disk.
    pub fn size(&self) -> u64 {
        self.dir.size()
    }

    /// The most disk space that the folder takes during a save, given the size of a checkpoint in the log.
    pub fn space_needed(checkpoint_bytes: u64) -> u64 {
        4 * checkpoint_bytes + MAX_WASTE_BYTES + SLED_OVERHEAD_BYTES
    }

    /// Closes the database and deletes its folder.
    pub fn discard(&mut self) {
        self.db = None;
        self.checkpoint = StoredValues::default();
        if let Err(error) = self.dir.remove() {
            tracing::warn!("{error}");
        }
    }

    pub fn load_checkpoint(&mut self) -> Result<RestartCheckpoint, ViewsError> {
        if !self.dir.exists() {
            return Err("they are missing".into());
        }
        let db = self.db()?;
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
        let db = self.db()?;
        db.apply_batch(batch)?;
        db.flush()?;
        Ok(())
    }
}

/// sled's threads can hold its file lock for a moment after this process has dropped the database.
fn wait_for_sled_lock(dir: &Path) {
    let Ok(file) = File::open(dir.join("db")) else { return };
    let deadline = Instant::now() + Duration::from_secs(2);
    while matches!(file.try_lock(), Err(TryLockError::WouldBlock)) && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(5));
    }
}
