//! Replaces secrets with marks before an object reaches the engine or the disk.
//!
//! A mark is a keyed hash of the value, so a change still shows. An object without secrets keeps its bytes.

mod compare;
mod echo;
mod extra;
mod memo;
mod names;
#[cfg(test)]
mod tests;
mod text;
mod values;
mod walk;

use std::borrow::Cow;
use std::sync::LazyLock;

pub(crate) use compare::transition;
pub use compare::{comparable, is_redacted_anew};
pub use extra::Redaction;
use regex::Regex;
use serde_json::Value;
use walk::Walked;

use crate::object::Header;
use crate::object::json::scanner;
use crate::{MAX_OBJECT_BYTES, Object, ObjectError};

const MARK_DIGITS: usize = 16;
/// A server's error can echo a whole object.
const MAX_MESSAGE_CHARS: usize = 1_000;

/// How the mark of a value begins that `redact.hashValues` hides whatever it is.
const HASHED_OPENS: &str = "[hashed:";

static MARK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\[(?:redacted|hashed):[0-9a-f]{16}\]").expect("the pattern is a constant"));

/// White space in the source is ignored. Classes are ASCII, which compiles many times faster.
fn pattern(source: &str) -> regex::bytes::Regex {
    let mut builder = regex::bytes::RegexBuilder::new(source);
    builder.ignore_whitespace(true).unicode(false).build().expect("the pattern is a constant")
}

pub(crate) fn has_mark(text: &str) -> bool {
    MARK.is_match(text)
}

fn is_mark(text: &str) -> bool {
    text.starts_with('[') && text.ends_with(']') && MARK.find(text).is_some_and(|mark| mark.len() == text.len())
}

/// The text with its marks made alike, for hashes that must not depend on the key.
pub(crate) fn without_hashes(text: &str) -> Cow<'_, str> {
    MARK.replace_all(text, "[redacted]")
}

#[derive(Clone)]
pub struct Redactor {
    key: [u8; 32],
    extra: Redaction,
    /// Equal for redactors that find the same secrets, and not to be guessed without the key.
    fingerprint: u64,
    /// How much of what it has read each thread keeps.
    memo_bytes: usize,
}

impl Redactor {
    /// The key must be random and stay private: with it, a guess at a secret can be checked against its mark.
    pub fn new(key: [u8; 32]) -> Redactor {
        Redactor { key, extra: Redaction::default(), fingerprint: 0, memo_bytes: memo::SMALL_RING }
            .with(Redaction::default())
    }

    /// The same key, with a user's settings in place of any earlier ones.
    pub fn with(&self, extra: Redaction) -> Redactor {
        let patterns = format!("{:?} {}", Vec::from_iter(extra.patterns().map(Regex::as_str)), extra.hashes_values());
        let hash =
            blake3::keyed_hash(&blake3::derive_key("driftlog redactor fingerprint", &self.key), patterns.as_bytes());
        let fingerprint = hash.as_bytes().first_chunk().copied().map_or(0, u64::from_le_bytes);
        Redactor { extra, fingerprint, ..*self }
    }

    /// Quicker on a long stream, for 8 MiB more memory in each thread that uses it.
    pub fn for_bulk(self) -> Redactor {
        Redactor { memo_bytes: memo::LARGE_RING, ..self }
    }

