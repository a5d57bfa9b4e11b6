//! Typed views of objects, and the field types that they share. A view declares only the fields that its reader needs.

use std::collections::BTreeMap;
use std::ops::Deref;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::json::Json;
use crate::{Kind, Name, OwnerReference, Time};

/// A typed view of some fields of one kind. A kind may have several, and each is parsed once for each version that is
/// read.
pub(crate) trait Projection: DeserializeOwned + Send + Sync + 'static {
    const KIND: Kind;
    /// The API version whose schema the fields follow.
    const VERSION: &'static str;
}

pub(crate) fn null_as_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// Declares structs whose fields are read in camelCase, and take their default if they are absent or null. Adding `as
/// (group, version, kind)` after a struct's name makes it a [`Projection`] of that kind.
macro_rules! projection {
    ($($(#[$meta:meta])* $vis:vis struct $name:ident $(as ($group:expr, $version:expr, $kind:expr))? {
        $($(#[$field_meta:meta])* $field:ident: $type:ty),* $(,)?
    })*) => {$(
        $(#[$meta])*
        #[derive(Debug, Default, serde::Deserialize)]
        #[serde(default, rename_all = "camelCase", expecting = "an object")]
        $vis struct $name {
            $($(#[$field_meta])* #[serde(deserialize_with = "crate::object::typed::null_as_default")] pub $field: $type,)*
        }

        $(impl $crate::object::typed::Projection for $name {
            const KIND: $crate::Kind = $crate::Kind::fixed($group, $kind);
            const VERSION: &'static str = $version;
        })?
    )*};
}
pub(crate) use projection;

projection! {
    /// The fields of `metadata` that rules and queries read.
    pub(crate) struct Meta {
        generation: Option<i64>,
        creation_timestamp: Option<Time>,
        deletion_timestamp: Option<Time>,
        labels: Labels,
        /// Only their type is checked, because annotations can be half of an object. Read them from the object.
        annotations: UnreadMap,
        owner_references: OwnerUids,
    }

    /// An item of `status.conditions`.
    pub(crate) struct Condition {
        r#type: Name,
        status: Text,
        reason: Name,
        message: String,
        last_transition_time: Option<Time>,
    }
}

impl Meta {
    pub fn label(&self, name: &str) -> Option<&str> {
        let at = self.labels.binary_search_by(|(label, _)| label.as_str().cmp(name)).ok()?;
        Some(&self.labels[at].1)
    }

    pub fn is_terminating(&self) -> bool {
        self.deletion_timestamp.is_some()
    }
}

impl Condition {
    pub fn is_true(&self) -> bool {
        *self.status == "True"
    }

    /// The condition's message, or its reason if it has no message.
    pub fn message_or_reason(&self) -> &str {
        if self.message.is_empty() { &self.reason } else { &self.message }
    }
}

/// A `status.conditions` list, looked up by type.
#[derive(Debug, Default, Deserialize)]
pub(crate) struct Conditions(Vec<Condition>);

impl Conditions {
    pub fn get(&self, r#type: &str) -> Option<&Condition> {
        self.0.iter().find(|condition| condition.r#type == r#type)
    }

    pub fn if_true(&self, r#type: &str) -> Option<&Condition> {
        self.get(r#type).filter(|condition| condition.is_true())
    }

    pub fn is_true(&self, r#type: &str) -> bool {
        self.if_true(r#type).is_some()
    }

    pub fn status(&self, r#type: &str) -> Option<&str> {
        self.get(r#type).map(|condition| condition.status.as_str())
    }
}

/// A string that may have lost its quotes in YAML. A condition's `True` then arrives as a boolean.
#[derive(Debug, Default)]
pub(crate) struct Text(Name);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Text, D::Error> {
        Ok(Text(match Value::deserialize(deserializer)? {
            Value::Bool(true) => "True".into(),
            Value::Bool(false) => "False".into(),
            other => scalar_text(other),
        }))
    }
}

impl Deref for Text {
    type Target = Name;

    fn deref(&self) -> &Name {
        &self.0
    }
}

/// Labels, annotations or ConfigMap data. A value that is not a string is converted to one.
#[derive(Debug, Default)]
pub(crate) struct Strings(BTreeMap<Name, Name>);

impl<'de> Deserialize<'de> for Strings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Strings, D::Error> {
        let values = BTreeMap::<Name, Value>::deserialize(deserializer)?;
        Ok(Strings(values.into_iter().map(|(name, value)| (name, scalar_text(value))).collect()))
    }
}

impl Deref for Strings {
    type Target = BTreeMap<Name, Name>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

/// [`Strings`] as a sorted list, which takes a fraction of the memory of a map.
#[derive(Debug, Default, Deserialize)]
#[serde(from = "Strings")]
pub(crate) struct Labels(Box<[(Name, Name)]>);

impl From<Strings> for Labels {
    fn from(Strings(labels): Strings) -> Labels {
        Labels(labels.into_iter().collect())
    }
}

impl Deref for Labels {
    type Target = [(Name, Name)];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

/// A map of which nothing is kept.
#[derive(Debug, Default)]
pub(crate) struct UnreadMap;

impl<'de> Deserialize<'de> for UnreadMap {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<UnreadMap, D::Error> {
        BTreeMap::<Name, IgnoredAny>::deserialize(deserializer).map(|_| UnreadMap)
    }
}

/// The uids in `ownerReferences`. A reference without a uid is skipped, so that the rest of the metadata stays
/// readable.
#[derive(Debug, Default)]
pub(crate) struct OwnerUids(Vec<Name>);

impl<'de> Deserialize<'de> for OwnerUids {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<OwnerUids, D::Error> {
        let references = Value::deserialize(deserializer)?;
        let uids = OwnerReference::list(Json::Parsed(&references)).into_iter().map(|owner| owner.uid);
        Ok(OwnerUids(uids.filter(|uid| !uid.is_empty()).collect()))
    }
}

impl Deref for OwnerUids {
    type Target = [Name];

    fn deref(&self) -> &[Name] {
        &self.0
    }
}

pub(super) fn scalar_text(value: Value) -> Name {
    match value {
        Value::String(text) => text.into(),
        Value::Null => Name::default(),
        other => other.to_string().into(),
    }
}
