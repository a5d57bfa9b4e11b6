//! One version of one Kubernetes object, and the tools that read, compare and select objects.
//!
//! An [`Object`] is its key and its JSON text. The text rests compressed, and fields are parsed only when something
//! reads them.

pub(crate) mod diff;
mod error;
mod identity;
mod intent;
pub(crate) mod json;
mod kinds;
pub(crate) mod managed_fields;
pub(crate) mod merge_patch;
mod metadata;
pub(crate) mod path;
mod projection_cache;
mod query;
pub(crate) mod scan;
mod selector;
#[cfg(test)]
#[path = "../../tests/support/spelling.rs"]
mod spelling;
mod text;
pub(crate) mod typed;
pub(crate) mod untyped;

use std::cmp::Ordering;
use std::fmt;
use std::sync::{Arc, OnceLock};

pub use diff::{FieldChange, Noise, differences};
use driftlog_blob::Blob;
pub use error::ObjectError;
pub(crate) use error::describe;
use identity::Identity;
pub(crate) use identity::{Header, compare_versions, stem};
pub use identity::{ObjectKey, ObjectRef};
pub use json::scanner::json_tokens;
pub use kinds::{Kind, KindName, KnownKind};
pub use managed_fields::{is_manual_tool, managers_of_change};
pub use merge_patch::first_unmet;
pub use metadata::OwnerReference;
pub use path::FieldPath;
use projection_cache::ProjectionCache;
pub use query::Query;
use scan::MetadataScan;
pub use selector::Selector;
use serde_json::Value;
pub use text::ObjectText;
use typed::{Meta, Projection, projection};

/// The largest object that is accepted. etcd stores at most 1.5 MiB by default, and JSON can be several times that.
pub const MAX_OBJECT_BYTES: usize = 16 << 20;

/// JSON text that is assembled only when it is read.
pub trait LazyJson: Send + Sync {
    /// The length of the text, which must be known without assembling it.
    fn size(&self) -> usize;

    /// The text, which the first call assembles.
    fn bytes(&self) -> &[u8];
}

enum Content {
    Blob(Blob),
    Lazy(Arc<dyn LazyJson>),
}

/// One version of a Kubernetes object, with its secrets redacted.
/// [`Redactor::object`](crate::Redactor::object) makes one from outside data.
pub struct Object {
    /// Indexes share it, so that an entry for each object costs a pointer.
    key: Arc<ObjectKey>,
    content: Content,
    identity: OnceLock<Identity>,
    scan: OnceLock<MetadataScan>,
    projections: ProjectionCache,
}

impl Object {
    /// Wraps JSON that was checked and redacted before it was stored.
    pub fn from_store(key: ObjectKey, json: Box<[u8]>) -> Object {
        let blob = Blob::new(json.into(), key.similarity());
        Object::from_blob(key, blob)
    }

    /// Like [`Object::from_store`], for JSON that may still be a delta.
    pub fn from_blob(key: ObjectKey, json: Blob) -> Object {
        Object::with_content(key.into(), Content::Blob(json))
    }

    /// Like [`Object::from_blob`], for another version of this object.
    pub fn with_blob(&self, json: Blob) -> Object {
        Object::with_content(self.key.clone(), Content::Blob(json))
    }

    /// Like [`Object::from_store`], for JSON that is assembled only when it is read.
    pub fn from_store_lazily(key: ObjectKey, json: Arc<dyn LazyJson>) -> Object {
        Object::with_content(key.into(), Content::Lazy(json))
    }

    fn with_content(key: Arc<ObjectKey>, content: Content) -> Object {
        Object {
            key,
            content,
            identity: OnceLock::new(),
            scan: OnceLock::new(),
            projections: ProjectionCache::default(),
        }
    }

    /// Wraps redacted JSON whose header the redactor has already read.
    pub(crate) fn new(header: Header, json: Box<[u8]>) -> Object {
        let key = header.key();
        let object = Object { identity: OnceLock::from(Identity::from(header)), ..Object::from_store(key, json) };
        // The text is in the processor's cache now, and may be compressed by the time that the engine gets it.
        object.prepare();
        object
    }

