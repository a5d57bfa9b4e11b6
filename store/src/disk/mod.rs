//! The store's access to files. All of it goes through [`Disk`], so that the simulation can lose, tear and refuse
//! writes, and so that an archive can be read like a folder.

mod local;
mod path;

use std::io;
use std::path::{Path, PathBuf};

pub(crate) use path::{DiskPath, NumberedFile};

/// A file system.
///
/// Nothing is durable until it is synced: a file's bytes by [`DiskFile::sync`], and its name by [`Disk::sync_dir`].
pub trait Disk: Send + Sync {
    /// Reads the start of a file, up to `limit` bytes.
    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>>;

    /// Lists the names in a folder.
    fn list(&self, dir: &Path) -> io::Result<Vec<String>>;

    /// The size in bytes of a file, or of everything in a folder. `None` if the path does not exist.
    fn size(&self, path: &Path) -> Option<u64>;

    /// Creates a folder and its parents. It is no error if the folder exists.
    fn create_dir(&self, dir: &Path) -> io::Result<()>;

    /// Creates an empty file, replacing any file of that name.
    fn create(&self, path: &Path) -> io::Result<Box<dyn DiskFile>>;

    /// Opens a file for appending, after truncating it to `length` and syncing it.
    fn resume(&self, path: &Path, length: u64) -> io::Result<Box<dyn DiskFile>>;

    /// Renames a file or a folder atomically, replacing any file named `to`.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;

    /// Removes a file, or a folder with everything in it.
    fn remove(&self, path: &Path) -> io::Result<()>;

    /// Makes the names in a folder durable.
    fn sync_dir(&self, dir: &Path) -> io::Result<()>;

    /// Reads the end of a file, up to `limit` bytes.
    fn read_end(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        let mut bytes = self.read(path, u64::MAX)?;
        Ok(bytes.split_off((bytes.len() as u64).saturating_sub(limit) as usize))
    }

    /// Locks a file until the result is dropped or the process ends. Fails with `WouldBlock` if it is locked already.
    fn lock(&self, _path: &Path) -> io::Result<Box<dyn Send>> {
        Ok(Box::new(()))
    }

    /// The size in bytes of the volume that holds a folder, if it is known.
    fn capacity(&self, _dir: &Path) -> Option<u64> {
        None
    }

    /// Whether the paths are those of the operating system. sled opens its files itself, so it needs such a disk.
    fn is_local(&self) -> bool {
        false
    }

    /// The folder on the operating system's disk that holds the rows of a store's views, or `None` to keep no rows.
    /// A simulated disk can name a temporary folder here.
    fn rows_folder(&self, store_dir: &Path) -> Option<PathBuf> {
        self.is_local().then(|| store_dir.join(crate::folder::names::ROWS))
    }
}

/// A file that is open for appending.
pub trait DiskFile: Send {
    /// Writes all of `bytes` at the end of the file. After an error, any part of them may have been written.
    fn append(&mut self, bytes: &[u8]) -> io::Result<()>;

    /// Makes everything that was appended durable.
    fn sync(&mut self) -> io::Result<()>;
}
