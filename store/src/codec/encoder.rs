//! Turns checkpoints and entries into records.

use std::hash::BuildHasher;

use driftlog_blob::delta::DeltaEncoder;
use driftlog_engine::{Decision, Event, Input, Ledger, Object, ObjectKey, Time, Version};
use foldhash::HashMap;
use foldhash::quality::FixedState;
use hashbrown::HashTable;

use super::record::{
    self, LiveObject, LogPosition, ObjectReference, change_code, put_record, tag, to_bincode, to_json,
};

/// No version is more than this many deltas away from one that is stored whole.
const MAX_DEPTH: u32 = 4_096;

/// The last version of an object in a segment. The object's next version is stored as a delta against it.
#[derive(Clone)]
pub(crate) struct Slot {
    pub version: Version,
    /// The number of deltas between this version and one that is stored whole.
    pub depth: u32,
}

/// Encodes the records of one segment. Each `put_` method appends records to `out`.
pub(crate) struct Encoder {
    /// A slot is `None` once its object is deleted.
    slots: Vec<Option<Slot>>,
    /// The numbers of the slots that hold an object, by the hash of its key.
    slot_by_key: HashTable<u32>,
    /// The newest slot in each of the [`sibling_groups`].
    newest_in_group: HashMap<u64, u32>,
    deltas: DeltaEncoder,
    pub position: LogPosition,
}

impl Encoder {
    /// `slots` is empty for a new segment. To continue a segment, pass the slots that its decoder ended with.
    pub fn new(position: LogPosition, slots: Vec<Option<Slot>>) -> Encoder {
        let mut encoder = Encoder {
            slots,
            slot_by_key: HashTable::new(),
            newest_in_group: HashMap::default(),
            deltas: DeltaEncoder::default(),
            position,
        };
        for number in 0..encoder.slots.len() {
            if let Some(object) = encoder.slots[number].as_ref().map(|slot| slot.version.object.clone()) {
                encoder.index_slot(object.key(), number as u32);
            }
        }
        encoder
    }

    pub fn slots(&self) -> &[Option<Slot>] {
        &self.slots
    }

    pub fn live_objects(&self) -> usize {
        self.slot_by_key.len()
    }

    pub fn put_block_start(&self, out: &mut Vec<u8>) {
        put_record(out, tag::BLOCK, &to_bincode(&self.position));
    }

    pub fn put_ledger(&self, out: &mut Vec<u8>, ledger: &Ledger) {
        put_record(out, tag::CHECKPOINT, &to_json(ledger));
    }

    pub fn put_live_object(&mut self, out: &mut Vec<u8>, version: &Version) {
        let (sibling, delta) = self.add_object(version);
        let live = LiveObject { seq: version.seq, key: version.object.key().into(), sibling, delta: &delta };
        put_record(out, tag::LIVE, &to_bincode(&live));
    }

    pub fn put_batch_start(&mut self, out: &mut Vec<u8>, time: Time) {
        put_record(out, tag::BATCH, &to_bincode(&(time.micros() - self.position.micros)));
        self.position.micros = time.micros();
    }

    pub fn put_input(&mut self, out: &mut Vec<u8>, input: &Input) {
        match input {
            Input::Event(event) => self.put_event(out, event),
            Input::Notice(notice) => put_record(out, tag::NOTICE, &to_json(notice)),
            _ => unreachable!("an input that a reader left out cannot be written again"),
        }
        self.position.seq += 1;
    }

    pub fn put_decision(&mut self, out: &mut Vec<u8>, decision: &Decision) {
        put_record(out, tag::DECISION, &to_json(decision));
        self.position.seq += 1;
    }

