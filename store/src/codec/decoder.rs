//! Turns records back into checkpoints and entries, rebuilding only the objects that the reader wants.

use std::sync::Arc;

use driftlog_engine::{Batch, Entry, Event, Input, Kind, Ledger, Notice, Object, ObjectKey, State, Time, Version};
use serde::de::DeserializeOwned;

use super::deferred_deltas::{DeferredDeltas, DeferredId, DeltaBase};
use super::encoder::Slot;
use super::filter::Filter;
use super::fingerprint::FingerprintCollector;
use super::lazy_version::{BaseVersion, LazyVersion};
use super::record::{self, LiveObject, LogPosition, ObjectReference, change_from_code, from_bincode, tag, take_record};

/// The cache of kinds is searched linearly, so it stays small.
const MAX_CACHED_KINDS: usize = 64;

pub(crate) enum Decoded {
    Checkpoint(Box<State>),
    Entry(Entry),
}

pub(crate) enum DecodeError {
    /// The tag of a record that this build does not know and may not skip.
    NewerRecord(u8),
    Invalid(String),
}

impl<T: Into<String>> From<T> for DecodeError {
    fn from(reason: T) -> DecodeError {
        DecodeError::Invalid(reason.into())
    }
}

type Result<T> = std::result::Result<T, DecodeError>;

/// What the decoder keeps of the object in a slot.
enum SlotState {
    /// The reader wants the object. The second field is the same version, as the base of the next delta.
    Wanted(Slot, BaseVersion),
    /// The reader wants the object's kind but not its name. It may still be the base of an object that is wanted.
    Deferred(DeferredId),
    /// The reader does not want the object's kind.
    Skipped,
    Deleted,
}

/// The size of each event's record, for a reader that rebuilds no object.
#[derive(Default)]
pub(crate) struct EventSizes {
    /// The object in each slot.
    pub keys: Vec<ObjectKey>,
    /// The slot and the size of each event that was decoded.
    pub events: Vec<(usize, usize)>,
}

/// Decodes the records of one segment.
pub(crate) struct Decoder {
    slots: Vec<SlotState>,
    filter: Filter,
    /// The kinds that were seen, each with the filter's answer.
    kind_cache: Vec<(Kind, bool)>,
    deferred: DeferredDeltas,
    pub position: LogPosition,
    /// The number of events that were read, including those of unwanted objects.
    pub events: u64,
    /// The number of objects that exist, including unwanted ones.
    pub live_objects: u64,
    /// Set this to collect the fingerprints for the segment's index.
    pub fingerprints: Option<FingerprintCollector>,
    /// Set this at the start of a segment to collect the sizes of its events.
    pub sizes: Option<EventSizes>,
}

impl Decoder {
    /// `slots` is empty at the start of a segment. To start at a later block, pass the slots as they were there.
    pub fn new(filter: Filter, position: LogPosition, slots: Vec<Option<Slot>>) -> Decoder {
        Decoder {
            live_objects: slots.iter().flatten().count() as u64,
            slots: slots.into_iter().map(|slot| slot.map_or(SlotState::Deleted, SlotState::whole)).collect(),
            filter,
            kind_cache: Vec::new(),
            deferred: DeferredDeltas::default(),
            position,
            events: 0,
            fingerprints: None,
            sizes: None,
        }
    }

    /// The slots for an encoder that continues the segment.
    pub fn into_slots(self) -> Vec<Option<Slot>> {
        let wanted = |state| if let SlotState::Wanted(slot, _) = state { Some(slot) } else { None };
        self.slots.into_iter().map(wanted).collect()
    }

    /// Removes the next checkpoint or entry from the start of `records`, which must not end in the middle of one.
    pub fn next(&mut self, records: &mut &[u8]) -> Result<Option<Decoded>> {
        while let Some(body) = take_if(records, tag::BLOCK)? {
            let position: LogPosition = from_bincode(body)?;
            if self.position.seq != 0 && self.position != position {
                return Err(format!("a block starts at record {}, not {}", position.seq, self.position.seq).into());
            }
            self.position = position;
        }

        if let Some(body) = take_if(records, tag::CHECKPOINT)? {
            return Ok(Some(Decoded::Checkpoint(self.decode_checkpoint(from_json(body)?, records)?)));
        }
        if let Some(body) = take_if(records, tag::BATCH)? {
            return Ok(Some(Decoded::Entry(self.decode_entry(from_bincode(body)?, records)?)));
        }
        match records.first() {
            None => Ok(None),
            Some(tag) if *tag > tag::DECISION => Err(DecodeError::NewerRecord(*tag)),
            Some(tag) => Err(format!("a record of type {tag} is out of place").into()),
        }
    }

