//! The single values in an object, and how an expression reads one.

use std::collections::BTreeMap;
use std::fmt;

use driftlog_engine::Object;
use serde_json::Value;

use super::cel;

/// The keys by which the items of a list are told apart, as with containers and conditions.
const ITEM_KEYS: [&str; 2] = ["name", "type"];
const RESERVED_WORDS: &str = "as break const continue else false for function if import in let loop namespace null \
    package return true var void while";

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Field(Vec<Step>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Key(String),
    Index(usize),
    /// The item of a list in which this key has this value.
    Item(&'static str, String),
}

/// The strings, numbers and booleans of an object. Of its metadata, only the labels and annotations count.
pub fn values_of(object: &Object) -> BTreeMap<Field, Value> {
    let mut content = object.intent();
    content["status"] = object.value().map(|mut value| value["status"].take()).unwrap_or_default();
    let mut values = BTreeMap::new();
    collect(&content, Field::default(), &mut values);
    values
}

fn collect(value: &Value, field: Field, values: &mut BTreeMap<Field, Value>) {
    match value {
        Value::Null => {}
        Value::Object(entries) => {
            for (key, value) in entries {
                collect(value, field.below(Step::Key(key.clone())), values);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                let by_key = ITEM_KEYS.into_iter().find_map(|key| Some(Step::Item(key, item[key].as_str()?.into())));
                collect(item, field.below(by_key.unwrap_or(Step::Index(index))), values);
            }
        }
        _ => {
            values.insert(field, value.clone());
        }
    }
}

impl Field {
    fn below(&self, step: Step) -> Field {
        Field([self.0.as_slice(), &[step]].concat())
    }

    /// Whether it lies in this top-level field, such as `status`.
    pub fn is_in(&self, section: &str) -> bool {
        matches!(self.0.first(), Some(Step::Key(key)) if key == section)
    }

    /// Whether its own name is this one.
    pub fn is_named(&self, name: &str) -> bool {
        matches!(self.0.last(), Some(Step::Key(key)) if key == name)
    }

    /// For `spec.a.b`, the field `status.a.b`.
    pub fn in_status(&self) -> Option<Field> {
        self.is_in("spec").then(|| Field([&[Step::Key("status".into())], &self.0[1..]].concat()))
    }

    pub fn has_same_name_as(&self, other: &Field) -> bool {
        self.0.last() == other.0.last()
    }

    /// An expression for its value in `object`. If the field is absent, that gives the empty value of `like`'s type.
    pub fn read(&self, object: &str, like: &Value) -> String {
        let mut expression = object.to_owned();
        for step in &self.0 {
            expression += &match step {
                Step::Key(key) if is_identifier(key) => format!(".?{key}"),
                Step::Key(key) => format!("[?{}]", cel::string(key)),
                Step::Index(index) => format!("[?{index}]"),
                Step::Item(key, value) => {
                    format!(".orValue([]).filter(it, it.{key} == {}).first()", cel::string(value))
                }
            };
        }
        let empty = match like {
            Value::String(_) => "''",
            Value::Bool(_) => "false",
            _ => "0",
        };
        format!("{expression}.orValue({empty})")
    }

    /// The argument for `lastChange`: the field itself, or the first list on the way to it.
    pub fn tracked(&self, object: &str) -> String {
        let steps = self.0.iter().map_while(|step| match step {
            Step::Key(key) if is_identifier(key) => Some(format!(".{key}")),
            Step::Key(key) => Some(format!("[{}]", cel::string(key))),
            _ => None,
        });
        format!("{object}{}", String::from_iter(steps))
    }

    /// A merge patch that gives it the value of an expression. `None` inside a list, which a patch can only replace.
    pub fn patch(&self, expression: &str) -> Option<String> {
        self.0.iter().rev().try_fold(expression.to_owned(), |value, step| match step {
            Step::Key(key) => Some(format!("{{{}: {value}}}", cel::string(key))),
            _ => None,
        })
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(position, step)| match step {
            Step::Key(key) if position == 0 => f.write_str(key),
            Step::Key(key) if is_identifier(key) => write!(f, ".{key}"),
            Step::Key(key) => write!(f, "[{key}]"),
            Step::Index(index) => write!(f, "[{index}]"),
            Step::Item(key, value) => write!(f, "[{key}={value}]"),
        })
    }
}

fn is_identifier(key: &str) -> bool {
    key.starts_with(|c: char| c.is_ascii_alphabetic())
        && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !RESERVED_WORDS.split_whitespace().any(|word| word == key)
}
