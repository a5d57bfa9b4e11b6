//! The store's errors, and the description of damage to the log.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::{Cluster, FORMAT, Origin};

/// Why a store could not be opened, read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The disk or the archive's bucket failed.
    #[error("cannot {action} {}", path.display())]
    Io {
        /// What was tried, such as `read` or `sync`.
        action: &'static str,
        /// The file, folder or URL that it was tried on.
        path: PathBuf,
        /// The error of the operating system or the bucket.
        source: io::Error,
    },
    /// The reader may see only a part of the store, and asked for what needs all of it.
    #[error("only someone who may read everything in the cluster can do this")]
    Restricted,
    /// Another writer holds the store's lock.
    #[error("the store {} is in use by another driftlog{holder}; stop that one or choose another --store", dir.display())]
    Locked {
        /// The store's folder.
        dir: PathBuf,
        /// The other writer as the message shows it, such as ` (process 42)`. Empty if it is unknown.
        holder: String,
    },
    /// The folder that was opened for reading has no `store.json`.
    #[error("{} is not a driftlog store: it has no store.json", .0.display())]
    NotAStore(PathBuf),
    /// A store cannot be created in this folder, because it holds other files.
    #[error("{} is not empty and is not a driftlog store; choose a new or empty folder", .0.display())]
    Occupied(PathBuf),
    /// A newer driftlog wrote the file, in a format that this build does not know.
    #[error("{} has store format {found}, and this driftlog reads up to format {FORMAT}; use a newer one", path.display())]
    NewerFormat {
        /// The manifest, segment or digest.
        path: PathBuf,
        /// Its format number.
        found: u32,
    },
    /// A segment has a type of record that this build does not know and may not skip.
    #[error("{} has a record of type {tag}, which only a newer driftlog can read", path.display())]
    NewerRecord {
        /// The segment.
        path: PathBuf,
        /// The record's tag byte.
        tag: u8,
    },
    /// The store holds data of another origin. For example, a daemon cannot record into an imported store.
    #[error("the store {} has origin {found}, so it cannot take {wanted} data; choose another --store", dir.display())]
    OtherOrigin {
        /// The store's folder.
        dir: PathBuf,
        /// The origin in the store's manifest.
        found: Origin,
        /// The origin that the writer asked for.
        wanted: Origin,
    },
    /// The store holds the history of another cluster.
    #[error("the store {} records cluster {found}, not {wanted}; choose another --store", dir.display())]
    OtherCluster {
        /// The store's folder.
        dir: PathBuf,
        /// The cluster in the store's manifest.
        found: Box<Cluster>,
        /// The cluster that the writer asked for.
        wanted: Box<Cluster>,
    },
    /// The folder that was opened for writing is a period that [`Store::extract`](crate::Store::extract) exported.
    #[error("{} is an exported period, which is never written to; choose another --store", .0.display())]
    Extract(PathBuf),
    /// One of the store's files cannot be parsed.
    #[error("{} is not valid: {reason}", path.display())]
    Invalid {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// Part of the log cannot be read.
    #[error("{0}")]
    Damaged(Damage),
    /// The archive that was opened for reading holds no store.
    #[error("nothing is archived at {url}; a daemon archives a segment once it is sealed")]
    #[non_exhaustive]
    EmptyArchive {
        /// The address of the archive.
        url: String,
    },
    /// The archive that was opened for reading holds more than one store, so the URL must name one.
    #[error("{url} holds several stores; pass one of {}", stores.join(", "))]
    #[non_exhaustive]
    SeveralArchivedStores {
        /// The address of the archive.
        url: String,
        /// Each store's URL, with the time at which its history ends.
        stores: Vec<String>,
    },
}

impl Error {
    pub(crate) fn is_not_found(&self) -> bool {
        matches!(self, Error::Io { source, .. } if source.kind() == io::ErrorKind::NotFound)
    }

    /// Whether the machine is at fault, rather than what the user asked for. This decides a command's exit code.
    pub fn is_environmental(&self) -> bool {
        matches!(self, Error::Io { .. } | Error::Locked { .. } | Error::Damaged(_))
    }
}

pub(crate) trait IoContext<T> {
    /// Turns an I/O error into one that reads "cannot ACTION PATH".
    fn or_cannot(self, action: &'static str, path: &Path) -> crate::Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn or_cannot(self, action: &'static str, path: &Path) -> crate::Result<T> {
        self.map_err(|source| Error::Io { action, path: path.into(), source })
    }
}

/// A part of the log that cannot be read. The records before it and the later segments can still be read.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Damage {
    /// The damaged segment or digest.
    pub path: PathBuf,
    /// The unreadable bytes of that file. The range is empty if a whole segment is missing or out of place.
    pub bytes: Range<u64>,
    /// The number of the last record that was read before the damage.
    pub after_seq: u64,
    /// What is wrong, in words.
    pub reason: String,
    /// Whether this is only an unfinished write at the very end of the log. A crash leaves one, and a reader also sees
    /// one while the daemon is in the middle of a write.
    pub is_torn_tail: bool,
}

impl Damage {
    /// Damage that makes all `length` bytes of a file unreadable.
    pub(crate) fn of_whole_file(path: &Path, length: usize, reason: impl Into<String>) -> Damage {
        Damage { path: path.into(), bytes: 0..length as u64, after_seq: 0, reason: reason.into(), is_torn_tail: false }
    }

    /// Records that are missing after `after_seq`, with no bytes to point at.
    pub(crate) fn gap(path: &Path, after_seq: u64, reason: String) -> Damage {
        Damage { path: path.into(), bytes: 0..0, after_seq, reason, is_torn_tail: false }
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        if !self.bytes.is_empty() {
            write!(f, ", bytes {} to {}", self.bytes.start, self.bytes.end)?;
        }
        write!(f, ", after record {}: {}", self.after_seq, self.reason)
    }
}
