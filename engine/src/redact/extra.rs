//! What a user asks to have hidden beside the secrets that are found without being told.

use std::str::FromStr;

use regex::Regex;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::Redactor;
use crate::object::path::{children, pointer_below};
use crate::{FieldPath, ParseError, TextVisitor};

/// An object must stay what it is, however wide a path.
const IDENTITY: [&str; 6] =
    ["/apiVersion", "/kind", "/metadata/name", "/metadata/namespace", "/metadata/uid", "/metadata/resourceVersion"];

/// The `redact` section of the configuration.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Redaction {
    paths: Vec<Parsed<SecretPath>>,
    patterns: Vec<Parsed<Pattern>>,
    /// Keeps only a keyed hash of each value of a ConfigMap and of each environment variable.
    hash_values: bool,
}

impl Redaction {
    pub(super) fn hashes_values(&self) -> bool {
        self.hash_values
    }

    pub(super) fn patterns(&self) -> impl Iterator<Item = &Regex> {
        self.patterns.iter().map(|Parsed(Pattern(regex))| regex)
    }

    /// JSON pointers with their marks, for every value at or below one of the paths.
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
        let (mut rest, mut found) = (Vec::from_iter(paths.iter().flat_map(|path| path.select(&object))), Vec::new());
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

#[derive(Debug, Clone, PartialEq)]
struct Parsed<T>(T);

impl<'de, T: FromStr<Err = ParseError>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(TextVisitor(std::marker::PhantomData)).map(Parsed)
    }
}

/// `spec.a`, or `Kind:spec.a` for one kind.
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
