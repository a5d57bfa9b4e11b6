//! Small pieces of text: safe strings, counts, ages and sizes.

use std::borrow::Cow;
use std::fmt::Write;

use driftlog_engine::Span;
use serde_json::Value;

/// Moves the cursor, starts an escape sequence, or reorders the text around it.
pub(super) fn steers(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One line that a terminal shows as it is.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(steers) {
        return text.into();
    }
    let mut safe = String::new();
    for c in text.chars() {
        match c {
            '\n' | '\t' => safe.push(' '),
            c if steers(c) => safe.extend(c.escape_default()),
            c => safe.push(c),
        }
    }
    safe.into()
}

/// The same JSON, with the steering characters that JSON allows in strings escaped too.
pub(super) fn printable_json(json: &str) -> Cow<'_, str> {
    let needs_escape = |c: char| c > '~' && steers(c);
    if !json.contains(needs_escape) {
        return json.into();
    }
    let mut safe = String::new();
    for c in json.chars() {
        _ = if needs_escape(c) { write!(safe, "\\u{:04x}", c as u32) } else { safe.write_char(c) };
    }
    safe.into()
}

/// A value for a table: strings bare, lists joined, and nothing for null.
pub fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

/// One word for a POSIX shell.
pub fn quoted(word: &str) -> String {
    let is_bare = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-:=@".contains(c));
    if is_bare { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// `1 event`, `1,396 objects`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", indicatif::HumanCount(number), if number == 1 { "" } else { "s" })
}

pub fn bytes(number: u64) -> String {
    indicatif::HumanBytes(number).to_string()
}

/// As kubectl rounds an age: two units while the smaller one still matters.
pub fn age(span: Span) -> String {
    const MINUTE: i64 = 60;
    const HOUR: i64 = 60 * MINUTE;
    const DAY: i64 = 24 * HOUR;
    const YEAR: i64 = 365 * DAY;
    let seconds = (span.micros() / 1_000_000).max(0);
    let two = |(large, large_unit): (i64, char), (small, small_unit): (i64, char)| match seconds % large / small {
        0 => format!("{}{large_unit}", seconds / large),
        rest => format!("{}{large_unit}{rest}{small_unit}", seconds / large),
    };
    match seconds {
        s if s < 2 * MINUTE => format!("{s}s"),
        s if s < 10 * MINUTE => two((MINUTE, 'm'), (1, 's')),
        s if s < 3 * HOUR => format!("{}m", s / MINUTE),
        s if s < 8 * HOUR => two((HOUR, 'h'), (MINUTE, 'm')),
        s if s < 2 * DAY => format!("{}h", s / HOUR),
        s if s < 8 * DAY => two((DAY, 'd'), (HOUR, 'h')),
        s if s < 2 * YEAR => format!("{}d", s / DAY),
        s if s < 8 * YEAR => two((YEAR, 'y'), (DAY, 'd')),
        s => format!("{}y", s / YEAR),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "a\u{1b}[2J\r\nb\u{9b}\u{202e}é";

    #[test]
    fn nothing_that_steers_a_terminal_is_left() {
        assert_eq!(printable(HOSTILE), r"a\u{1b}[2J\r b\u{9b}\u{202e}é");
    }

    #[test]
    fn escaped_json_has_the_same_value() {
        let json = serde_json::to_string(HOSTILE).unwrap();
        let safe = printable_json(&json);
        assert!(!safe.contains(steers));
        assert_eq!(serde_json::from_str::<String>(&safe).unwrap(), HOSTILE);
    }

    #[test]
    fn ages_are_rounded_as_kubectl_does() {
        let ages = [119, 120, 125, 600, 3 * 3600 + 60, 9 * 3600, 50 * 3600, 9 * 86_400].map(|s| age(Span::seconds(s)));
        assert_eq!(ages, ["119s", "2m", "2m5s", "10m", "3h1m", "9h", "2d2h", "9d"]);
    }
}
