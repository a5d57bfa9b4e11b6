//! The labels and owners by which objects are indexed.

use crate::{Name, Object, Query};

/// A label or an owner that an object has, and that a query can require.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum IndexKey {
    /// A label with its value, or with `None` for any value.
    Label(Name, Option<Name>),
    /// The uid of an owner.
    Owner(Name),
}

impl IndexKey {
    /// All the index keys of an object. An object whose metadata cannot be read has none.
    pub fn all_of(object: &Object) -> impl Iterator<Item = IndexKey> {
        object.meta().into_iter().flat_map(|meta| {
            let labels = meta.labels.iter().flat_map(|(label, value)| {
                [None, Some(value.clone())].map(|value| IndexKey::Label(label.clone(), value))
            });
            labels.chain(meta.owner_references.iter().cloned().map(IndexKey::Owner))
        })
    }

    /// The index keys that an object must have in order to match the query.
    pub fn asked_by(query: &Query) -> impl Iterator<Item = IndexKey> {
        let labels = query.labels().map(|(label, value)| IndexKey::Label(label.clone(), value.cloned()));
        labels.chain(query.owner.clone().map(IndexKey::Owner))
    }
}
