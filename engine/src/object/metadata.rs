//! Reads single fields of an object's `metadata`, without parsing the others or anything after the metadata.

use std::borrow::Cow;

use super::json::{self, Json};
use super::managed_fields::summary;
use super::typed::scalar_text;
use crate::{Kind, Name, Object, ObjectText, Time};

/// One field of `metadata`.
pub(super) struct MetadataField<'a> {
    pub name: Cow<'a, [u8]>,
    /// The text of its value, which is a slice of the object's text.
    pub value: &'a [u8],
    /// The field is managedFields, and [`summary::compact_length`] accepted its value.
    pub is_compact_list: bool,
}

/// The fields of `metadata` in the order in which the object has them.
pub(super) fn fields(object: &[u8]) -> impl Iterator<Item = MetadataField<'_>> {
    let mut scanner = json::seek(object, "metadata").and_then(|mut it| (it.peek() == b'{').then_some(it));
    std::iter::from_fn(move || {
        let scanner = scanner.as_mut()?;
        let name = scanner.next_key()?;
        let rest = scanner.rest();
        if *name == *b"managedFields"
            && let Some(length) = summary::compact_length(rest)
        {
            scanner.position += length;
            return Some(MetadataField { name, value: &rest[..length], is_compact_list: true });
        }
        Some(MetadataField { name, value: scanner.skip_value()?, is_compact_list: false })
    })
}

/// An item of `metadata.ownerReferences`. A part that the item lacks is empty.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct OwnerReference {
    /// The owner's kind, with the group from its `apiVersion`.
    pub kind: Kind,
    /// The owner's name. The owner is either in the object's namespace or cluster-scoped.
    pub name: Name,
    /// The owner's uid.
    pub uid: Name,
    /// Whether this owner is the object's controller.
    pub is_controller: bool,
}

impl OwnerReference {
    pub(super) fn list(list: Json) -> Vec<OwnerReference> {
        list.items().into_iter().map(OwnerReference::read).collect()
    }

    fn read(item: Json) -> OwnerReference {
        let text = |name: &str| item.get(name).and_then(Json::parse::<Name>).unwrap_or_default();
        OwnerReference {
            kind: Kind::of(&text("apiVersion"), &text("kind")),
            name: text("name"),
            uid: text("uid"),
            is_controller: item.get("controller").and_then(Json::parse) == Some(true),
        }
    }
}

impl ObjectText {
    /// One field of `metadata`. Nothing is cached, but a call reads only the metadata up to that field.
    pub(crate) fn metadata_field(&self, name: &str) -> Option<Json<'_>> {
        fields(self).find(|field| *field.name == *name.as_bytes()).map(|field| Json::Text(field.value))
    }
}

impl Object {
    /// The value of one annotation.
    pub fn annotation(&self, name: &str) -> Option<String> {
        self.text().metadata_field("annotations")?.get(name)?.parse()
    }

    /// Like [`Object::annotation`], but a value that is not a string is converted to one.
    pub(crate) fn annotation_text(&self, name: &str) -> Option<Name> {
        self.text().metadata_field("annotations")?.get(name)?.parse().map(scalar_text)
    }

    /// The object's `creationTimestamp`.
    pub fn created_at(&self) -> Option<Time> {
        self.text().metadata_field("creationTimestamp")?.parse()
    }

    /// The object's `deletionTimestamp`, which is set while it is being deleted.
    pub fn deleted_at(&self) -> Option<Time> {
        self.text().metadata_field("deletionTimestamp")?.parse()
    }

    /// The object's `metadata.finalizers`.
    pub fn finalizers(&self) -> Vec<Name> {
        self.text().metadata_field("finalizers").into_iter().flat_map(Json::items).filter_map(Json::parse).collect()
    }

    /// The items of `metadata.ownerReferences` that have a kind and a name. They are read again on each call.
    pub fn owner_references(&self) -> Vec<OwnerReference> {
        let mut owners = self.text().metadata_field("ownerReferences").map(OwnerReference::list).unwrap_or_default();
        owners.retain(|owner| !owner.kind.name.is_empty() && !owner.name.is_empty());
        owners
    }
}
