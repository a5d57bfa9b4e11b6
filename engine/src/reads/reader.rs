//! Gives rules and views typed access to the state, and records each query that they make, even one with no answer.
//!
//! Those queries decide which events make the reader run again. For a rule they are also the evidence of its decision.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;
use std::sync::Arc;

use super::query_set::QuerySet;
use crate::object::typed::{Meta, Projection};
use crate::{CitedVersion, Evidence, Kind, Object, ObjectKey, PastEvent, Query, State, Version};

/// How many objects the evidence cites of a query that had too many to be read.
const SAMPLE: usize = 3;

/// An object with its typed fields.
pub(crate) struct Typed<'a, P> {
    pub object: &'a Object,
    pub meta: &'a Meta,
    fields: &'a P,
}

impl<'a, P> Typed<'a, P> {
    pub fn key(&self) -> &'a ObjectKey {
        self.object.key()
    }

    pub fn name(&self) -> &'a str {
        &self.key().name
    }

    pub fn namespace(&self) -> &'a str {
        &self.key().namespace
    }

    /// The fields, for as long as the state lives.
    pub fn fields(&self) -> &'a P {
        self.fields
    }
}

impl<P> Deref for Typed<'_, P> {
    type Target = P;

    fn deref(&self) -> &P {
        self.fields
    }
}

impl<P> Clone for Typed<'_, P> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P> Copy for Typed<'_, P> {}

/// What one run of a rule, or one row of a view, has read.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Reads {
    pub queries: QuerySet,
    /// The queries that only asked whether there are objects, or how many. An update cannot change their answer.
    pub presences: QuerySet,
    /// The queries that matched too many objects, so that none was read.
    pub overflows: QuerySet,
    /// The kinds that were never listed in full, so that a missing object proved nothing.
    pub lacking: BTreeSet<Kind>,
    /// Objects with a field of the wrong type, which were left out of the answers.
    pub unreadable: BTreeMap<ObjectKey, String>,
    /// The earlier events that a rule cites from its notes.
    pub history: Vec<PastEvent>,
}

impl Reads {
    /// Leaves out each query that a wider one covers, such as one Pod when all Pods of its namespace were read.
    pub fn essential_queries(&self) -> Vec<Query> {
        let implied = |query: &Query| {
            let wider = [None, query.namespace.as_deref()].map(|namespace| Query::all(query.kind.clone(), namespace));
            wider.iter().any(|wider| wider != query && self.queries.contains(wider))
        };
        let mut queries = Vec::from_iter(self.queries.iter().filter(|query| !implied(query)).cloned());
        queries.shrink_to_fit();
        queries
    }

    /// The queries, and the version of each object that they match.
    pub fn evidence(&self, state: &State) -> Arc<Evidence> {
        let queries = self.essential_queries();
        let most_cited = |query| if self.overflows.contains(query) { SAMPLE } else { usize::MAX };
        let found = queries.iter().flat_map(|query| state.select_first(query, most_cited(query)));
        let versions: BTreeMap<&ObjectKey, &Version> = found.map(|version| (version.object.key(), version)).collect();
        let objects =
            versions.values().map(|version| CitedVersion { seq: version.seq, object: version.object.reference() });
        let mut objects = Vec::from_iter(objects);
        objects.shrink_to_fit();
        Arc::new(Evidence { objects, queries, history: self.history.clone() })
    }
}

/// Reading through `state` directly is not recorded.
pub(crate) struct Reader<'a> {
    pub state: &'a State,
    reads: RefCell<Reads>,
}

impl<'a> Reader<'a> {
    pub fn new(state: &'a State) -> Reader<'a> {
        Reader { state, reads: RefCell::default() }
    }

    pub fn into_reads(self) -> Reads {
        self.reads.into_inner()
    }

    pub fn get<P: Projection>(&self, namespace: &str, name: &str) -> Option<Typed<'a, P>> {
        self.ask(Query::one(&ObjectKey::new(P::KIND, namespace, name))).pop()
    }

    /// An object of any kind, with no typed fields.
    pub fn object(&self, key: &ObjectKey) -> Option<&'a Object> {
        self.note_query(Query::one(key));
        self.state.get(key).map(|version| &*version.object)
    }

    /// Every object of the kind, ordered by namespace and name.
    pub fn all<P: Projection>(&self) -> Vec<Typed<'a, P>> {
        self.ask(Query::all(P::KIND, None))
    }

    pub fn within<P: Projection>(&self, namespace: &str) -> Vec<Typed<'a, P>> {
        self.ask(Query::all(P::KIND, Some(namespace)))
    }

    pub fn has_any_within<P: Projection>(&self, namespace: &str) -> bool {
        let query = Query::all(P::KIND, Some(namespace));
        self.note_presence(query.clone());
        !self.state.select_first(&query, 1).is_empty()
    }

    /// The objects with the label, and with that value if one is given.
    pub fn labelled<P: Projection>(&self, label: &str, value: Option<&str>) -> Vec<Typed<'a, P>> {
        self.ask(Query::labelled(P::KIND, label, value))
    }

    /// Whether finding no such object means that there is none.
    pub fn has_complete_list<P: Projection>(&self, namespace: Option<&str>) -> bool {
        self.has_complete_list_of(&P::KIND, namespace)
    }

    pub fn has_complete_list_of(&self, kind: &Kind, namespace: Option<&str>) -> bool {
        let known = self.state.ledger.knows(kind, namespace);
        if !known {
            self.reads.borrow_mut().lacking.insert(kind.clone());
        }
        known
    }

    /// Adds earlier events to the evidence.
    pub fn cite(&self, events: impl IntoIterator<Item = PastEvent>) {
        self.reads.borrow_mut().history.extend(events);
    }

    pub fn note_query(&self, query: Query) {
        let mut reads = self.reads.borrow_mut();
        reads.presences.remove(&query);
        reads.queries.insert(query);
    }

    /// The objects that match, or `None` if there are more than `most`.
    pub fn select_up_to(&self, query: Query, most: usize) -> Option<Vec<&'a Version>> {
        let found = self.state.select_first(&query, most + 1);
        if found.len() <= most {
            self.note_query(query);
            return Some(found);
        }
        self.note_presence(query.clone());
        self.reads.borrow_mut().overflows.insert(query);
        None
    }

    fn note_presence(&self, query: Query) {
        let mut reads = self.reads.borrow_mut();
        if reads.queries.insert(query.clone()) {
            reads.presences.insert(query);
        }
    }

    /// The typed fields of an object, if it is of that kind.
    pub fn parse_as<P: Projection>(&self, object: &'a Object) -> Option<Typed<'a, P>> {
        if object.key().kind != P::KIND {
            return None;
        }
        match object.meta().and_then(|meta| Ok(Typed { object, meta, fields: object.project()? })) {
            Ok(seen) => Some(seen),
            Err(error) => {
                self.reads.borrow_mut().unreadable.insert(object.key().clone(), error.into());
                None
            }
        }
    }

    fn ask<P: Projection>(&self, query: Query) -> Vec<Typed<'a, P>> {
        let found =
            self.state.select(&query).into_iter().filter_map(|version| self.parse_as(&version.object)).collect();
        self.note_query(query);
        found
    }
}
