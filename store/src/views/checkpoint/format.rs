//! What the restart checkpoint holds: the ledger and the live objects at the start of a block in the newest segment.
//!
//! It is kept in sled's default tree:
//!
//! | Key | Value |
//! |---|---|
//! | `ledger` | the ledger, as compressed JSON |
//! | `objects/KIND` | the live objects of one kind, as compressed records |
//! | `position` | a hash and then the [`Contents`]: the position in the log, and a hash of each other value |
//!
//! The hashes are needed because sled keeps large values in files of their own, which it does not sync.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::sync::Arc;

use driftlog_blob::Blob;
use driftlog_engine::{Kind, Ledger, Object, ObjectKey, State, Version};
use serde::{Deserialize, Serialize};

use crate::Head;
use crate::codec::encoder::{Encoder, Slot};
use crate::codec::record::{LiveObject, LogPosition, from_bincode, put_record, take_record, to_bincode, to_json};
use crate::views::ViewsError;

/// The version of this layout. A checkpoint of any other version is discarded.
const VERSION: u32 = 1;
const POSITION_KEY: &str = "position";
const LEDGER_KEY: &str = "ledger";
const OBJECTS_PREFIX: &str = "objects/";
const ZSTD_LEVEL: i32 = 1;
/// Objects are decompressed in chunks of this size, so that they are never all in memory twice.
const CHUNK_BYTES: u64 = 128 << 10;

pub(crate) struct RestartCheckpoint {
    pub position: CheckpointPosition,
    pub state: State,
    /// The segment's slots at that position, which a decoder needs to continue from there.
    pub slots: Vec<Option<Slot>>,
}

/// The point in the log that a restart checkpoint stands for.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct CheckpointPosition {
    pub segment: u64,
    /// The offset in the segment's file at which the next block starts.
    pub offset: u64,
    pub head: Head,
    #[serde(rename = "place")]
    pub log_position: LogPosition,
}

/// The checkpoint's table of contents.
#[derive(Serialize, Deserialize)]
struct Contents {
    version: u32,
    position: CheckpointPosition,
    /// The number of slots, including empty ones.
    slots: usize,
    values: BTreeMap<String, ValueInfo>,
}

#[derive(Clone, Serialize, Deserialize)]
struct ValueInfo {
    hash: [u8; 32],
    bytes: u64,
    /// A hash of what the value was made from. While that is unchanged, the value is not written again.
    source: [u8; 32],
}

/// Which slot an object has, and which version is in it.
#[derive(Serialize, Deserialize)]
struct SlotInfo {
    number: u32,
    depth: u32,
    seq: u64,
}

/// The checkpoint's values that are in the database, by their keys.
#[derive(Default)]
pub(super) struct StoredValues(BTreeMap<String, ValueInfo>);

impl StoredValues {
    pub fn bytes(&self) -> u64 {
        self.0.values().map(|value| value.bytes).sum()
    }

    /// Reads the checkpoint, and verifies each of its values.
    pub fn load(&mut self, db: &sled::Db) -> Result<RestartCheckpoint, ViewsError> {
        let stored = db.get(POSITION_KEY)?.ok_or("the restart checkpoint has no position")?;
        let (hash, json) =
            stored.split_first_chunk::<32>().ok_or("the position of the restart checkpoint is damaged")?;
        let contents: Contents = serde_json::from_slice(json)?;
        if contents.version != VERSION || blake3::hash(json) != *hash {
            return Err("the restart checkpoint is outdated or damaged".into());
        }

        let mut ledger = Ledger::default();
        let mut slots = vec![None; contents.slots];
        for (key, info) in &contents.values {
            let value = db.get(key)?.filter(|value| blake3::hash(value) == info.hash);
            let value = value.ok_or_else(|| format!("{key} is damaged"))?;
            if key == LEDGER_KEY {
                ledger = serde_json::from_slice(&zstd::decode_all(&*value)?)?;
            } else {
                decode_objects(zstd::Decoder::with_buffer(&*value)?, &mut slots)
                    .ok_or_else(|| format!("{key} cannot be read"))?;
            }
        }

        self.0 = contents.values;
        let state = State::restore(ledger, slots.iter().flatten().map(|slot| slot.version.clone()));
        Ok(RestartCheckpoint { position: contents.position, state, slots })
    }

