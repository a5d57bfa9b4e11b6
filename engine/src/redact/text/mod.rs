//! Finds the secrets inside a string: a configuration file, a command line, a URL or a message.
//!
//! Such text is often a fragment or a template that no strict parser accepts. So each submodule searches the whole text
//! for one syntax and reports the ranges that it recognizes. Ranges that overlap become one mark.

mod assignments;
mod commands;
mod encoded;
mod patterns;
mod quotes;
mod urls;
mod yaml;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

pub(super) use commands::Arguments;
use regex::bytes::Regex;

use super::{MARK, Redactor, is_mark, pattern, walk};

/// How many levels of text inside text are searched, such as JSON in a JSON string, or base64.
const MAX_NESTING: usize = 4;
/// A mark can change how the text around it reads, so the search is repeated until it finds nothing new.
const MAX_ROUNDS: usize = 4;

/// Every name that [`super::names`] treats as sensitive contains one of these.
const STEMS: &str =
    "(?i: secret | pass | ps?w | token | cred | key | auth | dsn | psk | cookie | bearer | jwt | hmac | webhook
    | slack | salt | pepper | sig\\b | -signature | sas\\b | pat\\b | pin\\b | mnemonic | community | p12 | pfx | jks | pkcs
    | encrypt\\b )";

static STEM: LazyLock<Regex> = LazyLock::new(|| pattern(STEMS));

/// A quick filter. Apart from base64, every secret that is found here needs a match, and most strings have none.
static HINT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r"{STEMS} | {} | {} | stringData | secure | :\S*@", patterns::HINTS, commands::HINTS))
});

/// Matches the start of a JSON document, or of a quoted string that may hold escaped text.
static JSON_START: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\{\s*" | \[\s*["{] | [:=]\ ?""#));

/// A secret that was recognized by the words before it.
struct Found {
    /// Where those words begin. The secret is ignored if that is inside embedded JSON, which is read exactly.
    trigger: usize,
    range: Range<usize>,
}

/// A range of a text, and what to put in its place.
type Edit = (Range<usize>, String);

/// Replaces the secrets in `text` with marks. `nesting` counts the strings and encodings around the text. A text that
/// still has secrets after the last round is hidden as a whole.
pub(super) fn redact<'a>(redactor: &Redactor, text: &'a str, nesting: usize) -> Cow<'a, str> {
    let mut current = Cow::Borrowed(text);
    for _ in 0..MAX_ROUNDS {
        let edits = edits(redactor, &current, nesting);
        if edits.is_empty() {
            return current;
        }
        let mut redacted = String::with_capacity(current.len());
        let mut end = 0;
        for (range, replacement) in edits {
            redacted.extend([&current[end..range.start], &replacement]);
            end = range.end;
        }
        current = Cow::Owned(redacted + &current[end..]);
    }
    Cow::Owned(redactor.mark(text))
}

/// One round of the search. The edits are sorted and do not overlap.
#[inline]
fn edits(redactor: &Redactor, text: &str, nesting: usize) -> Vec<Edit> {
    let mut ranges = Vec::new();
    if redactor.settings.patterns().next().is_some() {
        ranges = user_pattern_matches(redactor, text);
    }
    if !may_have_secret(text) {
        return if ranges.is_empty() { Vec::new() } else { marks(redactor, text, ranges) };
    }

    let mut found = Vec::new();
    if nesting < MAX_NESTING {
        encoded::find(text, |decoded| matches!(redact(redactor, decoded, nesting + 1), Cow::Owned(_)), &mut found);
    }
    let is_hinted = HINT.is_match(text.as_bytes());
    if !is_hinted && found.is_empty() && ranges.is_empty() {
        return Vec::new();
    }

    let json = if nesting < MAX_NESTING { embedded_json(redactor, text, nesting) } else { EmbeddedJson::default() };
    if is_hinted {
        urls::find(text, &mut ranges);
        patterns::find_tokens(text, &mut ranges);
        patterns::find_phrases(text, &mut found);
        yaml::find(text, &mut found);
        assignments::find(text, &mut found);
        commands::find(text, &mut found);
    }

    // Valid JSON has been read exactly, including its escapes. Only a token in one of its keys can add to that.
    let json_ranges = Vec::from_iter(json.edits.iter().map(|(range, _)| range.clone()));
    ranges.retain(|range| !covers(&json_ranges, range.start));
    ranges.extend(found.into_iter().filter(|it| !covers(&json.documents, it.trigger)).map(|it| it.range));
    let mut edits = marks(redactor, text, ranges);
    let marked = Vec::from_iter(edits.iter().map(|(range, _)| range.clone()));
    edits.extend(json.edits.into_iter().filter(|(range, _)| overlapping(&marked, range).is_empty()));
    edits.sort_by_key(|(range, _)| range.start);
    edits
}

