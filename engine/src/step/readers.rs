//! Which cases asked which questions, so that an event is followed only to those whose answer it can change.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::reader::Reads;
use crate::{CaseId, Query};

/// What a reader wants to hear of, or what has happened. A coming or going is news to every reader.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum News {
    NewVersion,
    CameOrWent,
}

#[derive(Default)]
pub(super) struct Readers(HashMap<Query, BTreeMap<CaseId, News>>);

impl Readers {
    pub fn replace(&mut self, id: &CaseId, old: &Reads, new: &Reads) {
        for query in old.queries.difference(&new.queries) {
            if self.0.get_mut(query).is_some_and(|readers| readers.remove(id).is_some() && readers.is_empty()) {
                self.0.remove(query);
            }
        }
        let changed = old.presences.symmetric_difference(&new.presences).filter(|query| new.queries.contains(query));
        for query in new.queries.difference(&old.queries).chain(changed) {
            let least = if new.presences.contains(query) { News::CameOrWent } else { News::NewVersion };
            self.0.entry(query.clone()).or_default().insert(id.clone(), least);
        }
    }

    pub fn of(&self, query: &Query, news: News) -> impl Iterator<Item = CaseId> {
        self.0.get(query).into_iter().flatten().filter(move |(_, least)| news >= **least).map(|(id, _)| id.clone())
    }
}
