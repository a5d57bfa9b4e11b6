//! One version of one object: its identity and its JSON bytes. Fields are parsed only when something reads them.

mod diff;
pub(crate) mod kinds;
pub(crate) mod managed_fields;
pub(crate) mod merge_patch;
pub(crate) mod path;
pub(crate) mod scan;
pub(crate) mod selector;
pub(crate) mod typed;

pub use diff::{FieldChange, Noise, differences};
pub use managed_fields::managers_of_change;
pub use merge_patch::first_unmet;
pub use path::FieldPath;
pub use selector::Selector;

use std::any::Any;
use std::cmp::Ordering;
use std::fmt;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use crate::Name;
use crate::object::scan::MetadataScan;
use crate::object::typed::{Meta, Projection, projection};

/// The largest object that is accepted. etcd stores at most 1.5 MiB by default; JSON can be several times that.
pub const MAX_OBJECT_BYTES: usize = 16 << 20;

/// A kind with its API group, because names such as `Config` and `Node` exist in several groups.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Kind {
    /// Empty for the core group.
    pub group: Name,
    pub name: Name,
}

impl Kind {
    pub const fn fixed(group: &'static str, name: &'static str) -> Kind {
        Kind { group: Name::new_static(group), name: Name::new_static(name) }
    }

    pub fn of(api_version: &str, name: &str) -> Kind {
        Kind { group: api_version.rsplit_once('/').map_or("", |(group, _)| group).into(), name: name.into() }
    }

    pub fn api_version(&self, version: &str) -> Name {
        if self.group.is_empty() { version.into() } else { format!("{}/{version}", self.group).into() }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.group.is_empty() { write!(f, "{}", self.name) } else { write!(f, "{}.{}", self.name, self.group) }
    }
}

/// Where an object lives. Objects that follow each other at one key differ in their uid.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ObjectKey {
    pub kind: Kind,
    /// Empty for a cluster-scoped object.
    pub namespace: Name,
    pub name: Name,
}

impl ObjectKey {
    pub fn new(kind: Kind, namespace: &str, name: &str) -> ObjectKey {
        ObjectKey { kind, namespace: namespace.into(), name: name.into() }
    }

    /// What its name shares with those of objects like it: `web` for `web-67d97d4855-wpt4g`.
    pub fn stem(&self) -> &str {
        stem(&self.name)
    }

    /// `namespace/name`, or the name alone.
    pub fn path(&self) -> String {
        if self.namespace.is_empty() { self.name.to_string() } else { format!("{}/{}", self.namespace, self.name) }
    }
}

/// A name without the generated parts at its end, which have digits or lack vowels.
pub(crate) fn stem(mut name: &str) -> &str {
    while let Some((rest, last)) = name.rsplit_once(['-', '.']) {
        if last.contains(['a', 'e', 'i', 'o', 'u']) && !last.contains(|c: char| c.is_ascii_digit()) {
            break;
        }
        name = rest;
    }
    name
}

impl fmt::Display for ObjectKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.kind.name, self.path())
    }
}

