//! What outlives a segment: its decisions and notices, and the object versions that the decisions rest on.
//!
//! A digest is zstd-compressed JSON, so that it can be read years later with no driftlog at hand.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use driftlog_engine::{
    Batch, Decision, Entry, Event, Evidence, Id, Input, Kind, Ledger, Name, Notice, Object, ObjectKey, Query, State,
    Time, Version,
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::decode::Unit;
use crate::error::IoContext;
use crate::files::Location;
use crate::filter::Filter;
use crate::header::Header;
use crate::manifest::parse_versioned;
use crate::segment::SegmentReader;
use crate::wire::{CHANGES, to_json};
use crate::{Damage, Error, FORMAT, Head, Result};

pub(crate) const ENDING: &str = ".json.zst";
const ZSTD_LEVEL: i32 = 9;
const MAX_JSON_BYTES: u64 = 4 << 30;
/// More inputs than this in one batch would be a damaged count, and must not be allocated for.
const MAX_BATCH: usize = 50_000_000;

pub(crate) fn digest_path(audit: &Location, number: u64) -> Location {
    audit.join(format!("{number:08}{ENDING}"))
}

/// The place of a digest in the history.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Extent {
    pub store: String,
    /// The number of the segment that it stands for.
    pub segment: u64,
    pub from: Time,
    pub to: Time,
    /// The log's head before the segment, and after it.
    pub previous: Head,
    pub head: Head,
    /// The head of the digest before this one.
    pub previous_digest: Option<Head>,
    /// What could not be read of the segment when it expired.
    pub damage: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Digest {
    format: u32,
    pub extent: Extent,
    ledger: Ledger,
    objects: Vec<Kept>,
    entries: Vec<Abridged>,
}

#[derive(Serialize, Deserialize)]
struct Kept {
    seq: u64,
    key: ObjectKey,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    change: Option<u8>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    actor: Option<Name>,
    object: Box<RawValue>,
}

#[derive(Serialize, Deserialize)]
struct Abridged {
    seq: u64,
    time: Time,
    inputs: usize,
    events: Vec<Kept>,
    notices: Vec<(u64, Notice)>,
    decisions: Vec<Decision>,
}

impl Kept {
    fn new(seq: u64, object: &Object) -> Option<Kept> {
        let json = serde_json::from_slice(object.json()).ok()?;
        Some(Kept { seq, key: object.key().clone(), change: None, actor: None, object: json })
    }

    fn object(self) -> Arc<Object> {
        Arc::new(Object::from_store(self.key, Box::<str>::from(self.object).into_boxed_bytes()))
    }
}

impl Digest {
    /// `next` is the header of the segment after this one, which says where and when this one ended.
    pub fn of(segment: &Location, number: u64, next: &Header, before: Option<(Head, Head)>) -> Result<Digest> {
        let (previous, previous_digest) =
            (before.map(|(head, _)| head).unwrap_or_default(), before.map(|(_, head)| head));
        let (store, to, head) = (next.manifest.id.clone(), next.time, next.previous);
        let extent = Extent { store, segment: number, from: to, to, previous, head, previous_digest, damage: None };
        let mut digest =
            Digest { format: FORMAT, extent, ledger: Ledger::default(), objects: Vec::new(), entries: Vec::new() };
        let wanted = Wanted::by(segment)?;
        let (kinds, mut first) = (wanted.kinds.clone(), None);
        let (last, damage) = scan(
            segment,
            move |kind| kinds.contains(kind),
            |unit| match unit {
                Unit::Checkpoint(state) => {
                    let kept = state.objects().filter(|version| wanted.records.contains(&version.seq));
                    digest.objects = kept.filter_map(|version| Kept::new(version.seq, &version.object)).collect();
                    digest.ledger = state.ledger().clone();
                }
                Unit::Entry(entry) => {
                    first.get_or_insert(entry.batch.time);
                    digest.entries.extend(abridge(entry, &wanted.records));
                }
            },
        )?;
        let is_broken =
            || (last != Some(head)).then(|| format!("it does not end at {head}, where the next segment starts"));
        digest.extent.damage = damage.map(|damage| damage.to_string()).or_else(is_broken);
        digest.extent.from = first.unwrap_or(to);
        Ok(digest)
    }