    fn put_event(&mut self, out: &mut Vec<u8>, event: &Event) {
        let object = &event.object;
        let version = Version { seq: self.position.seq, object: object.clone() };
        let known = self.slot_of(object.key()).and_then(|slot| Some((slot, self.slots[slot as usize].take()?)));
        let (reference, delta) = match known {
            Some((slot, last)) => {
                let base = Some(&last).filter(|last| last.depth < MAX_DEPTH);
                let delta = encode(&mut self.deltas, base, object);
                self.slots[slot as usize] = Some(Slot { version, depth: depth_after(base) });
                let reference = if base.is_some() {
                    ObjectReference::Known { slot }
                } else {
                    ObjectReference::StoredWhole { slot }
                };
                (reference, delta)
            }
            None => {
                let (sibling, delta) = self.add_object(&version);
                (ObjectReference::New { key: object.key().into(), sibling }, delta)
            }
        };

        if event.change.removes()
            && let Ok(entry) =
                self.slot_by_key.find_entry(hash(object.key()), |slot| key_in(&self.slots, *slot) == Some(object.key()))
        {
            let (slot, _) = entry.remove();
            self.slots[slot as usize] = None;
        }

        let change = change_code(event.change);
        let record = record::Event { change, actor: event.actor.as_deref(), object: reference, delta: &delta };
        put_record(out, tag::EVENT, &to_bincode(&record));
    }

    /// Gives a new object the next slot, and encodes it against the sibling that it probably resembles most.
    /// Returns how many slots earlier that sibling is, or 0 if there is none, and the delta.
    fn add_object(&mut self, version: &Version) -> (u32, Vec<u8>) {
        let object = &version.object;
        let number = self.slots.len() as u32;
        let sibling = sibling_groups(object.key()).find_map(|group| {
            let slot = *self.newest_in_group.get(&group)?;
            // The groups are known only by their hashes, and the format requires a sibling of the same kind.
            let is_usable =
                |sibling: &&Slot| sibling.depth < MAX_DEPTH && sibling.version.object.key().kind == object.key().kind;
            Some((slot, self.slots[slot as usize].as_ref().filter(is_usable)?))
        });
        let distance = sibling.map_or(0, |(slot, _)| number - slot);
        let base = sibling.map(|(_, base)| base);
        let delta = encode(&mut self.deltas, base, object);

        self.slots.push(Some(Slot { version: version.clone(), depth: depth_after(base) }));
        self.index_slot(object.key(), number);
        (distance, delta)
    }

    fn slot_of(&self, key: &ObjectKey) -> Option<u32> {
        self.slot_by_key.find(hash(key), |slot| key_in(&self.slots, *slot) == Some(key)).copied()
    }

    fn index_slot(&mut self, key: &ObjectKey, slot: u32) {
        self.slot_by_key.insert_unique(hash(key), slot, |slot| key_in(&self.slots, *slot).map_or(0, hash));
        self.newest_in_group.extend(sibling_groups(key).map(|group| (group, slot)));
    }
}

fn hash(key: &ObjectKey) -> u64 {
    FixedState::default().hash_one(key)
}

fn key_in(slots: &[Option<Slot>], number: u32) -> Option<&ObjectKey> {
    slots[number as usize].as_ref().map(|slot| slot.version.object.key())
}

fn encode(deltas: &mut DeltaEncoder, base: Option<&Slot>, object: &Object) -> Vec<u8> {
    let base = base.map(|base| base.version.object.text());
    deltas.encode(base.as_deref().unwrap_or_default(), &object.text())
}

fn depth_after(base: Option<&Slot>) -> u32 {
    base.map_or(0, |base| base.depth + 1)
}

/// The groups of similar objects that an object belongs to, each as a hash of a kind and a name prefix, narrowest first.
/// For the Pod `web-67d97d4855-wpt4g` they are the Pods of its ReplicaSet, the Pods of any `web`, and all Pods.
fn sibling_groups(key: &ObjectKey) -> impl Iterator<Item = u64> {
    let stem = key.stem();
    let owner = key.name.rsplit_once('-').map(|(prefix, _)| prefix).filter(|prefix| prefix.len() > stem.len());
    owner.into_iter().chain([stem, ""]).map(|prefix| FixedState::default().hash_one((&key.kind, prefix)))
}
