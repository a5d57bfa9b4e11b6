//! What an object's bytes tell without being parsed, for the rules that are asked about every event.
//!
//! The JSON is compact, and a quote inside a string is escaped, so `"name":` is always a key. Its depth is not known, so a
//! glance only says whether a closer look is worth it.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::arch::all::packedpair::HeuristicFrequencyRank;
use memchr::memmem::{Finder, FinderBuilder};

use crate::{Object, Time};

macro_rules! finders {
    ($($name:ident = $text:literal;)*) => { $(static $name: LazyLock<Finder> = LazyLock::new(|| finder($text));)* };
}

/// A search looks for its two rarest bytes first, and by default takes punctuation to be rare.
struct RankInJson;

impl HeuristicFrequencyRank for RankInJson {
    fn rank(&self, byte: u8) -> u8 {
        const COMMONEST_LAST: &[u8] = b"vbhgdumplcfnsroiate,{:}\"";
        COMMONEST_LAST.iter().position(|common| *common == byte).map_or(0, |rank| rank as u8 + 1)
    }
}

fn finder(text: &'static str) -> Finder<'static> {
    FinderBuilder::new().build_forward_with_ranker(RankInJson, text)
}

finders! {
    DELETION = r#""deletionTimestamp":""#;
    GENERATION = r#""generation":"#;
    OBSERVED = r#""observedGeneration":"#;
    VERSION = r#""resourceVersion":""#;
    SPEC = r#"},"spec":{"#;
    STATUS = r#","status":{"#;
    MANAGED = r#""managedFields":[{"#;
    NEXT_ENTRY = r#"},{""#;
    END_OF_ENTRIES = "}]";
    MANAGER = r#""manager":""#;
    TIME = r#""time":""#;
    OF_STATUS = r#""subresource":"status""#;
}

/// An entry's short fields are within this many bytes of one of its ends, and its set of fields is between them.
const EDGE: usize = 288;

#[derive(Debug, Default)]
pub(crate) struct Glance {
    pub deleted_at: Option<Time>,
    /// How far the least `observedGeneration` is behind the generation.
    pub lag: i64,
    entries: Vec<Entry>,
}

/// Of managedFields.
#[derive(Debug)]
struct Entry {
    manager: Range<usize>,
    time: Range<usize>,
    is_of_status: bool,
    length: usize,
}

fn find(key: &Finder, json: &[u8], within: &Range<usize>) -> Option<usize> {
    key.find(&json[within.clone()]).map(|at| within.start + at + key.needle().len())
}

fn string_at(json: &[u8], start: usize) -> Range<usize> {
    start..start + memchr::memchr(b'"', &json[start..]).unwrap_or_default()
}

fn parse<T: std::str::FromStr>(bytes: &[u8]) -> Option<T> {
    std::str::from_utf8(bytes).ok()?.parse().ok()
}

fn numbers<'a>(key: &'a Finder, json: &'a [u8]) -> impl Iterator<Item = i64> {
    key.find_iter(json).filter_map(|at| {
        let rest = &json[at + key.needle().len()..];
        parse(&rest[..rest.iter().position(|byte| !matches!(byte, b'0'..=b'9' | b'-'))?])
    })
}

/// With the comma before them.
pub(crate) fn start_of_managed_fields(json: &[u8]) -> Option<usize> {
    MANAGED.find(json)?.checked_sub(1)
}

impl Glance {
    pub fn of(object: &Object) -> Glance {
        let kind = &object.key().kind;
        // These change all the time, by design.
        if matches!(
            (kind.group.as_str(), kind.name.as_str()),
            ("" | "events.k8s.io", "Event") | ("coordination.k8s.io", "Lease")
        ) {
            return Glance::default();
        }
        let json = object.json();
        let managed = find(&MANAGED, json, &(0..json.len()));
        let managed = managed.and_then(|start| Some(start..find(&END_OF_ENTRIES, json, &(start..json.len()))?));
        let Range { start, end } = managed.clone().unwrap_or_default();
        let spec = managed.as_ref().and_then(|_| find(&SPEC, json, &(end..json.len()))).unwrap_or(json.len());
        let metadata = [0..start, end..spec];
        let deleted_at = metadata.iter().find_map(|part| find(&DELETION, json, part));
        let generation = metadata.iter().flat_map(|part| numbers(&GENERATION, &json[part.clone()])).max();
        let observed =
            || [0..start, end..json.len()].into_iter().flat_map(|part| numbers(&OBSERVED, &json[part])).min();
        Glance {
            deleted_at: deleted_at.and_then(|at| parse(&json[string_at(json, at)])),
            lag: generation.and_then(|generation| Some(generation.saturating_sub(observed()?))).unwrap_or_default(),
            entries: managed.map(|managed| entries(json, managed)).unwrap_or_default(),
        }
    }
}

fn entries(json: &[u8], managed: Range<usize>) -> Vec<Entry> {
    let ends = NEXT_ENTRY.find_iter(&json[managed.clone()]).map(|at| managed.start + at + 2).chain([managed.end]);
    let mut start = managed.start;
    let entry = |end: usize| {
        let whole = std::mem::replace(&mut start, end + 1)..end;
        let edges = [whole.start.max(end.saturating_sub(EDGE))..end, whole.start..end.min(whole.start + EDGE)];
        let after = |key| edges.iter().find_map(|edge| find(key, json, edge));
        let [manager, time] =
            [&*MANAGER, &*TIME].map(|key| after(key).map(|at| string_at(json, at)).unwrap_or_default());
        Entry { manager, time, is_of_status: after(&OF_STATUS).is_some(), length: whole.len() }
    };
    ends.map(entry).collect()
}

impl Object {
    /// When anything but its status was last written, by the server's clock.
    pub(crate) fn written_at(&self) -> Option<Time> {
        let entries = self.glance().entries.iter().filter(|entry| !entry.is_of_status);
        parse(entries.map(|entry| &self.json()[entry.time.clone()]).max()?)
    }

    /// Whether some field may have been taken from its writer since `before`. That writer's entry then shrinks, and keeps
    /// its time. Without managedFields, any change outside status may be such a one.
    pub(crate) fn may_have_overwritten(&self, before: &Object, counts_status: bool) -> bool {
        let (old, new) = (&before.glance().entries, &self.glance().entries);
        if old.is_empty() {
            return without_status(before.json()) != without_status(self.json());
        }
        let (old_json, new_json) = (before.json(), self.json());
        // Fields leave a status all the time, so there it takes a second writer.
        let has_rival = |was: &Entry| {
            new.iter().any(|is| is.is_of_status && new_json[is.manager.clone()] != old_json[was.manager.clone()])
        };
        old.iter().filter(|entry| !entry.is_of_status || counts_status && has_rival(entry)).any(|was| {
            let is_same = |is: &&Entry| {
                is.is_of_status == was.is_of_status && new_json[is.manager.clone()] == old_json[was.manager.clone()]
            };
            let has_shrunk =
                |is: &Entry| is.length < was.length && new_json[is.time.clone()] == old_json[was.time.clone()];
            new.iter().filter(is_same).all(has_shrunk)
        })
    }
}

/// The bytes before and after the version, up to the status.
fn without_status(json: &[u8]) -> [&[u8]; 2] {
    let version = find(&VERSION, json, &(0..json.len())).map(|at| string_at(json, at)).unwrap_or_default();
    // The API server puts status last. Where it is not, the metadata would be cut off with it.
    let status = STATUS.find_iter(json).last().filter(|status| *status > version.end);
    [&json[..version.start], &json[version.end..status.unwrap_or(json.len())]]
}
