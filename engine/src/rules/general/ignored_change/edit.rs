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
    /// The field that lessons are about, which ends at the first list: `spec.containers`.
    pub field: Name,
    /// Hashes of the whole old and new value, which tell when a change is taken back.
    pub hashes: [Id; 2],
    /// What to look for in children: values that have left the spec, and one that has come.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub old: Vec<Needle>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new: Option<Needle>,
    /// The field was set or cleared, so one of its two values is a default that the spec does not show.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub involves_default: bool,
}

impl Edit {
    pub fn all_between(before: &Object, after: &Object) -> Vec<Edit> {
        spec_differences(before, after).into_iter().filter_map(Edit::new).collect()
    }

    fn new(Difference { path, from, to }: Difference) -> Option<Edit> {
        let keys = Vec::from_iter(path.iter().map_while(key_of));
        let is_open_map = |key: &&str| OPEN_MAPS.iter().any(|ending| key.to_lowercase().ends_with(ending));
        let depth = keys.iter().position(is_open_map).map_or(keys.len(), |at| at + 1);
        let is_entry = depth < path.len() || from.iter().chain(&to).any(Value::is_array);
        let involves_default = !is_entry && (from.is_none() || to.is_none());

        let key = path.iter().rev().find_map(key_of).unwrap_or_default();
        let [from, to] = [from, to].map(Option::unwrap_or_default);
        let old = most_telling(key, &from, &to);
        let new = most_telling(key, &to, &from);
        let is_respelled = old.as_ref().zip(new.as_ref()).is_some_and(|(old, new)| old.means_the_same_as(new));
        let is_only_reordered = old.is_none() && new.is_none() && texts(&from) == texts(&to);
        (!is_respelled && !is_only_reordered).then(|| Edit {
            path: field_path(&path),
            field: field_path(&path[..depth]).into(),
            hashes: [&from, &to].map(|value| Id::of([value.to_string().as_str()])),
            // A value that is cleared may equal the default, and then rightly stays in the children.
            old: Vec::from_iter(old.filter(|_| !involves_default)),
            new,
            involves_default,
        })
    }

    /// Merges in an edit of the same place that the controller had not finished with. Returns `None` if the two cancel.
    pub fn after(mut self, earlier: Edit) -> Option<Edit> {
        let [original, _] = earlier.hashes;
        if original == self.hashes[1] {
            return None;
        }
        self.hashes[0] = original;
        self.involves_default |= earlier.involves_default;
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
