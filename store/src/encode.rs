//! Turns checkpoints and entries into records.

use std::sync::Arc;

use driftlog_engine::{Entry, Event, Input, Kind, Ledger, Name, Object, ObjectKey, Time, Version};
use foldhash::HashMap;

use crate::delta::Differ;
use crate::wire::{self, CHANGES, Place, Subject, put_record, tag, to_bincode, to_json};

/// No version is more than this many deltas from one that is stored whole.
const MAX_DEPTH: u32 = 4_096;

/// The last version of an object, which its next one is a delta against.
#[derive(Clone)]
pub(crate) struct Slot {
    pub version: Version,
    pub depth: u32,
}

pub(crate) struct Encoder {
    /// `None` once the object is gone.
    slots: Vec<Option<Slot>>,
    by_key: HashMap<ObjectKey, u32>,
    /// The slot last written for each of the [`families`].
    latest: HashMap<(Kind, Name), u32>,
    differ: Differ,
    pub place: Place,
}

impl Encoder {
    pub fn new(place: Place, slots: Vec<Option<Slot>>) -> Encoder {
        let (by_key, latest) = (HashMap::default(), HashMap::default());
        let mut encoder = Encoder { slots: Vec::new(), by_key, latest, differ: Differ::default(), place };
        for (number, slot) in (0..).zip(&slots) {
            slot.iter().for_each(|slot| encoder.enter(slot.version.object.key(), number));
        }
        Encoder { slots, ..encoder }
    }

    pub fn slots(&self) -> &[Option<Slot>] {
        &self.slots
    }

    pub fn block(&self, out: &mut Vec<u8>) {
        put_record(out, tag::BLOCK, &to_bincode(&self.place));
    }

    pub fn ledger(&self, out: &mut Vec<u8>, ledger: &Ledger) {
        put_record(out, tag::CHECKPOINT, &to_json(ledger));
    }

    pub fn live(&mut self, out: &mut Vec<u8>, version: &Version) {
        let (sibling, delta) = self.add(version);
        let live = wire::Live { seq: version.seq, key: version.object.key().into(), sibling, delta: &delta };
        put_record(out, tag::LIVE, &to_bincode(&live));
    }

    pub fn batch(&mut self, out: &mut Vec<u8>, time: Time) {
        put_record(out, tag::BATCH, &to_bincode(&(time.micros() - self.place.micros)));
        self.place.micros = time.micros();
    }

    pub fn input(&mut self, out: &mut Vec<u8>, input: &Input) {
        match input {
            Input::Event(event) => self.event(out, event),
            Input::Notice(notice) => put_record(out, tag::NOTICE, &to_json(notice)),
            _ => unreachable!("an input that a reader left out cannot be written again"),
        }
        self.place.seq += 1;
    }

    pub fn decisions(&mut self, out: &mut Vec<u8>, entry: &Entry) {
        for decision in &entry.decisions {
            put_record(out, tag::DECISION, &to_json(decision));
            self.place.seq += 1;
        }
    }

    fn event(&mut self, out: &mut Vec<u8>, event: &Event) {
        let object = &event.object;
        let version = Version { seq: self.place.seq, object: object.clone() };
        let known = self.by_key.get(object.key()).and_then(|slot| Some((*slot, self.slots[*slot as usize].take()?)));
        let (subject, delta) = match known {
            Some((slot, last)) => {
                let base = Some(&last).filter(|last| last.depth < MAX_DEPTH);
                let delta = self.differ.diff(json_of(base), object.json());
                self.slots[slot as usize] = Some(Slot { version, depth: depth_after(base) });
                (if base.is_some() { Subject::Known { slot } } else { Subject::Restated { slot } }, delta)
            }
            None => {
                let (sibling, delta) = self.add(&version);
                (Subject::New { key: object.key().into(), sibling }, delta)
            }
        };
        if event.change.removes()
            && let Some(slot) = self.by_key.remove(object.key())
        {
            self.slots[slot as usize] = None;
        }
        let change = CHANGES.iter().position(|change| *change == event.change).expect("every change has a code") as u8;
        put_record(
            out,
            tag::EVENT,
            &to_bincode(&wire::Event { change, actor: event.actor.as_deref(), subject, delta: &delta }),
        );
    }

    /// Gives a new object the next slot. Returns the distance to the sibling that it most resembles, and the delta.
    fn add(&mut self, version: &Version) -> (u32, Vec<u8>) {
        let (object, number): (&Arc<Object>, u32) = (&version.object, self.slots.len() as u32);
        let sibling = families(object.key()).find_map(|family| {
            let slot = *self.latest.get(&family)?;
            Some((slot, self.slots[slot as usize].as_ref().filter(|sibling| sibling.depth < MAX_DEPTH)?))
        });
        let base = sibling.map(|(_, base)| base);
        let (delta, depth) = (self.differ.diff(json_of(base), object.json()), depth_after(base));
        let distance = sibling.map_or(0, |(slot, _)| number - slot);
        self.slots.push(Some(Slot { version: version.clone(), depth }));
        self.enter(object.key(), number);
        (distance, delta)
    }

    fn enter(&mut self, key: &ObjectKey, slot: u32) {
        self.by_key.insert(key.clone(), slot);
        self.latest.extend(families(key).map(|family| (family, slot)));
    }
}

fn json_of(base: Option<&Slot>) -> &[u8] {
    base.map_or(&[], |base| base.version.object.json())
}

fn depth_after(base: Option<&Slot>) -> u32 {
    base.map_or(0, |base| base.depth + 1)
}

/// The narrowest first: for `web-67d97d4855-wpt4g`, the pods of its ReplicaSet, of any `web`, and all.
fn families(key: &ObjectKey) -> impl Iterator<Item = (Kind, Name)> {
    let stem = key.stem();
    let generated_from = key.name.rsplit_once('-').map(|(start, _)| start).filter(|start| start.len() > stem.len());
    generated_from.into_iter().chain([stem, ""]).map(|start| (key.kind.clone(), start.into()))
}
