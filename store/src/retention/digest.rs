//! A digest is what stays of an expired segment: its decisions and notices, and the versions that those rest on.
//!
//! It is zstd-compressed JSON, so that an auditor can read it years later without driftlog.

use std::collections::BTreeSet;
use std::io::{BufReader, Read};
use std::sync::Arc;

use driftlog_engine::{
    Batch, Decision, Entry, Event, Expiry, Input, Ledger, Name, Notice, Object, ObjectKey, State, Time, Version,
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::evidence::{KeptVersions, ScanEnd, scan};
use crate::codec::decoder::Decoded;
use crate::codec::record::{change_code, change_from_code, to_json};
use crate::disk::{DiskPath, NumberedFile};
use crate::error::IoContext;
use crate::folder::manifest::parse_versioned;
use crate::folder::names;
use crate::log::header::Header;
use crate::log::summary::Summarizer;
use crate::{Damage, Error, FORMAT, Head, Result, SegmentSummary};

const ZSTD_LEVEL: i32 = 9;
/// The start of a digest that holds its summary, unless that is unusually long.
const SUMMARY_FETCH_BYTES: u64 = 64 << 10;
const MAX_JSON_BYTES: u64 = 4 << 30;
/// A reader allocates for each input of a batch, so it treats a larger count as damage.
const MAX_INPUTS_IN_BATCH: usize = 50_000_000;

/// The path of a segment's digest in the store `dir`.
pub(crate) fn digest_path(dir: &DiskPath, number: u64) -> DiskPath {
    dir.join(names::AUDIT).join(names::digest(number))
}

/// The digests in the store `dir`, oldest first.
pub(crate) fn list_digests(dir: &DiskPath) -> Result<Vec<NumberedFile>> {
    dir.join(names::AUDIT).numbered_files(names::DIGEST_SUFFIX)
}

/// The part of the log that a digest stands for. Its heads link the digest to the log and to the digest before it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct DigestExtent {
    /// The id of the store.
    pub store: String,
    /// The number of the expired segment.
    pub segment: u64,
    /// The time of the segment's first batch.
    pub from: Time,
    /// The time of the segment's last batch.
    pub to: Time,
    /// The head of the log before the segment.
    pub previous: Head,
    /// The head of the log after the segment.
    pub head: Head,
    /// The head of the digest before this one, if there was one.
    pub previous_digest: Option<Head>,
    /// What could not be read of the segment when it expired, if anything.
    pub damage: Option<String>,
}

/// The log's head and the digest's head from the previous expiry.
#[derive(Clone, Copy)]
pub(super) struct PreviousHeads {
    log: Head,
    digest: Head,
}

