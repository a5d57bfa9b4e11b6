//! Replaces secrets with marks before an object reaches the engine or the disk.
//!
//! A mark is a keyed hash of the value, so a change still shows. An object without secrets keeps its bytes.

mod extra;
mod names;
#[cfg(test)]
mod tests;
mod text;
mod walk;

use std::borrow::Cow;
use std::sync::LazyLock;

pub use extra::Redaction;
use regex::Regex;
use serde_json::Value;

use crate::object::Head;
use crate::{MAX_OBJECT_BYTES, Object, ObjectError};

const MARK_OPENS: &str = "[redacted:";
const MARK_DIGITS: usize = 16;
/// A server's error can echo a whole object.
const MAX_MESSAGE_CHARS: usize = 1_000;

static MARK: LazyLock<Regex> = LazyLock::new(|| pattern(r"\[redacted:[0-9a-f]{16}\]"));

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant")
}

pub(crate) fn has_mark(text: &str) -> bool {
    MARK.is_match(text)
}

fn is_mark(text: &str) -> bool {
    text.starts_with(MARK_OPENS) && MARK.find(text).is_some_and(|mark| mark.len() == text.len())
}

/// The text with its marks made alike, for hashes that must not depend on the key.
pub(crate) fn without_hashes(text: &str) -> Cow<'_, str> {
    MARK.replace_all(text, "[redacted]")
}

#[derive(Clone)]
pub struct Redactor {
    key: [u8; 32],
    extra: Redaction,
}

impl Redactor {
    /// The key must be random and stay private: with it, a guess at a secret can be checked against its mark.
    pub fn new(key: [u8; 32]) -> Redactor {
        Redactor { key, extra: Redaction::default() }
    }

    /// The same key, with a user's paths and patterns in place of any earlier ones.
    pub fn with(&self, extra: Redaction) -> Redactor {
        Redactor { key: self.key, extra }
    }

    /// As [`Redactor::object`], for an item of a list, which may leave its type to the list.
    pub fn item(&self, json: &[u8], api_version: &str, kind: &str) -> Result<Object, ObjectError> {
        let (error, fields) = match (self.object(json), json.trim_ascii_start().strip_prefix(b"{")) {
            (Err(error @ ObjectError::Missing("kind" | "apiVersion")), Some(fields)) => (error, fields),
            (other, _) => return other,
        };
        if kind.is_empty() || api_version.is_empty() {
            return Err(error);
        }
        // In the order of a watch, so that the same version has the same bytes however it came.
        let head = format!(r#"{{"kind":{},"apiVersion":{},"#, Value::from(kind), Value::from(api_version));
        self.object(&[head.as_bytes(), fields].concat()).or_else(|_| {
            let mut value: Value = serde_json::from_slice(json)?;
            for (field, fallback) in [("kind", kind), ("apiVersion", api_version)] {
                if value[field].as_str().is_none_or(str::is_empty) {
                    value[field] = fallback.into();
                }
            }
            self.object(&serde_json::to_vec(&value)?)
        })
    }

    /// Checks and redacts one object's JSON.
    pub fn object(&self, json: &[u8]) -> Result<Object, ObjectError> {
        if json.len() > MAX_OBJECT_BYTES {
            return Err(ObjectError::TooLarge(json.len()));
        }
        let head = Head::parse(json)?;
        let mut replacements = walk::find_secrets(self, &head.kind, json)?;
        replacements.extend(self.extra.find_secrets(self, &head.kind, json)?);
        // One object is one line of an export.
        if replacements.is_empty() && !json.contains(&b'\n') && !json.contains(&b'\r') {
            return Ok(Object::new(head, json.into()));
        }
        let mut value: Value = serde_json::from_slice(json)?;
        for (pointer, replacement) in replacements {
            if let Some(secret) = value.pointer_mut(&pointer) {
                *secret = replacement.into();
            }
        }
        let json = serde_json::to_vec(&value)?;
        Ok(Object::new(Head::parse(&json)?, json.into()))
    }

    /// Redacts free text, such as a person's reason.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        text::redact(self, text)
    }

    /// Redacts and shortens a server's or a library's error, which can echo objects and values.
    pub fn error(&self, message: &str) -> String {
        let without_echo = text::without_echo(self, message);
        let redacted = self.text(&without_echo);
        match redacted.trim().char_indices().nth(MAX_MESSAGE_CHARS) {
            Some((end, _)) => format!("{}…", &redacted.trim()[..end]),
            None => redacted.trim().into(),
        }
    }

    fn mark(&self, secret: &str) -> String {
        if is_mark(secret) {
            return secret.into();
        }
        format!("{MARK_OPENS}{}]", &blake3::keyed_hash(&self.key, secret.as_bytes()).to_hex()[..MARK_DIGITS])
    }
}
