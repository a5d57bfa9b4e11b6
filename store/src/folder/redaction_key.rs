//! The key of the hashes in redaction marks, and the record that a lost key was replaced.

use std::io;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use driftlog_engine::{Redactor, Time};
use serde::{Deserialize, Serialize};

use super::names;
use crate::codec::record::to_json;
use crate::disk::DiskPath;
use crate::error::IoContext;
use crate::{Error, Result, Store};

/// Makes a random redaction key, for a command that redacts objects without a store.
pub fn random_key() -> Result<[u8; 32]> {
    let mut key = [0; 32];
    getrandom::fill(&mut key).map_err(io::Error::other).or_cannot("get random bytes from", Path::new("the system"))?;
    Ok(key)
}

/// The contents of `rekeyed.json`.
#[derive(Serialize, Deserialize)]
struct Rekeyed {
    at: Time,
}

#[derive(Clone, Copy, PartialEq)]
enum KeySource {
    /// The key was read from the store.
    Stored,
    /// The key is new, and the store has no records yet.
    First,
    /// The key is new, and the store has records whose marks were made with a key that is lost.
    Replacement,
}

pub(crate) struct RedactionKey {
    bytes: [u8; 32],
    source: KeySource,
}

impl RedactionKey {
    /// Reads the store's key. If there is none, makes a new one but does not save it yet.
    pub fn load(store: &Store) -> Result<RedactionKey> {
        let file = store.dir.join(names::KEY);
        let Some(bytes) = file.read_if_exists()? else {
            let source = if store.segments()?.is_empty() { KeySource::First } else { KeySource::Replacement };
            return Ok(RedactionKey { bytes: random_key()?, source });
        };
        let bytes = bytes.try_into().map_err(|_| {
            let reason = "a key has 32 bytes; delete the file to get a new one, which changes every mark".into();
            Error::Invalid { path: file.path, reason }
        })?;
        Ok(RedactionKey { bytes, source: KeySource::Stored })
    }

    pub fn redactor(&self) -> Redactor {
        Redactor::new(self.bytes)
    }

    pub fn is_replacement(&self) -> bool {
        self.source == KeySource::Replacement
    }

    /// Saves a new key. `rekeyed.json` is written first, so that a crash cannot hide that the old key was lost.
    pub fn save(&self, dir: &DiskPath) -> Result<()> {
        if self.is_replacement() {
            let micros = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros();
            let at = Time::from_micros(micros.try_into().unwrap_or(i64::MAX));
            dir.join(names::REKEYED).write_atomically(&to_json(&Rekeyed { at }))?;
        }
        match self.source {
            KeySource::Stored => Ok(()),
            KeySource::First | KeySource::Replacement => dir.join(names::KEY).write_atomically(&self.bytes),
        }
    }
}

impl Store {
    /// Whether the next writer would have to make a new redaction key. This is false for an archive and for an
    /// exported period, which have no key and are never written to.
    pub fn lacks_key(&self) -> Result<bool> {
        let is_writable = !self.is_exported_period() && self.archived_from()?.is_none();
        Ok(is_writable && !self.dir.join(names::KEY).exists())
    }

    /// When a writer last replaced a lost redaction key. One secret has different marks before and after that time.
    pub fn rekeyed_at(&self) -> Result<Option<Time>> {
        let file = self.dir.join(names::REKEYED);
        let Some(json) = file.read_if_exists()? else { return Ok(None) };
        match serde_json::from_slice(&json) {
            Ok(Rekeyed { at }) => Ok(Some(at)),
            Err(error) => Err(Error::Invalid { path: file.path, reason: error.to_string() }),
        }
    }
}