impl PreviousHeads {
    pub fn after(expiry: &Expiry) -> Option<PreviousHeads> {
        Some(PreviousHeads { log: expiry.head.parse().ok()?, digest: expiry.audit_head.parse().ok()? })
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Digest {
    /// It comes first, so that it can be read without the rest.
    #[serde(default, skip_deserializing)]
    summary: SegmentSummary,
    format: u32,
    pub extent: DigestExtent,
    /// The ledger of the segment's checkpoint.
    ledger: Ledger,
    /// The kept objects of the segment's checkpoint.
    objects: Vec<DigestVersion>,
    entries: Vec<DigestEntry>,
}

/// A version of an object. Only one that came in an event has a `change`.
#[derive(Serialize, Deserialize)]
struct DigestVersion {
    seq: u64,
    key: ObjectKey,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    change: Option<u8>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    actor: Option<Name>,
    object: Box<RawValue>,
}

/// An entry without its bookmarks, and without the events that no decision rests on.
#[derive(Serialize, Deserialize)]
struct DigestEntry {
    seq: u64,
    time: Time,
    /// The number of inputs that the whole entry had.
    inputs: usize,
    events: Vec<DigestVersion>,
    /// Each notice with its record number.
    notices: Vec<(u64, Notice)>,
    decisions: Vec<Decision>,
}

impl Digest {
    /// `next` is the header of the following segment, which has the head and the time at which this one ended.
    pub(super) fn of_segment(
        segment: &DiskPath,
        number: u64,
        next: &Header,
        previous: Option<PreviousHeads>,
    ) -> Result<Digest> {
        let kept = KeptVersions::of_segment(segment)?;
        let mut ledger = Ledger::default();
        let mut objects = Vec::new();
        let mut entries = Vec::new();
        let mut first_time = None;
        let end = scan(segment, kept.filter(), |decoded| match decoded {
            Decoded::Checkpoint(state) => {
                let versions = state.objects().filter(|version| kept.records.contains(&version.seq));
                objects = versions.filter_map(|version| DigestVersion::new(version.seq, &version.object)).collect();
                ledger = state.ledger().clone();
            }
            Decoded::Entry(entry) => {
                first_time.get_or_insert(entry.batch.time);
                entries.extend(DigestEntry::new(entry, &kept.records));
            }
        })?;

        drop_unneeded_users(&mut entries);

        let head = next.previous;
        let damage = match end {
            ScanEnd::Complete(last) if last == head => None,
            ScanEnd::Complete(_) => Some(format!("it does not end at {head}, where the next segment starts")),
            ScanEnd::Damaged(damage) => Some(damage.to_string()),
        };
        let extent = DigestExtent {
            store: next.manifest.id.clone(),
            segment: number,
            from: first_time.unwrap_or(next.time),
            to: next.time,
            previous: previous.map(|heads| heads.log).unwrap_or_default(),
            head,
            previous_digest: previous.map(|heads| heads.digest),
            damage,
        };
        let mut digest =
            Digest { summary: SegmentSummary::default(), format: FORMAT, extent, ledger, objects, entries };
        digest.summary = digest.summarize();
        Ok(digest)
    }

    pub fn summarize(&self) -> SegmentSummary {
        let DigestExtent { segment, previous, from, to, .. } = self.extent;
        let mut summarizer = Summarizer::new(segment, previous.seq + 1, &self.ledger, from);
        for kept in &self.entries {
            let without_events = DigestEntry {
                events: Vec::new(),
                notices: kept.notices.clone(),
                decisions: kept.decisions.clone(),
                ..*kept
            };
            summarizer.add(&without_events.into_entry());
        }
        SegmentSummary { to, ..summarizer.finish() }
    }

    /// Returns `None` for the digest of an earlier release, or on any error.
    pub fn read_summary(file: &DiskPath) -> Option<SegmentSummary> {
        const START: &[u8] = br#"{"summary":"#;
        [SUMMARY_FETCH_BYTES, u64::MAX].into_iter().find_map(|limit| {
            let bytes = file.read(limit).ok()?;
            let mut json = BufReader::new(zstd::Decoder::with_buffer(&bytes[..]).ok()?.take(MAX_JSON_BYTES));
            let mut start = [0; START.len()];
            json.read_exact(&mut start).ok().filter(|()| start == START)?;
            SegmentSummary::deserialize(&mut serde_json::Deserializer::from_reader(json)).ok()
        })
    }

    /// Writes the digest and returns its head.
    pub fn write(&self, file: &DiskPath) -> Result<Head> {
        let bytes = zstd::bulk::compress(&to_json(self), ZSTD_LEVEL).or_cannot("compress", file)?;
        file.folder().create_dir()?;
        file.write_atomically(&bytes)?;
        Ok(self.head(&bytes))
    }

    /// Reads a digest and computes its head.
    pub fn read(file: &DiskPath) -> Result<(Digest, Head)> {
        let bytes = file.read_all()?;
        let damaged = |reason: String| Error::Damaged(Damage::of_whole_file(file, bytes.len(), reason));

        let mut json = Vec::new();
        zstd::Decoder::new(&bytes[..])
            .and_then(|decoder| decoder.take(MAX_JSON_BYTES).read_to_end(&mut json))
            .map_err(|error| damaged(format!("it cannot be decompressed: {error}")))?;
        let digest: Digest = parse_versioned(&json, file).map_err(|error| match error {
            Error::Invalid { reason, .. } => damaged(reason),
            other => other,
        })?;
        if digest.entries.iter().any(|entry| entry.inputs > MAX_INPUTS_IN_BATCH) {
            return Err(damaged("a batch is impossibly large".into()));
        }

        let head = digest.head(&bytes);
        Ok((digest, head))
    }

    /// A digest's head is the number of its segment's last record, and the hash of the digest's file.
    fn head(&self, file: &[u8]) -> Head {
        Head { seq: self.extent.head.seq, hash: blake3::hash(file).into() }
    }

    /// Returns the state at the segment's start and its entries. The state has only the kept objects, and the inputs
    /// that were not kept are [`Input::Omitted`].
    pub fn into_history(self) -> (State, impl Iterator<Item = Entry> + Send) {
        let versions = self.objects.into_iter().map(|kept| Version { seq: kept.seq, object: kept.into_object() });
        (State::restore(self.ledger, versions), self.entries.into_iter().map(DigestEntry::into_entry))
    }
}

impl DigestVersion {
    fn new(seq: u64, object: &Object) -> Option<DigestVersion> {
        let json = serde_json::from_slice(&object.text()).ok()?;
        Some(DigestVersion { seq, key: object.key().clone(), change: None, actor: None, object: json })
    }

    fn into_object(self) -> Arc<Object> {
        Arc::new(Object::from_store(self.key, Box::<str>::from(self.object).into_boxed_bytes()))
    }

    /// Returns the event with its record number.
    fn into_event(mut self) -> Option<(u64, Input)> {
        let seq = self.seq;
        let actor = self.actor.take();
        let mut event = Event::new(change_from_code(self.change?)?, self.into_object());
        event.actor = actor;
        Some((seq, event.into()))
    }
}

impl DigestEntry {
    /// Returns `None` if nothing of the entry is kept.
    fn new(entry: Entry, kept_records: &BTreeSet<u64>) -> Option<DigestEntry> {
        let Entry { batch: Batch { seq, time, inputs }, decisions } = entry;
        let mut kept = DigestEntry { seq, time, inputs: inputs.len(), events: vec![], notices: vec![], decisions };
        for (seq, input) in (seq..).zip(inputs) {
            match input {
                Input::Event(event) if kept_records.contains(&seq) => {
                    let Some(version) = DigestVersion::new(seq, &event.object) else { continue };
                    let change = Some(change_code(event.change));
                    kept.events.push(DigestVersion { change, actor: event.actor, ..version });
                }
                Input::Notice(notice) if !is_about_events(&notice) => kept.notices.push((seq, *notice)),
                _ => {}
            }
        }
        if kept.is_empty() { None } else { Some(kept) }
    }

    fn is_empty(&self) -> bool {
        self.events.is_empty() && self.notices.is_empty() && self.decisions.is_empty()
    }

    fn into_entry(self) -> Entry {
        let events = self.events.into_iter().filter_map(DigestVersion::into_event);
        let notices = self.notices.into_iter().map(|(seq, notice)| (seq, Input::from(notice)));
        let mut inputs = vec![Input::Omitted; self.inputs];
        for (seq, input) in events.chain(notices) {
            if let Some(omitted) = seq.checked_sub(self.seq).and_then(|index| inputs.get_mut(index as usize)) {
                *omitted = input;
            }
        }
        Entry { batch: Batch { seq: self.seq, time: self.time, inputs }, decisions: self.decisions }
    }
}

/// These notices are frequent, and mean nothing once the events around them have expired.
fn is_about_events(notice: &Notice) -> bool {
    matches!(notice, Notice::Bookmark(_) | Notice::Coalesced { .. } | Notice::Lapsed { .. })
}

/// Keeps who wrote an object only if one of that object's events is kept. The deletion of a collection has no name.
fn drop_unneeded_users(entries: &mut Vec<DigestEntry>) {
    let keys = entries.iter().flat_map(|entry| &entry.events).map(|event| &event.key);
    let kept = BTreeSet::from_iter(
        keys.flat_map(|key| [key.name.clone(), Name::default()].map(|name| (key.namespace.clone(), name))),
    );
    entries.retain_mut(|entry| {
        entry.notices.retain(|(_, notice)| match notice {
            Notice::Audited { write, .. } => kept.contains(&(write.namespace.clone(), write.name.clone())),
            _ => true,
        });
        !entry.is_empty()
    });
}
