//! The columns that `kubectl get` prints, for `get` and for the Tables that `serve` sends to kubectl.
//!
//! A real API server computes these columns. They are rebuilt here for the kinds that people look at most.

mod crd;
mod kubernetes;
mod openshift;
mod pod;
mod storage;

use driftlog_engine::{Kind, Time};
use serde_json::Value;

use crate::render::text::{age, plain};

const NONE: &str = "<none>";

#[derive(Clone, Copy)]
pub struct Column {
    pub title: &'static str,
    content: Content,
    is_wide: bool,
}

#[derive(Clone, Copy)]
enum Content {
    /// The value at a JSON pointer, or `otherwise` if there is none.
    Field {
        pointer: &'static str,
        otherwise: &'static str,
    },
    /// The age of the timestamp at a JSON pointer.
    Since(&'static str),
    /// The type of a condition, and the field of it to show.
    Condition(&'static str, &'static str),
    Computed(fn(&Value, Time) -> String),
}

const NAME: Column = field("NAME", "/metadata/name", "");
const AGE: Column = column("AGE", Content::Since("/metadata/creationTimestamp"));

const fn column(title: &'static str, content: Content) -> Column {
    Column { title, content, is_wide: false }
}

const fn field(title: &'static str, pointer: &'static str, otherwise: &'static str) -> Column {
    column(title, Content::Field { pointer, otherwise })
}

/// Returns a column with the status of a condition.
const fn status(title: &'static str, condition: &'static str) -> Column {
    column(title, Content::Condition(condition, "status"))
}

const fn computed(title: &'static str, cell: fn(&Value, Time) -> String) -> Column {
    column(title, Content::Computed(cell))
}

impl Column {
    /// Makes the column show only with `-o wide`.
    const fn wide(self) -> Column {
        Column { is_wide: true, ..self }
    }

    pub fn cell(&self, object: &Value, now: Time) -> String {
        let at = |pointer| object.pointer(pointer).unwrap_or(&Value::Null);
        match self.content {
            Content::Field { pointer, otherwise } => or_if_empty(plain(at(pointer)), otherwise),
            Content::Since(pointer) => age_since(at(pointer), now),
            Content::Condition(kind, field) => plain(&condition(object, kind)[field]),
            Content::Computed(cell) => cell(object, now),
        }
    }
}

/// Returns the built-in columns of a kind. An unknown kind gets NAME and AGE.
pub fn columns(kind: &Kind, is_wide: bool) -> Vec<Column> {
    let all = [kubernetes::columns, storage::columns, openshift::columns]
        .iter()
        .find_map(|columns| columns(&kind.group, &kind.name));
    let all = all.unwrap_or(vec![NAME, AGE]);
    all.into_iter().filter(|column| is_wide || !column.is_wide).collect()
}

/// All columns of a kind: those of its CustomResourceDefinition if that was recorded, or else the built-in ones.
pub struct Columns {
    built_in: Vec<Column>,
    from_crd: Vec<crd::CrdColumn>,
}

impl Columns {
    /// `version` is an entry of a CustomResourceDefinition's `spec.versions`.
    pub fn of(kind: &Kind, version: Option<&Value>) -> Columns {
        let from_crd = version.map(crd::columns).unwrap_or_default();
        Columns { built_in: if from_crd.is_empty() { columns(kind, true) } else { vec![NAME] }, from_crd }
    }

    /// Returns each title, and whether only `-o wide` shows that column.
    pub fn titles(&self) -> impl Iterator<Item = (&str, bool)> {
        let built_in = self.built_in.iter().map(|column| (column.title, column.is_wide));
        built_in.chain(self.from_crd.iter().map(|column| (column.title.as_str(), column.is_wide)))
    }

    pub fn cells(&self, object: &Value, now: Time) -> Vec<String> {
        let built_in = self.built_in.iter().map(|column| column.cell(object, now));
        built_in.chain(self.from_crd.iter().map(|column| column.cell(object, now))).collect()
    }
}

pub fn labels(object: &Value) -> String {
    key_value_pairs(&object["metadata"]["labels"])
}

fn or_if_empty(text: String, otherwise: &str) -> String {
    if text.is_empty() { otherwise.into() } else { text }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> + Clone {
    list.as_array().into_iter().flatten()
}

fn comma_separated(texts: impl Iterator<Item = String>) -> String {
    or_if_empty(texts.collect::<Vec<_>>().join(","), NONE)
}

fn key_value_pairs(map: &Value) -> String {
    comma_separated(map.as_object().into_iter().flatten().map(|(key, value)| format!("{key}={}", plain(value))))
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

fn timestamp(value: &Value) -> Option<Time> {
    value.as_str()?.parse().ok()
}

fn age_since(value: &Value, now: Time) -> String {
    timestamp(value).map_or("<unknown>".into(), |then| age(now - then))
}

/// Returns the condition of this type, or null.
fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    items(&object["status"]["conditions"]).find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}
