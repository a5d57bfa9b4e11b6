//! Replaces secrets with redaction marks before an object reaches the engine or the disk.
//!
//! A mark, such as `[redacted:255d23307e254c90]`, contains a keyed hash of the value, so a change of the value still
//! shows. An object without secrets keeps its bytes.
//!
//! [`walk`] goes through an object's fields, and [`text`] searches inside each string. Both ask [`names`] whether a
//! name suggests a secret, and [`values`] whether the value could be one.

mod cache;
mod compare;
mod echo;
mod names;
mod settings;
#[cfg(test)]
mod tests;
mod text;
mod values;
mod walk;

use std::borrow::Cow;
use std::sync::LazyLock;

pub(crate) use compare::versions_to_compare;
pub use compare::{align_redaction, differs_only_in_redaction};
use regex::Regex;
use serde_json::Value;
pub use settings::Redaction;
use walk::WalkResult;

use crate::object::Header;
use crate::object::json::scanner;
use crate::{MAX_OBJECT_BYTES, Object, ObjectError};

const MARK_DIGITS: usize = 16;
/// Error messages are cut to this length, because a server's error can quote a whole object.
const MAX_MESSAGE_CHARS: usize = 1_000;

/// The start of the mark for a value that is hidden because of `redact.hashValues`, and not because it is a secret.
const HASHED_PREFIX: &str = "[hashed:";

static MARK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\[(?:redacted|hashed):[0-9a-f]{16}\]").expect("the pattern is a constant"));

/// Compiles a pattern in which white space is ignored. Its classes match only ASCII, which compiles many times faster.
fn pattern(source: &str) -> regex::bytes::Regex {
    let mut builder = regex::bytes::RegexBuilder::new(source);
    builder.ignore_whitespace(true).unicode(false).build().expect("the pattern is a constant")
}

/// Whether the text contains a redaction mark.
pub(crate) fn has_mark(text: &str) -> bool {
    MARK.is_match(text)
}

/// Whether the whole text is one redaction mark.
fn is_mark(text: &str) -> bool {
    text.starts_with('[') && text.ends_with(']') && MARK.find(text).is_some_and(|mark| mark.len() == text.len())
}

/// Replaces every mark with `[redacted]`, for computing an id that must not depend on the redaction key.
pub(crate) fn without_hashes(text: &str) -> Cow<'_, str> {
    MARK.replace_all(text, "[redacted]")
}

/// Checks JSON from outside and replaces the secrets in it with marks. Every [`Object`] starts here.
#[derive(Clone)]
pub struct Redactor {
    key: [u8; 32],
    settings: Redaction,
    /// Keeps the cache entries of different redactors apart. It is equal for redactors with the same key and settings,
    /// and cannot be guessed without the key.
    fingerprint: u64,
    /// The size of each thread's cache.
    cache_bytes: usize,
}

impl Redactor {
    /// Makes a redactor with the default settings. The key must be random and stay private, because anyone who has it
    /// can test a guess at a secret against its mark.
    pub fn new(key: [u8; 32]) -> Redactor {
        Redactor { key, settings: Redaction::default(), fingerprint: 0, cache_bytes: cache::SMALL_RING }
            .with(Redaction::default())
    }

    /// Returns a redactor with the same key, and with these settings in place of the earlier ones.
    pub fn with(&self, settings: Redaction) -> Redactor {
        let patterns =
            format!("{:?} {}", Vec::from_iter(settings.patterns().map(Regex::as_str)), settings.hashes_values());
        let hash =
            blake3::keyed_hash(&blake3::derive_key("driftlog redactor fingerprint", &self.key), patterns.as_bytes());
        let fingerprint = hash.as_bytes().first_chunk().copied().map_or(0, u64::from_le_bytes);
        Redactor { settings, fingerprint, ..*self }
    }

    /// Uses a larger cache, which is faster on a long stream and takes 4 MiB in each thread that uses it.
    pub fn for_bulk(self) -> Redactor {
        Redactor { cache_bytes: cache::LARGE_RING, ..self }
    }

