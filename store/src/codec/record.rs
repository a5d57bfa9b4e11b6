//! The records inside a block. Each is a tag byte, a varint length, and a body.
//!
//! Frequent records are bincode. Rare ones are JSON, because they gain fields over time and bincode cannot read a
//! record that lacks one.

use bincode::config::{Configuration, Limit, LittleEndian, Varint};
use driftlog_blob::delta::MAX_TARGET_BYTES;
use driftlog_blob::varint::{put_varint, take_varint};
use driftlog_engine::{Change, Kind, ObjectKey};
use serde::{Deserialize, Serialize};

/// The types of record.
pub(crate) mod tag {
    /// The first record of every block: a [`LogPosition`](super::LogPosition) in bincode.
    pub const BLOCK: u8 = 2;
    /// The start of a checkpoint: the ledger in JSON. The `LIVE` records that follow complete the checkpoint.
    pub const CHECKPOINT: u8 = 4;
    /// A [`LiveObject`](super::LiveObject) in bincode.
    pub const LIVE: u8 = 6;
    /// The start of an entry: the microseconds since the last batch, in bincode. Its inputs and decisions follow.
    pub const BATCH: u8 = 8;
    /// An [`Event`](super::Event) in bincode.
    pub const EVENT: u8 = 10;
    /// A notice in JSON.
    pub const NOTICE: u8 = 12;
    /// A decision in JSON.
    pub const DECISION: u8 = 14;

    /// A newer build may add records with odd tags, which a reader that does not know them skips.
    pub fn is_skippable(tag: u8) -> bool {
        tag % 2 == 1
    }
}

const BINCODE: Configuration<LittleEndian, Varint, Limit<{ 2 * MAX_TARGET_BYTES }>> =
    bincode::config::standard().with_limit();

/// A position between two entries of the log. Records store neither their number nor an absolute time, so a decoder
/// counts on from here.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct LogPosition {
    /// The number of the next record.
    pub seq: u64,
    /// The time of the last batch, in microseconds since 1970.
    pub micros: i64,
}

/// An object of a checkpoint. It takes the next slot.
#[derive(Serialize, Deserialize)]
pub(crate) struct LiveObject<'a> {
    /// The number of the record that brought this version.
    pub seq: u64,
    #[serde(borrow)]
    pub key: Key<'a>,
    /// The delta is against a similar object this many slots earlier, or against nothing if this is 0.
    pub sibling: u32,
    #[serde(serialize_with = "as_bytes")]
    pub delta: &'a [u8],
}

/// A change to an object.
#[derive(Serialize, Deserialize)]
pub(crate) struct Event<'a> {
    /// See [`change_code`].
    pub change: u8,
    pub actor: Option<&'a str>,
    #[serde(borrow)]
    pub object: ObjectReference<'a>,
    #[serde(serialize_with = "as_bytes")]
    pub delta: &'a [u8],
}

/// Which object an event is about, and what its delta is against.
///
/// To save repeating its key, each object gets a slot: a number, counted from 0 in each segment in the order in which
/// the objects appear.
#[derive(Serialize, Deserialize)]
pub(crate) enum ObjectReference<'a> {
    /// The delta is against the object's last version.
    Known { slot: u32 },
    /// The object is stored whole again, as a delta against nothing. This ends a long chain of deltas.
    StoredWhole { slot: u32 },
    /// The object takes the next slot. `sibling` is as in [`LiveObject`].
    New {
        #[serde(borrow)]
        key: Key<'a>,
        sibling: u32,
    },
}

/// An [`ObjectKey`] that borrows from the record.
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

/// The order is part of the format.
const CHANGES: [Change; 5] = [Change::Added, Change::Modified, Change::Deleted, Change::Vanished, Change::Forgotten];

/// The number that stands for a change in records and digests.
pub(crate) fn change_code(change: Change) -> u8 {
    CHANGES.iter().position(|known| *known == change).expect("every change has a code") as u8
}

pub(crate) fn change_from_code(code: u8) -> Option<Change> {
    CHANGES.get(usize::from(code)).copied()
}

fn as_bytes<S: serde::Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

pub(crate) fn to_bincode(value: &impl Serialize) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, BINCODE).expect("records hold nothing that bincode cannot write")
}

pub(crate) fn from_bincode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, String> {
    split_bincode(bytes).map(|(value, _)| value)
}

/// Also returns the bytes after the value.
pub(crate) fn split_bincode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<(T, &'a [u8]), String> {
    let (value, length) =
        bincode::serde::borrow_decode_from_slice(bytes, BINCODE).map_err(|error| error.to_string())?;
    Ok((value, &bytes[length..]))
}

pub(crate) fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("records have only strings as keys")
}

pub(crate) fn put_record(out: &mut Vec<u8>, tag: u8, body: &[u8]) {
    out.push(tag);
    put_varint(out, body.len() as u64);
    out.extend_from_slice(body);
}

/// Removes a record from the start of `bytes`, and returns its tag and its body.
pub(crate) fn take_record<'a>(bytes: &mut &'a [u8]) -> Option<(u8, &'a [u8])> {
    let tag = *bytes.split_off_first()?;
    let length = usize::try_from(take_varint(bytes)?).ok()?;
    Some((tag, bytes.split_off(..length)?))
}