    /// Returns the batch that turns the stored checkpoint into a new one. It writes only the values that changed.
    /// The caller must apply it, or else discard the database.
    pub fn update(
        &mut self,
        position: CheckpointPosition,
        ledger: &Ledger,
        slots: &[Option<Slot>],
    ) -> io::Result<sled::Batch> {
        let mut update = Update { old: std::mem::take(&mut self.0), ..Update::default() };
        let ledger = to_json(ledger);
        update.put(LEDGER_KEY.into(), &ledger, |out| out.write_all(&ledger))?;
        for (kind, of_kind) in slots_by_kind(slots) {
            let info = |&(number, slot): &(u32, &Slot)| SlotInfo { number, depth: slot.depth, seq: slot.version.seq };
            let slot_table = to_bincode(&Vec::from_iter(of_kind.iter().map(info)));
            let key = format!("{OBJECTS_PREFIX}{kind}");
            update.put(key, &slot_table, |out| encode_objects(&slot_table, &of_kind, out))?;
        }

        let Update { old, new, mut batch } = update;
        for unused in old.keys() {
            batch.remove(unused.as_str());
        }
        let contents = Contents { version: VERSION, position, slots: slots.len(), values: new };
        let json = to_json(&contents);
        batch.insert(POSITION_KEY, [blake3::hash(&json).as_bytes(), &json[..]].concat());
        self.0 = contents.values;
        Ok(batch)
    }
}

/// A batch that is being built. Each key that the new checkpoint uses moves from `old` to `new`.
#[derive(Default)]
struct Update {
    old: BTreeMap<String, ValueInfo>,
    new: BTreeMap<String, ValueInfo>,
    batch: sled::Batch,
}

impl Update {
    /// Stores what `write` produces, unless the stored value was made from the same `source`.
    fn put(
        &mut self,
        key: String,
        source: &[u8],
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let source = blake3::hash(source).into();
        let info = match self.old.remove(&key) {
            Some(unchanged) if unchanged.source == source => unchanged,
            _ => {
                let mut compressor = zstd::Encoder::new(Vec::new(), ZSTD_LEVEL)?;
                write(&mut compressor)?;
                let value = compressor.finish()?;
                let info = ValueInfo { hash: blake3::hash(&value).into(), bytes: value.len() as u64, source };
                self.batch.insert(key.as_str(), value);
                info
            }
        };
        self.new.insert(key, info);
        Ok(())
    }
}

/// The slots that hold an object, each with its number.
fn slots_by_kind(slots: &[Option<Slot>]) -> BTreeMap<&Kind, Vec<(u32, &Slot)>> {
    let mut by_kind = BTreeMap::<_, Vec<_>>::new();
    for (number, slot) in (0..).zip(slots) {
        if let Some(slot) = slot {
            by_kind.entry(&slot.version.object.key().kind).or_default().push((number, slot));
        }
    }
    by_kind
}

/// Writes one record with the objects' [`SlotInfo`]s, and then the objects as a segment's checkpoint would have them.
fn encode_objects(slot_table: &[u8], slots: &[(u32, &Slot)], out: &mut dyn Write) -> io::Result<()> {
    let mut encoder = Encoder::new(LogPosition { seq: 0, micros: 0 }, Vec::new());
    let mut records = Vec::new();
    put_record(&mut records, 0, slot_table);
    for (_, slot) in slots {
        encoder.put_live_object(&mut records, &slot.version);
        out.write_all(&records)?;
        records.clear();
    }
    Ok(())
}

/// Reads what [`encode_objects`] wrote, and puts each object into its slot.
fn decode_objects(mut input: impl Read, slots: &mut [Option<Slot>]) -> Option<()> {
    let mut slot_table: Option<Vec<SlotInfo>> = None;
    let mut versions = Vec::new();
    let mut buffer = Vec::new();
    while input.by_ref().take(CHUNK_BYTES).read_to_end(&mut buffer).ok()? > 0 {
        let mut rest = &buffer[..];
        let mut decoded_bytes = 0;
        while let Some((_, body)) = take_record(&mut rest) {
            decoded_bytes = buffer.len() - rest.len();
            if slot_table.is_none() {
                slot_table = Some(from_bincode(body).ok()?);
            } else {
                versions.push(decode_object(from_bincode(body).ok()?, &versions)?);
            }
        }
        buffer.drain(..decoded_bytes);
    }

    let slot_table = slot_table.filter(|table| table.len() == versions.len())?;
    for (info, version) in slot_table.into_iter().zip(versions) {
        *slots.get_mut(info.number as usize)? = Some(Slot { version, depth: info.depth });
    }
    Some(())
}

fn decode_object(LiveObject { seq, key, sibling, delta }: LiveObject, earlier: &[Version]) -> Option<Version> {
    let base = match sibling {
        0 => None,
        _ => Some(earlier.get(earlier.len().checked_sub(sibling as usize)?)?.object.blob()),
    };
    let key = ObjectKey::new(key.kind(), key.namespace, key.name);
    let json = Blob::from_delta(base, delta, key.similarity())?;
    let object = Object::from_blob(key, json);
    // The engine reads every object at its start. That is quickest now, while the base is still in the cache.
    object.prepare();
    Some(Version { seq, object: Arc::new(object) })
}