    /// Like [`Redactor::object`], for an item of a list. If the item lacks `apiVersion` or `kind`, it gets the given
    /// ones.
    pub fn item(&self, json: &[u8], api_version: &str, kind: &str) -> Result<Object, ObjectError> {
        let fields = json.trim_ascii_start().strip_prefix(b"{").filter(|_| !kind.is_empty() && !api_version.is_empty());
        let Some(fields) = fields else { return self.object(json) };
        // The items of a built-in list have no type and start with `metadata`, so trying them as they are would be
        // wasted.
        if !fields.starts_with(b"\"metadata\"") {
            match self.object(json) {
                Err(ObjectError::Missing("kind" | "apiVersion")) => {}
                other => return other,
            }
        }
        // A watch puts these fields in this order, so a version has the same bytes whether it was listed or watched.
        let header = format!(r#"{{"kind":{},"apiVersion":{},"#, Value::from(kind), Value::from(api_version));
        if let Ok(object) = self.object(&[header.as_bytes(), fields].concat()) {
            return Ok(object);
        }

        // The item has at least one of the two fields after all, or it is not valid.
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
                // The walk does not say what is wrong, so serde reads the text again for its error.
                Header::parse(json)?;
                serde_json::from_slice::<Value>(json)?;
                Err(ObjectError::Json("it is not a JSON object".into()))
            }
        }
    }

    /// Redacts the `object` of a watch event in one pass over the line. It also returns the rest of the event, with
    /// `{}` in place of the object.
    ///
    /// The caller must parse that rest, which confirms that this was the event's own `object` field. If the result is
    /// `None`, split the line with a parser and call [`Redactor::object`], whose error says what is wrong.
    pub fn watch_event(&self, line: &[u8]) -> Option<(Object, Vec<u8>)> {
        const FIELD: &str = "\"object\":";
        const LONGEST_PREFIX: usize = 256;
        let line = simdutf8::basic::from_utf8(line).ok().filter(|line| line.len() <= MAX_OBJECT_BYTES)?;
        let start = line[..line.floor_char_boundary(LONGEST_PREFIX)].find(FIELD)? + FIELD.len();
        let prefix = &line[..start];
        let text = line[start..].trim_start_matches(' ');
        if prefix.matches(['{', '[']).count() != 1 || prefix.contains('\\') {
            return None;
        }
        let walked = walk::walk(self, text).ok()?;
        let (json, rest) = text.split_at(walked.length);
        Some((self.finish(json, walked).ok()?, [prefix, "{}", rest].concat().into_bytes()))
    }

    /// Writes the marks into the text, and then applies the user's `redact.paths`.
    fn finish(
        &self,
        text: &str,
        WalkResult { has_line_break, header, secrets, .. }: WalkResult,
    ) -> Result<Object, ObjectError> {
        let length = secrets.iter().fold(text.len(), |length, (range, new)| length + new.len() + 2 - range.len());
        let mut json = Vec::with_capacity(length);
        let mut end = 0;
        for (range, replacement) in secrets {
            json.extend_from_slice(&text.as_bytes()[end..range.start]);
            serde_json::to_writer(&mut json, &replacement)?;
            end = range.end;
        }
        json.extend_from_slice(&text.as_bytes()[end..]);
        // An export writes each object on one line.
        if has_line_break {
            json = scanner::compact(&json);
        }
        let header = header.map_or_else(|| Header::parse(&json), Header::validated)?;

        let by_path = self.settings.find_secrets(self, &header.kind, text.as_bytes())?;
        if !by_path.is_empty() {
            let mut value: Value = serde_json::from_slice(&json)?;
            for (pointer, mark) in by_path {
                if let Some(secret) = value.pointer_mut(&pointer) {
                    *secret = mark.into();
                }
            }
            json = serde_json::to_vec(&value)?;
        }
        Ok(Object::new(header, json.into()))
    }

    /// Redacts free text, such as a person's reason.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        text::redact(self, text, 0)
    }

    /// Redacts and shortens an error from a server or a library, which may quote objects and values.
    pub fn error(&self, message: &str) -> String {
        let without_echo = echo::without_echo(self, message);
        crate::shortened(self.text(&without_echo).trim(), MAX_MESSAGE_CHARS)
    }

    fn mark(&self, secret: &str) -> String {
        self.mark_as("[redacted:", secret)
    }

    fn mark_as(&self, prefix: &str, secret: &str) -> String {
        if is_mark(secret) {
            return secret.into();
        }
        format!("{prefix}{}]", &blake3::keyed_hash(&self.key, secret.as_bytes()).to_hex()[..MARK_DIGITS])
    }
}
