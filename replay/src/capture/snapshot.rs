//! A snapshot: the objects that a capture shows at one moment, and the scopes that it lists completely.

use std::collections::BTreeMap;
use std::sync::Arc;

use driftlog_engine::{Kind, Name, Object, ObjectKey, Scope};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "SerializedSnapshot", into = "SerializedSnapshot")]
pub(crate) struct Snapshot {
    pub objects: BTreeMap<ObjectKey, Arc<Object>>,
    /// The scopes that were listed in full. Only in these does a missing object count as deleted.
    pub complete_lists: BTreeMap<Scope, CompleteList>,
    /// The scopes that the gathering tool failed to list, each with the server's error message.
    pub failed_lists: BTreeMap<Scope, String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct CompleteList {
    pub api_version: Name,
    /// Empty if the list has none.
    pub resource_version: Name,
}

/// Whether both resourceVersions are numbers and the first is the higher one.
pub(crate) fn is_later(version: &str, other: &str) -> bool {
    matches!((version.parse::<u128>(), other.parse::<u128>()), (Ok(version), Ok(other)) if version > other)
}

impl Snapshot {
    /// Adds the object, unless the snapshot has the same or a later version of it.
    pub fn add(&mut self, object: Arc<Object>) {
        if !self.objects.get(object.key()).is_some_and(|known| known.is_at_least(object.resource_version())) {
            self.objects.insert(object.key().clone(), object);
        }
    }

    pub fn merge(&mut self, other: Snapshot) {
        for object in other.objects.into_values() {
            self.add(object);
        }
        self.complete_lists.extend(other.complete_lists);
        self.failed_lists.extend(other.failed_lists);
    }

    pub fn shares_an_object_with(&self, other: &Snapshot) -> bool {
        self.objects.keys().any(|key| other.objects.contains_key(key))
    }

    /// Whether any object has a later version here than in `other`.
    pub fn is_ahead_of(&self, other: &Snapshot) -> bool {
        let is_ahead = |own: &Arc<Object>| {
            other.objects.get(own.key()).is_some_and(|known| is_later(own.resource_version(), known.resource_version()))
        };
        self.objects.values().any(is_ahead)
    }

    /// The names of the Nodes. There are none unless the Nodes were listed in full.
    pub fn nodes(&self) -> impl Iterator<Item = &Name> {
        let scope = Scope::new(Kind::fixed("", "Node"), None);
        let has_all = self.complete_lists.contains_key(&scope);
        self.objects.keys().filter(move |key| has_all && scope.contains(key)).map(|key| &key.name)
    }

    /// Stops treating failed lists as complete. A tool may write an empty list where its request failed.
    pub fn distrust_failed_lists(&mut self) {
        for failed in self.failed_lists.keys() {
            self.complete_lists.remove(failed);
            self.complete_lists.remove(&Scope::new(failed.kind.clone(), None));
            if failed.namespace.is_none() {
                self.complete_lists.retain(|scope, _| scope.kind != failed.kind);
            }
        }
    }
}

/// A snapshot with lists in place of its maps, because a JSON key must be a string.
///
/// Only snapshots within a watch stream are serialized, and those have no failed lists.
#[derive(Serialize, Deserialize)]
struct SerializedSnapshot {
    objects: Vec<SerializedObject>,
    complete_lists: Vec<(Scope, CompleteList)>,
}

#[derive(Serialize, Deserialize)]
struct SerializedObject(#[serde(with = "object_as_json")] Arc<Object>);

impl From<Snapshot> for SerializedSnapshot {
    fn from(snapshot: Snapshot) -> SerializedSnapshot {
        SerializedSnapshot {
            objects: snapshot.objects.into_values().map(SerializedObject).collect(),
            complete_lists: snapshot.complete_lists.into_iter().collect(),
        }
    }
}

impl From<SerializedSnapshot> for Snapshot {
    fn from(serialized: SerializedSnapshot) -> Snapshot {
        let objects = serialized.objects.into_iter().map(|SerializedObject(object)| (object.key().clone(), object));
        Snapshot {
            objects: objects.collect(),
            complete_lists: serialized.complete_lists.into_iter().collect(),
            failed_lists: BTreeMap::new(),
        }
    }
}

/// Serializes an object as its key and its JSON, which is already redacted.
pub(super) mod object_as_json {
    use std::sync::Arc;

    use driftlog_engine::{Object, ObjectKey};
    use serde::{Deserialize, Deserializer, Serialize, Serializer};
    use serde_json::value::RawValue;

    pub fn serialize<S: Serializer>(object: &Arc<Object>, to: S) -> Result<S::Ok, S::Error> {
        let text = object.text();
        let json: &RawValue = serde_json::from_slice(&text).map_err(serde::ser::Error::custom)?;
        (object.key(), json).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Arc<Object>, D::Error> {
        let (key, json) = <(ObjectKey, &RawValue)>::deserialize(from)?;
        Ok(Arc::new(Object::from_store(key, json.get().as_bytes().into())))
    }
}
