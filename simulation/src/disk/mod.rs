//! A disk in memory that can fill up, fail an fsync, and crash the process in the middle of any operation.

mod volume;

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use driftlog_store::{Disk, DiskFile};
use fastrand::Rng;
use volume::{File, Node, Volume};

use crate::Tally;

/// The folder of the store on every fake disk.
pub const STORE: &str = "/store";
/// A real store has a random id, which would change the size of the log from one run of a seed to the next.
pub const STORE_ID: &str = "simulated";

/// The contents of a disk, and the faults that are set to occur on it.
pub struct Device {
    volume: Volume,
    rng: Rng,
    /// This many more operations succeed, and the process crashes in the next.
    pub crashes_after: Option<u32>,
    /// Every operation fails from the crash until [`Device::finish_crash`], as if the process were gone.
    pub has_crashed: bool,
    pub is_full: bool,
    pub fails_next_sync: bool,
    /// How many operations were made to fail. A store that fails while this is zero has a bug.
    pub injected_errors: u32,
    /// The largest size that the store has had since this was last reset.
    pub peak_bytes: u64,
    /// A real folder for the rows of the views, because sled opens its files itself. No fault is injected there.
    pub rows_folder: Option<PathBuf>,
    pub tally: Tally,
}

impl Device {
    /// Counts an operation that changes the disk, and fails it if the process has crashed.
    fn begin_operation(&mut self) -> io::Result<()> {
        self.has_crashed |= self.crashes_after == Some(0);
        self.crashes_after = self.crashes_after.and_then(|left| left.checked_sub(1));
        if self.has_crashed { Err(io::Error::other("the process has crashed")) } else { Ok(()) }
    }

    fn inject_error(&mut self, fault: &'static str) -> io::Result<()> {
        self.injected_errors += 1;
        self.tally.count(fault);
        Err(io::Error::other(fault))
    }

    fn allocate(&mut self) -> io::Result<()> {
        self.begin_operation()?;
        if self.is_full { self.inject_error("disk: full") } else { Ok(()) }
    }

    fn sync(&mut self) -> io::Result<()> {
        self.begin_operation()?;
        if std::mem::take(&mut self.fails_next_sync) { self.inject_error("disk: fsync failed") } else { Ok(()) }
    }

    fn file(&self, path: &Path) -> io::Result<usize> {
        if let Some(Node::File(file)) = self.volume.names.get(path) {
            Ok(*file)
        } else {
            Err(ErrorKind::NotFound.into())
        }
    }

    /// Makes the disk ready for the next process. After a kill, unsynced bytes are still in the page cache. After a
    /// power cut, any of them may be lost.
    pub fn finish_crash(&mut self) {
        // After a kill between a failed fsync and the truncation that follows it, no program could tell which bytes
        // are on disk. That case is not simulated, and becomes a power cut.
        if self.rng.bool() || self.volume.files.iter().any(|file| file.never_written.is_some()) {
            self.tally.count("crash: power cut");
            self.volume.cut_power(&mut self.rng, &mut self.tally);
        } else {
            self.tally.count("crash: kill");
        }
        self.has_crashed = false;
        self.crashes_after = None;
    }
}

/// A handle to a [`Device`], which the store and the simulation share.
#[derive(Clone)]
pub struct FakeDisk(Arc<Mutex<Device>>);

impl FakeDisk {
    pub fn new(rng: Rng) -> FakeDisk {
        FakeDisk(Arc::new(Mutex::new(Device {
            volume: Volume::default(),
            rng,
            crashes_after: None,
            has_crashed: false,
            is_full: false,
            fails_next_sync: false,
            injected_errors: 0,
            peak_bytes: 0,
            rows_folder: None,
            tally: Tally::default(),
        })))
    }

