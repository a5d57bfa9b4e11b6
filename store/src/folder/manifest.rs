//! `store.json`, which holds the store's format, its id, and where its data comes from.

use std::path::Path;
use std::{fmt, io};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::names;
use crate::disk::DiskPath;
use crate::error::IoContext;
use crate::{Error, Result, random_key};

/// The store format that this build writes. It is also the newest that this build reads.
pub const FORMAT: u32 = 1;

/// The contents of `store.json`. Each segment's header repeats them, so a segment of another store is noticed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Manifest {
    /// The [`FORMAT`] of the build that created the store.
    pub format: u32,
    /// Sixteen random hexadecimal digits, chosen when the store is created.
    pub id: String,
    /// Where the store's data comes from.
    pub origin: Origin,
    /// The cluster that a daemon records in this store.
    pub cluster: Option<Cluster>,
}

/// Where a store's data comes from. One store never mixes two origins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Origin {
    /// `driftlog run` recorded it from a cluster. Only such a store expires old history.
    Live,
    /// `driftlog import` read it from captures, such as must-gathers and audit logs.
    Import,
    /// `driftlog demo` made it up.
    Demo,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Origin::Live => "live",
            Origin::Import => "import",
            Origin::Demo => "demo",
        })
    }
}

/// Identifies a cluster, so that a daemon cannot add one cluster's events to the store of another.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cluster {
    /// An id that stays the same when the cluster's address changes. `None` if the daemon could not read it.
    pub uid: Option<String>,
    /// The URL of the API server.
    pub server: String,
}

impl Cluster {
    /// Two clusters are taken for the same if their uids are equal or, when either lacks one, their servers are.
    pub fn new(uid: Option<String>, server: String) -> Cluster {
        Cluster { uid, server }
    }

    fn is_same(&self, other: &Cluster) -> bool {
        match (&self.uid, &other.uid) {
            (Some(ours), Some(theirs)) => ours == theirs,
            _ => self.server == other.server,
        }
    }
}

impl fmt::Display for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(uid) = &self.uid {
            write!(f, "{uid} at ")?;
        }
        f.write_str(&self.server)
    }
}

/// Parses JSON that has a `format` field. That field is checked first, since a newer format may change all the others.
pub(crate) fn parse_versioned<T: DeserializeOwned>(bytes: &[u8], path: &Path) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }

    let invalid = |error: serde_json::Error| Error::Invalid { path: path.into(), reason: error.to_string() };
    let Versioned { format } = serde_json::from_slice(bytes).map_err(invalid)?;
    if format > FORMAT {
        return Err(Error::NewerFormat { path: path.into(), found: format });
    }
    serde_json::from_slice(bytes).map_err(invalid)
}

impl Manifest {
    pub(crate) fn read(dir: &DiskPath) -> Result<Manifest> {
        let file = dir.join(names::MANIFEST);
        let json = file.read_if_exists()?.ok_or_else(|| Error::NotAStore(dir.path.clone()))?;
        parse_versioned(&json, &file)
    }

    /// Checks that data of this origin and cluster may be written to `dir`. Returns the folder's manifest or, for an
    /// empty folder, a new one that is not written yet.
    pub(crate) fn for_writing(dir: &DiskPath, origin: Origin, cluster: Option<Cluster>) -> Result<Manifest> {
        let found = match Manifest::read(dir) {
            Err(Error::NotAStore(_)) if is_unused(dir) => {
                let id = blake3::Hash::from(random_key()?).to_hex()[..16].into();
                return Ok(Manifest { format: FORMAT, id, origin, cluster });
            }
            Err(Error::NotAStore(dir)) => return Err(Error::Occupied(dir)),
            found => found?,
        };

        if dir.join(names::PERIOD).exists() {
            return Err(Error::Extract(dir.path.clone()));
        }
        if found.origin != origin {
            return Err(Error::OtherOrigin { dir: dir.path.clone(), found: found.origin, wanted: origin });
        }
        match (&found.cluster, cluster) {
            (Some(ours), Some(wanted)) if !ours.is_same(&wanted) => Err(Error::OtherCluster {
                dir: dir.path.clone(),
                found: Box::new(ours.clone()),
                wanted: Box::new(wanted),
            }),
            _ => Ok(found),
        }
    }

    pub(crate) fn write_if_new(&self, dir: &DiskPath) -> Result<()> {
        let file = dir.join(names::MANIFEST);
        if file.exists() {
            return Ok(());
        }
        let json = serde_json::to_string_pretty(self).map_err(io::Error::other).or_cannot("write", &file)?;
        file.write_atomically((json + "\n").as_bytes())
    }
}

/// Whether a folder is missing or empty, apart from what an interrupted start or a fresh volume leaves in it.
fn is_unused(dir: &DiskPath) -> bool {
    const LEFTOVERS: [&str; 6] = [names::LOCK, names::KEY, "key.tmp", "store.tmp", names::NEW_LOG, "lost+found"];
    match dir.disk.list(dir) {
        Ok(names) => names.iter().all(|name| LEFTOVERS.contains(&name.as_str())),
        Err(error) => error.kind() != io::ErrorKind::NotADirectory,
    }
}
