//! An archived store as a disk that can only be read. It is listed once, and each read fetches only the bytes asked for.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::{Path, PathBuf};

use driftlog_adapters::Bucket;
use driftlog_store::{Disk, DiskFile};

pub struct BucketDisk {
    bucket: Bucket,
    /// The name and the size of each object, by its URL.
    objects: BTreeMap<PathBuf, (String, u64)>,
}

impl BucketDisk {
    pub fn new(bucket: Bucket) -> io::Result<BucketDisk> {
        let root = PathBuf::from(bucket.url());
        let objects = bucket.objects()?.into_iter().map(|(name, size)| (root.join(&name), (name, size))).collect();
        Ok(BucketDisk { bucket, objects })
    }

    fn fetch(&self, path: &Path, part_of_size: impl FnOnce(u64) -> Range<u64>) -> io::Result<Vec<u8>> {
        let (name, size) = self.objects.get(path).ok_or(ErrorKind::NotFound)?;
        let part = part_of_size(*size);
        tracing::debug!("fetching {} bytes of {name}", part.end - part.start);
        self.bucket.get(name, (part != (0..*size)).then_some(part))
    }
}

fn refuse<T>() -> io::Result<T> {
    Err(io::Error::new(ErrorKind::ReadOnlyFilesystem, "an archive can only be read"))
}

impl Disk for BucketDisk {
    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        self.fetch(path, |size| 0..limit.min(size))
    }

    fn read_end(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        self.fetch(path, |size| size.saturating_sub(limit)..size)
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<String>> {
        let names = self.objects.keys().filter_map(|path| path.strip_prefix(dir).ok()?.iter().next()?.to_str());
        Ok(BTreeSet::from_iter(names).into_iter().map(String::from).collect())
    }

    fn size(&self, path: &Path) -> Option<u64> {
        let within = self.objects.range(path.to_owned()..).take_while(|(other, _)| other.starts_with(path));
        within.map(|(_, (_, size))| *size).reduce(|sum, size| sum + size)
    }

    fn create_dir(&self, _: &Path) -> io::Result<()> {
        refuse()
    }

    fn create(&self, _: &Path) -> io::Result<Box<dyn DiskFile>> {
        refuse()
    }

    fn resume(&self, _: &Path, _: u64) -> io::Result<Box<dyn DiskFile>> {
        refuse()
    }

    fn rename(&self, _: &Path, _: &Path) -> io::Result<()> {
        refuse()
    }

    fn remove(&self, _: &Path) -> io::Result<()> {
        refuse()
    }

    fn sync_dir(&self, _: &Path) -> io::Result<()> {
        refuse()
    }
}
