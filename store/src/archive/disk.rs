//! Presents an archived store as a read-only [`Disk`].

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::layout::ArchivedStore;
use crate::{Disk, DiskFile, Result};

/// The bucket is listed once, at the start. After that, each read fetches only the bytes that it asks for.
pub(super) struct ArchiveDisk {
    store: ArchivedStore,
    /// The name and the size of each file, by its URL.
    files: BTreeMap<PathBuf, (String, u64)>,
}

impl ArchiveDisk {
    pub fn new(store: ArchivedStore) -> Result<ArchiveDisk> {
        let root = store.url();
        let files = store.files()?.into_iter().map(|(name, size)| (root.join(&name), (name, size))).collect();
        Ok(ArchiveDisk { store, files })
    }

    /// Fetches the bytes that `range_for_size` picks, given the size of the file.
    fn fetch(&self, path: &Path, range_for_size: impl FnOnce(u64) -> Range<u64>) -> io::Result<Vec<u8>> {
        let (name, size) = self.files.get(path).ok_or(ErrorKind::NotFound)?;
        let range = range_for_size(*size);
        tracing::debug!("fetching {} bytes of {name}", range.end - range.start);
        let is_whole_file = range == (0..*size);
        self.store.get(name, if is_whole_file { None } else { Some(range) })
    }
}

fn read_only<T>() -> io::Result<T> {
    Err(io::Error::new(ErrorKind::ReadOnlyFilesystem, "an archive can only be read"))
}

impl Disk for ArchiveDisk {
    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        self.fetch(path, |size| 0..limit.min(size))
    }

    fn read_end(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        self.fetch(path, |size| size.saturating_sub(limit)..size)
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<String>> {
        let names = self.files.keys().filter_map(|path| path.strip_prefix(dir).ok()?.iter().next()?.to_str());
        Ok(BTreeSet::from_iter(names).into_iter().map(String::from).collect())
    }

    fn size(&self, path: &Path) -> Option<u64> {
        let inside = self.files.range(path.to_owned()..).take_while(|(other, _)| other.starts_with(path));
        inside.map(|(_, (_, size))| *size).reduce(|sum, size| sum + size)
    }

    fn create_dir(&self, _: &Path) -> io::Result<()> {
        read_only()
    }

    fn create(&self, _: &Path) -> io::Result<Box<dyn DiskFile>> {
        read_only()
    }

    fn resume(&self, _: &Path, _: u64) -> io::Result<Box<dyn DiskFile>> {
        read_only()
    }

    fn rename(&self, _: &Path, _: &Path) -> io::Result<()> {
        read_only()
    }

    fn remove(&self, _: &Path) -> io::Result<()> {
        read_only()
    }

    fn sync_dir(&self, _: &Path) -> io::Result<()> {
        read_only()
    }
}
