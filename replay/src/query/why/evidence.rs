//! Reads what messages and changed values have in common, and compares quantities.

use std::collections::BTreeSet;

use driftlog_engine::{FieldChange, Span, Time};
use serde_json::Value;

use crate::Edit;

/// Where nothing else ties a change to a failure, the failure must have begun this soon after it.
pub(super) const SOON: Span = Span::minutes(10);
/// Objects state their times in whole seconds.
pub(super) const ROUNDING: Span = Span::seconds(1);

/// A shorter word, or one of these, turns up in a message by chance.
const MIN_WORD_LENGTH: usize = 4;
const COMMON_WORDS: [&str; 16] = [
    "true", "false", "error", "failed", "fatal", "info", "debug", "warn", "http", "https", "from", "with", "name",
    "value", "file", "redacted",
];

/// What a client says of a server that is down or overloaded.
const OUTAGE_PHRASES: [&str; 10] = [
    "serviceunavailable",
    "i/o timeout",
    "connection refused",
    "connection reset",
    "deadline exceeded",
    "handshake timeout",
    "service unavailable",
    "bad gateway",
    "too many requests",
    "toomanyrequests",
];

/// What a client says of a server that refuses its credentials.
const REFUSED_LOGIN_PHRASES: [&str; 5] = ["authenticat", "unauthorized", "access denied", "credential", "login failed"];

/// Splits text at all that cannot be part of a name, a host or an option.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.split(|c: char| !c.is_alphanumeric() && !"-._".contains(c));
    parts.map(|word| word.trim_matches(['-', '.'])).filter(|word| !word.is_empty())
}

/// The words in all strings and numbers of a value.
pub(super) fn words_in(value: Option<&Value>) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    let mut open = Vec::from_iter(value);
    while let Some(value) = open.pop() {
        match value {
            Value::String(text) => found.extend(words(text).map(String::from)),
            Value::Number(number) => _ = found.insert(number.to_string()),
            Value::Array(items) => open.extend(items),
            Value::Object(fields) => open.extend(fields.values()),
            _ => {}
        }
    }
    found
}

/// The words that a change brought into its field.
pub(super) fn new_words(field: &FieldChange) -> BTreeSet<String> {
    &words_in(field.to.as_ref()) - &words_in(field.from.as_ref())
}

/// The last key of a path: `POOL_SIZE` for `data.POOL_SIZE`, `data["POOL_SIZE"]` and `env[name=POOL_SIZE].value`.
pub(super) fn last_key(path: &str) -> &str {
    let path = path.strip_suffix(".value").filter(|rest| rest.ends_with(']')).unwrap_or(path);
    match path.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')) {
        Some((_, inner)) => inner.rsplit_once('=').map_or(inner, |(_, value)| value).trim_matches('"'),
        None => path.rsplit('.').next().unwrap_or(path),
    }
}

/// What a failing object says, and since when.
pub(super) struct Complaint {
    pub messages: Messages,
    pub onset: Time,
}

impl Complaint {
    /// Whether the edit came early enough to have begun the failure.
    pub fn could_follow(&self, edit: &Edit) -> bool {
        edit.earliest <= self.onset + ROUNDING
    }

    /// Whether the edit came at most [`SOON`] before the failure began. It may also have come after that.
    pub fn is_recent(&self, edit: &Edit) -> bool {
        edit.time + SOON >= self.onset
    }
}

/// The words of the messages that a failure comes with.
#[derive(Default)]
pub(super) struct Messages {
    pub text: String,
    words: BTreeSet<String>,
}

impl<T: AsRef<str>> FromIterator<T> for Messages {
    fn from_iter<I: IntoIterator<Item = T>>(texts: I) -> Messages {
        let mut messages = Messages::default();
        texts.into_iter().for_each(|text| messages.add(text.as_ref()));
        messages
    }
}

impl Messages {
    pub fn add(&mut self, message: &str) {
        self.text.extend([message, "\n"]);
        self.words.extend(words(message).map(String::from));
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.words.iter().map(String::as_str)
    }

    pub fn has_word(&self, word: &str) -> bool {
        self.words.contains(word)
    }

