//! The lock that gives a store one writer at a time, and the checks that come with taking it.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::{Arc, Mutex};

use driftlog_engine::Redactor;

use super::names;
use super::redaction_key::RedactionKey;
use crate::disk::DiskPath;
use crate::error::IoContext;
use crate::log::replacement::recover_replacement;
use crate::{Cluster, Error, Manifest, Origin, Result, Store};

/// The exclusive right to write to a store.
///
/// [`Writer::open`](crate::Writer::open) takes the lock by itself and releases it with the writer. A daemon holds a
/// `StoreLock` instead, so that no other process gets in while it drops a failed writer and opens the next.
pub struct StoreLock {
    pub(crate) dir: DiskPath,
    pub(crate) manifest: Manifest,
    pub(crate) redactor: Redactor,
    pub(crate) guard: LockGuard,
}

/// The file stays locked until the last clone is dropped, or the process ends in any way.
/// The mutex is never taken: it only makes the guard `Sync`.
pub(crate) type LockGuard = Arc<Mutex<Box<dyn Send>>>;

impl StoreLock {
    /// Locks the store in `dir`, and creates the folder and the redaction key if they are missing.
    ///
    /// Fails if another process holds the lock, if the folder has other files, or if the store belongs to another
    /// origin or cluster.
    pub fn acquire(dir: &Path, origin: Origin, cluster: Option<Cluster>) -> Result<StoreLock> {
        StoreLock::acquire_at(DiskPath::local(dir), origin, cluster)
    }

    pub(crate) fn acquire_at(dir: DiskPath, origin: Origin, cluster: Option<Cluster>) -> Result<StoreLock> {
        let (lock, key) = StoreLock::acquire_without_saving_key(dir, origin, cluster)?;
        key.save(&lock.dir)?;
        if key.is_replacement() {
            tracing::warn!(
                "the store {} had lost its file `key`, so a new key was made: \
                 each redacted value will seem to change once, although the secret did not",
                lock.dir.display()
            );
        }
        Ok(lock)
    }

    /// The caller must save the key before any record that was redacted with it becomes part of the store.
    pub(crate) fn acquire_without_saving_key(
        dir: DiskPath,
        origin: Origin,
        cluster: Option<Cluster>,
    ) -> Result<(StoreLock, RedactionKey)> {
        // The first check leaves an unsuitable folder untouched. The second is under the lock, when no other process
        // can be creating the store.
        Manifest::for_writing(&dir, origin, cluster.clone())?;
        dir.create_dir()?;
        let guard = lock_file(&dir)?;
        let store = Store { manifest: Manifest::for_writing(&dir, origin, cluster)?, dir, visibility: None };

        recover_replacement(&store.dir)?;
        let key = RedactionKey::load(&store)?;
        Ok((StoreLock { dir: store.dir, manifest: store.manifest, redactor: key.redactor(), guard }, key))
    }

    /// Whether the lock still protects the store. It does not once someone has deleted the store's folder.
    pub fn is_held(&self) -> bool {
        self.dir.join(names::LOCK).exists()
    }
}

fn lock_file(dir: &DiskPath) -> Result<LockGuard> {
    let file = dir.join(names::LOCK);
    match dir.disk.lock(&file) {
        Err(error) if error.kind() == ErrorKind::WouldBlock => {
            let process = file.read(16).ok().and_then(|text| String::from_utf8(text).ok()?.parse::<u32>().ok());
            let holder = process.map_or(String::new(), |id| format!(" (process {id})"));
            Err(Error::Locked { dir: dir.path.clone(), holder })
        }
        locked => Ok(Arc::new(Mutex::new(locked.or_cannot("lock", &file)?))),
    }
}
