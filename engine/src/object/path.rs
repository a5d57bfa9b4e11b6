//! A path to fields of an object, such as `spec.containers[name=app].image` or `metadata.labels["a.b/c"]`.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::ParseError;

/// A path to fields of an object, such as `spec.containers[name=app].image`, `spec.ports[*].port` or
/// `metadata.labels["a.b/c"]`. Parse one with [`str::parse`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FieldPath {
    text: String,
    parts: Vec<Part>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Part {
    /// A field, or a position in a list.
    Name(String),
    /// `*`: every field or item.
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
        let mut selected = vec![(String::new(), object)];
        for part in &self.parts {
            for (pointer, value) in std::mem::take(&mut selected) {
                let matching = children(value).into_iter().filter(|(name, child)| part.matches(name, child));
                selected.extend(matching.map(|(name, child)| (pointer_below(&pointer, &name), child)));
            }
        }
        selected
    }
}

impl Part {
    /// Builds the part from a match of [`PART`].
    fn from_match(found: &Captures) -> Option<Part> {
        let group = |name| found.name(name).map(|group| group.as_str());
        if let Some(name) = group("name").or(group("index")) {
            return Some(if name == "*" { Part::Any } else { Part::Name(name.replace("\\.", ".")) });
        }
        if let Some(tests) = group("tests") {
            let parse = |test: &str| test.split_once('=').map(|(field, value)| (field.into(), value.into()));
            return tests.split(',').map(parse).collect::<Option<_>>().map(Part::Where);
        }
        if let Some((field, value)) = group("field").zip(group("value")) {
            return Some(Part::Where(vec![(field.into(), value.into())]));
        }
        Some(Part::Name(group("double").or(group("single"))?.into()))
    }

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

/// The fields of a map with their names, or the items of a list with their positions.
pub(crate) fn children(value: &Value) -> Vec<(String, &Value)> {
    match value {
        Value::Object(fields) => fields.iter().map(|(name, value)| (name.clone(), value)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect(),
        _ => Vec::new(),
    }
}

/// Appends one escaped step to a JSON pointer.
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
        // A JSONPath of kubectl's, such as `{.spec.replicas}`, is accepted as long as it only names fields.
        let mut rest = text.strip_prefix('{').and_then(|inner| inner.strip_suffix('}')).unwrap_or(text);
        let mut parts = Vec::new();
        while !rest.is_empty() || parts.is_empty() {
            let found = PART.captures(rest).ok_or_else(invalid)?;
            parts.push(Part::from_match(&found).ok_or_else(invalid)?);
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
