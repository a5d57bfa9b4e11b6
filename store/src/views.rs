//! The materialized views in sled: the live objects of each kind and the ledger, as of the start of a block.
//!
//! They only save a restart from reading the whole segment, and any doubt about them means a rebuild. sled does
//! not sync large values, so the position carries a hash of each.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use driftlog_engine::{Ledger, Object, ObjectKey, State, Version};
use serde::{Deserialize, Serialize};

use crate::encode::{Encoder, Slot};
use crate::files::Location;
use crate::wire::{Live, Place, from_bincode, put_record, take_record, to_bincode, to_json};
use crate::{Head, delta};

/// Views of any other version are outdated.
const VERSION: u32 = 1;
const POSITION: &str = "position";
const LEDGER: &str = "ledger";
const OBJECTS: &str = "objects/";
const CACHE_BYTES: u64 = 1 << 20;
/// sled gives little space back, so the folder is started anew when it is this much larger than its contents.
const MAX_WASTE: u64 = 1 << 20;
const SLED_OVERHEAD: u64 = 512 << 10;
/// Objects pass through in pieces of this size, so that they are never in memory twice.
const PIECE_BYTES: u64 = 128 << 10;
const NO_PLACE: Place = Place { seq: 0, micros: 0 };

type Failure = Box<dyn std::error::Error>;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Position {
    pub segment: u64,
    pub offset: u64,
    pub head: Head,
    pub place: Place,
}

#[derive(Serialize, Deserialize)]
struct Contents {
    version: u32,
    position: Position,
    slots: usize,
    values: BTreeMap<String, Saved>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Saved {
    hash: [u8; 32],
    bytes: u64,
    /// A hash of what the value was made from, to leave it alone while that is the same.
    source: [u8; 32],
}

pub(crate) struct Loaded {
    pub position: Position,
    pub state: State,
    pub slots: Vec<Option<Slot>>,
}

pub(crate) struct Views {
    dir: Location,
    db: Option<sled::Db>,
    saved: BTreeMap<String, Saved>,
}

impl Views {
    pub fn new(dir: Location) -> Views {
        Views { dir, db: None, saved: BTreeMap::new() }
    }

    fn db(&mut self) -> Result<sled::Db, Failure> {
        if let Some(db) = &self.db {
            return Ok(db.clone());
        }
        self.dir.create_dir()?;
        wait_for_release(&self.dir);
        let config = sled::Config::new().path(&self.dir.path).cache_capacity(CACHE_BYTES).flush_every_ms(None);
        let config = config.segment_size(64 << 10);
        // sled can panic on a damaged folder.
        let opened = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| config.open()));
        Ok(self.db.insert(opened.map_err(|_| "sled cannot open the folder")??).clone())
    }

    pub fn size(&self) -> u64 {
        self.dir.size()
    }

    /// The most that the folder takes during a save, for a state with a checkpoint of this size.
    pub fn room_needed(checkpoint: u64) -> u64 {
        4 * checkpoint + MAX_WASTE + SLED_OVERHEAD
    }

    pub fn discard(&mut self) {
        (self.db, self.saved) = (None, BTreeMap::new());
        if let Err(error) = self.dir.remove() {
            tracing::warn!("{error}");
        }
    }

    pub fn load(&mut self) -> Result<Loaded, Failure> {
        if !self.dir.exists() {
            return Err("they are missing".into());
        }
        let db = self.db()?;
        let stored = db.get(POSITION)?.ok_or("they have no position")?;
        let (hash, json) = stored.split_first_chunk::<32>().ok_or("their position is damaged")?;
        let contents: Contents = serde_json::from_slice(json)?;
        if contents.version != VERSION || blake3::hash(json) != *hash {
            return Err("they are outdated or damaged".into());
        }
        let (mut ledger, mut slots) = (Ledger::default(), vec![None; contents.slots]);
        for (key, saved) in &contents.values {
            let value = db.get(key)?.filter(|value| blake3::hash(value) == saved.hash);
            let value = value.ok_or_else(|| format!("{key} is damaged"))?;
            if key == LEDGER {
                ledger = serde_json::from_slice(&zstd::decode_all(&*value)?)?;
            } else {
                decode_objects(zstd::Decoder::with_buffer(&*value)?, &mut slots)
                    .ok_or_else(|| format!("{key} cannot be read"))?;
            }
        }
        self.saved = contents.values;
        let state = State::restore(ledger, slots.iter().flatten().map(|slot| slot.version.clone()));
        Ok(Loaded { position: contents.position, state, slots })
    }

    /// Writes, in one atomic batch, the views that changed since the last save.
    pub fn save(&mut self, position: Position, ledger: &Ledger, slots: &[Option<Slot>]) -> Result<(), Failure> {
        if self.size() > self.saved.values().map(|saved| 2 * saved.bytes).sum::<u64>() + MAX_WASTE {
            self.discard();
        }
        let mut by_kind: BTreeMap<_, Vec<(u32, &Slot)>> = BTreeMap::new();
        for (number, slot) in (0..).zip(slots).filter_map(|(number, slot)| Some((number, slot.as_ref()?))) {
            by_kind.entry(&slot.version.object.key().kind).or_default().push((number, slot));
        }

        let (mut batch, mut values) = (sled::Batch::default(), BTreeMap::new());
        let mut put =
            |key: String, source: &[u8], write: &dyn Fn(&mut dyn Write) -> io::Result<()>| -> Result<(), Failure> {
                let source = blake3::hash(source).into();
                let saved = match self.saved.remove(&key).filter(|saved| saved.source == source) {
                    Some(unchanged) => unchanged,
                    None => {
                        let mut zip = zstd::Encoder::new(Vec::new(), 1)?;
                        write(&mut zip)?;
                        let value = zip.finish()?;
                        let saved = Saved { hash: blake3::hash(&value).into(), bytes: value.len() as u64, source };
                        batch.insert(key.as_str(), value);
                        saved
                    }
                };
                values.insert(key, saved);
                Ok(())
            };
        let ledger = to_json(ledger);
        put(LEDGER.into(), &ledger, &|out| out.write_all(&ledger))?;
        for (kind, slots) in &by_kind {
            let numbers: Vec<_> = slots.iter().map(|(number, slot)| (*number, slot.depth, slot.version.seq)).collect();
            let numbers = to_bincode(&numbers);
            put(format!("{OBJECTS}{kind}"), &numbers, &|out| encode_objects(&numbers, slots, out))?;
        }
        for emptied in std::mem::replace(&mut self.saved, values.clone()).into_keys() {
            batch.remove(emptied.as_str());
        }

        let contents = to_json(&Contents { version: VERSION, position, slots: slots.len(), values });
        batch.insert(POSITION, [blake3::hash(&contents).as_bytes(), &contents[..]].concat());
        let db = self.db()?;
        db.apply_batch(batch)?;
        db.flush()?;
        Ok(())
    }
}

