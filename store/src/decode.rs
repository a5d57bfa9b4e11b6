//! Turns records back into checkpoints and entries, rebuilding only the objects that are wanted.

use std::sync::Arc;

use driftlog_engine::{Batch, Entry, Event, Input, Kind, Ledger, Notice, Object, ObjectKey, State, Time, Version};
use serde::de::DeserializeOwned;

use crate::encode::Slot;
use crate::lazy::{Base, Lazy};
use crate::wire::{self, CHANGES, Place, Subject, from_bincode, tag, take_record};

pub(crate) type KindFilter = Arc<dyn Fn(&Kind) -> bool + Send + Sync>;

pub(crate) enum Unit {
    Checkpoint(Box<State>),
    Entry(Entry),
}

pub(crate) enum Undecodable {
    /// A record type that this build does not know and may not skip.
    Newer(u8),
    Invalid(String),
}

impl<T: Into<String>> From<T> for Undecodable {
    fn from(reason: T) -> Undecodable {
        Undecodable::Invalid(reason.into())
    }
}

type Result<T> = std::result::Result<T, Undecodable>;

enum Held {
    /// With what the next version is a delta against.
    Rebuilt(Slot, Base),
    Skipped(Box<ObjectKey>),
    Gone,
}

pub(crate) struct Decoder {
    slots: Vec<Held>,
    wanted: KindFilter,
    pub place: Place,
    /// Events read and objects alive, wanted or not.
    pub events: u64,
    pub alive: u64,
    /// If set, collects the fingerprint of each event's object.
    pub touched: Option<Vec<u32>>,
}

impl Decoder {
    pub fn new(wanted: KindFilter, place: Place, slots: Vec<Option<Slot>>) -> Decoder {
        let alive = slots.iter().flatten().count() as u64;
        let slots = slots.into_iter().map(|slot| slot.map_or(Held::Gone, Held::whole)).collect();
        Decoder { slots, wanted, place, events: 0, alive, touched: None }
    }

    pub fn into_slots(self) -> Vec<Option<Slot>> {
        self.slots.into_iter().map(|held| if let Held::Rebuilt(slot, _) = held { Some(slot) } else { None }).collect()
    }

    /// The next checkpoint or entry of `raw`, which must end with a whole one.
    pub fn next(&mut self, raw: &mut &[u8]) -> Result<Option<Unit>> {
        while let Some(body) = take_if(raw, tag::BLOCK)? {
            let place: Place = from_bincode(body)?;
            if self.place.seq != 0 && self.place != place {
                return Err(format!("a block starts at record {}, not {}", place.seq, self.place.seq).into());
            }
            self.place = place;
        }
        if let Some(body) = take_if(raw, tag::CHECKPOINT)? {
            let ledger: Ledger = from_json(body)?;
            self.live_objects(raw)?;
            let versions = self.slots.iter().filter_map(|held| held.slot()).map(|slot| slot.version.clone());
            return Ok(Some(Unit::Checkpoint(Box::new(State::restore(ledger, versions)))));
        }
        match (take_if(raw, tag::BATCH)?, raw.first()) {
            (Some(body), _) => self.entry(from_bincode(body)?, raw).map(|entry| Some(Unit::Entry(entry))),
            (None, None) => Ok(None),
            (None, Some(tag)) if *tag > tag::DECISION => Err(Undecodable::Newer(*tag)),
            (None, Some(tag)) => Err(format!("a record of type {tag} is out of place").into()),
        }
    }

    pub fn live_objects(&mut self, raw: &mut &[u8]) -> Result<()> {
        while let Some(body) = take_if(raw, tag::LIVE)? {
            let live: wire::Live = from_bincode(body)?;
            self.add(live.key.into(), live.sibling, live.seq, live.delta)?;
        }
        Ok(())
    }

    fn entry(&mut self, elapsed: i64, raw: &mut &[u8]) -> Result<Entry> {
        self.place.micros = self.place.micros.saturating_add(elapsed);
        let mut batch = Batch { seq: self.place.seq, time: Time::from_micros(self.place.micros), inputs: Vec::new() };
        loop {
            if let Some(body) = take_if(raw, tag::EVENT)? {
                batch.inputs.push(self.event(from_bincode(body)?, batch.end())?);
            } else if let Some(body) = take_if(raw, tag::NOTICE)? {
                let notice: Box<Notice> = from_json(body)?;
                if let (Some(touched), Notice::Wrote(wrote)) = (&mut self.touched, &*notice) {
                    touched.extend(fingerprints(&wrote.namespace, &wrote.name));
                }
                batch.inputs.push(Input::Notice(notice));
            } else {
                break;
            }
        }
        let mut entry = Entry { batch, decisions: Vec::new() };
        while let Some(body) = take_if(raw, tag::DECISION)? {
            entry.decisions.push(from_json(body)?);
        }
        // Half an entry must not be served.
        if let Some(tag) = raw.first().filter(|tag| **tag > tag::DECISION) {
            return Err(Undecodable::Newer(*tag));
        }
        self.place.seq = entry.end();
        Ok(entry)
    }

