//! The live objects, with an index by label for the kinds that rules select that way.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::{Kind, Name, Object, ObjectKey, Query, rules};

/// An object as one record has it.
#[derive(Debug, Clone, PartialEq)]
pub struct Version {
    pub seq: u64,
    pub object: Arc<Object>,
}

/// Namespace and name.
type Path = (Name, Name);

#[derive(Debug, Clone, Default, PartialEq)]
struct OfKind {
    /// By namespace and name. No inner map is empty.
    versions: BTreeMap<Name, BTreeMap<Name, Version>>,
    /// Label, value and object. `None` where the kind is not indexed.
    labels: Option<BTreeSet<(Name, Name, Path)>>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Objects(BTreeMap<Kind, OfKind>);

fn path(key: &ObjectKey) -> Path {
    (key.namespace.clone(), key.name.clone())
}

fn label_entries(object: &Object) -> impl Iterator<Item = (Name, Name, Path)> {
    let labels = object.meta().into_iter().flat_map(|meta| meta.labels.iter());
    labels.map(|(label, value)| (label.clone(), value.clone(), path(object.key())))
}

impl OfKind {
    fn reindex(&mut self, old: Option<&Version>, new: Option<&Object>) {
        let Some(index) = &mut self.labels else { return };
        let old = old.map(|version| &*version.object);
        if old.zip(new).is_some_and(|(old, new)| label_entries(old).eq(label_entries(new))) {
            return;
        }
        for entry in old.into_iter().flat_map(label_entries) {
            index.remove(&entry);
        }
        index.extend(new.into_iter().flat_map(label_entries));
    }

    fn get(&self, namespace: &Name, name: &Name) -> Option<&Version> {
        self.versions.get(namespace)?.get(name)
    }

    fn iter(&self) -> impl Iterator<Item = &Version> {
        self.versions.values().flat_map(BTreeMap::values)
    }

    fn candidates(&self, query: &Query) -> Vec<&Version> {
        match (&query.namespace, &query.name, &query.label, &self.labels) {
            (Some(namespace), Some(name), ..) => self.get(namespace, name).into_iter().collect(),
            (None, _, Some((label, value)), Some(index)) => {
                let first = (label.clone(), value.clone().unwrap_or_default(), Path::default());
                let matching = index.range(first..).take_while(|(l, v, _)| l == label && value.iter().all(|w| w == v));
                let paths: BTreeSet<&Path> = matching.map(|(_, _, path)| path).collect();
                paths.into_iter().filter_map(|(namespace, name)| self.get(namespace, name)).collect()
            }
            (Some(namespace), ..) => self.versions.get(namespace).into_iter().flat_map(BTreeMap::values).collect(),
            (None, ..) => self.iter().collect(),
        }
    }
}

impl Objects {
    pub(super) fn insert(&mut self, version: Version) -> Option<Version> {
        let object = version.object.clone();
        let ObjectKey { kind, namespace, name } = object.key();
        let of_kind = self.0.entry(kind.clone()).or_insert_with(|| OfKind {
            versions: BTreeMap::new(),
            labels: rules::is_selected_by_label(kind).then(BTreeSet::new),
        });
        let previous = of_kind.versions.entry(namespace.clone()).or_default().insert(name.clone(), version);
        of_kind.reindex(previous.as_ref(), Some(&object));
        previous
    }

    pub(super) fn remove(&mut self, key: &ObjectKey) -> Option<Version> {
        let of_kind = self.0.get_mut(&key.kind)?;
        let named = of_kind.versions.get_mut(&key.namespace)?;
        let previous = named.remove(&key.name);
        if named.is_empty() {
            of_kind.versions.remove(&key.namespace);
        }
        of_kind.reindex(previous.as_ref(), None);
        if of_kind.versions.is_empty() {
            self.0.remove(&key.kind);
        }
        previous
    }

    pub(super) fn get(&self, key: &ObjectKey) -> Option<&Version> {
        self.0.get(&key.kind)?.get(&key.namespace, &key.name)
    }

    pub(super) fn select(&self, query: &Query) -> Vec<&Version> {
        let mut found = self.0.get(&query.kind).map(|of_kind| of_kind.candidates(query)).unwrap_or_default();
        found.retain(|Version { object, .. }| {
            let has = |(label, value): &(Name, Option<Name>)| {
                let found = object.meta().ok().and_then(|meta| meta.label(label));
                found.is_some_and(|found| value.iter().all(|value| value == found))
            };
            query.name.iter().all(|name| *name == object.key().name) && query.label.iter().all(has)
        });
        found
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Version> {
        self.0.values().flat_map(OfKind::iter)
    }
}
