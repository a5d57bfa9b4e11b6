//! The few facts that the rules for all kinds need about every object, read without parsing most of it.
//!
//! The results do not depend on how the JSON is spelled. The tests compare them with those of a full parse.

#[cfg(test)]
mod tests;

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::LazyLock;

use foldhash::fast::FixedState;
use memchr::memmem::Finder;
use serde_json::Value;

use super::json::search::{finder, first_value, has_escaped_letter, text_after_each};
use super::json::{Json, seek};
use super::managed_fields::summary::{self, EntrySummary};
use super::metadata;
use super::untyped;
use crate::{Kind, Name, Object, Time};

/// What one pass over an object's metadata finds. For Events and Leases, it has nothing but `is_warning`.
#[derive(Debug, Default)]
pub(crate) struct MetadataScan {
    /// The `deletionTimestamp`.
    pub deleted_at: Option<Time>,
    /// How far the lowest `observedGeneration` at any depth is behind the generation. The real lag is never larger.
    pub max_lag: i64,
    pub generation: Option<i64>,
    /// A hash of the text of `ownerReferences`, if it names an owner. It serves only to tell that they have changed.
    pub owners_hash: Option<u64>,
    /// Whether one of the owners is a custom resource.
    pub has_custom_owner: bool,
    /// Whether this is an Event of the type Warning. Health can then leave all other Events compressed.
    pub is_warning: bool,
    managers: Box<[EntrySummary]>,
    /// A hash of everything but the status and the resourceVersion. It is computed only if there are no managedFields.
    content_hash: Option<u64>,
}

impl MetadataScan {
    pub fn of(object: &Object) -> MetadataScan {
        let kind = &object.key().kind;
        // These kinds change all the time by design.
        match (kind.group.as_str(), kind.name.as_str()) {
            ("" | "events.k8s.io", "Event") => {
                let is_warning = untyped::field::<Name>(object, &["type"]).is_some_and(|name| name == "Warning");
                return MetadataScan { is_warning, ..MetadataScan::default() };
            }
            ("coordination.k8s.io", "Lease") => return MetadataScan::default(),
            _ => {}
        }
        let text = object.text();
        if has_escaped_letter(&text)
            && let Ok(value) = object.value()
        {
            return MetadataScan::read(value.to_string().as_bytes());
        }
        MetadataScan::read(&text)
    }

    fn read(json: &[u8]) -> MetadataScan {
        let mut scan = MetadataScan::default();
        let mut resource_version = None;
        let mut managed_fields = 0..0;
        for field in metadata::fields(json) {
            match &*field.name {
                b"deletionTimestamp" => scan.deleted_at = first_value(field.value),
                b"generation" => scan.generation = first_value(field.value),
                b"ownerReferences" => {
                    let owners = Json::Text(field.value).items();
                    scan.owners_hash = (!owners.is_empty()).then(|| FixedState::default().hash_one(field.value));
                    scan.has_custom_owner = owners.into_iter().any(is_custom_owner);
                }
                b"resourceVersion" => resource_version = Some(field.value),
                b"managedFields" => {
                    let summarize = if field.is_compact_list { summary::of_compact_list } else { summary::of_any_list };
                    scan.managers = summarize(field.value).into();
                    managed_fields = range_in(json, field.value);
                }
                _ => {}
            }
        }

        if let Some(generation) = scan.generation {
            let around_managed_fields = [&json[..managed_fields.start], &json[managed_fields.end..]];
            let lowest = around_managed_fields.into_iter().flat_map(observed_generations).min();
            scan.max_lag = lowest.map_or(0, |observed| generation.saturating_sub(observed));
        }
        if scan.managers.is_empty() {
            let status = seek(json, "status").and_then(|mut scanner| scanner.skip_value());
            scan.content_hash = Some(hash_without(json, [resource_version, status]));
        }
        scan
    }
}

fn is_custom_owner(owner: Json) -> bool {
    owner.get("apiVersion").and_then(Json::parse::<Name>).is_some_and(|version| Kind::of(&version, "").is_custom())
}