    fn decode_checkpoint(&mut self, ledger: Ledger, records: &mut &[u8]) -> Result<Box<State>> {
        while let Some(body) = take_if(records, tag::LIVE)? {
            let live: LiveObject = from_bincode(body)?;
            self.add_object(live.key, live.sibling, live.seq, live.delta)?;
        }
        let versions = self.slots.iter().filter_map(SlotState::wanted).map(|slot| slot.version.clone());
        Ok(Box::new(State::restore(ledger, versions)))
    }

    fn decode_entry(&mut self, elapsed_micros: i64, records: &mut &[u8]) -> Result<Entry> {
        self.position.micros = self.position.micros.saturating_add(elapsed_micros);
        let time = Time::from_micros(self.position.micros);
        let mut batch = Batch { seq: self.position.seq, time, inputs: Vec::new() };
        loop {
            if let Some(body) = take_if(records, tag::EVENT)? {
                batch.inputs.push(self.decode_event(body, batch.end())?);
            } else if let Some(body) = take_if(records, tag::NOTICE)? {
                let notice: Box<Notice> = from_json(body)?;
                if let (Some(fingerprints), Some((_, write))) = (&mut self.fingerprints, notice.audited_write(time)) {
                    fingerprints.collect_name(&write.namespace, &write.name);
                }
                batch.inputs.push(Input::Notice(notice));
            } else {
                break;
            }
        }

        let mut entry = Entry { batch, decisions: Vec::new() };
        while let Some(body) = take_if(records, tag::DECISION)? {
            entry.decisions.push(from_json(body)?);
        }

        // An unknown record may belong to this entry, and a part of an entry must never be returned.
        if let Some(tag) = records.first().filter(|tag| **tag > tag::DECISION) {
            return Err(DecodeError::NewerRecord(*tag));
        }
        self.position.seq = entry.end();
        Ok(entry)
    }

    fn decode_event(&mut self, body: &[u8], seq: u64) -> Result<Input> {
        let event: record::Event = from_bincode(body)?;
        let change = change_from_code(event.change).ok_or("an event has an unknown change")?;
        let number = match event.object {
            ObjectReference::New { key, sibling } => self.add_object(key, sibling, seq, event.delta)?,
            ObjectReference::Known { slot } | ObjectReference::StoredWhole { slot } => {
                let is_stored_whole = matches!(event.object, ObjectReference::StoredWhole { .. });
                self.update_object(slot as usize, is_stored_whole, seq, event.delta)?;
                slot as usize
            }
        };
        if let Some(fingerprints) = &mut self.fingerprints {
            fingerprints.collect_slot(number);
        }
        if let Some(sizes) = &mut self.sizes {
            sizes.events.push((number, body.len()));
        }

        let input = self.slots[number].wanted().map_or(Input::Omitted, |slot| {
            let mut rebuilt = Event::new(change, slot.version.object.clone());
            rebuilt.actor = event.actor.map(Into::into);
            rebuilt.into()
        });
        self.events += 1;
        if change.removes() {
            self.slots[number] = SlotState::Deleted;
            self.live_objects -= 1;
        }
        Ok(input)
    }

    /// Puts the next version of a known object in its slot.
    fn update_object(&mut self, number: usize, is_stored_whole: bool, seq: u64, delta: &[u8]) -> Result<()> {
        let state = self.slots.get_mut(number).filter(|state| !matches!(state, SlotState::Deleted));
        let state = state.ok_or("an event is about an object that is not there")?;
        let chain = || if is_stored_whole { DeltaChain::EMPTY } else { state.chain().unwrap_or(DeltaChain::EMPTY) };
        match &*state {
            SlotState::Wanted(last, _) => {
                *state = SlotState::lazy(last.version.object.key().clone(), seq, chain(), delta, &self.deferred)?;
            }
            SlotState::Deferred(_) => *state = SlotState::Deferred(self.deferred.defer(chain().base, delta)),
            SlotState::Skipped | SlotState::Deleted => {}
        }
        Ok(())
    }