    fn event(&mut self, event: wire::Event, seq: u64) -> Result<Input> {
        let change = *CHANGES.get(usize::from(event.change)).ok_or("an event has an unknown change")?;
        let number = match event.subject {
            Subject::New { key, sibling } => self.add(key.into(), sibling, seq, event.delta)?,
            Subject::Known { slot } | Subject::Restated { slot } => {
                let held = self.slots.get_mut(slot as usize).filter(|held| !matches!(held, Held::Gone));
                let held = held.ok_or("an event is about an object that is not there")?;
                if let Held::Rebuilt(last, _) = held {
                    let key = last.version.object.key().clone();
                    let base = if matches!(event.subject, Subject::Known { .. }) { &*held } else { &Held::Gone };
                    *held = base.followed_by(key, seq, event.delta)?;
                }
                slot as usize
            }
        };
        let held = &mut self.slots[number];
        if let (Some(touched), Held::Skipped(key)) = (&mut self.touched, &held) {
            touched.extend(fingerprints(&key.namespace, &key.name));
        }
        let input = held.slot().map_or(Input::Omitted, |slot| {
            let mut rebuilt = Event::new(change, slot.version.object.clone());
            rebuilt.actor = event.actor.map(Into::into);
            rebuilt.into()
        });
        self.events += 1;
        if change.removes() {
            (*held, self.alive) = (Held::Gone, self.alive - 1);
        }
        Ok(input)
    }

    fn add(&mut self, key: ObjectKey, sibling: u32, seq: u64, delta: &[u8]) -> Result<usize> {
        let held = if !(self.wanted)(&key.kind) {
            Held::Skipped(Box::new(key))
        } else if sibling == 0 {
            Held::Gone.followed_by(key, seq, delta)?
        } else {
            let base = self.slots.len().checked_sub(sibling as usize).map(|number| &self.slots[number]);
            let base =
                base.filter(|base| base.slot().is_some()).ok_or("a delta is against an object that is not there")?;
            base.followed_by(key, seq, delta)?
        };
        self.slots.push(held);
        self.alive += 1;
        Ok(self.slots.len() - 1)
    }
}

impl Held {
    fn whole(slot: Slot) -> Held {
        let base = Base::Whole(slot.version.object.clone());
        Held::Rebuilt(slot, base)
    }

    /// The version that a delta against this one makes, or against nothing if this is none.
    fn followed_by(&self, key: ObjectKey, seq: u64, delta: &[u8]) -> Result<Held> {
        let (base, depth) = match self {
            Held::Rebuilt(slot, base) => (base.clone(), slot.depth + 1),
            _ => (Base::Empty, 0),
        };
        let json = Lazy::new(base, delta).ok_or("a delta does not fit its base")?;
        let object = Arc::new(Object::from_store_lazily(key, json.clone()));
        Ok(Held::Rebuilt(Slot { version: Version { seq, object }, depth }, Base::Lazy(json)))
    }

    fn slot(&self) -> Option<&Slot> {
        if let Held::Rebuilt(slot, _) = self { Some(slot) } else { None }
    }
}

fn fingerprints(namespace: &str, name: &str) -> [u32; 2] {
    [None, Some(namespace)].map(|namespace| wire::fingerprint(namespace, name))
}

/// Takes the next record if it has this tag. Skippable records have no number, and are passed over.
fn take_if<'a>(raw: &mut &'a [u8], wanted: u8) -> Result<Option<&'a [u8]>> {
    while raw.first().is_some_and(|tag| *tag == wanted || tag::is_skippable(*tag)) {
        if let (true, body) =
            take_record(raw).map(|(tag, body)| (tag == wanted, body)).ok_or("a record is cut short")?
        {
            return Ok(Some(body));
        }
    }
    Ok(None)
}

/// The frame's checksum held, so JSON that does not parse was most likely written by a newer build.
fn from_json<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_json::from_slice(body)
        .map_err(|error| format!("a record cannot be read ({error}); try a newer driftlog").into())
}
