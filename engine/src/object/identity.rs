//! What identifies an object, and what identifies one version of it.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::json::Json;
use super::metadata;
use super::typed::projection;
use crate::{Kind, Name, ObjectError};

/// The kind, namespace and name of an object. One that is deleted and created again has the same key and a new uid.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ObjectKey {
    /// The kind and its API group.
    pub kind: Kind,
    /// The namespace, which is empty for a cluster-scoped object.
    pub namespace: Name,
    /// The object's `metadata.name`.
    pub name: Name,
}

impl ObjectKey {
    /// Makes a key. Pass an empty namespace for a cluster-scoped object.
    pub fn new(kind: Kind, namespace: &str, name: &str) -> ObjectKey {
        ObjectKey { kind, namespace: namespace.into(), name: name.into() }
    }

    /// The name without its generated suffixes, which similar objects share: `web` for `web-67d97d4855-wpt4g`.
    pub fn stem(&self) -> &str {
        stem(&self.name)
    }

    /// `namespace/name`, or only the name for a cluster-scoped object.
    pub fn path(&self) -> String {
        if self.namespace.is_empty() { self.name.to_string() } else { format!("{}/{}", self.namespace, self.name) }
    }
}

impl fmt::Display for ObjectKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.kind.name, self.path())
    }
}

/// Removes the generated suffixes of a name. A suffix counts as generated if it has a digit or has no vowel.
pub(crate) fn stem(mut name: &str) -> &str {
    while let Some((rest, last)) = name.rsplit_once(['-', '.']) {
        if last.contains(['a', 'e', 'i', 'o', 'u']) && !last.contains(|c: char| c.is_ascii_digit()) {
            break;
        }
        name = rest;
    }
    name
}

/// Names one version of an object. A field that the source did not have is empty.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ObjectRef {
    /// The kind, namespace and name.
    pub key: ObjectKey,
    /// The `apiVersion` in which the object was read.
    pub api_version: Name,
    /// The object's `metadata.uid`.
    pub uid: Name,
    /// The `metadata.resourceVersion` of this version.
    pub resource_version: Name,
}

/// Orders two resourceVersions of one resource. An extension API server may use versions that are not numbers. Those
/// have no order, and can only be equal.
pub(crate) fn compare_versions(a: &str, b: &str) -> Option<Ordering> {
    match (a.parse::<u128>(), b.parse::<u128>()) {
        (Ok(a), Ok(b)) => Some(a.cmp(&b)),
        _ => (a == b).then_some(Ordering::Equal),
    }
}

projection! {
    /// The fields that identify an object, as the redactor collects them from outside data.
    pub(crate) struct Header { api_version: Name, kind: Name, metadata: HeaderMetadata }
    pub(crate) struct HeaderMetadata { namespace: Name, name: Name, uid: Name, resource_version: Name }
}

impl Header {
    /// Parses and validates the header. It reads the whole text, and its errors say where the JSON is wrong.
    pub fn parse(json: &[u8]) -> Result<Header, ObjectError> {
        serde_json::from_slice::<Header>(json)?.validated()
    }

    /// Fails if a field is missing that every object must have.
    pub fn validated(self) -> Result<Header, ObjectError> {
        let required =
            [("kind", &self.kind), ("apiVersion", &self.api_version), ("metadata.name", &self.metadata.name)];
        match required.iter().find(|(_, value)| value.is_empty()) {
            Some((field, _)) => Err(ObjectError::Missing(field)),
            None => Ok(self),
        }
    }

    pub fn key(&self) -> ObjectKey {
        ObjectKey::new(Kind::of(&self.api_version, &self.kind), &self.metadata.namespace, &self.metadata.name)
    }
}

/// The parts of an [`ObjectRef`] that the key lacks.
pub(super) struct Identity {
    pub api_version: Name,
    pub uid: Name,
    pub resource_version: Name,
}

impl Identity {
    /// Reads a stored object only as far as these fields.
    pub fn read(json: &[u8]) -> Identity {
        let text = |value: Option<Json>| value.and_then(Json::parse::<Name>).unwrap_or_default();
        let mut uid = None;
        let mut resource_version = None;
        for field in metadata::fields(json) {
            match &*field.name {
                b"uid" => uid = Some(Json::Text(field.value)),
                b"resourceVersion" => resource_version = Some(Json::Text(field.value)),
                _ => {}
            }
            if uid.is_some() && resource_version.is_some() {
                break;
            }
        }
        Identity {
            api_version: text(Json::Text(json).get("apiVersion")),
            uid: text(uid),
            resource_version: text(resource_version),
        }
    }
}

impl From<Header> for Identity {
    fn from(Header { api_version, metadata, .. }: Header) -> Self {
        Identity { api_version, uid: metadata.uid, resource_version: metadata.resource_version }
    }
}
