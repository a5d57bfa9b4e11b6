use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::{Cluster, FORMAT, Origin};

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot {action} {}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error("the store {} is in use by another driftlog{holder}; stop that one or choose another --store", dir.display())]
    Locked { dir: PathBuf, holder: String },
    #[error("{} is not a driftlog store: it has no store.json", .0.display())]
    NotAStore(PathBuf),
    #[error("{} is not empty and is not a driftlog store; choose a new or empty folder", .0.display())]
    Occupied(PathBuf),
    #[error("{} has store format {found}, and this driftlog reads up to format {FORMAT}; use a newer one", path.display())]
    NewerFormat { path: PathBuf, found: u32 },
    #[error("{} has a record of type {tag}, which only a newer driftlog can read", path.display())]
    NewerRecord { path: PathBuf, tag: u8 },
    #[error("the store {} has origin {found}, so it cannot take {wanted} data; choose another --store", dir.display())]
    OtherOrigin { dir: PathBuf, found: Origin, wanted: Origin },
    #[error("the store {} records cluster {found}, not {wanted}; choose another --store", dir.display())]
    OtherCluster { dir: PathBuf, found: Box<Cluster>, wanted: Box<Cluster> },
    #[error("{} is an exported period, which is never written to; choose another --store", .0.display())]
    Extract(PathBuf),
    #[error("{} is not valid: {reason}", path.display())]
    Invalid { path: PathBuf, reason: String },
    #[error("{0}")]
    Damaged(Damage),
}

impl Error {
    pub(crate) fn is_absence(&self) -> bool {
        matches!(self, Error::Io { source, .. } if source.kind() == io::ErrorKind::NotFound)
    }

    /// The machine is at fault rather than what the user asked for.
    pub fn is_environmental(&self) -> bool {
        matches!(self, Error::Io { .. } | Error::Locked { .. } | Error::Damaged(_))
    }
}

pub(crate) trait IoContext<T> {
    fn or_cannot(self, action: &'static str, path: &Path) -> crate::Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn or_cannot(self, action: &'static str, path: &Path) -> crate::Result<T> {
        self.map_err(|source| Error::Io { action, path: path.into(), source })
    }
}

/// Bytes of the log that cannot be read. What comes before them, and the later segments, still can.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Damage {
    pub path: PathBuf,
    pub bytes: std::ops::Range<u64>,
    /// The last record before it that was read.
    pub after_seq: u64,
    pub reason: String,
    /// Nothing whole follows in the log. A crash leaves this, and so does a write that is still going on.
    pub is_torn_tail: bool,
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
