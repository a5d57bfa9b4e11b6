//! A set of queries.

use crate::Query;

/// A sorted list. Most readers make one or two queries, and the smallest B-tree has room for eleven, in over 2 kB.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct QuerySet(Vec<Query>);

impl QuerySet {
    /// Returns whether the query is new.
    pub fn insert(&mut self, query: Query) -> bool {
        let Err(at) = self.0.binary_search(&query) else { return false };
        if self.0.is_empty() {
            self.0.reserve_exact(1);
        }
        self.0.insert(at, query);
        true
    }

    pub fn remove(&mut self, query: &Query) {
        if let Ok(at) = self.0.binary_search(query) {
            self.0.remove(at);
        }
    }

    pub fn contains(&self, query: &Query) -> bool {
        self.0.binary_search(query).is_ok()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn iter(&self) -> impl Iterator<Item = &Query> {
        self.0.iter()
    }
}

impl IntoIterator for QuerySet {
    type Item = Query;
    type IntoIter = std::vec::IntoIter<Query>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}
