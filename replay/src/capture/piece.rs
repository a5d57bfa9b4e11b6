//! What sources yield, before it is weighed against what the others said.

use std::collections::BTreeMap;
use std::sync::Arc;

use driftlog_engine::{Change, Name, Notice, Object, ObjectKey, Scope, Time, Wrote};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

/// Pieces in the order of their times.
pub(crate) struct Lane {
    pub label: String,
    pub pieces: Box<dyn Iterator<Item = crate::Result<Timed>>>,
}

pub(crate) type Timed = (Time, Piece);

#[derive(Serialize, Deserialize)]
pub(crate) enum Piece {
    Event {
        #[serde(with = "change")]
        change: Change,
        object: Held,
        actor: Option<Name>,
        /// It comes from a watch of its whole kind.
        shows_kind: bool,
    },
    Notice(Box<Notice>),
    /// Time has passed with nothing to tell.
    Tick,
    Write(Box<(Wrote, Effect)>),
    #[serde(skip)]
    Snapshot(Box<Snapshot>),
}

/// What an audited write did, as far as the log tells.
#[derive(Serialize, Deserialize)]
pub(crate) enum Effect {
    Left(Held),
    Removed(Held),
    /// Objects of the resource that the log names but does not show: one by name, or all that match a selector.
    Deleted {
        uid: Name,
        selector: Option<String>,
        is_certain: bool,
    },
    /// One field of `spec`, set through a subresource.
    Set {
        field: Name,
        value: serde_json::Value,
    },
    Unknown,
}

#[derive(Default)]
pub(crate) struct Snapshot {
    pub objects: BTreeMap<ObjectKey, Arc<Object>>,
    /// The scopes in which an object that is not here did not exist.
    pub covers: BTreeMap<Scope, Cover>,
}

#[derive(Clone, Default)]
pub(crate) struct Cover {
    pub api_version: Name,
    /// The list's resourceVersion, if it has one.
    pub version: Name,
}

impl Snapshot {
    /// Of two copies of an object, the later version stays.
    pub fn add(&mut self, object: Arc<Object>) {
        match self.objects.get(object.key()) {
            Some(known) if known.is_at_least(object.resource_version()) => {}
            _ => drop(self.objects.insert(object.key().clone(), object)),
        }
    }

    pub fn absorb(&mut self, other: Snapshot) {
        other.objects.into_values().for_each(|object| self.add(object));
        self.covers.extend(other.covers);
    }
}

/// An object that can wait in a spool.
pub(crate) struct Held(pub Arc<Object>);

impl Serialize for Held {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let json: &RawValue = serde_json::from_slice(self.0.json()).map_err(serde::ser::Error::custom)?;
        (self.0.key(), json).serialize(to)
    }
}

impl<'de> Deserialize<'de> for Held {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Held, D::Error> {
        let (key, json) = <(ObjectKey, &RawValue)>::deserialize(from)?;
        Ok(Held(Arc::new(Object::from_store(key, json.get().as_bytes().into()))))
    }
}

mod change {
    use super::*;

    const ALL: [Change; 5] = [Change::Added, Change::Modified, Change::Deleted, Change::Vanished, Change::Forgotten];

    pub fn serialize<S: Serializer>(change: &Change, to: S) -> Result<S::Ok, S::Error> {
        ALL.iter().position(|known| known == change).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Change, D::Error> {
        ALL.get(usize::deserialize(from)?).copied().ok_or_else(|| serde::de::Error::custom("unknown change"))
    }
}
