//! Looks at an object's bytes without parsing them, for the rules that are asked about every event.
//!
//! The JSON is compact, and a quote inside a string is escaped, so `"name":` is always a key. Its depth is not known.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::Object;

macro_rules! finders {
    ($($name:ident = $text:literal;)*) => { $(static $name: LazyLock<Finder> = LazyLock::new(|| Finder::new($text));)* };
}

finders! {
    DELETION = r#""deletionTimestamp":""#;
    GENERATION = r#""generation":"#;
    OBSERVED = r#""observedGeneration":"#;
    VERSION = r#""resourceVersion":""#;
    MANAGED = r#""managedFields":["#;
    END_OF_LIST = "}]";
    TIME = r#""time":""#;
    STATUS = r#","status":{"#;
}

/// These change all the time, by design.
pub(super) fn is_heartbeat(object: &Object) -> bool {
    let kind = &object.key().kind;
    matches!(
        (kind.group.as_str(), kind.name.as_str()),
        ("" | "events.k8s.io", "Event") | ("coordination.k8s.io", "Lease")
    )
}

pub(super) fn may_be_terminating(object: &Object) -> bool {
    DELETION.find(object.json()).is_some()
}

fn numbers_after<'a>(key: &'a Finder, json: &'a [u8]) -> impl Iterator<Item = i64> {
    key.find_iter(json).filter_map(|at| {
        let rest = &json[at + key.needle().len()..];
        let length = rest.iter().position(|byte| !matches!(byte, b'0'..=b'9' | b'-'))?;
        std::str::from_utf8(&rest[..length]).ok()?.parse().ok()
    })
}

/// Some `observedGeneration` is less than some `generation`.
pub(super) fn may_be_behind(object: &Object) -> bool {
    let observed = numbers_after(&OBSERVED, object.json()).min();
    observed.is_some() && observed < numbers_after(&GENERATION, object.json()).max()
}

/// False if all that changed is status, the version and the times in managedFields: no field changed hands.
pub(super) fn may_be_contested(before: &Object, after: &Object) -> bool {
    !stable_parts(before.json()).eq(stable_parts(after.json()))
}

fn stable_parts(json: &[u8]) -> impl Iterator<Item = &[u8]> {
    // The API server puts status last. Where it is not, the metadata would be cut off with it.
    let version = VERSION.find(json).map(|at| at + VERSION.needle().len());
    let status = STATUS.find_iter(json).last().filter(|status| Some(*status) > version);
    let json = &json[..status.unwrap_or(json.len())];
    let managed = MANAGED.find(json).and_then(|start| Some(start..start + END_OF_LIST.find(&json[start..])?));
    let managed = managed.unwrap_or_default();
    let times = TIME.find_iter(&json[managed.clone()]).map(|at| managed.start + at + TIME.needle().len());
    let mut holes: Vec<usize> = version.into_iter().chain(times).collect();
    holes.sort_unstable();
    let mut from = 0;
    holes.into_iter().chain([json.len()]).map(move |hole| {
        let part = &json[from.min(hole)..hole];
        from = hole + memchr::memchr(b'"', &json[hole..]).unwrap_or_default();
        part
    })
}
