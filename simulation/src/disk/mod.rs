//! A disk in memory that fills up, fails to sync, and ends the process in the middle of any operation.

mod volume;

use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use driftlog_store::{Disk, DiskFile};
use fastrand::Rng;
use volume::{File, Node, Volume};

use crate::Tally;

pub const STORE: &str = "/store";

pub struct Device {
    volume: Volume,
    rng: Rng,
    /// The process dies in the operation after this many more.
    pub dies_after: Option<u32>,
    pub is_dead: bool,
    pub is_full: bool,
    pub fails_next_sync: bool,
    /// Operations that were made to fail, so that an error with no such cause stands out.
    pub refusals: u32,
    /// The most that the store has taken since this was last reset.
    pub peak: u64,
    pub tally: Tally,
}

impl Device {
    /// Counts an operation that changes the disk.
    fn operate(&mut self) -> io::Result<()> {
        self.is_dead |= self.dies_after == Some(0);
        self.dies_after = self.dies_after.and_then(|left| left.checked_sub(1));
        if self.is_dead { Err(io::Error::other("the process is dead")) } else { Ok(()) }
    }

    fn refuse(&mut self, fault: &'static str) -> io::Result<()> {
        self.refusals += 1;
        self.tally.note(fault);
        Err(io::Error::other(fault))
    }

    fn allocate(&mut self) -> io::Result<()> {
        self.operate()?;
        if self.is_full { self.refuse("disk: full") } else { Ok(()) }
    }

    fn sync(&mut self) -> io::Result<()> {
        self.operate()?;
        if std::mem::take(&mut self.fails_next_sync) { self.refuse("disk: fsync failed") } else { Ok(()) }
    }

    fn file(&self, path: &Path) -> io::Result<usize> {
        if let Some(Node::File(file)) = self.volume.names.get(path) {
            Ok(*file)
        } else {
            Err(ErrorKind::NotFound.into())
        }
    }

    /// The process is gone. Unless the power went too, what it left unsynced is still to be seen.
    pub fn crash(&mut self) {
        // A process that dies between a failed fsync and cutting the file leaves its successor no way to know.
        if self.rng.bool() || self.volume.files.iter().any(|file| file.doomed.is_some()) {
            self.tally.note("crash: power cut");
            self.volume.cut_power(&mut self.rng, &mut self.tally);
        } else {
            self.tally.note("crash: kill");
        }
        (self.is_dead, self.dies_after) = (false, None);
    }
}

#[derive(Clone)]
pub struct FakeDisk(Arc<Mutex<Device>>);

impl FakeDisk {
    pub fn new(rng: Rng) -> FakeDisk {
        FakeDisk(Arc::new(Mutex::new(Device {
            volume: Volume::default(),
            rng,
            dies_after: None,
            is_dead: false,
            is_full: false,
            fails_next_sync: false,
            refusals: 0,
            peak: 0,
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
    pub fn synced_part(&self) -> FakeDisk {
        let (copy, mut volume) = (FakeDisk::new(Rng::with_seed(0)), self.device().volume.clone());
        volume.keep_only_synced();
        copy.device().volume = volume;
        copy
    }

    /// Starts over with a store whose id is fixed. A random one would change how well the hashes compress.
    pub fn format(&self) {
        let volume = &mut self.device().volume;
        let (store, manifest) = (Path::new(STORE), br#"{"format": 1, "id": "simulated", "origin": "live"}"#);
        *volume = Volume::default();
        volume.files.push(File { bytes: manifest.into(), synced: manifest.len(), doomed: None });
        for (path, node) in [(store.into(), Node::Folder), (store.join("store.json"), Node::File(0))] {
            volume.edit(vec![(path.clone(), Some(node))]);
            path.parent().into_iter().for_each(|folder| volume.sync_folder(folder));
        }
    }
}

impl Disk for FakeDisk {
    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        let device = self.device();
        let bytes = &device.volume.files[device.file(path)?].bytes;
        Ok(bytes[..limit.min(bytes.len() as u64) as usize].to_vec())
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
        Ok(Box::new(Handle { disk: self.clone(), file }))
    }

    fn resume(&self, path: &Path, length: u64) -> io::Result<Box<dyn DiskFile>> {
        let (mut device, length) = (self.device(), length as usize);
        device.operate()?;
        let file = device.file(path)?;
        let content = &mut device.volume.files[file];
        content.bytes.resize(length, 0);
        content.synced = length;
        content.doomed.take_if(|doomed| doomed.start >= length);
        Ok(Box::new(Handle { disk: self.clone(), file }))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut device = self.device();
        device.operate()?;
        let file = Node::File(device.file(from)?);
        device.volume.edit(vec![(from.into(), None), (to.into(), Some(file))]);
        Ok(())
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        let mut device = self.device();
        device.file(path)?;
        device.operate()?;
        device.volume.edit(vec![(path.into(), None)]);
        Ok(())
    }

    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        let mut device = self.device();
        device.sync().map(|()| device.volume.sync_folder(dir))
    }
}

struct Handle {
    disk: FakeDisk,
    file: usize,
}

impl DiskFile for Handle {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let mut device = self.disk.device();
        let (was_dead, outcome) = (device.is_dead, device.allocate());
        let written = match outcome {
            Ok(()) => bytes.len(),
            Err(_) if was_dead => 0,
            Err(_) => device.rng.u32(..=bytes.len() as u32) as usize,
        };
        device.volume.files[self.file].bytes.extend(&bytes[..written]);
        device.peak = device.peak.max(device.volume.size(Path::new(STORE)).unwrap_or(0));
        outcome
    }

    fn sync(&mut self) -> io::Result<()> {
        let mut device = self.disk.device();
        let (outcome, is_dead) = (device.sync(), device.is_dead);
        let file = &mut device.volume.files[self.file];
        match outcome {
            Ok(()) => file.synced = file.bytes.len(),
            Err(_) if is_dead => {}
            Err(_) => file.doomed = Some(file.synced..file.bytes.len()),
        }
        outcome
    }
}