    /// The kind, namespace and name. These are known without reading the JSON.
    pub fn key(&self) -> &ObjectKey {
        &self.key
    }

    pub(crate) fn shared_key(&self) -> &Arc<ObjectKey> {
        &self.key
    }

    /// The object as JSON text on one line.
    pub fn text(&self) -> ObjectText {
        ObjectText(match &self.content {
            Content::Blob(blob) => blob.read(),
            Content::Lazy(lazy) => lazy.bytes().to_vec().into(),
        })
    }

    /// Like [`Object::text`], but the text then stays uncompressed for as long as the object exists. Use it only on a
    /// few objects.
    pub fn json(&self) -> &[u8] {
        match &self.content {
            Content::Blob(_) => self.projections.get_or_init(|| self.text()),
            Content::Lazy(lazy) => lazy.bytes(),
        }
    }

    /// The same text, as the base of a delta.
    pub fn blob(&self) -> Blob {
        match &self.content {
            Content::Blob(blob) => blob.clone(),
            Content::Lazy(lazy) => Blob::new(lazy.bytes().to_vec(), self.key.similarity()),
        }
    }

    /// The length of [`Object::text`], which is known without rebuilding it.
    pub fn size(&self) -> usize {
        match &self.content {
            Content::Blob(blob) => blob.size(),
            Content::Lazy(lazy) => lazy.size(),
        }
    }

    /// Parses the whole object. This is slow, so keep it off the path that every event takes.
    pub fn value(&self) -> Result<Value, ObjectError> {
        Ok(serde_json::from_slice(&self.text())?)
    }

    /// Parses the object as kubectl shows it: without managedFields, which are half of most objects.
    pub fn plain_value(&self) -> Result<Value, ObjectError> {
        let mut value = self.value()?;
        if let Some(Value::Object(metadata)) = value.get_mut("metadata") {
            metadata.remove("managedFields");
        }
        Ok(value)
    }

    fn identity(&self) -> &Identity {
        self.identity.get_or_init(|| Identity::read(&self.text()))
    }

    /// The object's `apiVersion`.
    pub fn api_version(&self) -> &str {
        &self.identity().api_version
    }

    /// The object's `metadata.uid`, or an empty string if it has none.
    pub fn uid(&self) -> &str {
        &self.identity().uid
    }

    /// The object's `metadata.resourceVersion`, or an empty string if it has none.
    pub fn resource_version(&self) -> &str {
        &self.identity().resource_version
    }

    /// A reference to exactly this version.
    pub fn reference(&self) -> ObjectRef {
        let Identity { api_version, uid, resource_version } = self.identity();
        ObjectRef {
            key: self.key().clone(),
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
        self.has_same_text(other)
            || self.resource_version() == other.resource_version() && self.value().ok() == other.value().ok()
    }

    fn has_same_text(&self, other: &Object) -> bool {
        self.size() == other.size() && *self.text() == *other.text()
    }

    /// Reads in advance what the engine needs from every object. Call it on another thread to take that work off the
    /// engine's thread.
    pub fn prepare(&self) {
        self.scan();
    }

    pub(crate) fn scan(&self) -> &MetadataScan {
        self.scan.get_or_init(|| MetadataScan::of(self))
    }

    /// The typed metadata, or a message that says which field has the wrong type. The result is cached.
    pub(crate) fn meta(&self) -> Result<&Meta, &str> {
        projection! {
            struct OnlyMetadata { metadata: Meta }
        }

        let parse = || serde_json::from_slice(&self.text()).map(|only: OnlyMetadata| only.metadata);
        self.projections.get_or_init(|| parse().map_err(|error| describe(&error))).as_ref().map_err(String::as_str)
    }

    /// The typed view `P`, or a message that says which field has the wrong type. One result is cached for each type.
    pub(crate) fn project<P: Projection>(&self) -> Result<&P, &str> {
        let parse = || serde_json::from_slice::<P>(&self.text()).map_err(|error| describe(&error));
        self.projections.get_or_init(parse).as_ref().map_err(String::as_str)
    }
}

impl PartialEq for Object {
    fn eq(&self, other: &Object) -> bool {
        self.key == other.key && self.has_same_text(other)
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} at version {}", self.key, self.resource_version())
    }
}
