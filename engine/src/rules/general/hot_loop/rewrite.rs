//! Says how much one write has changed.

use serde_json::Value;

use super::super::leaves::timeless_hash;
use crate::{Id, Noise, Object, differences};

/// A write that changes more fields than this reports real work.
const MAX_FIELDS: usize = 3;

/// A write that left the spec as it was.
pub(super) struct Rewrite {
    /// A hash of the object before and after, which ignores times and the order of lists.
    pub contents: [Id; 2],
    /// The fields that changed.
    pub paths: Vec<String>,
}

impl Rewrite {
    /// `None` for a write that changed the spec, and for a heartbeat, which is meant to repeat.
    pub fn between(before: &Object, after: &Object) -> Option<Rewrite> {
        let [Some(old), Some(new)] = [before, after].map(content_of) else { return None };
        let paths = Vec::from_iter(differences(&old, &new, Noise::Shown).into_iter().map(|change| change.path));
        let is_heartbeat =
            |path: &String| ["heartbeat", "renew", "leader"].iter().any(|it| path.to_lowercase().contains(it));
        let is_same_spec = timeless_hash(&old["spec"]) == timeless_hash(&new["spec"]);
        (is_same_spec && !paths.iter().any(is_heartbeat))
            .then(|| Rewrite { contents: [timeless_hash(&old), timeless_hash(&new)], paths })
    }

    /// Whether it changed nothing but times and the order of lists.
    pub fn is_idle(&self) -> bool {
        self.contents[0] == self.contents[1]
    }

    /// Whether it changed nothing but annotations, which report no work.
    pub fn is_only_annotations(&self) -> bool {
        self.paths.iter().all(|path| path.starts_with("metadata.annotations"))
    }

    pub fn is_small(&self) -> bool {
        self.paths.len() <= MAX_FIELDS
    }
}

fn content_of(object: &Object) -> Option<Value> {
    let mut value = object.plain_value().ok()?;
    value.get_mut("metadata")?.as_object_mut()?.retain(|name, _| name != "resourceVersion" && name != "generation");
    Some(value)
}
