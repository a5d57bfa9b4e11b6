//! Formats counts, ages and sizes, and makes text from objects safe to print.

use std::borrow::Cow;

use driftlog_engine::Span;
use serde_json::Value;

/// Whether the character can move the cursor, start an escape sequence, or reorder the text around it.
pub(super) fn controls_terminal(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Returns the text as one line, in which control characters are escaped so that a terminal only displays them.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(controls_terminal) {
        return text.into();
    }
    let mut safe = String::new();
    for c in text.chars() {
        match c {
            '\n' | '\t' => safe.push(' '),
            c if controls_terminal(c) => safe.extend(c.escape_default()),
            c => safe.push(c),
        }
    }
    safe.into()
}

/// Returns the same JSON, and also escapes the control characters that JSON allows in a string.
pub fn printable_json(json: &str) -> Cow<'_, str> {
    let needs_escape = |c: char| c > '~' && controls_terminal(c);
    if !json.contains(needs_escape) {
        return json.into();
    }
    let mut safe = String::new();
    for c in json.chars() {
        if needs_escape(c) {
            safe += &format!("\\u{:04x}", c as u32);
        } else {
            safe.push(c);
        }
    }
    safe.into()
}

/// Formats a value for a table cell: a string without quotes, a list with commas, and null as nothing.
pub fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

/// YAML for a page. Long lines are not folded, since the page wraps them to its own width.
pub fn yaml(value: &Value) -> String {
    let options = serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX };
    serde_saphyr::to_string_with_options(value, options).unwrap_or_else(|_| format!("{value}\n"))
}

/// Quotes a word for a POSIX shell, if it needs that.
pub fn shell_quoted(word: &str) -> String {
    let is_bare = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-:=@".contains(c));
    if is_bare { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// Returns a phrase such as `1 event` or `1,396 objects`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    let number_text = indicatif::HumanCount(number);
    match noun.strip_suffix("dy") {
        _ if number == 1 => format!("{number_text} {noun}"),
        Some(stem) => format!("{number_text} {stem}dies"),
        None => format!("{number_text} {noun}s"),
    }
}

pub fn bytes(number: u64) -> String {
    indicatif::HumanBytes(number).to_string()
}

/// Formats an age as kubectl does, such as `2m5s` or `9d`. The smaller unit is left out once it matters little.
pub fn age(span: Span) -> String {
    const MINUTE: i64 = 60;
    const HOUR: i64 = 60 * MINUTE;
    const DAY: i64 = 24 * HOUR;
    const YEAR: i64 = 365 * DAY;

    let seconds = (span.micros() / 1_000_000).max(0);
    let two_units = |(large, large_unit): (i64, char), (small, small_unit): (i64, char)| match seconds % large / small {
        0 => format!("{}{large_unit}", seconds / large),
        rest => format!("{}{large_unit}{rest}{small_unit}", seconds / large),
    };
    match seconds {
        s if s < 2 * MINUTE => format!("{s}s"),
        s if s < 10 * MINUTE => two_units((MINUTE, 'm'), (1, 's')),
        s if s < 3 * HOUR => format!("{}m", s / MINUTE),
        s if s < 8 * HOUR => two_units((HOUR, 'h'), (MINUTE, 'm')),
        s if s < 2 * DAY => format!("{}h", s / HOUR),
        s if s < 8 * DAY => two_units((DAY, 'd'), (HOUR, 'h')),
        s if s < 2 * YEAR => format!("{}d", s / DAY),
        s if s < 8 * YEAR => two_units((YEAR, 'y'), (DAY, 'd')),
        s => format!("{}y", s / YEAR),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "a\u{1b}[2J\r\nb\u{9b}\u{202e}é";

    #[test]
    fn no_control_character_is_left() {
        assert_eq!(printable(HOSTILE), r"a\u{1b}[2J\r b\u{9b}\u{202e}é");
    }

    #[test]
    fn escaped_json_has_the_same_value() {
        let json = serde_json::to_string(HOSTILE).unwrap();
        let safe = printable_json(&json);
        assert!(!safe.contains(controls_terminal));
        assert_eq!(serde_json::from_str::<String>(&safe).unwrap(), HOSTILE);
    }

    #[test]
    fn ages_are_rounded_as_kubectl_does() {
        let ages = [119, 120, 125, 600, 3 * 3600 + 60, 9 * 3600, 50 * 3600, 9 * 86_400].map(|s| age(Span::seconds(s)));
        assert_eq!(ages, ["119s", "2m", "2m5s", "10m", "3h1m", "9h", "2d2h", "9d"]);
    }
}
