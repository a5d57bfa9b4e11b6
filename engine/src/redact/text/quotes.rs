//! Finds where a quoted value or a shell word ends.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::redact::pattern;

/// Matches `$(cat "$FILE")`, whose inner quotes do not end the value around it. Other commands are not skipped, because
/// they may contain a literal secret.
static READS_FILE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^\$\( (?: cat | < ) \ ? "\$\{? \w+ \}?" \)"#));

/// The range between the quotes, if a quoted value starts at `at` and closes before `limit`.
pub(super) fn quoted(text: &str, at: usize, limit: usize) -> Option<Range<usize>> {
    let bytes = &text.as_bytes()[..limit];
    let quotes: [&[u8]; 5] = [br#"""""#, b"'''", br#"\""#, b"\"", b"'"];
    let quote = quotes.into_iter().find(|quote| bytes[at..].starts_with(quote))?;
    let start = at + quote.len();
    let mut end = start + READS_FILE.find(&bytes[start..]).map_or(0, |command| command.end());
    while end < limit {
        let rest = &bytes[end..];
        end += match quote {
            // These are escaped single quotes. A shell closes and reopens the string, and YAML and SQL double the
            // quote.
            b"'" if rest.starts_with(br"'\''") => 4,
            b"'" if rest.starts_with(br#"'"'"'"#) => 5,
            b"'" if rest.starts_with(b"''") => 2,
            b"'" if rest.starts_with(br"\'") && rest.get(2).is_some_and(u8::is_ascii_alphanumeric) => 2,
            _ if rest.starts_with(quote) => return Some(start..end),
            b"\"" | br#"\""# if rest[0] == b'\\' => 2,
            _ => 1,
        };
    }
    None
}

/// Where the unquoted word at `at` ends: at white space, or at a quote that closes the text around the word.
/// A substitution such as `$(cat file)` or `{{ .Values.password }}` is part of the word.
pub(super) fn end_of_word(text: &str, at: usize, limit: usize) -> usize {
    let bytes = &text.as_bytes()[..limit];
    let closes =
        |after: usize| bytes.get(after).is_none_or(|next| next.is_ascii_whitespace() || b",;:)]}>/".contains(next));
    let mut closing: Option<&[u8]> = None;
    for end in at..limit {
        match (&bytes[end..], closing) {
            (rest, Some(wanted)) if rest.starts_with(wanted) => closing = None,
            (_, Some(_)) => {}
            ([b'$', b'(', ..], _) => closing = Some(b")"),
            ([b'{', b'{', ..], _) => closing = Some(b"}}"),
            ([b'\\', b'"', ..], _) if closes(end + 2) => return end,
            ([b'"' | b'\'', ..], _) if closes(end + 1) => return end,
            ([b'<', b'/', ..], _) => return end,
            ([byte, ..], _) if byte.is_ascii_whitespace() && (end == at || bytes[end - 1] != b'\\') => return end,
            _ => {}
        }
    }
    limit
}