    /// Returns the digest's own head: its last record, and the hash of its file.
    pub fn write(&self, file: &Location) -> Result<Head> {
        let bytes = zstd::bulk::compress(&to_json(self), ZSTD_LEVEL).or_cannot("compress", file)?;
        file.folder().create_dir()?;
        file.write_whole(&bytes)?;
        Ok(Head { seq: self.extent.head.seq, hash: blake3::hash(&bytes).into() })
    }

    pub fn read(file: &Location) -> Result<(Digest, Head)> {
        use std::io::Read;
        let (bytes, mut json) = (file.read(u64::MAX)?, Vec::new());
        let damaged = |reason: String| {
            let (path, bytes) = (file.path.clone(), 0..bytes.len() as u64);
            Error::Damaged(Damage { path, bytes, after_seq: 0, reason, is_torn_tail: false })
        };
        let unpacked =
            zstd::Decoder::new(&bytes[..]).and_then(|unzip| unzip.take(MAX_JSON_BYTES).read_to_end(&mut json));
        unpacked.map_err(|error| damaged(format!("it cannot be decompressed: {error}")))?;
        let digest: Digest = parse_versioned(&json, file).map_err(|error| match error {
            Error::Invalid { reason, .. } => damaged(reason),
            other => other,
        })?;
        if digest.entries.iter().any(|entry| entry.inputs > MAX_BATCH) {
            return Err(damaged("a batch is impossibly large".into()));
        }
        let head = Head { seq: digest.extent.head.seq, hash: blake3::hash(&bytes).into() };
        Ok((digest, head))
    }

    /// The state at its start, with the kept objects only, and its entries with the other inputs left out.
    pub fn into_history(self) -> (State, impl Iterator<Item = Entry> + Send) {
        let versions = self.objects.into_iter().map(|kept| Version { seq: kept.seq, object: kept.object() });
        (State::restore(self.ledger, versions), self.entries.into_iter().map(Abridged::into_entry))
    }
}

impl Abridged {
    fn into_entry(self) -> Entry {
        let mut inputs = vec![Input::Omitted; self.inputs];
        let events = self.events.into_iter().filter_map(|mut kept| {
            let (seq, change, actor) = (kept.seq, *CHANGES.get(usize::from(kept.change?))?, kept.actor.take());
            let mut event = Event::new(change, kept.object());
            event.actor = actor;
            Some((seq, Input::from(event)))
        });
        for (seq, input) in events.chain(self.notices.into_iter().map(|(seq, notice)| (seq, notice.into()))) {
            if let Some(place) = seq.checked_sub(self.seq).and_then(|index| inputs.get_mut(index as usize)) {
                *place = input;
            }
        }
        Entry { batch: Batch { seq: self.seq, time: self.time, inputs }, decisions: self.decisions }
    }
}

fn abridge(entry: Entry, wanted: &BTreeSet<u64>) -> Option<Abridged> {
    let (Batch { seq, time, inputs }, mut events, mut notices) = (entry.batch, Vec::new(), Vec::new());
    let count = inputs.len();
    for (seq, input) in (seq..).zip(inputs) {
        match input {
            Input::Event(event) if wanted.contains(&seq) => {
                let change = CHANGES.iter().position(|change| *change == event.change).map(|code| code as u8);
                events.extend(Kept::new(seq, &event.object).map(|kept| Kept { change, actor: event.actor, ..kept }));
            }
            Input::Notice(notice) if !matches!(*notice, Notice::Bookmark(_)) => notices.push((seq, *notice)),
            _ => {}
        }
    }
    let is_empty = events.is_empty() && notices.is_empty() && entry.decisions.is_empty();
    (!is_empty).then_some(Abridged { seq, time, inputs: count, events, notices, decisions: entry.decisions })
}