    /// As [`Redactor::object`], for an item of a list, which may leave its type to the list.
    pub fn item(&self, json: &[u8], api_version: &str, kind: &str) -> Result<Object, ObjectError> {
        let fields = json.trim_ascii_start().strip_prefix(b"{").filter(|_| !kind.is_empty() && !api_version.is_empty());
        let Some(fields) = fields else { return self.object(json) };
        // The items of a built-in list start like this, and a first look at each would be wasted.
        if !fields.starts_with(b"\"metadata\"") {
            match self.object(json) {
                Err(ObjectError::Missing("kind" | "apiVersion")) => {}
                other => return other,
            }
        }
        // In the order of a watch, so that the same version has the same bytes however it came.
        let head = format!(r#"{{"kind":{},"apiVersion":{},"#, Value::from(kind), Value::from(api_version));
        self.object(&[head.as_bytes(), fields].concat()).or_else(|_| {
            match self.object(json) {
                Err(ObjectError::Missing("kind" | "apiVersion")) => {}
                other => return other,
            }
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
        let not_text = |error: simdutf8::compat::Utf8Error| {
            ObjectError::Json(format!("invalid UTF-8 at byte {}", error.valid_up_to()))
        };
        let text = simdutf8::compat::from_utf8(json).map_err(not_text)?.trim_matches([' ', '\t', '\n', '\r']);
        match walk::walk(self, text) {
            Ok(walked) if walked.length == text.len() => self.finish(text, walked),
            _ => {
                Header::parse(json)?;
                serde_json::from_slice::<Value>(json)?;
                Err(ObjectError::Json("it is not a JSON object".into()))
            }
        }
    }

    /// The `object` of a watch event, and the event with `{}` in its place, from one look at the line.
    /// The caller must parse that rest, which shows whether this really was the event's own `object`.
    /// On `None`, take the line apart and call [`Redactor::object`], which says what is wrong.
    pub fn watch_event(&self, line: &[u8]) -> Option<(Object, Vec<u8>)> {
        const FIELD: &str = "\"object\":";
        const LONGEST_LEAD: usize = 256;
        let line = simdutf8::basic::from_utf8(line).ok().filter(|line| line.len() <= MAX_OBJECT_BYTES)?;
        let start = line[..line.floor_char_boundary(LONGEST_LEAD)].find(FIELD)? + FIELD.len();
        let (lead, text) = (&line[..start], line[start..].trim_start_matches(' '));
        if lead.matches(['{', '[']).count() != 1 || lead.contains('\\') {
            return None;
        }
        let walked = walk::walk(self, text).ok()?;
        let (json, rest) = text.split_at(walked.length);
        Some((self.finish(json, walked).ok()?, [lead, "{}", rest].concat().into_bytes()))
    }

    fn finish(&self, text: &str, Walked { has_line_break, head, secrets, .. }: Walked) -> Result<Object, ObjectError> {
        let length = secrets.iter().fold(text.len(), |length, (range, new)| length + new.len() + 2 - range.len());
        let (mut json, mut end) = (Vec::with_capacity(length), 0);
        for (range, replacement) in secrets {
            json.extend_from_slice(&text.as_bytes()[end..range.start]);
            serde_json::to_writer(&mut json, &replacement)?;
            end = range.end;
        }
        json.extend_from_slice(&text.as_bytes()[end..]);
        // One object is one line of an export.
        if has_line_break {
            json = scanner::compact(&json);
        }
        let head = head.map_or_else(|| Header::parse(&json), Header::validated)?;
        let by_path = self.extra.find_secrets(self, &head.kind, text.as_bytes())?;
        if !by_path.is_empty() {
            let mut value: Value = serde_json::from_slice(&json)?;
            for (pointer, mark) in by_path {
                value.pointer_mut(&pointer).into_iter().for_each(|secret| *secret = mark.as_str().into());
            }
            json = serde_json::to_vec(&value)?;
        }
        Ok(Object::new(head, json.into()))
    }

    /// Redacts free text, such as a person's reason.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        text::redact(self, text, 0)
    }

    /// Redacts and shortens a server's or a library's error, which can echo objects and values.
    pub fn error(&self, message: &str) -> String {
        let without_echo = echo::without_echo(self, message);
        crate::shortened(self.text(&without_echo).trim(), MAX_MESSAGE_CHARS)
    }

    fn mark(&self, secret: &str) -> String {
        self.mark_as("[redacted:", secret)
    }

    fn mark_as(&self, opens: &str, secret: &str) -> String {
        if is_mark(secret) {
            return secret.into();
        }
        format!("{opens}{}]", &blake3::keyed_hash(&self.key, secret.as_bytes()).to_hex()[..MARK_DIGITS])
    }
}
