//! Finds the changes of one batch that a rule read. A batch may have thousands of changes and as many findings.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use driftlog_engine::{Evidence, ObjectKey, Query};

use crate::Revision;

pub(crate) struct BatchChanges {
    /// In the order of their records.
    pub revisions: Vec<Revision>,
    /// The indexes of the revisions that replaced an earlier version.
    replacing: OnceCell<BTreeMap<ObjectKey, Vec<usize>>>,
}

impl BatchChanges {
    pub fn new(revisions: Vec<Revision>) -> BatchChanges {
        BatchChanges { revisions, replacing: OnceCell::new() }
    }

    /// The revisions that the rule read, or whose previous version one of its queries would have returned.
    pub fn read_for(&self, evidence: &Evidence) -> impl Iterator<Item = &Revision> {
        let index_of = |seq| self.revisions.binary_search_by_key(&seq, |revision| revision.seq).ok();
        let mut read: BTreeSet<usize> = evidence.objects.iter().filter_map(|cited| index_of(cited.seq)).collect();
        for query in &evidence.queries {
            let was_selected = |at: &usize| self.revisions[*at].previous.as_ref().is_some_and(|it| query.matches(it));
            read.extend(self.candidates(query).filter(was_selected));
        }
        read.into_iter().map(|at| &self.revisions[at])
    }

    /// Narrows the search as far as the query's kind, namespace and name allow.
    fn candidates(&self, query: &Query) -> impl Iterator<Item = usize> {
        let replacing = self.replacing.get_or_init(|| {
            let mut by_key = BTreeMap::<_, Vec<_>>::new();
            for (at, revision) in self.revisions.iter().enumerate().filter(|(_, it)| it.previous.is_some()) {
                by_key.entry(revision.object.key().clone()).or_default().push(at);
            }
            by_key
        });
        let namespace = query.namespace.as_deref();
        let name = namespace.and(query.name.as_deref());
        let first = ObjectKey::new(query.kind.clone(), namespace.unwrap_or_default(), name.unwrap_or_default());
        let in_range = replacing.range(first..).take_while(move |(key, _)| {
            key.kind == query.kind
                && namespace.is_none_or(|it| key.namespace == it)
                && name.is_none_or(|it| key.name == it)
        });
        in_range.flat_map(|(_, indexes)| indexes).copied()
    }
}
