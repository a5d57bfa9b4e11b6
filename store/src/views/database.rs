//! Opens a sled database with the settings that suit a store.

use std::fs::{File, TryLockError};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::{Duration, Instant};

use super::ViewsError;

const CACHE_BYTES: u64 = 1 << 20;
const SLED_SEGMENT_BYTES: usize = 64 << 10;

/// Fails at once if the database is open elsewhere. Nothing reaches the disk until the caller flushes.
pub(super) fn open(dir: &Path) -> Result<sled::Db, ViewsError> {
    let config =
        sled::Config::new().path(dir).cache_capacity(CACHE_BYTES).segment_size(SLED_SEGMENT_BYTES).flush_every_ms(None);
    // sled can panic on a damaged folder.
    Ok(catch_unwind(AssertUnwindSafe(|| config.open())).map_err(|_| "sled cannot open the folder")??)
}

/// sled's threads can hold its file lock for a moment after the database was dropped.
pub(super) fn wait_for_lock(dir: &Path, limit: Duration) {
    let Ok(file) = File::open(dir.join("db")) else { return };
    let deadline = Instant::now() + limit;
    while matches!(file.try_lock(), Err(TryLockError::WouldBlock)) && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
}
