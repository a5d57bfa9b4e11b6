//! The current version of every object, with an index by label and by owner for the kinds that are queried that way.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use super::IndexKey;
use super::ties::{Tie, TieIndex, Ties};
use crate::{Kind, Name, Object, ObjectKey, Query};

/// One version of an object, with its position in the log.
#[derive(Debug, Clone, PartialEq)]
pub struct Version {
    /// The sequence number of the record that holds this version.
    pub seq: u64,
    /// The object.
    pub object: Arc<Object>,
}

/// Each entry is an index key, and the namespace and name of an object that has that index key.
type Index = BTreeSet<(IndexKey, Name, Name)>;

#[derive(Debug, Clone, Default)]
struct KindObjects {
    /// The objects by namespace and then by name. No inner map is empty.
    versions: BTreeMap<Name, BTreeMap<Name, Version>>,
    /// The first query that needs the index builds it, and it is kept current from then on.
    index: OnceLock<Index>,
    count: usize,
}

/// Two states are equal whether or not their indexes have been built.
impl PartialEq for KindObjects {
    fn eq(&self, other: &KindObjects) -> bool {
        self.versions == other.versions
    }
}

#[derive(Debug, Clone, Default)]
pub(super) struct Objects {
    by_kind: BTreeMap<Kind, KindObjects>,
    /// Like the index of a kind, each of these is built when it is first needed.
    children: OnceLock<TieIndex>,
    workloads: OnceLock<TieIndex>,
}

impl PartialEq for Objects {
    fn eq(&self, other: &Objects) -> bool {
        self.by_kind == other.by_kind
    }
}

fn index_entries(object: &Object) -> impl Iterator<Item = (IndexKey, Name, Name)> {
    IndexKey::all_of(object).map(|index_key| (index_key, object.key().namespace.clone(), object.key().name.clone()))
}

impl KindObjects {
    fn reindex(&mut self, old: Option<&Version>, new: Option<&Object>) {
        let Some(index) = self.index.get_mut() else { return };
        let old = old.map(|version| &*version.object);
        if old.zip(new).is_some_and(|(old, new)| IndexKey::all_of(old).eq(IndexKey::all_of(new))) {
            return;
        }
        for entry in old.into_iter().flat_map(index_entries) {
            index.remove(&entry);
        }
        index.extend(new.into_iter().flat_map(index_entries));
    }

    fn get(&self, namespace: &Name, name: &Name) -> Option<&Version> {
        self.versions.get(namespace)?.get(name)
    }

    fn iter(&self) -> impl Iterator<Item = &Version> {
        self.versions.values().flat_map(BTreeMap::values)
    }

    /// The namespaces and names of the objects that have the index key.
    fn names_with(&self, index_key: IndexKey, namespace: Option<Name>) -> impl Iterator<Item = (&Name, &Name)> + Clone {
        let index = self.index.get_or_init(|| self.iter().flat_map(|version| index_entries(&version.object)).collect());
        let from = index.range((index_key.clone(), namespace.clone().unwrap_or_default(), Name::default())..);
        let entries = from.take_while(move |(found_key, found_namespace, _)| {
            *found_key == index_key && namespace.as_ref().is_none_or(|wanted| wanted == found_namespace)
        });
        entries.map(|(_, namespace, name)| (namespace, name))
    }

    /// Narrows the search as far as the name, the namespace or the index allows. The result includes every match.
    fn candidates(&self, query: &Query) -> Box<dyn Iterator<Item = &Version> + '_> {
        if let (Some(namespace), Some(name)) = (&query.namespace, &query.name) {
            return Box::new(self.get(namespace, name).into_iter());
        }
        let by_index_key =
            IndexKey::asked_by(query).map(|index_key| self.names_with(index_key, query.namespace.clone()));
        match (shortest(by_index_key.collect()), &query.namespace) {
            (Some(rarest), _) => Box::new(rarest.filter_map(|(namespace, name)| self.get(namespace, name))),
            (None, Some(namespace)) => Box::new(self.versions.get(namespace).into_iter().flat_map(BTreeMap::values)),
            (None, None) => Box::new(self.iter()),
        }
    }
}

