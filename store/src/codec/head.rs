//! The head of the hash chain, which runs over every frame of the log.

use std::fmt;
use std::str::FromStr;

/// Identifies the whole log up to some point: the number of the last record, and a hash of all frames so far.
///
/// Its text form is `SEQ:HASH`. Someone who keeps a head outside the store can later prove that the log up to it has
/// not been changed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Head {
    pub(crate) seq: u64,
    pub(crate) hash: [u8; 32],
}

impl Head {
    /// The number of the last record that the head covers. It is 0 for an empty log.
    pub fn seq(&self) -> u64 {
        self.seq
    }

    /// Extends the hash chain by a frame. Head frames are left out, so that recording the head does not change it.
    pub(crate) fn extend(&mut self, frame: &[u8]) {
        self.hash = blake3::Hasher::new().update(&self.hash).update(frame).finalize().into();
    }

    /// The payload of a head frame.
    pub(crate) fn encode(&self) -> Vec<u8> {
        [&self.seq.to_le_bytes()[..], &self.hash].concat()
    }
}

impl fmt::Display for Head {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.seq, blake3::Hash::from(self.hash))
    }
}

impl FromStr for Head {
    type Err = String;

    fn from_str(text: &str) -> Result<Head, String> {
        let parse = || {
            let (seq, hash) = text.trim().split_once(':')?;
            Some(Head { seq: seq.parse().ok()?, hash: blake3::Hash::from_hex(hash).ok()?.into() })
        };
        parse().ok_or_else(|| "expected SEQ:HASH, a record number and 64 hexadecimal digits".into())
    }
}

impl serde::Serialize for Head {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for Head {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Head, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