    /// Gives a new object the next slot, and returns that slot's number.
    fn add_object(&mut self, key: record::Key, sibling: u32, seq: u64, delta: &[u8]) -> Result<usize> {
        if let Some(fingerprints) = &mut self.fingerprints {
            fingerprints.add_slot(&key);
        }
        if let Some(sizes) = &mut self.sizes {
            sizes.keys.push(ObjectKey::new(key.kind(), key.namespace, key.name));
        }
        let state = match self.wanted_kind(&key) {
            None => SlotState::Skipped,
            Some(kind) => {
                let chain = self.chain_of_sibling(sibling).ok_or("a delta is against an object that is not there")?;
                if self.filter.name.as_ref().is_none_or(|wanted| wanted.matches(&key)) {
                    SlotState::lazy(ObjectKey::new(kind, key.namespace, key.name), seq, chain, delta, &self.deferred)?
                } else {
                    SlotState::Deferred(self.deferred.defer(chain.base, delta))
                }
            }
        };
        self.slots.push(state);
        self.live_objects += 1;
        Ok(self.slots.len() - 1)
    }

    fn chain_of_sibling(&self, distance: u32) -> Option<DeltaChain> {
        if distance == 0 {
            return Some(DeltaChain::EMPTY);
        }
        self.slots[self.slots.len().checked_sub(distance as usize)?].chain()
    }

    /// The key's kind, if the filter wants it.
    fn wanted_kind(&mut self, key: &record::Key) -> Option<Kind> {
        let cached = self.kind_cache.iter().rposition(|(kind, _)| kind.name == key.kind && kind.group == key.group);
        let index = cached.unwrap_or_else(|| {
            let kind = key.kind();
            let is_wanted = (self.filter.kinds)(&kind);
            self.kind_cache.truncate(MAX_CACHED_KINDS - 1);
            self.kind_cache.push((kind, is_wanted));
            self.kind_cache.len() - 1
        });
        let (kind, is_wanted) = &self.kind_cache[index];
        is_wanted.then(|| kind.clone())
    }
}

/// The chain of versions that a delta extends.
struct DeltaChain {
    base: DeltaBase,
    /// The [`Slot::depth`] of the version that the delta makes.
    depth: u32,
}

impl DeltaChain {
    const EMPTY: DeltaChain = DeltaChain { base: DeltaBase::Available(BaseVersion::Empty), depth: 0 };
}

impl SlotState {
    fn whole(slot: Slot) -> SlotState {
        let base = BaseVersion::Whole(slot.version.object.clone());
        SlotState::Wanted(slot, base)
    }

    fn lazy(key: ObjectKey, seq: u64, chain: DeltaChain, delta: &[u8], deferred: &DeferredDeltas) -> Result<SlotState> {
        let json = deferred.resolve(chain.base).and_then(|base| LazyVersion::new(base, delta));
        let json = json.ok_or("a delta does not fit its base")?;
        let object = Arc::new(Object::from_store_lazily(key, json.clone()));
        Ok(SlotState::Wanted(Slot { version: Version { seq, object }, depth: chain.depth }, BaseVersion::Lazy(json)))
    }

    /// The chain for a delta against this slot's version.
    fn chain(&self) -> Option<DeltaChain> {
        match self {
            SlotState::Wanted(slot, base) => {
                Some(DeltaChain { base: DeltaBase::Available(base.clone()), depth: slot.depth + 1 })
            }
            // Only a writer needs the depth, and a writer reads without a name filter.
            SlotState::Deferred(id) => Some(DeltaChain { base: DeltaBase::Deferred(*id), depth: 0 }),
            SlotState::Skipped | SlotState::Deleted => None,
        }
    }

    fn wanted(&self) -> Option<&Slot> {
        if let SlotState::Wanted(slot, _) = self { Some(slot) } else { None }
    }
}

/// Takes the next record if it has the tag `wanted`, and returns its body. Skippable records before it are dropped.
fn take_if<'a>(records: &mut &'a [u8], wanted: u8) -> Result<Option<&'a [u8]>> {
    while records.first().is_some_and(|tag| *tag == wanted || tag::is_skippable(*tag)) {
        let (tag, body) = take_record(records).ok_or("a record is cut short")?;
        if tag == wanted {
            return Ok(Some(body));
        }
    }
    Ok(None)
}

/// The frame's checksum was right, so JSON that does not parse was most likely written by a newer build.
fn from_json<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_json::from_slice(body)
        .map_err(|error| format!("a record cannot be read ({error}); try a newer driftlog").into())
}
