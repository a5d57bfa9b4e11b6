//! The cases that must be evaluated, and the order in which they are.

use std::collections::{BTreeMap, BTreeSet};

use crate::{CaseId, Name, ObjectKey};

/// Built-in rules go rule by rule, since one may read what an earlier one has learned. Custom rules read nothing of each
/// other, so they go subject by subject, which lets them share the parsed subject.
#[derive(Default)]
pub(super) struct DirtyCases {
    built_in: BTreeSet<CaseId>,
    /// No list is empty, and each is in descending order.
    custom: BTreeMap<ObjectKey, Vec<Name>>,
}

/// Whether this is not the name of a built-in rule.
pub(super) fn is_custom(rule: &str) -> bool {
    crate::rule_named(rule).is_none()
}

impl DirtyCases {
    pub fn is_empty(&self) -> bool {
        self.built_in.is_empty() && self.custom.is_empty()
    }

    pub fn insert(&mut self, id: CaseId) {
        if !is_custom(&id.rule) {
            self.built_in.insert(id);
            return;
        }
        let rules = self.custom.entry(id.subject).or_default();
        if let Err(at) = rules.binary_search_by(|rule| id.rule.cmp(rule)) {
            rules.insert(at, id.rule);
        }
    }

    pub fn extend(&mut self, ids: impl IntoIterator<Item = CaseId>) {
        ids.into_iter().for_each(|id| self.insert(id));
    }

    pub fn pop(&mut self) -> Option<CaseId> {
        self.built_in.pop_first().or_else(|| {
            let mut first = self.custom.first_entry()?;
            let rule = first.get_mut().pop()?;
            let subject = if first.get().is_empty() { first.remove_entry().0 } else { first.key().clone() };
            Some(CaseId { rule, subject })
        })
    }
}