/// Returns the shortest list. It advances all lists together until one ends, so a long one is never walked in full.
fn shortest<I: Iterator + Clone>(mut lists: Vec<I>) -> Option<I> {
    if lists.len() < 2 {
        return lists.pop();
    }
    let mut cursors = lists.clone();
    let first_to_end = (0..lists.len()).cycle().find(|at| cursors[*at].next().is_none())?;
    Some(lists.swap_remove(first_to_end))
}

impl Objects {
    pub(super) fn insert(&mut self, version: Version) -> Option<Version> {
        let object = version.object.clone();
        let ObjectKey { kind, namespace, name } = object.key();
        let of_kind = self.by_kind.entry(kind.clone()).or_default();
        let previous = of_kind.versions.entry(namespace.clone()).or_default().insert(name.clone(), version);
        if previous.is_none() {
            of_kind.count += 1;
        }
        of_kind.reindex(previous.as_ref(), Some(&object));
        self.update_ties(previous.as_ref(), Some(&object));
        previous
    }

    pub(super) fn remove(&mut self, key: &ObjectKey) -> Option<Version> {
        let of_kind = self.by_kind.get_mut(&key.kind)?;
        let named = of_kind.versions.get_mut(&key.namespace)?;
        let previous = named.remove(&key.name);
        if previous.is_some() {
            of_kind.count -= 1;
        }
        if named.is_empty() {
            of_kind.versions.remove(&key.namespace);
        }
        of_kind.reindex(previous.as_ref(), None);
        if of_kind.versions.is_empty() {
            self.by_kind.remove(&key.kind);
        }
        self.update_ties(previous.as_ref(), None);
        previous
    }

    fn update_ties(&mut self, old: Option<&Version>, new: Option<&Object>) {
        for index in [&mut self.children, &mut self.workloads].into_iter().filter_map(OnceLock::get_mut) {
            index.update(old.map(|version| &*version.object), new);
        }
    }

    pub(super) fn tied(&self, tie: Tie, namespace: Option<Name>) -> impl Iterator<Item = &Version> {
        let (index, ties) = match tie {
            Tie::Uses(..) => (&self.workloads, Ties::OfWorkloads),
            _ => (&self.children, Ties::OfChildren),
        };
        let index = index.get_or_init(|| TieIndex::of(ties, self.iter().map(|version| &*version.object)));
        index.keys(tie, namespace).filter_map(|key| self.get(&key))
    }

    pub(super) fn with_name_prefix<'a>(&'a self, prefix: &ObjectKey) -> impl Iterator<Item = &'a Version> {
        let named = self.by_kind.get(&prefix.kind).and_then(|of_kind| of_kind.versions.get(&prefix.namespace));
        let from = named.into_iter().flat_map(|named| named.range(prefix.name.clone()..));
        from.take_while(|(name, _)| name.starts_with(prefix.name.as_str())).map(|(_, version)| version)
    }

    pub(super) fn get(&self, key: &ObjectKey) -> Option<&Version> {
        self.by_kind.get(&key.kind)?.get(&key.namespace, &key.name)
    }

    pub(super) fn counts(&self) -> impl Iterator<Item = (&Kind, usize)> {
        self.by_kind.iter().map(|(kind, of_kind)| (kind, of_kind.count))
    }

    pub(super) fn select<'a>(&'a self, query: &Query) -> impl Iterator<Item = &'a Version> {
        let candidates = self.by_kind.get(&query.kind).map(|of_kind| of_kind.candidates(query));
        candidates.into_iter().flatten().filter(|version| query.matches(&version.object))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Version> {
        self.by_kind.values().flat_map(KindObjects::iter)
    }
}