/// sled's threads can hold its lock for a moment after the last writer of this process was dropped.
fn wait_for_release(dir: &Path) {
    let Ok(file) = File::open(dir.join("db")) else { return };
    let deadline = Instant::now() + Duration::from_secs(2);
    while matches!(file.try_lock(), Err(TryLockError::WouldBlock)) && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// The objects' places in the segment's table, then the objects as a checkpoint has them.
fn encode_objects(numbers: &[u8], slots: &[(u32, &Slot)], out: &mut dyn Write) -> io::Result<()> {
    let (mut raw, mut encoder) = (Vec::new(), Encoder::new(NO_PLACE, Vec::new()));
    put_record(&mut raw, 0, numbers);
    for (_, slot) in slots {
        encoder.live(&mut raw, &slot.version);
        out.write_all(&raw)?;
        raw.clear();
    }
    Ok(())
}

fn decode_objects(mut input: impl Read, slots: &mut [Option<Slot>]) -> Option<()> {
    let (mut raw, mut numbers) = (Vec::new(), None::<Vec<(u32, u32, u64)>>);
    let mut objects = Vec::<Version>::new();
    while input.by_ref().take(PIECE_BYTES).read_to_end(&mut raw).ok()? > 0 {
        let (mut rest, mut used) = (&raw[..], 0);
        while let Some((_, body)) = take_record(&mut rest) {
            used = raw.len() - rest.len();
            if numbers.is_none() {
                numbers = Some(from_bincode(body).ok()?);
                continue;
            }
            let Live { seq, key, sibling, delta } = from_bincode(body).ok()?;
            let base = match sibling {
                0 => &[],
                _ => objects.get(objects.len().checked_sub(sibling as usize)?)?.object.json(),
            };
            let mut json = Vec::with_capacity(delta::length(base.len(), delta)?);
            delta::apply_into(base, delta, &mut json);
            let object = Object::from_store(ObjectKey::new(key.kind(), key.namespace, key.name), json.into());
            objects.push(Version { seq, object: Arc::new(object) });
        }
        raw.drain(..used);
    }
    let numbers = numbers.filter(|numbers| numbers.len() == objects.len())?;
    for ((number, depth, _), version) in numbers.into_iter().zip(objects) {
        *slots.get_mut(number as usize)? = Some(Slot { version, depth });
    }
    Some(())
}