/// Rules out plain names, words and times, which are most of an object. The loop has no early exit, so that the
/// compiler can vectorize it.
#[inline]
fn may_have_secret(text: &str) -> bool {
    const SHORTEST: usize = "pw=x".len();
    const SHORTEST_TOKEN: usize = 16;
    let mut has_separator = false;
    let mut has_token_character = false;
    let mut is_time = true;
    for &byte in text.as_bytes() {
        has_separator |= (byte <= b' ') | (b':'..=b'>').contains(&byte);
        has_token_character |= (b'@'..=b'_').contains(&byte) | (byte == b'~') | (byte == b'$');
        is_time &= (b'-'..=b':').contains(&byte) | (byte == b'T') | (byte == b'Z');
    }
    let may_be_token = text.len() >= SHORTEST_TOKEN && (has_token_character || text.starts_with("xox"));
    text.len() >= SHORTEST && !is_time && (has_separator || may_be_token)
}

fn user_pattern_matches(redactor: &Redactor, text: &str) -> Vec<Range<usize>> {
    let matches = redactor.settings.patterns().flat_map(|pattern| pattern.captures_iter(text));
    let mut ranges = Vec::from_iter(matches.filter_map(|found| found.get(1).or(found.get(0))).map(|it| it.range()));
    if !ranges.is_empty() {
        let existing = existing_marks(text);
        ranges.retain(|range| overlapping(&existing, range).is_empty());
    }
    ranges
}

fn existing_marks(text: &str) -> Vec<Range<usize>> {
    MARK.find_iter(text).map(|mark| mark.range()).collect()
}

/// The ranges that share a byte with `other`. `ranges` must be sorted and disjoint.
fn overlapping<'a>(ranges: &'a [Range<usize>], other: &Range<usize>) -> &'a [Range<usize>] {
    let rest = &ranges[ranges.partition_point(|range| range.end <= other.start)..];
    &rest[..rest.partition_point(|range| range.start < other.end)]
}

fn covers(ranges: &[Range<usize>], at: usize) -> bool {
    !overlapping(ranges, &(at..at + 1)).is_empty()
}

/// Makes one mark for each group of overlapping ranges. A range is widened if it would cut a character or a mark.
fn marks(redactor: &Redactor, text: &str, mut ranges: Vec<Range<usize>>) -> Vec<Edit> {
    ranges.retain(|range| !range.is_empty());
    if ranges.is_empty() {
        return Vec::new();
    }
    ranges.sort_by_key(|range| range.start);
    let existing = existing_marks(text);
    let mut merged: Vec<Range<usize>> = Vec::new();
    for range in ranges {
        let touched = overlapping(&existing, &range);
        let start = text.floor_char_boundary(touched.first().map_or(range.start, |mark| mark.start.min(range.start)));
        let end = text.ceil_char_boundary(touched.last().map_or(range.end, |mark| mark.end.max(range.end)));
        match merged.last_mut() {
            Some(last) if start < last.end => last.end = last.end.max(end),
            _ => merged.push(start..end),
        }
    }
    merged.retain(|range| !is_mark(&text[range.clone()]));
    merged.into_iter().map(|range| (range.clone(), redactor.mark(&text[range]))).collect()
}

/// The parts of a text that are valid JSON, and the edits that redact them and keep them valid.
#[derive(Default)]
struct EmbeddedJson {
    documents: Vec<Range<usize>>,
    edits: Vec<Edit>,
}

fn embedded_json(redactor: &Redactor, text: &str, nesting: usize) -> EmbeddedJson {
    let mut json = EmbeddedJson::default();
    let mut at = 0;
    while let Some(found) = JSON_START.find_at(text.as_bytes(), at) {
        let is_string = matches!(found.as_bytes()[0], b':' | b'=');
        let start = if is_string { found.end() - 1 } else { found.start() };
        // A string without escapes needs no decoding, so the other searches cover it.
        if is_string && !text[start + 1..].split(['"', '\n']).next().is_some_and(|content| content.contains('\\')) {
            at = found.end();
            continue;
        }
        let (length, secrets) = walk::embedded(redactor, &text[start..], nesting + 1);
        // Continuing from where the JSON ended or broke keeps the cost linear.
        at = (start + length.max(1)).min(text.len());
        let Some(secrets) = secrets else { continue };
        json.documents.push(start..at);
        json.edits.extend(secrets.into_iter().map(|(range, replacement)| {
            (start + range.start..start + range.end, serde_json::Value::from(replacement).to_string())
        }));
    }
    json
}

/// The end of the line that contains `at`, before its line break.
fn end_of_line(text: &str, at: usize) -> usize {
    memchr::memchr2(b'\n', b'\r', &text.as_bytes()[at..]).map_or(text.len(), |length| at + length)
}

/// The first offset from `at` on that is not a space or a tab.
fn after_blanks(text: &str, at: usize) -> usize {
    text.len() - text[at..].trim_start_matches([' ', '\t']).len()
}

/// Shrinks the range so that it has no white space at either end.
fn trimmed(text: &str, range: Range<usize>) -> Range<usize> {
    let start = range.end - text[range.clone()].trim_start().len();
    start..start + text[range].trim().len()
}
