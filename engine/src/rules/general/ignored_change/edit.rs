//! One changed value in a spec, in the form in which the rule follows it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::super::leaves::{Leaf, leaves_of};
use super::search::Needle;
use crate::object::diff::{Difference, Segment, field_path, spec_differences};
use crate::{Id, Name, Object};

/// A longer value is a document, which an operator rewrites and does not copy.
const MAX_VALUE_BYTES: usize = 300;
/// The endings of the names of maps whose keys are the user's own, so that the whole map counts as one field.
const OPEN_MAPS: [&str; 4] = ["labels", "annotations", "selector", "resources"];

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Edit {
    /// The exact place: `spec.containers[name=web].image`.
    pub path: String,
    /// The field that lessons are about, with no positions in lists: `spec.containers[].image`.
    pub field: Name,
    /// Hashes of the whole old and new value, which tell when a change is taken back.
    pub hashes: [Id; 2],
    /// What to look for in children: values that have left the spec, and one that has come.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub old: Vec<Needle>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new: Option<Needle>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubt: Option<Doubt>,
}

/// Why the old and the new value may mean the same to the operator.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Doubt {
    /// They are words from a list, such as the log levels `Trace` and `TraceAll`.
    Synonym,
    /// One may imply the other. It is a default that the spec does not show, or a range such as `6.5.x`.
    Implied,
}

impl Edit {
    pub fn all_between(before: &Object, after: &Object) -> Vec<Edit> {
        spec_differences(&before.text(), &after.text()).into_iter().filter_map(Edit::new).collect()
    }

    fn new(Difference { path, from, to }: Difference) -> Option<Edit> {
        let is_open_map = |key: &str| OPEN_MAPS.iter().any(|ending| key.to_lowercase().ends_with(ending));
        let open_map = path.iter().position(|segment| key_of(segment).is_some_and(is_open_map));
        let is_entry = open_map.is_some_and(|at| at + 1 < path.len())
            || path.last().is_some_and(|last| key_of(last).is_none())
            || from.iter().chain(&to).any(Value::is_array);
        let is_range = to.as_ref().and_then(Value::as_str).is_some_and(is_version_range);
        let is_implied = is_range || !is_entry && (from.is_none() || to.is_none());

        let key = path.iter().rev().find_map(key_of).unwrap_or_default();
        let [from, to] = [from, to].map(Option::unwrap_or_default);
        let is_choice = open_map.is_none() && to.as_str().is_some_and(|word| word.chars().all(char::is_alphabetic));
        let old = most_telling(key, &from, &to);
        let new = most_telling(key, &to, &from);
        let is_respelled = old.as_ref().zip(new.as_ref()).is_some_and(|(old, new)| old.means_the_same_as(new));
        let is_only_reordered = old.is_none() && new.is_none() && texts(&from) == texts(&to);
        (!is_respelled && !is_only_reordered).then(|| Edit {
            path: field_path(&path),
            field: field_of(&path[..open_map.map_or(path.len(), |at| at + 1)]),
            hashes: [&from, &to].map(|value| Id::of([value.to_string().as_str()])),
            // An old value that the new one implies rightly stays in the children.
            old: Vec::from_iter(old.filter(|_| !is_implied)),
            new,
            doubt: is_implied.then_some(Doubt::Implied).or(is_choice.then_some(Doubt::Synonym)),
        })
    }

    /// Merges in an edit of the same place that the controller had not finished with. Returns `None` if the two cancel.
    pub fn after(mut self, earlier: Edit) -> Option<Edit> {
        let [original, _] = earlier.hashes;
        if original == self.hashes[1] {
            return None;
        }
        self.hashes[0] = original;
        self.doubt = self.doubt.max(earlier.doubt);
        // The children have either the first value or the one that was last replaced.
        self.old.extend(earlier.old.into_iter().last().filter(|old| Some(old) != self.new.as_ref()));
        Some(self)
    }

    /// What happened, such as `spec.image changed to web:2`.
    pub fn describe(&self) -> String {
        match (&self.new, self.old.first()) {
            (Some(new), _) if self.path.ends_with(new.key.as_str()) => format!("{} changed to {new}", self.path),
            (Some(new), _) => format!("{} changed to have {new}", self.path),
            (None, Some(old)) => format!("{} lost {old}", self.path),
            (None, None) => format!("{} changed", self.path),
        }
    }
}

/// A list is one field with its whole items, and the same part of all its items is another.
fn field_of(path: &[Segment]) -> Name {
    let end = path.iter().rposition(|segment| key_of(segment).is_some()).map_or(0, |at| at + 1);
    let unnamed = |segment| if key_of(segment).is_some() { segment.clone() } else { Segment::Item(String::new()) };
    field_path(&Vec::from_iter(path[..end].iter().map(unnamed))).into()
}

fn is_version_range(text: &str) -> bool {
    text.starts_with(['~', '^', '<', '>']) || text.ends_with(".x") || text.ends_with('*')
}

fn key_of<'a>(segment: &'a Segment) -> Option<&'a str> {
    if let Segment::Key(key) = segment { Some(key) } else { None }
}

fn texts(value: &Value) -> Vec<String> {
    let mut texts = Vec::from_iter(leaves_of(value).iter().map(Leaf::text));
    texts.sort();
    texts
}

/// The longest of the leaves that `value` has and `other` lacks.
fn most_telling(key: &str, value: &Value, other: &Value) -> Option<Needle> {
    let others = texts(other);
    let needles = leaves_of(value)
        .into_iter()
        .map(|leaf| Needle { key: if leaf.keys.is_empty() { key } else { leaf.key() }.into(), text: leaf.text() });
    let own = needles.filter(|it| it.text.len() <= MAX_VALUE_BYTES && others.binary_search(&it.text).is_err());
    own.max_by_key(|needle| needle.text.len())
}
