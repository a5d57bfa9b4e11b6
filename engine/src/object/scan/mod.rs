//! The few facts that the rules for any kind need of every object, read without parsing most of it.
//!
//! The answers do not depend on how the JSON is spelled. Bytes are skipped only where they are as an API server writes
//! them, and anything else is parsed. The tests compare both ways with a whole parse.

mod managed_fields;
#[cfg(test)]
mod tests;

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::LazyLock;

use foldhash::fast::FixedState;
use managed_fields::Entry;
pub(crate) use managed_fields::start_of_key as start_of_managed_fields;
use memchr::arch::all::packedpair::HeuristicFrequencyRank;
use memchr::memmem::{Finder, FinderBuilder};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::{Object, Time};

static OBSERVED: LazyLock<Finder> = LazyLock::new(|| finder(r#""observedGeneration""#));
static ASCII_ESCAPE: LazyLock<Finder> = LazyLock::new(|| finder(r"\u00"));

/// Stands for the list of managedFields while the rest is parsed.
const PLACEHOLDER: &str = "0";

/// A search looks for its two rarest bytes first, and by default takes punctuation to be rare.
struct RankInJson;

impl HeuristicFrequencyRank for RankInJson {
    fn rank(&self, byte: u8) -> u8 {
        const COMMONEST_LAST: &[u8] = b"vbhgdumplcfnsroiate0,{:}\"";
        COMMONEST_LAST.iter().position(|common| *common == byte).map_or(0, |rank| rank as u8 + 1)
    }
}

fn finder(text: &'static str) -> Finder<'static> {
    FinderBuilder::new().build_forward_with_ranker(RankInJson, text)
}

#[derive(Debug, Default)]
pub(crate) struct MetadataScan {
    pub deleted_at: Option<Time>,
    /// How far the least `observedGeneration`, at any depth, is behind the generation. The true lag is never more.
    pub most_lag: i64,
    entries: Vec<Entry>,
    /// A hash of all but the status and the resourceVersion. Only an object without managedFields has it.
    content: Option<u64>,
}

/// The values stay raw, so that one of the wrong type does not hide the others.
#[derive(Deserialize)]
struct Outline<'a> {
    #[serde(borrow)]
    metadata: Metadata<'a>,
    status: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Metadata<'a> {
    deletion_timestamp: Option<&'a RawValue>,
    generation: Option<&'a RawValue>,
    managed_fields: Option<&'a RawValue>,
    resource_version: Option<&'a RawValue>,
}

impl MetadataScan {
    pub fn of(object: &Object) -> MetadataScan {
        let kind = &object.key().kind;
        // These change all the time, by design.
        if matches!(
            (kind.group.as_str(), kind.name.as_str()),
            ("" | "events.k8s.io", "Event") | ("coordination.k8s.io", "Lease")
        ) {
            return MetadataScan::default();
        }
        let respelled = has_escaped_letter(object.json()).then(|| serde_json::to_vec(&object.value().ok()?).ok());
        let json = respelled.as_ref().and_then(Option::as_deref).unwrap_or(object.json());
        MetadataScan::by_skipping(json).or_else(|| MetadataScan::by_parsing(json)).unwrap_or_default()
    }

    /// Parses neither managedFields nor, where the metadata ends with them, anything after them.
    fn by_skipping(json: &[u8]) -> Option<MetadataScan> {
        let list = managed_fields::find_compact(json)?;
        let before = &json[..list.start];
        let after = &json[list.end..];
        let shortened = [before, PLACEHOLDER.as_bytes(), if after.starts_with(b"}") { b"}}" } else { after }].concat();
        let Outline { metadata, .. } = serde_json::from_slice(&shortened).ok()?;
        // The list that was found may be that of an embedded object.
        if metadata.managed_fields?.get() != PLACEHOLDER {
            return None;
        }
        Some(MetadataScan::new(&metadata, &[before, after], managed_fields::split_compact(&json[list])))
    }

    fn by_parsing(json: &[u8]) -> Option<MetadataScan> {
        let Outline { metadata, status } = serde_json::from_slice(json).ok()?;
        let entries = metadata.managed_fields.map(managed_fields::parse).unwrap_or_default();
        let content = entries.is_empty().then(|| hash_without(json, [metadata.resource_version, status]));
        Some(MetadataScan { content, ..MetadataScan::new(&metadata, &[json], entries) })
    }

    /// `parts` are those of the JSON that can hold an `observedGeneration`.
    fn new(metadata: &Metadata, parts: &[&[u8]], entries: Vec<Entry>) -> MetadataScan {
        let generation = metadata.generation.and_then(|raw| first_value::<i64>(raw.get().as_bytes()));
        let least_observed = || parts.iter().flat_map(|part| observed_generations(part)).min();
        MetadataScan {
            deleted_at: metadata.deletion_timestamp.and_then(|raw| first_value(raw.get().as_bytes())),
            most_lag: generation.and_then(|generation| Some(generation.saturating_sub(least_observed()?))).unwrap_or(0),
            entries,
            content: None,
        }
    }
}

/// A search for a key would miss it if one of its letters were written as `\u0061`.
fn has_escaped_letter(json: &[u8]) -> bool {
    ASCII_ESCAPE.find_iter(json).any(|at| matches!(json.get(at + ASCII_ESCAPE.needle().len()), Some(b'4'..=b'7')))
}

/// The value that the bytes start with, whatever follows it.
fn first_value<T: DeserializeOwned>(json: &[u8]) -> Option<T> {
    T::deserialize(&mut serde_json::Deserializer::from_slice(json)).ok()
}

/// Argo Rollouts writes the number as a string. Other controllers put a hash there, which is no generation.
pub(crate) fn as_generation(observed: &Value) -> Option<i64> {
    observed.as_i64().or_else(|| observed.as_str()?.parse().ok())
}

fn observed_generations(json: &[u8]) -> impl Iterator<Item = i64> {
    OBSERVED.find_iter(json).filter_map(|at| {
        let value = json[at + OBSERVED.needle().len()..].trim_ascii_start().strip_prefix(b":")?;
        as_generation(&first_value(value)?)
    })
}

/// The values must have been parsed from `json`.
fn hash_without(json: &[u8], values: [Option<&RawValue>; 2]) -> u64 {
    let mut holes: [Range<usize>; 2] = values.map(|raw| {
        let text = raw.map_or(&json[..0], |raw| raw.get().as_bytes());
        let start = text.as_ptr().addr() - json.as_ptr().addr();
        start..start + text.len()
    });
    holes.sort_by_key(|hole| hole.start);
    let [first, second] = holes;
    FixedState::default().hash_one([&json[..first.start], &json[first.end..second.start], &json[second.end..]])
}

impl Object {
    /// When anything but its status was last written, by the server's clock.
    pub(crate) fn written_at(&self) -> Option<Time> {
        self.scan().entries.iter().filter(|entry| !entry.is_of_status).filter_map(|entry| entry.time).max()
    }

    /// When it was last written at all, by the server's clock.
    pub(crate) fn last_written_at(&self) -> Option<Time> {
        self.scan().entries.iter().filter_map(|entry| entry.time).max()
    }

    /// The field manager that last wrote through the status subresource.
    pub(crate) fn status_writer(&self) -> Option<&str> {
        let of_status = self.scan().entries.iter().filter(|entry| entry.is_of_status);
        of_status.max_by_key(|entry| entry.time).map(|entry| entry.manager.as_str())
    }

    /// Whether some field may have been taken from its writer since `before`. That writer's entry then shrinks, and keeps
    /// its time. Without managedFields, any change outside status may be such a one.
    pub(crate) fn may_have_overwritten(&self, before: &Object, counts_status: bool) -> bool {
        let old = &before.scan().entries;
        let new = &self.scan().entries;
        if old.is_empty() {
            return before.scan().content != self.scan().content;
        }
        // Fields leave a status all the time, so there it takes a second writer.
        let has_rival = |was: &Entry| new.iter().any(|is| is.is_of_status && is.manager != was.manager);
        old.iter().filter(|entry| !entry.is_of_status || counts_status && has_rival(entry)).any(|was| {
            let mut successors =
                new.iter().filter(|is| is.is_of_status == was.is_of_status && is.manager == was.manager);
            successors.all(|is| is.size < was.size && is.time == was.time)
        })
    }
}
