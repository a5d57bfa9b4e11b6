//! Which cases asked which questions, so that an event is followed only to those whose answer it can change.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use crate::reads::Reads;
use crate::state::Term;
use crate::{CaseId, Kind, Name, Object, Query};

/// What a reader wants to hear of, or what has happened. A coming or going is news to every reader.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum News {
    NewVersion,
    CameOrWent,
}

/// A kind, a namespace or all of them, and a label or an owner.
type TermKey = (Kind, Option<Name>, Term);

#[derive(Default)]
pub(crate) struct Readers {
    cases: HashMap<Query, BTreeMap<CaseId, News>>,
    /// Each query that has terms is filed under one of them, since an object that matches has them all.
    queries: HashMap<TermKey, BTreeSet<Query>>,
}

fn term_keys(query: &Query) -> impl Iterator<Item = TermKey> {
    Term::asked_by(query).map(|term| (query.kind.clone(), query.namespace.clone(), term))
}

impl Readers {
    pub fn replace(&mut self, id: &CaseId, old: &Reads, new: &Reads) {
        for query in old.queries.difference(&new.queries) {
            if self.cases.get_mut(query).is_some_and(|readers| readers.remove(id).is_some() && readers.is_empty()) {
                self.cases.remove(query);
                self.unfile(query);
            }
        }
        let changed = old.presences.symmetric_difference(&new.presences).filter(|query| new.queries.contains(query));
        for query in new.queries.difference(&old.queries).chain(changed) {
            if !self.cases.contains_key(query) {
                self.file(query);
            }
            let least = if new.presences.contains(query) { News::CameOrWent } else { News::NewVersion };
            self.cases.entry(query.clone()).or_default().insert(id.clone(), least);
        }
    }

    /// Takes the term with the fewest queries, so that a label which all of them share does not collect them all.
    fn file(&mut self, query: &Query) {
        if let Some(key) = term_keys(query).min_by_key(|key| self.queries.get(key).map_or(0, BTreeSet::len)) {
            self.queries.entry(key).or_default().insert(query.clone());
        }
    }

    fn unfile(&mut self, query: &Query) {
        for key in term_keys(query) {
            if self.queries.get_mut(&key).is_some_and(|queries| queries.remove(query) && queries.is_empty()) {
                self.queries.remove(&key);
            }
        }
    }

    pub fn of(&self, query: &Query, news: News) -> impl Iterator<Item = CaseId> + use<'_> {
        let readers = self.cases.get(query).into_iter().flatten();
        readers.filter(move |(_, least)| news >= **least).map(|(id, _)| id.clone())
    }

    /// The cases that asked by label or by owner for an object, as it was before an event or as it is after it.
    pub fn by_terms(&self, before: Option<&Object>, after: Option<&Object>) -> Vec<CaseId> {
        let [before, after] = [before, after].map(|object| object.map(|it| self.matching(it)).unwrap_or_default());
        let stayed = before.intersection(&after).flat_map(|query| self.of(query, News::NewVersion));
        stayed.chain(before.symmetric_difference(&after).flat_map(|query| self.of(query, News::CameOrWent))).collect()
    }

    fn matching(&self, object: &Object) -> BTreeSet<&Query> {
        let key = object.key();
        let keys = Term::all_of(object).flat_map(|term| {
            [None, Some(key.namespace.clone())].map(|namespace| (key.kind.clone(), namespace, term.clone()))
        });
        keys.filter_map(|key| self.queries.get(&key)).flatten().filter(|query| query.matches(object)).collect()
    }
}
