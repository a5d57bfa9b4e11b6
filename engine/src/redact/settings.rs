//! The user's redaction settings, which hide more than the built-in detection does.

use std::str::FromStr;

use regex::Regex;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::Redactor;
use crate::object::path::{children, pointer_below};
use crate::text::TextVisitor;
use crate::{FieldPath, ParseError};

/// These fields identify an object, so they are kept even if a user's path includes them.
const IDENTITY: [&str; 6] =
    ["/apiVersion", "/kind", "/metadata/name", "/metadata/namespace", "/metadata/uid", "/metadata/resourceVersion"];

/// The `redact` section of the configuration.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Redaction {
    /// The fields whose values are always hidden.
    paths: Vec<Parsed<SecretPath>>,
    /// Regular expressions whose matches are hidden in every string. If one has a group, only the first group is
    /// hidden.
    patterns: Vec<Parsed<Pattern>>,
    /// Whether to keep only a keyed hash of each value of a ConfigMap and of each environment variable.
    hash_values: bool,
}

impl Redaction {
    pub(super) fn hashes_values(&self) -> bool {
        self.hash_values
    }

    pub(super) fn patterns(&self) -> impl Iterator<Item = &Regex> {
        self.patterns.iter().map(|Parsed(Pattern(regex))| regex)
    }

    /// Returns a JSON pointer and a mark for every string and number at or below one of the user's paths.
    pub(super) fn find_secrets(
        &self,
        redactor: &Redactor,
        kind: &str,
        json: &[u8],
    ) -> serde_json::Result<Vec<(String, String)>> {
        let paths = self.paths.iter().filter(|Parsed(path)| path.kind.iter().all(|k| k.eq_ignore_ascii_case(kind)));
        let paths: Vec<&FieldPath> = paths.map(|Parsed(path)| &path.fields).collect();
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let object: Value = serde_json::from_slice(json)?;
        let mut rest = Vec::from_iter(paths.iter().flat_map(|path| path.select(&object)));
        let mut found = Vec::new();
        while let Some((pointer, value)) = rest.pop() {
            rest.extend(children(value).into_iter().map(|(name, child)| (pointer_below(&pointer, &name), child)));
            match value {
                _ if IDENTITY.contains(&pointer.as_str()) => {}
                Value::String(secret) => found.push((pointer, redactor.mark(secret))),
                Value::Number(secret) => found.push((pointer, redactor.mark(&secret.to_string()))),
                _ => {}
            }
        }
        Ok(found)
    }
}

/// A setting that is deserialized from a string with `FromStr`.
#[derive(Debug, Clone, PartialEq)]
struct Parsed<T>(T);

impl<'de, T: FromStr<Err = ParseError>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(TextVisitor(std::marker::PhantomData)).map(Parsed)
    }
}

/// A path such as `spec.licence`, or `Widget:spec.licence` to limit it to one kind.
#[derive(Debug, Clone, PartialEq)]
struct SecretPath {
    kind: Option<String>,
    fields: FieldPath,
}

impl FromStr for SecretPath {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<SecretPath, ParseError> {
        Ok(match text.split_once(':').filter(|(kind, _)| kind.chars().all(char::is_alphanumeric)) {
            Some((kind, fields)) => SecretPath { kind: Some(kind.into()), fields: fields.trim().parse()? },
            None => SecretPath { kind: None, fields: text.parse()? },
        })
    }
}

#[derive(Debug, Clone)]
struct Pattern(Regex);

impl PartialEq for Pattern {
    fn eq(&self, other: &Pattern) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

impl FromStr for Pattern {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Pattern, ParseError> {
        Regex::new(text).map(Pattern).map_err(|error| {
            let cause = error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
            ParseError(format!("not a regular expression: {cause}"))
        })
    }
}