/// Reads an `observedGeneration`. Argo Rollouts writes the number as a string. Some controllers write a hash there,
/// which gives `None`.
pub(crate) fn as_generation(observed: &Value) -> Option<i64> {
    observed.as_i64().or_else(|| observed.as_str()?.parse().ok())
}

fn observed_generations(json: &[u8]) -> impl Iterator<Item = i64> {
    static KEY: LazyLock<Finder> = LazyLock::new(|| finder(r#""observedGeneration""#));
    text_after_each(&KEY, json).filter_map(|rest| {
        let value = rest.trim_ascii_start().strip_prefix(b":")?;
        as_generation(&first_value(value)?)
    })
}

/// The position of `part`, which must be a slice of `json`.
fn range_in(json: &[u8], part: &[u8]) -> Range<usize> {
    let start = part.as_ptr().addr() - json.as_ptr().addr();
    start..start + part.len()
}

/// Hashes `json` without two of its values, which must be slices of it.
fn hash_without(json: &[u8], values: [Option<&[u8]>; 2]) -> u64 {
    let mut gaps = values.map(|value| value.filter(|text| *text != b"null").map_or(0..0, |text| range_in(json, text)));
    gaps.sort_by_key(|gap| gap.start);
    let [first, second] = gaps;
    FixedState::default().hash_one([&json[..first.start], &json[first.end..second.start], &json[second.end..]])
}

impl Object {
    /// When anything other than the status was last written, by the server's clock.
    pub(crate) fn written_at(&self) -> Option<Time> {
        self.scan().managers.iter().filter(|entry| !entry.is_status).filter_map(|entry| entry.time).max()
    }

    /// When any part of the object was last written, by the server's clock.
    pub(crate) fn last_written_at(&self) -> Option<Time> {
        self.scan().managers.iter().filter_map(|entry| entry.time).max()
    }

    /// Each field manager that has written anything but the status, with when it last did, by the server's clock.
    pub fn writers(&self) -> impl Iterator<Item = (&str, Option<Time>)> {
        self.scan().managers.iter().filter(|entry| !entry.is_status).map(|entry| (entry.manager.as_str(), entry.time))
    }

    /// The field manager that last wrote through the status subresource.
    pub fn status_writer(&self) -> Option<&str> {
        let status_entries = self.scan().managers.iter().filter(|entry| entry.is_status);
        status_entries.max_by_key(|entry| entry.time).map(|entry| entry.manager.as_str())
    }

    /// When the status subresource was last written, by the server's clock.
    pub(crate) fn status_written_at(&self) -> Option<Time> {
        self.scan().managers.iter().filter(|entry| entry.is_status).filter_map(|entry| entry.time).max()
    }

    /// The field manager that wrote last, to any part of the object.
    pub(crate) fn last_writer(&self) -> Option<&str> {
        self.scan().managers.iter().max_by_key(|entry| entry.time).map(|entry| entry.manager.as_str())
    }

    /// Whether a writer may have taken a field from another since `before`. The loser's entry in managedFields then
    /// shrinks and keeps its time. Without managedFields, any change outside the status may be such a write.
    pub(crate) fn may_have_overwritten(&self, before: &Object, counts_status: bool) -> bool {
        let old_entries = &before.scan().managers;
        let new_entries = &self.scan().managers;
        if old_entries.is_empty() {
            return before.scan().content_hash != self.scan().content_hash;
        }

        // Fields disappear from a status all the time, so a loss there counts only if the status has a second writer.
        let has_rival = |old: &EntrySummary| new_entries.iter().any(|new| new.is_status && new.manager != old.manager);
        old_entries.iter().filter(|old| !old.is_status || counts_status && has_rival(old)).any(|old| {
            let mut successors =
                new_entries.iter().filter(|new| new.is_status == old.is_status && new.manager == old.manager);
            successors.all(|new| new.size < old.size && new.time == old.time)
        })
    }
}