/// Names one version of an object. A field that the source did not have is empty.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ObjectRef {
    pub key: ObjectKey,
    pub api_version: Name,
    pub uid: Name,
    pub resource_version: Name,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ObjectError {
    #[error("{0}")]
    Json(String),
    #[error("the object has no {0}")]
    Missing(&'static str),
    #[error("the object has {0} bytes; the limit is {MAX_OBJECT_BYTES}")]
    TooLarge(usize),
}

impl From<serde_json::Error> for ObjectError {
    fn from(error: serde_json::Error) -> Self {
        ObjectError::Json(describe(&error))
    }
}

/// serde quotes a string of the wrong type, and that string may be a secret.
pub(crate) fn describe(error: &serde_json::Error) -> String {
    let text = error.to_string();
    match (text.find('"'), text.rfind('"')) {
        (Some(first), Some(last)) if first < last => format!("{}{}", text[..first].trim_end(), &text[last + 1..]),
        _ => text,
    }
}

projection! {
    pub(crate) struct Head { api_version: Name, kind: Name, metadata: HeadMeta }
    pub(crate) struct HeadMeta { namespace: Name, name: Name, uid: Name, resource_version: Name }
    struct MetaOnly { metadata: Meta }
}

impl Head {
    pub(crate) fn parse(json: &[u8]) -> Result<Head, ObjectError> {
        serde_json::from_slice::<Head>(json)?.complete()
    }

    /// For JSON that is known to be valid. A built-in kind has all of its head before managedFields.
    fn parse_start(json: &[u8]) -> Option<Head> {
        let head = Head::parse(&[&json[..scan::start_of_managed_fields(json)?], b"}}"].concat()).ok()?;
        (!head.metadata.uid.is_empty() && !head.metadata.resource_version.is_empty()).then_some(head)
    }

    pub(crate) fn complete(self) -> Result<Head, ObjectError> {
        let head = self;
        let required =
            [("kind", &head.kind), ("apiVersion", &head.api_version), ("metadata.name", &head.metadata.name)];
        match required.iter().find(|(_, value)| value.is_empty()) {
            Some((field, _)) => Err(ObjectError::Missing(field)),
            None => Ok(head),
        }
    }

    pub(crate) fn key(&self) -> ObjectKey {
        ObjectKey::new(Kind::of(&self.api_version, &self.kind), &self.metadata.namespace, &self.metadata.name)
    }
}

struct Identity {
    api_version: Name,
    uid: Name,
    resource_version: Name,
}

impl From<Head> for Identity {
    fn from(Head { api_version, metadata, .. }: Head) -> Self {
        Identity { api_version, uid: metadata.uid, resource_version: metadata.resource_version }
    }
}

/// JSON that is put together only if it is read.
pub trait LazyJson: Send + Sync {
    fn size(&self) -> usize;
    fn bytes(&self) -> &[u8];
}

enum Json {
    Whole(Box<[u8]>),
    Lazy(Arc<dyn LazyJson>),
}

/// A redacted object. [`Redactor::object`](crate::Redactor::object) makes one from outside data.
pub struct Object {
    key: ObjectKey,
    json: Json,
    identity: OnceLock<Identity>,
    scan: OnceLock<MetadataScan>,
    meta: OnceLock<Result<Box<Meta>, String>>,
    projection: OnceLock<Result<Box<dyn Any + Send + Sync>, String>>,
}

impl Object {
    /// An object whose bytes were redacted before they were stored.
    pub fn from_store(key: ObjectKey, json: Box<[u8]>) -> Object {
        Object::holding(key, Json::Whole(json))
    }

    pub fn from_store_lazily(key: ObjectKey, json: Arc<dyn LazyJson>) -> Object {
        Object::holding(key, Json::Lazy(json))
    }

    fn holding(key: ObjectKey, json: Json) -> Object {
        Object {
            key,
            json,
            identity: OnceLock::new(),
            scan: OnceLock::new(),
            meta: OnceLock::new(),
            projection: OnceLock::new(),
        }
    }

    pub(crate) fn new(head: Head, json: Box<[u8]>) -> Object {
        let key = head.key();
        Object { identity: OnceLock::from(Identity::from(head)), ..Object::from_store(key, json) }
    }

    pub fn key(&self) -> &ObjectKey {
        &self.key
    }

    pub fn json(&self) -> &[u8] {
        match &self.json {
            Json::Whole(bytes) => bytes,
            Json::Lazy(lazy) => lazy.bytes(),
        }
    }

    /// The length of [`Object::json`], which is known without putting that together.
    pub fn size(&self) -> usize {
        match &self.json {
            Json::Whole(bytes) => bytes.len(),
            Json::Lazy(lazy) => lazy.size(),
        }
    }

    /// The whole object as a tree. This is slow: keep it off the path that every event takes.
    pub fn value(&self) -> Result<serde_json::Value, ObjectError> {
        Ok(serde_json::from_slice(self.json())?)
    }

    /// As kubectl shows it: without managedFields, which are half of most objects.
    pub fn plain_value(&self) -> Result<serde_json::Value, ObjectError> {
        let mut value = self.value()?;
        value.get_mut("metadata").and_then(|it| it.as_object_mut()).map(|metadata| metadata.remove("managedFields"));
        Ok(value)
    }

    fn identity(&self) -> &Identity {
        self.identity.get_or_init(|| {
            Head::parse_start(self.json()).or_else(|| Head::parse(self.json()).ok()).unwrap_or_default().into()
        })
    }

    pub fn api_version(&self) -> &str {
        &self.identity().api_version
    }

    pub fn uid(&self) -> &str {
        &self.identity().uid
    }

    pub fn resource_version(&self) -> &str {
        &self.identity().resource_version
    }

    pub fn reference(&self) -> ObjectRef {
        let Identity { api_version, uid, resource_version } = self.identity();
        ObjectRef {
            key: self.key.clone(),
            api_version: api_version.clone(),
            uid: uid.clone(),
            resource_version: resource_version.clone(),
        }
    }

    /// Whether this is the given version of the object or a later one.
    pub fn is_at_least(&self, resource_version: &str) -> bool {
        compare_versions(self.resource_version(), resource_version).is_some_and(Ordering::is_ge)
    }

    /// Whether the two are equal as JSON, whatever the order of their fields.
    pub fn has_same_content(&self, other: &Object) -> bool {
        self.json() == other.json()
            || self.resource_version() == other.resource_version() && self.value().ok() == other.value().ok()
    }

    pub(crate) fn meta(&self) -> Result<&Meta, &str> {
        let parse = || serde_json::from_slice(self.json()).map(|only: MetaOnly| Box::new(only.metadata));
        self.meta.get_or_init(|| parse().map_err(|error| describe(&error))).as_deref().map_err(String::as_str)
    }

    /// Does now, on this thread, what the rules for any kind need of every object.
    pub fn prepare(&self) {
        self.scan();
    }

    pub(crate) fn scan(&self) -> &MetadataScan {
        self.scan.get_or_init(|| MetadataScan::of(self))
    }

    pub(crate) fn project<P: Projection>(&self) -> Result<&P, &str> {
        let parse = || serde_json::from_slice::<P>(self.json()).map(|fields| Box::new(fields) as Box<_>);
        match self.projection.get_or_init(|| parse().map_err(|error| describe(&error))) {
            Ok(fields) => fields.downcast_ref().ok_or("two projections claim this kind"),
            Err(error) => Err(error),
        }
    }
}

impl PartialEq for Object {
    fn eq(&self, other: &Object) -> bool {
        self.key == other.key && self.json() == other.json()
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} at version {}", self.key, self.resource_version())
    }
}

/// Orders two versions of one resource. Extension servers may use versions that are not numbers, which have no order.
pub(crate) fn compare_versions(a: &str, b: &str) -> Option<Ordering> {
    match (a.parse::<u128>(), b.parse::<u128>()) {
        (Ok(a), Ok(b)) => Some(a.cmp(&b)),
        _ => (a == b).then_some(Ordering::Equal),
    }
}
