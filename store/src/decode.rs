//! Turns records back into checkpoints and entries, rebuilding only the objects that are wanted.

use std::sync::Arc;

use driftlog_engine::{Batch, Entry, Event, Input, Kind, Ledger, Notice, Object, ObjectKey, State, Time, Version};
use serde::de::DeserializeOwned;

use crate::encode::Slot;
use crate::filter::Filter;
use crate::index::Touched;
use crate::lazy::{Base, Lazy};
use crate::shelf::{Ground, Shelf};
use crate::wire::{self, CHANGES, Place, Subject, from_bincode, tag, take_record};

/// They are searched one by one.
const MOST_KINDS_KEPT: usize = 64;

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
    /// Its kind is wanted, and its name is not.
    Shelved(usize),
    Skipped,
    Gone,
}

pub(crate) struct Decoder {
    slots: Vec<Held>,
    wanted: Filter,
    /// The kinds that have come, and whether each is wanted.
    kinds: Vec<(Kind, bool)>,
    shelf: Shelf,
    pub place: Place,
    /// Events read and objects alive, wanted or not.
    pub events: u64,
    pub alive: u64,
    /// If set, collects the fingerprints of the objects that have an event.
    pub touched: Option<Touched>,
}

impl Decoder {
    pub fn new(wanted: Filter, place: Place, slots: Vec<Option<Slot>>) -> Decoder {
        let alive = slots.iter().flatten().count() as u64;
        let slots = slots.into_iter().map(|slot| slot.map_or(Held::Gone, Held::whole)).collect();
        Decoder { slots, wanted, kinds: Vec::new(), shelf: Shelf::default(), place, events: 0, alive, touched: None }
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

    fn live_objects(&mut self, raw: &mut &[u8]) -> Result<()> {
        while let Some(body) = take_if(raw, tag::LIVE)? {
            let live: wire::Live = from_bincode(body)?;
            self.add(live.key, live.sibling, live.seq, live.delta)?;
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
                    touched.note_name(&wrote.namespace, &wrote.name);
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
            Subject::New { key, sibling } => self.add(key, sibling, seq, event.delta)?,
            Subject::Known { slot } | Subject::Restated { slot } => {
                let held = self.slots.get_mut(slot as usize).filter(|held| !matches!(held, Held::Gone));
                let held = held.ok_or("an event is about an object that is not there")?;
                let is_restated = matches!(event.subject, Subject::Restated { .. });
                let base = || if is_restated { NOTHING } else { held.as_base().unwrap_or(NOTHING) };
                match &*held {
                    Held::Rebuilt(last, _) => {
                        *held =
                            Held::rebuilt(last.version.object.key().clone(), seq, base(), event.delta, &self.shelf)?;
                    }
                    Held::Shelved(_) => *held = Held::Shelved(self.shelf.put(base().0, event.delta)),
                    Held::Skipped | Held::Gone => {}
                }
                slot as usize
            }
        };
        self.touched.iter_mut().for_each(|touched| touched.note_slot(number));
        let held = &mut self.slots[number];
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

    fn add(&mut self, key: wire::Key, sibling: u32, seq: u64, delta: &[u8]) -> Result<usize> {
        self.touched.iter_mut().for_each(|touched| touched.add_slot(&key));
        let held = if let Some(kind) = self.wanted_kind(&key) {
            let base = match self.slots.len().checked_sub(sibling as usize) {
                _ if sibling == 0 => Some(NOTHING),
                number => number.and_then(|number| self.slots[number].as_base()),
            };
            let base = base.ok_or("a delta is against an object that is not there")?;
            match self.wanted.named.iter().all(|named| named.fits(&key)) {
                true => Held::rebuilt(ObjectKey::new(kind, key.namespace, key.name), seq, base, delta, &self.shelf)?,
                false => Held::Shelved(self.shelf.put(base.0, delta)),
            }
        } else {
            Held::Skipped
        };
        self.slots.push(held);
        self.alive += 1;
        Ok(self.slots.len() - 1)
    }

    fn wanted_kind(&mut self, key: &wire::Key) -> Option<Kind> {
        let known = self.kinds.iter().rposition(|(kind, _)| kind.name == key.kind && kind.group == key.group);
        let at = known.unwrap_or_else(|| {
            let kind = key.kind();
            self.kinds.truncate(MOST_KINDS_KEPT - 1);
            self.kinds.push((kind.clone(), (self.wanted.kinds)(&kind)));
            self.kinds.len() - 1
        });
        let (kind, is_wanted) = &self.kinds[at];
        is_wanted.then(|| kind.clone())
    }
}

/// What a delta is against, and how many deltas lead from a whole version to the one that it makes.
type DeltaBase = (Ground, u32);
const NOTHING: DeltaBase = (Ground::Ready(Base::Empty), 0);

impl Held {
    fn whole(slot: Slot) -> Held {
        let base = Base::Whole(slot.version.object.clone());
        Held::Rebuilt(slot, base)
    }

    fn rebuilt(key: ObjectKey, seq: u64, (ground, depth): DeltaBase, delta: &[u8], shelf: &Shelf) -> Result<Held> {
        let json = shelf.take_down(ground).and_then(|base| Lazy::new(base, delta));
        let json = json.ok_or("a delta does not fit its base")?;
        let object = Arc::new(Object::from_store_lazily(key, json.clone()));
        Ok(Held::Rebuilt(Slot { version: Version { seq, object }, depth }, Base::Lazy(json)))
    }

    fn as_base(&self) -> Option<DeltaBase> {
        match self {
            Held::Rebuilt(slot, base) => Some((Ground::Ready(base.clone()), slot.depth + 1)),
            // Only a writer needs the depth, and it shelves nothing.
            Held::Shelved(number) => Some((Ground::Shelved(*number), 0)),
            Held::Skipped | Held::Gone => None,
        }
    }

    fn slot(&self) -> Option<&Slot> {
        if let Held::Rebuilt(slot, _) = self { Some(slot) } else { None }
    }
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
