//! The JSON of an object while something reads it.

use std::hash::BuildHasher;
use std::ops::Deref;

use driftlog_blob::{Bytes, Similarity};
use foldhash::fast::FixedState;

use super::json::Json;
use crate::ObjectKey;

/// The JSON of an [`Object`](crate::Object), on one line. It dereferences to bytes.
///
/// It keeps the text uncompressed in memory, so hold the object and not this.
#[derive(Clone)]
pub struct ObjectText(pub(super) Bytes);

impl ObjectText {
    /// The unparsed object, for reading a few fields: `text.root().get("spec")?.get("taints")?.parse()`.
    pub(crate) fn root(&self) -> Json<'_> {
        Json::Text(self.trim_ascii())
    }
}

impl Deref for ObjectText {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl ObjectKey {
    /// The groups of objects whose JSON is probably like this one's. For the Pod `web-67d97d4855-wpt4g` they are the
    /// Pods of its ReplicaSet, the Pods of any `web`, and all Pods.
    pub fn similarity(&self) -> Similarity {
        let stem = self.stem();
        let without_last_suffix = self.name.rsplit_once(['-', '.']).map(|(prefix, _)| prefix);
        let prefix = without_last_suffix.filter(|prefix| prefix.len() >= stem.len()).unwrap_or(stem);
        let hasher = FixedState::default();
        let kind = hasher.hash_one(&self.kind);
        let groups = [hasher.hash_one((kind, &self.namespace, prefix)), hasher.hash_one((kind, stem)), kind];
        Similarity(groups.map(|hash| hash as u32))
    }
}
