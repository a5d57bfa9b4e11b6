//! Lists the fields that differ between two versions of an object.
//!
//! [`differences`] serves people who read history, and [`overwrites`] serves the rule that looks for write fights.
//! Both use one walk, and [`Purpose`] lists how they differ.

mod list_keys;
mod noise;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::json::Json;
use crate::ObjectText;

/// [`overwrites`] reports a map or a list at this depth as one value.
const MAX_OVERWRITE_DEPTH: usize = 16;

/// Whether [`differences`] reports heartbeats and bookkeeping, such as `lastHeartbeatTime` and `resourceVersion`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Noise {
    /// Those fields are left out.
    Hidden,
    /// Every field is reported.
    Shown,
}

/// One field that differs between two versions of an object. A null field counts as absent, so neither value is null.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FieldChange {
    /// The field, written as a [`FieldPath`](crate::FieldPath): `spec.containers[name=web].image`.
    pub path: String,
    /// The old value, or `None` if the field was absent.
    pub from: Option<Value>,
    /// The new value, or `None` if the field was removed.
    pub to: Option<Value>,
}

/// The fields that differ between two versions. List items are matched by a key such as `name` if they have one.
///
/// ```
/// use driftlog_engine::{Noise, differences};
/// use serde_json::json;
///
/// let before = json!({"env": [{"name": "A", "value": "1"}]});
/// let after = json!({"env": [{"name": "B"}, {"name": "A", "value": "2"}]});
/// let paths: Vec<String> = differences(&before, &after, Noise::Hidden).into_iter().map(|it| it.path).collect();
/// assert_eq!(paths, ["env[name=A].value", "env[name=B]"]);
/// ```
pub fn differences(before: &Value, after: &Value, noise: Noise) -> Vec<FieldChange> {
    let mut differ = Differ::new(Purpose::Display(noise));
    differ.compare(Some(Json::Parsed(before)), Some(Json::Parsed(after)));
    let change = |Difference { path, from, to }| FieldChange { path: field_path(&path), from, to };
    differ.found.into_iter().map(change).collect()
}

/// The values that a write changed, apart from bookkeeping and times. Only the parts whose bytes differ are parsed.
pub(crate) fn overwrites<'a>(
    before: &'a ObjectText,
    after: &'a ObjectText,
    includes_status: bool,
) -> Vec<Difference<'a>> {
    let mut fields = paired_fields(Some(before.root()), Some(after.root()));
    if !includes_status {
        fields.remove("status");
    }
    let mut differ = Differ::new(Purpose::Overwrites);
    differ.compare_fields(fields);
    differ.found
}

/// The differences in the `spec` of two versions, as [`differences`] finds them. Only the parts that differ are parsed.
pub(crate) fn spec_differences<'a>(before: &'a ObjectText, after: &'a ObjectText) -> Vec<Difference<'a>> {
    let mut differ = Differ::new(Purpose::Display(Noise::Shown));
    differ.compare_at(Segment::Key("spec".into()), before.root().get("spec"), after.root().get("spec"));
    differ.found
}

/// One step of the path to a field.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Segment<'a> {
    /// A field of a map.
    Key(Cow<'a, str>),
    /// A list item by its position.
    Index(usize),
    /// A list item by its key, such as `name=web`. [`overwrites`] never returns this.
    Item(String),
}

impl Segment<'_> {
    pub fn is_key(&self, name: &str) -> bool {
        matches!(self, Segment::Key(key) if key == name)
    }
}

/// A field with its old and its new value. `None` means that the field is absent.
#[derive(Debug, PartialEq)]
pub(crate) struct Difference<'a> {
    pub path: Vec<Segment<'a>>,
    pub from: Option<Value>,
    pub to: Option<Value>,
}

/// What the differences are needed for. Each purpose also has its own column in [`noise`].
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// A person reads them. A null field counts as absent, list items are matched by key where that is possible, and
    /// an empty map that comes or goes is a change.
    Display(Noise),
    /// A rule looks for values that writers take from each other. Null is a value, and list items are matched by
    /// position. A list whose length changed is one value.
    Overwrites,
}

/// The fields of two maps by name, each with its old and its new value.
type PairedFields<'a> = BTreeMap<Cow<'a, str>, (Option<Json<'a>>, Option<Json<'a>>)>;

fn paired_fields<'a>(before: Option<Json<'a>>, after: Option<Json<'a>>) -> PairedFields<'a> {
    let mut fields = PairedFields::new();
    for (name, value) in before.into_iter().flat_map(Json::fields) {
        fields.insert(name, (Some(value), None));
    }
    for (name, value) in after.into_iter().flat_map(Json::fields) {
        fields.entry(name).or_default().1 = Some(value);
    }
    fields
}

struct Differ<'a> {
    purpose: Purpose,
    /// The path to the values that are being compared.
    path: Vec<Segment<'a>>,
    found: Vec<Difference<'a>>,
}

