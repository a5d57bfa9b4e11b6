//! A path together with its [`Disk`], and the file operations that the store builds on it.

use std::io::{self, ErrorKind};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::local::LocalDisk;
use super::{Disk, DiskFile};
use crate::error::IoContext;
use crate::{Error, Result};

/// A path on a disk. Its methods return errors that name the path and the operation that failed.
#[derive(Clone)]
pub(crate) struct DiskPath {
    pub disk: Arc<dyn Disk>,
    pub path: PathBuf,
}

/// A segment or a digest, with the number in its name.
pub(crate) struct NumberedFile {
    pub number: u64,
    pub path: DiskPath,
}

impl Deref for DiskPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.path
    }
}

impl std::fmt::Debug for DiskPath {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.path.fmt(f)
    }
}

fn none_if_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

impl DiskPath {
    pub fn local(path: &Path) -> DiskPath {
        DiskPath { disk: Arc::new(LocalDisk), path: path.into() }
    }

    /// Another path on the same disk.
    pub fn at(&self, path: PathBuf) -> DiskPath {
        DiskPath { disk: self.disk.clone(), path }
    }

    pub fn join(&self, name: impl AsRef<Path>) -> DiskPath {
        self.at(self.path.join(name))
    }

    pub fn with_extension(&self, extension: &str) -> DiskPath {
        self.at(self.path.with_extension(extension))
    }

    /// The folder that contains this path.
    pub fn folder(&self) -> DiskPath {
        let parent = self.path.parent().filter(|parent| !parent.as_os_str().is_empty());
        self.at(parent.unwrap_or(Path::new(".")).into())
    }

    pub fn exists(&self) -> bool {
        self.disk.size(self).is_some()
    }

    /// The size of a file or of everything in a folder, or 0 if the path does not exist.
    pub fn size(&self) -> u64 {
        self.disk.size(self).unwrap_or(0)
    }

    /// Reads the start of the file, up to `limit` bytes.
    pub fn read(&self, limit: u64) -> Result<Vec<u8>> {
        self.disk.read(self, limit).or_cannot("read", self)
    }

    pub fn read_all(&self) -> Result<Vec<u8>> {
        self.read(u64::MAX)
    }

    pub fn read_if_exists(&self) -> Result<Option<Vec<u8>>> {
        none_if_missing(self.disk.read(self, u64::MAX)).or_cannot("read", self)
    }

    /// The names in this folder. A missing folder has none.
    pub fn names(&self) -> Result<Vec<String>> {
        Ok(none_if_missing(self.disk.list(self)).or_cannot("list", self)?.unwrap_or_default())
    }

    /// The files in this folder whose names are a number and `suffix`, in the order of their numbers.
    pub fn numbered_files(&self, suffix: &str) -> Result<Vec<NumberedFile>> {
        let parse = |name: String| {
            let number = name.strip_suffix(suffix)?.parse().ok()?;
            Some(NumberedFile { number, path: self.join(&name) })
        };
        let mut files: Vec<_> = self.names()?.into_iter().filter_map(parse).collect();
        files.sort_by_key(|file| file.number);
        Ok(files)
    }

    pub fn create_dir(&self) -> Result<()> {
        self.disk.create_dir(self).or_cannot("create", self)?;
        match self.sync_name() {
            // The user may lack permission to open the folder that contains the store.
            Err(Error::Io { source, .. }) if source.kind() == ErrorKind::PermissionDenied => Ok(()),
            synced => synced,
        }
    }

    /// It is no error if the path does not exist.
    pub fn remove(&self) -> Result<()> {
        none_if_missing(self.disk.remove(self)).map(drop).or_cannot("remove", self)
    }

    pub fn create(&self) -> Result<Box<dyn DiskFile>> {
        self.disk.create(self).or_cannot("create", self)
    }

    /// Makes the creation, renaming or removal of this path durable, by syncing its folder.
    pub fn sync_name(&self) -> Result<()> {
        let folder = self.folder();
        self.disk.sync_dir(&folder).or_cannot("sync", &folder)
    }

    /// Renames durably.
    pub fn rename_to(&self, target: &DiskPath) -> Result<()> {
        self.disk.rename(self, target).or_cannot("rename", self)?;
        target.sync_name()
    }

    /// Writes a temporary file and renames it, so that a crash leaves either the old contents or the new.
    pub fn write_atomically(&self, bytes: &[u8]) -> Result<()> {
        let temporary = self.with_extension("tmp");
        let mut file = temporary.create()?;
        let written = file.append(bytes).and_then(|()| file.sync()).or_cannot("write", &temporary);
        let renamed = written.and_then(|()| temporary.rename_to(self));
        if renamed.is_err() {
            _ = temporary.remove();
        }
        renamed
    }
}
