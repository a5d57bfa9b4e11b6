//! Finds the readers whose answers an event can change. A reader is a rule's case or a row of a view.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use crate::state::IndexKey;
use crate::{Kind, Name, Object, ObjectKey, Query};

/// What happened to an object. A reader names the least change that it must hear of, and hears of greater ones too.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum ChangeKind {
    /// The object was there before and has a new version.
    Updated,
    /// The object joined or left the answer to a query.
    AddedOrRemoved,
}

/// A kind, a namespace or all of them, and a label or an owner.
type ScopedKey = (Kind, Option<Name>, IndexKey);

/// The readers of each query. `Id` names a reader.
pub(crate) struct ReadIndex<Id> {
    readers: HashMap<Query, BTreeMap<Id, ChangeKind>>,
    /// Each query that selects by label or owner is listed under one of its index keys, since a match has them all.
    by_index_key: HashMap<ScopedKey, BTreeSet<Query>>,
}

impl<Id> Default for ReadIndex<Id> {
    fn default() -> Self {
        ReadIndex { readers: HashMap::default(), by_index_key: HashMap::default() }
    }
}

fn scoped_keys(query: &Query) -> impl Iterator<Item = ScopedKey> {
    IndexKey::asked_by(query).map(|index_key| (query.kind.clone(), query.namespace.clone(), index_key))
}

/// The queries that match an object whatever its labels and owners: by its name, by its namespace, and by its kind.
pub(crate) fn queries_for_key(key: &ObjectKey) -> [Query; 3] {
    [Query::one(key), Query::all(key.kind.clone(), Some(&key.namespace)), Query::all(key.kind.clone(), None)]
}

impl<Id: Clone + Ord> ReadIndex<Id> {
    /// Records that a reader which made the queries in `old` last time has now made those in `new`. Both are sorted.
    pub fn replace(&mut self, id: &Id, old: &[(Query, ChangeKind)], new: &[(Query, ChangeKind)]) {
        let find = |list: &[(Query, ChangeKind)], query: &Query| {
            list.binary_search_by(|(other, _)| other.cmp(query)).ok().map(|at| list[at].1)
        };
        for (query, _) in old.iter().filter(|(query, _)| find(new, query).is_none()) {
            self.remove(id, query);
        }
        for (query, least) in new.iter().filter(|(query, least)| find(old, query) != Some(*least)) {
            self.insert(id, query, *least);
        }
    }

    pub fn insert(&mut self, id: &Id, query: &Query, least: ChangeKind) {
        if !self.readers.contains_key(query) {
            self.add_to_index(query);
        }
        self.readers.entry(query.clone()).or_default().insert(id.clone(), least);
    }

    pub fn remove(&mut self, id: &Id, query: &Query) {
        let Some(readers) = self.readers.get_mut(query) else { return };
        readers.remove(id);
        if readers.is_empty() {
            self.readers.remove(query);
            self.remove_from_index(query);
        }
    }

    /// Takes the index key with the fewest queries, so that a label which all of them share does not collect them all.
    fn add_to_index(&mut self, query: &Query) {
        if let Some(key) = scoped_keys(query).min_by_key(|key| self.by_index_key.get(key).map_or(0, BTreeSet::len)) {
            self.by_index_key.entry(key).or_default().insert(query.clone());
        }
    }

    fn remove_from_index(&mut self, query: &Query) {
        for key in scoped_keys(query) {
            let Some(queries) = self.by_index_key.get_mut(&key) else { continue };
            queries.remove(query);
            if queries.is_empty() {
                self.by_index_key.remove(&key);
            }
        }
    }

    /// The readers of exactly this query that must hear of such a change.
    pub fn of(&self, query: &Query, change: ChangeKind) -> impl Iterator<Item = Id> + use<'_, Id> {
        let readers = self.readers.get(query).into_iter().flatten();
        readers.filter(move |(_, least)| change >= **least).map(|(id, _)| id.clone())
    }

    /// The readers that asked for this object by name, or for its whole kind in its namespace or in all of them.
    pub fn of_key(&self, key: &ObjectKey, change: ChangeKind) -> impl Iterator<Item = Id> + use<'_, Id> {
        queries_for_key(key).into_iter().flat_map(move |query| self.of(&query, change))
    }

    /// The readers that asked by label or by owner for an object, as it was before an event or as it is after it.
    pub fn by_label_or_owner(&self, before: Option<&Object>, after: Option<&Object>) -> Vec<Id> {
        let before = before.map(|object| self.matching(object)).unwrap_or_default();
        let after = after.map(|object| self.matching(object)).unwrap_or_default();
        let stayed = before.intersection(&after).flat_map(|query| self.of(query, ChangeKind::Updated));
        let moved = before.symmetric_difference(&after).flat_map(|query| self.of(query, ChangeKind::AddedOrRemoved));
        stayed.chain(moved).collect()
    }

    fn matching(&self, object: &Object) -> BTreeSet<&Query> {
        let key = object.key();
        let keys = IndexKey::all_of(object).flat_map(|index_key| {
            [None, Some(key.namespace.clone())].map(|namespace| (key.kind.clone(), namespace, index_key.clone()))
        });
        keys.filter_map(|key| self.by_index_key.get(&key)).flatten().filter(|query| query.matches(object)).collect()
    }
}