impl<'a> Differ<'a> {
    fn new(purpose: Purpose) -> Self {
        Differ { purpose, path: Vec::new(), found: Vec::new() }
    }

    fn compare(&mut self, mut before: Option<Json<'a>>, mut after: Option<Json<'a>>) {
        let is_for_display = self.purpose != Purpose::Overwrites;
        if is_for_display {
            before = before.filter(|value| !value.is_null());
            after = after.filter(|value| !value.is_null());
        }

        match (before, after) {
            (None, None) => {}
            (Some(old), Some(new)) if old.is_identical(new) => {}
            _ if !is_for_display && self.path.len() >= MAX_OVERWRITE_DEPTH => self.report(before, after),
            (Some(old), Some(new)) if old.is_map() && new.is_map() => self.compare_fields(paired_fields(before, after)),
            (Some(old), Some(new)) if old.is_list() && new.is_list() => self.compare_lists(old, new),
            // A map that comes or goes is reported field by field, unless it is a whole list item.
            (Some(map), None) | (None, Some(map)) if map.is_map() && !self.is_at_list_item() => {
                let fields = paired_fields(before, after);
                if fields.is_empty() && is_for_display {
                    self.report(before, after);
                }
                self.compare_fields(fields);
            }
            _ => self.report(before, after),
        }
    }

    fn is_at_list_item(&self) -> bool {
        matches!(self.path.last(), Some(Segment::Index(_) | Segment::Item(_)))
    }

    fn compare_at(&mut self, segment: Segment<'a>, before: Option<Json<'a>>, after: Option<Json<'a>>) {
        self.path.push(segment);
        self.compare(before, after);
        self.path.pop();
    }

    fn compare_fields(&mut self, fields: PairedFields<'a>) {
        for (name, (before, after)) in fields {
            if !self.purpose.is_noisy_field(&self.path, &name) {
                self.compare_at(Segment::Key(name), before, after);
            }
        }
    }

    fn compare_lists(&mut self, before: Json<'a>, after: Json<'a>) {
        let old_items = before.items();
        let new_items = after.items();
        let mut matches_by_position = old_items.len() == new_items.len();
        if self.purpose != Purpose::Overwrites {
            if let Some((old_ids, new_ids)) = list_keys::identify(&old_items, &new_items) {
                return self.compare_items_by_key(old_ids, &old_items, new_ids, &new_items);
            }
            // People read a list of strings, such as a command's arguments, more easily as a whole.
            matches_by_position &= old_items.iter().chain(&new_items).all(|item| item.is_map());
        }

        if !matches_by_position {
            return self.report(Some(before), Some(after));
        }
        for (index, (old, new)) in old_items.into_iter().zip(new_items).enumerate() {
            self.compare_at(Segment::Index(index), Some(old), Some(new));
        }
    }

    fn compare_items_by_key(
        &mut self,
        old_ids: Vec<String>,
        old_items: &[Json<'a>],
        new_ids: Vec<String>,
        new_items: &[Json<'a>],
    ) {
        let found_before = self.found.len();
        let mut unmatched: HashMap<&String, Json> = new_ids.iter().zip(new_items.iter().copied()).collect();
        for (id, old) in old_ids.iter().zip(old_items) {
            self.compare_at(Segment::Item(id.clone()), Some(*old), unmatched.remove(id));
        }
        for id in &new_ids {
            if let Some(added) = unmatched.remove(id) {
                self.compare_at(Segment::Item(id.clone()), None, Some(added));
            }
        }

        let is_only_reordered = self.found.len() == found_before && old_ids != new_ids;
        if is_only_reordered && !self.purpose.is_noisy_order(&self.path) {
            let path = self.path.clone();
            self.found.push(Difference { path, from: Some(old_ids.into()), to: Some(new_ids.into()) });
        }
    }

    /// Records the value at the current path as one change.
    fn report(&mut self, before: Option<Json>, after: Option<Json>) {
        let from = before.and_then(Json::to_value).map(Cow::into_owned);
        let to = after.and_then(Json::to_value).map(Cow::into_owned);
        // Texts that differ can still spell the same value.
        if from != to && !from.iter().chain(&to).any(|value| self.purpose.is_noisy_value(value)) {
            self.found.push(Difference { path: self.path.clone(), from, to });
        }
    }
}

/// Writes a path in the syntax of [`FieldPath`](crate::FieldPath).
pub(crate) fn field_path(path: &[Segment]) -> String {
    let is_plain = |key: &str| !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    let mut text = String::new();
    for segment in path {
        match segment {
            Segment::Key(key) if is_plain(key) && text.is_empty() => text += key,
            Segment::Key(key) if is_plain(key) => text.extend([".", key]),
            Segment::Key(key) => text += &format!("[{}]", Value::from(&**key)),
            Segment::Index(index) => text += &format!("[{index}]"),
            Segment::Item(id) => text.extend(["[", id, "]"]),
        }
    }
    text
}
