//! Converts one YAML document to JSON, so that the same parsers handle both.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Deserializer};

use super::encoding::restore_yaml_spaces;
use crate::capture::limits;

/// Support bundles replace values with this text without quoting it, and YAML reads a leading `*` as an alias. It is
/// swapped for the placeholder while the document is parsed.
const HIDDEN: &str = "***HIDDEN***";
const PLACEHOLDER: &str = "xHIDDENx7f3a";

static QUOTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?s) ?[`'"].{4,}[`'"]"#).expect("the pattern is a constant"));

struct Json(Vec<u8>);

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(yaml: D) -> Result<Json, D::Error> {
        let mut json = Vec::new();
        serde_transcode::transcode(yaml, &mut serde_json::Serializer::new(&mut json))
            .map_err(serde::de::Error::custom)?;
        Ok(Json(json))
    }
}

pub(crate) struct YamlError {
    /// Counted from 1 within the document.
    pub line: u64,
    pub message: String,
}

/// A document as JSON.
pub(crate) type Converted = Result<Vec<u8>, YamlError>;

pub(crate) fn to_json(yaml: &[u8]) -> Converted {
    let text = std::str::from_utf8(yaml).map_err(|error| YamlError {
        line: memchr::memchr_iter(b'\n', &yaml[..error.valid_up_to()]).count() as u64 + 1,
        message: "the text is not UTF-8".into(),
    })?;
    let text = &*restore_yaml_spaces(text);
    let text: Cow<str> = if text.contains(HIDDEN) { text.replace(HIDDEN, PLACEHOLDER).into() } else { text.into() };
    let mut options = options(text.len());
    if matches!(text, Cow::Owned(_)) {
        // Keys that differed only in their hidden part have become duplicates.
        options.duplicate_keys = serde_saphyr::DuplicateKeyPolicy::FirstWins;
    }

    let json = match serde_saphyr::from_str_with_options::<Json>(&text, options.clone()) {
        Ok(Json(json)) => json,
        // An error loses its location in the transcoder, so the document is parsed again without it.
        Err(first) => {
            let error = serde_saphyr::from_str_with_options::<serde_json::Value>(&text, options).err().unwrap_or(first);
            let line = error.location().map_or(1, |location| location.line().max(1));
            return Err(YamlError { line, message: format!("invalid YAML: {}", cause(&error)) });
        }
    };
    Ok(match text {
        Cow::Owned(_) => String::from_utf8_lossy(&json).replace(PLACEHOLDER, HIDDEN).into_bytes(),
        Cow::Borrowed(_) => json,
    })
}

/// The parser's message without its location, which counts from the start of the document rather than of the file.
fn cause(error: &serde_saphyr::Error) -> String {
    let message = error.without_snippet().to_string();
    let cause = message.split(" at line ").next().unwrap_or_default();
    // The parser quotes the offending key, tag or value, which may be a secret.
    let cause = if cause.starts_with("duplicate mapping key") {
        "a key is given twice".into()
    } else {
        QUOTED.replace_all(cause, "")
    };
    if cause.contains("budget") || cause.contains("limit") {
        return format!(
            "it exceeds a limit ({} levels, {} aliases): {cause}",
            limits::YAML_NESTING,
            limits::YAML_ALIASES
        );
    }
    cause.into()
}

fn options(bytes: usize) -> serde_saphyr::Options {
    let mut options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_events: usize::MAX,
            max_nodes: usize::MAX,
            max_depth: limits::YAML_NESTING,
            max_aliases: limits::YAML_ALIASES,
            max_anchors: limits::YAML_ALIASES,
            max_total_scalar_bytes: bytes + limits::YAML_REPEATED_BYTES,
            max_total_comment_bytes: limits::DOCUMENT_BYTES,
        },
        strict_booleans: true,
        legacy_octal_numbers: true,
        underscored_numbers_as_strings: true,
        ignore_binary_tag_for_string: true,
        with_snippet: false,
    };
    options.alias_limits.max_total_replayed_events = limits::YAML_REPEATS;
    options
}
