//! One row as it is stored, and all the rows of a view in memory.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{RowChange, View, ViewTracker};
use crate::{ObjectKey, State, Time};

/// The stored form of a row. Only the version of the views that made it can read it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Row(Box<[u8]>);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Contents {
    /// Null if the subject itself could not be read.
    #[serde(rename = "v")]
    value: Value,
    /// A line for each object that the row needed and could not read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unreadable: Vec<String>,
}

impl Row {
    /// `None` if there is nothing to store.
    pub(super) fn new(value: Option<Value>, unreadable: &BTreeMap<ObjectKey, String>) -> Option<Row> {
        if value.is_none() && unreadable.is_empty() {
            return None;
        }
        let contents = Contents {
            value: value.unwrap_or_default(),
            unreadable: unreadable.iter().map(|(key, error)| format!("{key}: {error}")).collect(),
        };
        Some(Row(serde_json::to_vec(&contents).expect("a JSON value can be written").into()))
    }

    /// Takes bytes that [`Row::as_bytes`] gave.
    pub fn from_bytes(bytes: &[u8]) -> Row {
        Row(bytes.into())
    }

    /// The bytes to store.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// A view's checksum is the wrapping sum of this over its rows, so one change updates it in one step.
    pub(super) fn checksum(&self, key: &ObjectKey) -> u64 {
        let parts = [&key.kind.group, &key.kind.name, &key.namespace, &key.name].map(|part| part.as_bytes());
        let mut hasher = blake3::Hasher::new();
        for part in parts {
            hasher.update(&(part.len() as u32).to_le_bytes()).update(part);
        }
        let hash = hasher.update(&self.0).finalize();
        u64::from_le_bytes(*hash.as_bytes().first_chunk().expect("a hash has 32 bytes"))
    }

    /// The value as the view computed it, before it is made into fields.
    pub(super) fn stored<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_value(self.contents().value).ok()
    }

    fn contents(&self) -> Contents {
        serde_json::from_slice(&self.0).unwrap_or_else(|error| Contents {
            value: Value::Null,
            unreadable: vec![format!("a stored row cannot be read: {error}")],
        })
    }
}

/// All the rows of one view at one moment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ViewRows {
    view: View,
    rows: BTreeMap<ObjectKey, Row>,
}

impl ViewRows {
    /// Takes rows that were stored, each with the key of its subject.
    pub fn new(view: View, rows: impl IntoIterator<Item = (ObjectKey, Row)>) -> ViewRows {
        ViewRows { view, rows: rows.into_iter().collect() }
    }

    /// Computes every row. `now` decides which conditions have lasted long enough to count as failures.
    pub fn compute(view: View, state: &State, now: Time) -> ViewRows {
        let mut rows = ViewRows::new(view, []);
        for change in ViewTracker::new(&[view], state).changes(state, now) {
            rows.apply(change);
        }
        rows
    }

    /// Puts in or removes one row.
    pub fn apply(&mut self, change: RowChange) {
        debug_assert_eq!(change.view, self.view);
        match change.row {
            Some(row) => self.rows.insert(change.key, row),
            None => self.rows.remove(&change.key),
        };
    }

    /// Each row with the key of its subject, ordered by kind, namespace and name.
    pub fn iter(&self) -> impl Iterator<Item = (&ObjectKey, &Row)> {
        self.rows.iter()
    }

    /// Equals [`ViewTracker::checksum`] if these are the rows that the tracker has reported.
    pub fn checksum(&self) -> u64 {
        self.iter().fold(0, |sum, (key, row)| sum.wrapping_add(row.checksum(key)))
    }

    /// The fields that users see of one subject's row.
    pub fn fields(&self, key: &ObjectKey) -> Option<Value> {
        self.display(key, self.rows.get(key)?.contents().value)
    }

    /// The fields of every row, ordered by namespace, and a line for each object that could not be read.
    pub fn table(&self) -> (Vec<Value>, Vec<String>) {
        let mut table = Vec::with_capacity(self.rows.len());
        let unreadable = self.visit(|_, fields| table.push(fields));
        (table, unreadable)
    }

    /// Like [`ViewRows::table`], but hands over one row at a time, with the key of its subject.
    pub fn visit(&self, mut each: impl FnMut(&ObjectKey, Value)) -> Vec<String> {
        let mut ordered: Vec<_> = self.iter().collect();
        ordered.sort_by_key(|(key, _)| &key.namespace);

        let mut unreadable = BTreeSet::new();
        for (key, row) in ordered {
            let contents = row.contents();
            unreadable.extend(contents.unreadable);
            if let Some(fields) = self.display(key, contents.value) {
                each(key, fields);
            }
        }
        unreadable.into_iter().collect()
    }

    /// The values as the view computed them, before they are made into fields.
    pub(super) fn stored<T: DeserializeOwned>(&self) -> impl Iterator<Item = (&ObjectKey, T)> {
        self.iter().filter_map(|(key, row)| Some((key, row.stored()?)))
    }

    fn display(&self, key: &ObjectKey, value: Value) -> Option<Value> {
        if value.is_null() { None } else { (self.view.definition().display)(key, value) }
    }
}