    pub fn has_any(&self, phrases: &[&str]) -> bool {
        let text = self.text.to_lowercase();
        phrases.iter().any(|phrase| text.contains(phrase))
    }

    pub fn tell_of_outage(&self) -> bool {
        self.has_any(&OUTAGE_PHRASES)
    }

    /// A word that the messages share with a change: one of its new value, or the name of its key or variable.
    pub fn quote_of(&self, fields: &[FieldChange]) -> Option<String> {
        let candidates = fields.iter().flat_map(|field| {
            let has_own_name = field.path.starts_with("data") || field.path.contains("env[");
            new_words(field).into_iter().chain(has_own_name.then(|| last_key(&field.path).to_owned()))
        });
        candidates.filter(|word| is_distinctive(word)).find(|word| self.has_word(word))
    }

    /// Whether the messages speak of what an edit changed without quoting it, as "wrong password" does of `DB_PASSWORD`.
    pub fn share_topic_with(&self, edit: &Edit) -> bool {
        let parts = |text: &str| BTreeSet::from_iter(text.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase));
        let said = parts(&self.text);
        let mut key_parts = edit.fields.iter().flat_map(|field| parts(last_key(&field.path)));
        key_parts.any(|part| is_distinctive(&part) && said.contains(&part))
            || edit.object.kind.name == "Secret" && self.has_any(&REFUSED_LOGIN_PHRASES)
    }
}

pub(super) fn is_distinctive(word: &str) -> bool {
    word.len() >= MIN_WORD_LENGTH && !COMMON_WORDS.contains(&word.to_lowercase().as_str())
}

/// Whether a key or a variable only says how much is logged. People change those all the time, and most often because
/// something else is already wrong.
pub(super) fn is_about_logging(field: &FieldChange) -> bool {
    const WORDS: [&str; 7] = ["log", "logs", "logging", "loglevel", "debug", "verbose", "verbosity"];
    last_key(&field.path).to_lowercase().split(['_', '-', '.']).any(|word| WORDS.contains(&word))
}

pub(super) fn is_count(field: &FieldChange) -> bool {
    field.path.to_lowercase().ends_with("replicas")
}

/// Reads a Kubernetes quantity such as `250m` or `1.5Gi`.
pub(super) fn quantity(value: &Value) -> Option<f64> {
    const SUFFIXES: [(&str, f64); 11] = [
        ("Ki", 1024.0),
        ("Mi", (1u64 << 20) as f64),
        ("Gi", (1u64 << 30) as f64),
        ("Ti", (1u64 << 40) as f64),
        ("Pi", (1u64 << 50) as f64),
        ("m", 1e-3),
        ("k", 1e3),
        ("M", 1e6),
        ("G", 1e9),
        ("T", 1e12),
        ("P", 1e15),
    ];
    let Some(text) = value.as_str() else { return value.as_f64() };
    let scaled = SUFFIXES.iter().find_map(|(suffix, factor)| Some((text.strip_suffix(suffix)?, *factor)));
    let (number, factor) = scaled.unwrap_or((text, 1.0));
    Some(number.parse::<f64>().ok()? * factor)
}

/// Whether a limit became tighter. One that is absent allows anything.
pub(super) fn is_lowered(field: &FieldChange) -> bool {
    let limit = |value: &Option<Value>| value.as_ref().map_or(Some(f64::INFINITY), quantity);
    limit(&field.to).zip(limit(&field.from)).is_some_and(|(to, from)| to < from)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn quantities_in_any_unit_compare() {
        let read = |text: &str| quantity(&json!(text));
        assert_eq!([read("250m"), read("1.5Ki"), read("2k"), read("1e3")], [0.25, 1536.0, 2000.0, 1000.0].map(Some));
        assert_eq!([read("lots"), read("")], [None, None]);
    }

    #[test]
    fn the_last_key_is_found_in_every_spelling_of_a_path() {
        let paths = ["data.A", r#"data["app.yaml"]"#, "spec.containers[name=web].env[name=B].value", "x.env[name=C]"];
        assert_eq!(paths.map(last_key), ["A", "app.yaml", "B", "C"]);
    }
}