    pub fn device(&self) -> MutexGuard<'_, Device> {
        self.0.lock().expect("a panic ends the run")
    }

    pub fn shared(&self) -> Arc<dyn Disk> {
        Arc::new(self.clone())
    }

    /// A copy with only what the worst power cut would leave.
    pub fn synced_copy(&self) -> FakeDisk {
        let mut volume = self.device().volume.clone();
        volume.keep_only_synced();
        let copy = FakeDisk::new(Rng::with_seed(0));
        copy.device().volume = volume;
        copy
    }

    /// Replaces all contents with an empty store whose id is [`STORE_ID`].
    pub fn format(&self) {
        let volume = &mut self.device().volume;
        let store = Path::new(STORE);
        let manifest = format!(r#"{{"format": 1, "id": "{STORE_ID}", "origin": "live"}}"#);
        *volume = Volume::default();
        volume.files.push(File { synced: manifest.len(), bytes: manifest.into(), never_written: None });
        for (path, node) in [(store.into(), Node::Folder), (store.join("store.json"), Node::File(0))] {
            volume.edit(vec![(path.clone(), Some(node))]);
            volume.sync_folder(path.parent().expect("neither is the root"));
        }
    }
}

impl Disk for FakeDisk {
    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        let device = self.device();
        let bytes = &device.volume.files[device.file(path)?].bytes;
        Ok(bytes[..limit.min(bytes.len() as u64) as usize].to_vec())
    }

    fn read_end(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        let device = self.device();
        let bytes = &device.volume.files[device.file(path)?].bytes;
        Ok(bytes[bytes.len().saturating_sub(limit as usize)..].to_vec())
    }

    fn rows_folder(&self, _: &Path) -> Option<PathBuf> {
        self.device().rows_folder.clone()
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<String>> {
        let volume = &self.device().volume;
        volume.names.get(dir).ok_or(ErrorKind::NotFound)?;
        let inside = volume.under(dir).filter(|(path, _)| path.parent() == Some(dir));
        Ok(inside.filter_map(|(path, _)| Some(path.file_name()?.to_str()?.into())).collect())
    }

    fn size(&self, path: &Path) -> Option<u64> {
        self.device().volume.size(path)
    }

    fn create_dir(&self, dir: &Path) -> io::Result<()> {
        let mut device = self.device();
        if !device.volume.names.contains_key(dir) {
            device.allocate()?;
            device.volume.edit(vec![(dir.into(), Some(Node::Folder))]);
        }
        Ok(())
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        let mut device = self.device();
        device.allocate()?;
        let file = device.volume.files.len();
        device.volume.files.push(File::default());
        device.volume.edit(vec![(path.into(), Some(Node::File(file)))]);
        Ok(Box::new(OpenFile { disk: self.clone(), file }))
    }

    fn resume(&self, path: &Path, length: u64) -> io::Result<Box<dyn DiskFile>> {
        let mut device = self.device();
        let length = length as usize;
        device.begin_operation()?;
        let file = device.file(path)?;
        let content = &mut device.volume.files[file];
        content.bytes.resize(length, 0);
        content.synced = length;
        content.never_written.take_if(|range| range.start >= length);
        Ok(Box::new(OpenFile { disk: self.clone(), file }))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut device = self.device();
        device.begin_operation()?;
        let file = Node::File(device.file(from)?);
        device.volume.edit(vec![(from.into(), None), (to.into(), Some(file))]);
        Ok(())
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        let mut device = self.device();
        device.file(path)?;
        device.begin_operation()?;
        device.volume.edit(vec![(path.into(), None)]);
        Ok(())
    }

    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        let mut device = self.device();
        device.sync()?;
        device.volume.sync_folder(dir);
        Ok(())
    }
}

struct OpenFile {
    disk: FakeDisk,
    file: usize,
}

impl DiskFile for OpenFile {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let mut device = self.disk.device();
        let had_crashed = device.has_crashed;
        let outcome = device.allocate();
        // The operation that fails may write any part of its bytes first.
        let written = match outcome {
            Ok(()) => bytes.len(),
            Err(_) if had_crashed => 0,
            Err(_) => device.rng.u32(..=bytes.len() as u32) as usize,
        };
        device.volume.files[self.file].bytes.extend(&bytes[..written]);
        device.peak_bytes = device.peak_bytes.max(device.volume.size(Path::new(STORE)).unwrap_or(0));
        outcome
    }

    fn sync(&mut self) -> io::Result<()> {
        let mut device = self.disk.device();
        let outcome = device.sync();
        let has_crashed = device.has_crashed;
        let file = &mut device.volume.files[self.file];
        match outcome {
            Ok(()) => file.synced = file.bytes.len(),
            Err(_) if has_crashed => {}
            Err(_) => file.never_written = Some(file.synced..file.bytes.len()),
        }
        outcome
    }
}
