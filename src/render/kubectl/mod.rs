//! The columns of `get`, as kubectl has them for the kinds that people look at most.

mod defined;
mod kubernetes;
mod openshift;
mod pod;
mod supporting;

use driftlog_engine::{Kind, Time};
use serde_json::Value;

use crate::render::terminal::{age, plain};

const NONE: &str = "<none>";

#[derive(Clone, Copy)]
pub struct Column {
    pub title: &'static str,
    content: Content,
    is_wide: bool,
}

#[derive(Clone, Copy)]
enum Content {
    /// The value at a JSON pointer, or the text after it where there is none.
    Field(&'static str, &'static str),
    /// The time since the moment at a JSON pointer.
    Since(&'static str),
    /// A field of the condition of some type.
    Condition(&'static str, &'static str),
    Computed(fn(&Value, Time) -> String),
}

const NAME: Column = field("NAME", "/metadata/name", "");
const AGE: Column = column("AGE", Content::Since("/metadata/creationTimestamp"));

const fn column(title: &'static str, content: Content) -> Column {
    Column { title, content, is_wide: false }
}

const fn field(title: &'static str, pointer: &'static str, otherwise: &'static str) -> Column {
    column(title, Content::Field(pointer, otherwise))
}

const fn status(title: &'static str, condition: &'static str) -> Column {
    column(title, Content::Condition(condition, "status"))
}

const fn computed(title: &'static str, cell: fn(&Value, Time) -> String) -> Column {
    column(title, Content::Computed(cell))
}

impl Column {
    const fn wide(self) -> Column {
        Column { is_wide: true, ..self }
    }

    pub fn cell(&self, object: &Value, now: Time) -> String {
        let at = |pointer| object.pointer(pointer).unwrap_or(&Value::Null);
        match self.content {
            Content::Field(pointer, otherwise) => or(plain(at(pointer)), otherwise),
            Content::Since(pointer) => since(at(pointer), now),
            Content::Condition(kind, field) => plain(&condition(object, kind)[field]),
            Content::Computed(cell) => cell(object, now),
        }
    }
}

pub fn columns(kind: &Kind, is_wide: bool) -> Vec<Column> {
    let (group, name) = (kind.group.as_str(), kind.name.as_str());
    let all = [kubernetes::columns, supporting::columns, openshift::columns].iter().find_map(|of| of(group, name));
    let all = all.unwrap_or(vec![NAME, AGE]);
    all.into_iter().filter(|column| is_wide || !column.is_wide).collect()
}

/// All columns of a kind: those of its definition where that is known, else the built-in ones.
pub struct Columns {
    built_in: Vec<Column>,
    defined: Vec<defined::Defined>,
}

impl Columns {
    /// `version` is an entry of a CustomResourceDefinition's `spec.versions`.
    pub fn of(kind: &Kind, version: Option<&Value>) -> Columns {
        let defined = version.map(defined::columns).unwrap_or_default();
        Columns { built_in: if defined.is_empty() { columns(kind, true) } else { vec![NAME] }, defined }
    }

    /// Each with whether only `-o wide` shows it.
    pub fn titles(&self) -> impl Iterator<Item = (&str, bool)> {
        let built_in = self.built_in.iter().map(|column| (column.title, column.is_wide));
        built_in.chain(self.defined.iter().map(|column| (column.title.as_str(), column.is_wide)))
    }

    pub fn cells(&self, object: &Value, now: Time) -> Vec<String> {
        let built_in = self.built_in.iter().map(|column| column.cell(object, now));
        built_in.chain(self.defined.iter().map(|column| column.cell(object, now))).collect()
    }
}

pub fn labels(object: &Value) -> String {
    pairs(&object["metadata"]["labels"])
}

fn or(text: String, otherwise: &str) -> String {
    if text.is_empty() { otherwise.into() } else { text }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> + Clone {
    list.as_array().into_iter().flatten()
}

fn joined(texts: impl Iterator<Item = String>) -> String {
    or(texts.collect::<Vec<_>>().join(","), NONE)
}

fn pairs(map: &Value) -> String {
    joined(map.as_object().into_iter().flatten().map(|(key, value)| format!("{key}={}", plain(value))))
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

fn moment(value: &Value) -> Option<Time> {
    value.as_str()?.parse().ok()
}

fn since(value: &Value, now: Time) -> String {
    moment(value).map_or("<unknown>".into(), |then| age(now - then))
}

fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    items(&object["status"]["conditions"]).find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}