/// Reads as far as the segment can be read. Returns the head there, and the damage that ended it.
fn scan(
    segment: &Location,
    kinds: impl Fn(&Kind) -> bool + Send + Sync + 'static,
    mut visit: impl FnMut(Unit),
) -> Result<(Option<Head>, Option<Damage>)> {
    let read = SegmentReader::open(segment, Filter::kinds(kinds)).and_then(|mut reader| {
        while let Some(unit) = reader.next()? {
            visit(unit);
        }
        Ok(reader.last_head())
    });
    match read {
        Err(Error::Damaged(damage)) => Ok((None, Some(damage))),
        read => Ok((Some(read?), None)),
    }
}

/// The records that a segment's decisions cite, the events that began them, and the versions before those events.
#[derive(Default)]
struct Wanted {
    records: BTreeSet<u64>,
    kinds: BTreeSet<Kind>,
}

impl Wanted {
    fn by(segment: &Location) -> Result<Wanted> {
        // For each finding and remedy: the batch that first decided it, with its queries then, and all that it cites.
        let mut grounds = HashMap::<Id, (u64, Vec<Query>, Vec<_>)>::new();
        scan(
            segment,
            |_| false,
            |unit| {
                let Unit::Entry(entry) = unit else { return };
                for decision in &entry.decisions {
                    let (id, Evidence { queries, objects, .. }) = match decision {
                        Decision::Finding(finding) => (&finding.id, &*finding.evidence),
                        Decision::Remedy(remedy) => (&remedy.id, &*remedy.evidence),
                        // A fault that cleared within its grace is never shown, and there can be very many.
                        Decision::Dropped { finding, .. } => {
                            grounds.remove(finding);
                            continue;
                        }
                        _ => continue,
                    };
                    let (.., cited) =
                        grounds.entry(id.clone()).or_insert_with(|| (entry.batch.seq, queries.clone(), Vec::new()));
                    cited.extend(objects.iter().map(|cited| (cited.seq, cited.object.key.kind.clone())));
                }
            },
        )?;
        let (mut wanted, mut beginnings) = (Wanted::default(), HashMap::<u64, Vec<Query>>::new());
        for (batch, queries, cited) in grounds.into_values() {
            wanted.records.extend(cited.iter().map(|(seq, _)| seq));
            wanted
                .kinds
                .extend(cited.into_iter().map(|(_, kind)| kind).chain(queries.iter().map(|query| query.kind.clone())));
            beginnings.entry(batch).or_default().extend(queries);
        }
        if !beginnings.is_empty() {
            wanted.add_beginnings(segment, &beginnings)?;
        }
        Ok(wanted)
    }

    fn add_beginnings(&mut self, segment: &Location, beginnings: &HashMap<u64, Vec<Query>>) -> Result<()> {
        let (kinds, mut latest) = (self.kinds.clone(), HashMap::<ObjectKey, u64>::new());
        let visit = |unit| match unit {
            Unit::Checkpoint(state) => {
                latest.extend(state.objects().map(|version| (version.object.key().clone(), version.seq)))
            }
            Unit::Entry(entry) => {
                let queries = beginnings.get(&entry.batch.seq).map_or(&[][..], Vec::as_slice);
                for (seq, key) in
                    entry.batch.numbered().filter_map(|(seq, input)| Some((seq, input.as_event()?.object.key())))
                {
                    let was_asked_for = |query: &Query| {
                        query.kind == key.kind
                            && query.namespace.as_ref().is_none_or(|namespace| *namespace == key.namespace)
                            && query.name.as_ref().is_none_or(|name| *name == key.name)
                    };
                    if let Some(before) = latest.insert(key.clone(), seq).filter(|_| queries.iter().any(was_asked_for))
                    {
                        self.records.extend([before, seq]);
                    }
                }
            }
        };
        scan(segment, move |kind| kinds.contains(kind), visit).map(drop)
    }
}
