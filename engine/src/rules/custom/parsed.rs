//! Lets the custom rules of one subject share the objects that they parse, which costs far more than most expressions.

use std::cell::RefCell;
use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::interpreter::Variable;
use super::values::from_json;
use crate::ObjectKey;

/// It is valid for one batch, in which no object changes.
#[derive(Default)]
pub(crate) struct ParsedObjects(RefCell<Option<(ObjectKey, BTreeMap<Source, Variable>)>>);

/// What a variable was made from.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Source {
    Subject,
    /// The version before the subject's change with this index in the batch.
    Previous(usize),
    Related {
        objects: Vec<ObjectKey>,
        is_list: bool,
    },
}

impl ParsedObjects {
    /// Calls `parse` unless an earlier rule has done so for this subject.
    pub(super) fn get(&self, subject: &ObjectKey, source: Source, parse: impl FnOnce() -> Json) -> Variable {
        let mut parsed = self.0.borrow_mut();
        parsed.take_if(|(key, _)| key != subject);
        let (_, variables) = parsed.get_or_insert_with(|| (subject.clone(), BTreeMap::new()));
        variables.entry(source).or_insert_with(|| from_json(&parse()).into()).clone()
    }
}
