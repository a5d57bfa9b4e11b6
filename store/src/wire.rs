//! The records inside a block: a tag byte, a varint length, and a body.
//!
//! Frequent records are bincode. Rare ones are JSON, because they gain fields over time and bincode cannot
//! read a record that lacks one. An odd tag means that a reader which does not know it may skip it.

use bincode::config::{Configuration, Limit, LittleEndian, Varint};
use driftlog_engine::{Change, Kind, MAX_OBJECT_BYTES, ObjectKey};
use serde::{Deserialize, Serialize};

pub(crate) mod tag {
    /// bincode [`Place`](super::Place). The first record of every block.
    pub const BLOCK: u8 = 2;
    /// JSON ledger. The `LIVE` records that follow complete the checkpoint.
    pub const CHECKPOINT: u8 = 4;
    /// bincode [`Live`](super::Live).
    pub const LIVE: u8 = 6;
    /// bincode microseconds since the last batch. Its inputs and then its decisions follow.
    pub const BATCH: u8 = 8;
    /// bincode [`Event`](super::Event).
    pub const EVENT: u8 = 10;
    /// JSON.
    pub const NOTICE: u8 = 12;
    /// JSON.
    pub const DECISION: u8 = 14;

    pub fn is_skippable(tag: u8) -> bool {
        tag % 2 == 1
    }
}

/// Redaction can make an object longer than it came.
pub(crate) const MAX_STORED_OBJECT: usize = 8 * MAX_OBJECT_BYTES;

const BINCODE: Configuration<LittleEndian, Varint, Limit<{ 2 * MAX_STORED_OBJECT }>> =
    bincode::config::standard().with_limit();

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Place {
    /// The number of the next record.
    pub seq: u64,
    /// The time of the last batch.
    pub micros: i64,
}

/// An object of a checkpoint. It takes the next slot.
#[derive(Serialize, Deserialize)]
pub(crate) struct Live<'a> {
    pub seq: u64,
    #[serde(borrow)]
    pub key: Key<'a>,
    /// How many slots before the new one its base is, or 0 for none.
    pub sibling: u32,
    #[serde(serialize_with = "as_bytes")]
    pub delta: &'a [u8],
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Event<'a> {
    pub change: u8,
    pub actor: Option<&'a str>,
    #[serde(borrow)]
    pub subject: Subject<'a>,
    #[serde(serialize_with = "as_bytes")]
    pub delta: &'a [u8],
}

/// Which object an event is about, and what its delta is against. Objects have slots, numbered within a segment
/// in the order in which they appear.
#[derive(Serialize, Deserialize)]
pub(crate) enum Subject<'a> {
    /// Against the object's last version.
    Known { slot: u32 },
    /// Against nothing, which ends a chain of deltas.
    Restated { slot: u32 },
    /// It takes the next slot; `sibling` is as in [`Live`].
    New {
        #[serde(borrow)]
        key: Key<'a>,
        sibling: u32,
    },
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Key<'a> {
    pub group: &'a str,
    pub kind: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
}

impl Key<'_> {
    pub fn kind(&self) -> Kind {
        Kind { group: self.group.into(), name: self.kind.into() }
    }
}

impl<'a> From<&'a ObjectKey> for Key<'a> {
    fn from(key: &'a ObjectKey) -> Key<'a> {
        Key { group: &key.kind.group, kind: &key.kind.name, namespace: &key.namespace, name: &key.name }
    }
}

/// A change is stored as its position here.
pub(crate) const CHANGES: [Change; 5] =
    [Change::Added, Change::Modified, Change::Deleted, Change::Vanished, Change::Forgotten];

/// Without the kind, which people name loosely, and for any namespace if that is `None`.
pub(crate) fn fingerprint(namespace: Option<&str>, name: &str) -> u32 {
    crc32fast::hash(namespace.map_or(name.into(), |namespace| format!("{namespace}/{name}")).as_bytes())
}

fn as_bytes<S: serde::Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

pub(crate) fn to_bincode(value: &impl Serialize) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, BINCODE).expect("wire types have nothing that bincode cannot write")
}

pub(crate) fn from_bincode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, String> {
    bincode::serde::borrow_decode_from_slice(bytes, BINCODE).map(|(value, _)| value).map_err(|error| error.to_string())
}

pub(crate) fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("records have only strings as keys")
}

pub(crate) fn put_record(out: &mut Vec<u8>, tag: u8, body: &[u8]) {
    out.push(tag);
    put_varint(out, body.len() as u64);
    out.extend_from_slice(body);
}

pub(crate) fn take_record<'a>(bytes: &mut &'a [u8]) -> Option<(u8, &'a [u8])> {
    let tag = *bytes.split_off_first()?;
    let length = usize::try_from(take_varint(bytes)?).ok()?;
    Some((tag, bytes.split_off(..length)?))
}

/// LEB128.
pub(crate) fn put_varint(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

#[inline]
pub(crate) fn take_varint(bytes: &mut &[u8]) -> Option<u64> {
    let (mut value, mut shift) = (0, 0);
    loop {
        let byte = *bytes.split_off_first()?;
        value |= u64::from(byte & 0x7f).checked_shl(shift)?;
        if byte < 0x80 {
            return Some(value);
        }
        shift += 7;
    }
}
