//! Turns records back into checkpoints and entries, rebuilding only the objects that the reader wants.

use driftlog_engine::{Batch, Entry, Event, Input, Kind, Ledger, Notice, Object, ObjectKey, State, Time, Version};
use serde::de::DeserializeOwned;

use super::deferred_deltas::{DeferredDeltas, DeferredId, DeltaBase};
use super::encoder::Slot;
use super::filter::Filter;
use super::fingerprint::FingerprintCollector;
use super::record::{self, LiveObject, LogPosition, ObjectReference, change_from_code, from_bincode, tag, take_record};

/// The cache of kinds is searched linearly, so it stays small.
const MAX_CACHED_KINDS: usize = 64;
const DOES_NOT_FIT: &str = "a delta does not fit its base";

pub(crate) enum Decoded {
    Checkpoint(Box<State>),
    Entry(Entry),
}

/// A checkpoint or an entry whose records may not all have been read.
enum Unfinished {
    Checkpoint(Box<Ledger>),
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
    /// The reader wants the object.
    Wanted(Slot),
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
    unfinished: Option<Unfinished>,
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
            slots: slots.into_iter().map(|slot| slot.map_or(SlotState::Deleted, SlotState::Wanted)).collect(),
            filter,
            kind_cache: Vec::new(),
            deferred: DeferredDeltas::default(),
            unfinished: None,
            position,
            events: 0,
            fingerprints: None,
            sizes: None,
        }
    }

    /// The slots for an encoder that continues the segment.
    pub fn into_slots(self) -> Vec<Option<Slot>> {
        let wanted = |state| if let SlotState::Wanted(slot) = state { Some(slot) } else { None };
        self.slots.into_iter().map(wanted).collect()
    }

    /// Removes the next checkpoint or entry from the start of `records`.
    ///
    /// Unless they end a commit, their last checkpoint or entry may go on. It is then kept for the next call.
    pub fn next(&mut self, records: &mut &[u8], ends_commit: bool) -> Result<Option<Decoded>> {
        let Some(mut unfinished) = self.unfinished.take().map_or_else(|| self.begin(records), |it| Ok(Some(it)))?
        else {
            return Ok(None);
        };
        match &mut unfinished {
            Unfinished::Checkpoint(_) => self.decode_objects(records)?,
            Unfinished::Entry(entry) => self.decode_entry(entry, records)?,
        }
        if records.is_empty() && !ends_commit {
            self.unfinished = Some(unfinished);
            return Ok(None);
        }
        Ok(Some(match unfinished {
            Unfinished::Checkpoint(ledger) => {
                let versions = self.slots.iter().filter_map(SlotState::wanted).map(|slot| slot.version.clone());
                Decoded::Checkpoint(Box::new(State::restore(*ledger, versions)))
            }
            Unfinished::Entry(entry) => {
                self.position.seq = entry.end();
                Decoded::Entry(entry)
            }
        }))
    }

    /// Removes the first record of a checkpoint or an entry.
    fn begin(&mut self, records: &mut &[u8]) -> Result<Option<Unfinished>> {
        while let Some(body) = take_if(records, tag::BLOCK)? {
            let position: LogPosition = from_bincode(body)?;
            if self.position.seq != 0 && self.position != position {
                return Err(format!("a block starts at record {}, not {}", position.seq, self.position.seq).into());
            }
            self.position = position;
        }
        if let Some(body) = take_if(records, tag::CHECKPOINT)? {
            return Ok(Some(Unfinished::Checkpoint(from_json(body)?)));
        }
        if let Some(body) = take_if(records, tag::BATCH)? {
            self.position.micros = self.position.micros.saturating_add(from_bincode(body)?);
            let time = Time::from_micros(self.position.micros);
            let batch = Batch { seq: self.position.seq, time, inputs: Vec::new() };
            return Ok(Some(Unfinished::Entry(Entry { batch, decisions: Vec::new() })));
        }
        match records.first() {
            None => Ok(None),
            Some(tag) if *tag > tag::DECISION => Err(DecodeError::NewerRecord(*tag)),
            Some(tag) => Err(format!("a record of type {tag} is out of place").into()),
        }
    }

    fn decode_objects(&mut self, records: &mut &[u8]) -> Result<()> {
        while let Some(body) = take_if(records, tag::LIVE)? {
            let live: LiveObject = from_bincode(body)?;
            self.add_object(live.key, live.sibling, live.seq, live.delta)?;
        }
        Ok(())
    }

    fn decode_entry(&mut self, Entry { batch, decisions }: &mut Entry, records: &mut &[u8]) -> Result<()> {
        while decisions.is_empty() {
            if let Some(body) = take_if(records, tag::EVENT)? {
                batch.inputs.push(self.decode_event(body, batch.end())?);
            } else if let Some(body) = take_if(records, tag::NOTICE)? {
                let notice: Box<Notice> = from_json(body)?;
                if let (Some(fingerprints), Some((_, write))) =
                    (&mut self.fingerprints, notice.audited_write(batch.time))
                {
                    fingerprints.collect_name(&write.namespace, &write.name);
                }
                batch.inputs.push(Input::Notice(notice));
            } else {
                break;
            }
        }
        while let Some(body) = take_if(records, tag::DECISION)? {
            decisions.push(from_json(body)?);
        }
        // An unknown record may belong to this entry, and a part of an entry must never be returned.
        match records.first().filter(|tag| **tag > tag::DECISION) {
            Some(tag) => Err(DecodeError::NewerRecord(*tag)),
            None => Ok(()),
        }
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
            SlotState::Wanted(Slot { version: Version { object: last, .. }, .. }) => {
                let DeltaChain { base, depth } = chain();
                let json = self.deferred.resolve(base, delta, last.blob().similarity()).ok_or(DOES_NOT_FIT)?;
                *state = SlotState::of(last.with_blob(json), seq, depth);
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
                    let key = ObjectKey::new(kind, key.namespace, key.name);
                    let json = self.deferred.resolve(chain.base, delta, key.similarity()).ok_or(DOES_NOT_FIT)?;
                    SlotState::of(Object::from_blob(key, json), seq, chain.depth)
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
    const EMPTY: DeltaChain = DeltaChain { base: DeltaBase::Available(None), depth: 0 };
}

impl SlotState {
    fn of(object: Object, seq: u64, depth: u32) -> SlotState {
        SlotState::Wanted(Slot { version: Version { seq, object: object.into() }, depth })
    }

    /// The chain for a delta against this slot's version.
    fn chain(&self) -> Option<DeltaChain> {
        match self {
            SlotState::Wanted(slot) => {
                Some(DeltaChain { base: DeltaBase::Available(Some(slot.version.object.blob())), depth: slot.depth + 1 })
            }
            // Only a writer needs the depth, and a writer reads without a name filter.
            SlotState::Deferred(id) => Some(DeltaChain { base: DeltaBase::Deferred(*id), depth: 0 }),
            SlotState::Skipped | SlotState::Deleted => None,
        }
    }

    fn wanted(&self) -> Option<&Slot> {
        if let SlotState::Wanted(slot) = self { Some(slot) } else { None }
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
