//! What a store is: its format, its id, and where its data comes from.

use std::path::Path;
use std::{fmt, io};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::IoContext;
use crate::files::Location;
use crate::{Error, Result, files};

/// The newest store format that this build reads, and the one that it writes.
pub const FORMAT: u32 = 1;
const FILE: &str = "store.json";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Manifest {
    pub format: u32,
    pub id: String,
    pub origin: Origin,
    pub cluster: Option<Cluster>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Origin {
    Live,
    Import,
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

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cluster {
    /// What identifies the cluster whatever its address, if that could be read.
    pub uid: Option<String>,
    pub server: String,
}

impl Cluster {
    pub fn new(uid: Option<String>, server: String) -> Cluster {
        Cluster { uid, server }
    }

    fn is_same(&self, other: &Cluster) -> bool {
        self.uid.as_ref().zip(other.uid.as_ref()).map_or(self.server == other.server, |(ours, theirs)| ours == theirs)
    }
}

impl fmt::Display for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.uid.iter().try_for_each(|uid| write!(f, "{uid} at "))?;
        f.write_str(&self.server)
    }
}

/// Looks at `format` alone first, since a newer format may have changed all the rest.
pub(crate) fn parse_versioned<T: DeserializeOwned>(bytes: &[u8], path: &Path) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let invalid = |error: serde_json::Error| Error::Invalid { path: path.into(), reason: error.to_string() };
    match serde_json::from_slice(bytes).map_err(invalid)? {
        Versioned { format } if format > FORMAT => Err(Error::NewerFormat { path: path.into(), found: format }),
        _ => serde_json::from_slice(bytes).map_err(invalid),
    }
}

impl Manifest {
    pub(crate) fn read(dir: &Location) -> Result<Manifest> {
        let file = dir.join(FILE);
        parse_versioned(&file.read_if_there()?.ok_or_else(|| Error::NotAStore(dir.path.clone()))?, &file)
    }

    /// The folder's manifest if it is for this data, or a new one, not yet written, if the folder is free.
    pub(crate) fn claim(dir: &Location, origin: Origin, cluster: Option<Cluster>) -> Result<Manifest> {
        let found = match Manifest::read(dir) {
            Err(Error::NotAStore(_)) if is_free(dir) => {
                let id = blake3::Hash::from(files::random_key()?).to_hex()[..16].into();
                return Ok(Manifest { format: FORMAT, id, origin, cluster });
            }
            Err(Error::NotAStore(dir)) => return Err(Error::Occupied(dir)),
            found => found?,
        };
        if dir.join(crate::extract::PERIOD).exists() {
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

    pub(crate) fn write_if_new(&self, dir: &Location) -> Result<()> {
        let path = dir.join(FILE);
        if path.exists() {
            return Ok(());
        }
        let json = serde_json::to_string_pretty(self).map_err(io::Error::other).or_cannot("write", &path)?;
        path.write_whole((json + "\n").as_bytes())
    }
}

/// Empty, apart from what an interrupted start or a fresh volume leaves.
fn is_free(dir: &Location) -> bool {
    const LEFTOVERS: [&str; 6] = ["lock", "key", "key.tmp", "store.tmp", "log.new", "lost+found"];
    match dir.disk.list(dir) {
        Ok(names) => names.iter().all(|name| LEFTOVERS.contains(&name.as_str())),
        Err(error) => error.kind() != io::ErrorKind::NotADirectory,
    }
}
