//! Files that are for the owner alone and survive a crash whole or not at all.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use crate::error::IoContext;
use crate::{Error, Result};

pub(crate) fn create_dir(path: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).or_cannot("create", path)
}

pub(crate) fn remove_dir(path: &Path) -> Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::NotADirectory => fs::remove_file(path).or_cannot("remove", path),
        other => other.or_cannot("remove", path),
    }
}

pub(crate) fn create(path: &Path) -> Result<File> {
    OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path).or_cannot("create", path)
}

/// Makes a new or renamed file's name durable.
pub(crate) fn sync_parent(path: &Path) -> Result<()> {
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    File::open(parent).and_then(|dir| dir.sync_all()).or_cannot("sync", parent)
}

pub(crate) fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).or_cannot("rename", from)?;
    sync_parent(to)
}

pub(crate) fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    let unfinished = path.with_extension("tmp");
    let mut file = create(&unfinished)?;
    file.write_all(bytes).and_then(|()| file.sync_all()).or_cannot("write", &unfinished)?;
    rename(&unfinished, path)
}

pub(crate) fn truncate(path: &Path, length: u64) -> Result<()> {
    let file = OpenOptions::new().write(true).open(path).or_cannot("open", path)?;
    file.set_len(length).and_then(|()| file.sync_data()).or_cannot("write", path)
}

/// The bytes of a file, or of all the files in a folder. What cannot be read counts as nothing.
pub(crate) fn size(path: &Path) -> u64 {
    match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => {
            fs::read_dir(path).into_iter().flatten().flatten().map(|e| size(&e.path())).sum()
        }
        found => found.map_or(0, |found| found.len()),
    }
}

/// Takes the writer's lock. The system releases it when the process ends, however that happens.
pub(crate) fn lock(dir: &Path) -> Result<File> {
    let path = dir.join("lock");
    let opened = OpenOptions::new().write(true).create(true).truncate(false).mode(0o600).open(&path);
    let mut file = opened.or_cannot("open", &path)?;
    match file.try_lock() {
        Ok(()) => {
            // Only for the message below, so a full disk must not stop the start.
            let _ = file.set_len(0).and_then(|()| write!(file, "{}", std::process::id()));
            Ok(file)
        }
        Err(TryLockError::WouldBlock) => {
            let process = fs::read_to_string(&path).ok().and_then(|text| text.parse::<u32>().ok());
            Err(Error::Locked {
                dir: dir.into(),
                holder: process.map_or(String::new(), |id| format!(" (process {id})")),
            })
        }
        Err(TryLockError::Error(error)) => Err(error).or_cannot("lock", &path),
    }
}

/// A redaction key that belongs to no store.
pub fn random_key() -> Result<[u8; 32]> {
    let mut key = [0; 32];
    getrandom::fill(&mut key).map_err(io::Error::other).or_cannot("get random bytes from", Path::new("the system"))?;
    Ok(key)
}

pub(crate) fn redaction_key(dir: &Path) -> Result<[u8; 32]> {
    let path = dir.join("key");
    match fs::read(&path) {
        Ok(bytes) => bytes.try_into().map_err(|_| {
            let reason = "a key has 32 bytes; delete the file to get a new one, which changes every mark".into();
            Error::Invalid { path, reason }
        }),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let key = random_key()?;
            write_whole(&path, &key).map(|()| key)
        }
        Err(error) => Err(error).or_cannot("read", &path),
    }
}
