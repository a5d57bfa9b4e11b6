//! A path to fields of an object, such as `spec.containers[name=app].image` or `metadata.labels["a.b/c"]`.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::ParseError;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FieldPath {
    text: String,
    parts: Vec<Part>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Part {
    /// A field, or a position in a list.
    Name(String),
    Any,
    /// The items of a list whose fields have these values.
    Where(Vec<(String, String)>),
}

static PART: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x)^(?: \.? (?<name>(?:\\.|[^.\[\]\\\s])+)
        | \.? \[ (?: "(?<double>[^"]*)" | '(?<single>[^']*)' | (?<index>\d+|\*) | (?<tests>[\w-]+=[^\]]*)
                   | \?\(@\.(?<field>[\w-]+)\s*==\s*["'](?<value>[^"']*)["']\) ) \] )"#;
    Regex::new(pattern).expect("the pattern is a constant")
});

impl FieldPath {
    /// The values at this path, each with its JSON pointer.
    pub fn select<'a>(&self, object: &'a Value) -> Vec<(String, &'a Value)> {
        self.parts.iter().fold(vec![(String::new(), object)], |found, part| {
            let below = found.iter().flat_map(|(pointer, value)| {
                let matching = children(value).into_iter().filter(|(name, child)| part.matches(name, child));
                matching.map(move |(name, child)| (pointer_below(pointer, &name), child))
            });
            below.collect()
        })
    }
}

impl Part {
    fn matches(&self, name: &str, value: &Value) -> bool {
        match self {
            Part::Name(wanted) => wanted == name,
            Part::Any => true,
            Part::Where(tests) => tests.iter().all(|(field, wanted)| match &value[field] {
                Value::String(text) => text == wanted,
                other => wanted.parse::<Value>().is_ok_and(|wanted| wanted == *other),
            }),
        }
    }
}

pub(crate) fn children(value: &Value) -> Vec<(String, &Value)> {
    match value {
        Value::Object(fields) => fields.iter().map(|(name, value)| (name.clone(), value)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect(),
        _ => Vec::new(),
    }
}

pub(crate) fn pointer_below(pointer: &str, name: &str) -> String {
    format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1"))
}

impl FromStr for FieldPath {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<FieldPath, ParseError> {
        let invalid = || {
            let examples = r#"spec.replicas, spec.containers[name=app].image or metadata.labels["a.b/c"]"#;
            ParseError(format!("{text:.80?} is not a field path such as {examples}"))
        };
        // kubectl's JSONPath, as far as it names fields, means the same.
        let mut rest = text.strip_prefix('{').and_then(|inner| inner.strip_suffix('}')).unwrap_or(text);
        let mut parts = Vec::new();
        while !rest.is_empty() || parts.is_empty() {
            let found = PART.captures(rest).ok_or_else(invalid)?;
            let group = |name| found.name(name).map(|group| group.as_str());
            parts.push(match (group("name").or(group("index")), group("tests"), group("field").zip(group("value"))) {
                (Some("*"), ..) => Part::Any,
                (Some(name), ..) => Part::Name(name.replace("\\.", ".")),
                (_, Some(tests), _) => {
                    let tests = tests.split(',').map(|test| test.split_once('=').map(|(a, b)| (a.into(), b.into())));
                    Part::Where(tests.collect::<Option<_>>().ok_or_else(invalid)?)
                }
                (.., Some((field, value))) => Part::Where(vec![(field.into(), value.into())]),
                _ => Part::Name(group("double").or(group("single")).unwrap_or_default().into()),
            });
            rest = &rest[found[0].len()..];
        }
        Ok(FieldPath { text: text.into(), parts })
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_spelling_finds_its_field() {
        let object = json!({"a.b/c": 1, "list": [{"name": "x", "port": 80, "v": 2}, {"name": "y", "v": 3}]});
        let found = |path: &str| {
            Value::from_iter(path.parse::<FieldPath>().unwrap().select(&object).into_iter().map(|(_, v)| v.clone()))
        };
        for path in [r#"["a.b/c"]"#, "['a.b/c']", r"a\.b/c", r"{.a\.b/c}"] {
            assert_eq!(found(path), json!([1]), "{path}");
        }
        for path in ["list[0].v", ".list.0.v", "list[name=x].v", "list[name=x,port=80].v", "list[?(@.name=='x')].v"] {
            assert_eq!(found(path), json!([2]), "{path}");
        }
        assert_eq!([found("list[*].v"), found("*.*.v"), found("list.v")], [json!([2, 3]), json!([2, 3]), json!([])]);
        for path in ["", ".", "a..b", "a[", "a[b]", "a b"] {
            assert!(path.parse::<FieldPath>().is_err(), "{path}");
        }
    }
}
