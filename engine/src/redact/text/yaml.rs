//! Finds secrets in block YAML by following its indentation, which also works for templates and fragments.
//!
//! The lines of a block scalar are read like any others, because they are often YAML themselves.

use std::ops::Range;

use super::quotes::quoted;
use super::{Arguments, Found, after_blanks, end_of_line, trimmed};
use crate::redact::MARK;
use crate::redact::names::{Sensitivity, holds_only_secrets, is_copy_of_object};
use crate::redact::values::{is_placeholder, is_sentence};

/// A line is read again for each entry around it, so depth is limited. [`super::assignments`] still searches deeper
/// lines.
const MAX_DEPTH: usize = 32;

/// A line of the form `key: value`, `- key: value` or `- value`.
#[derive(Clone, Copy)]
struct Entry<'a> {
    /// The key, which is empty for `- value`.
    key: &'a str,
    /// The column of the key, or else of the dash. The value continues on the lines that are indented further.
    column: usize,
    is_item: bool,
    /// The offset of the text after the indentation and the dash.
    start: usize,
    /// The offset of the value.
    value: usize,
}

/// A map or a list whose end has not been reached. It holds the values that a later `kind` or `name` may make secret.
#[derive(Default)]
struct Block<'a> {
    column: usize,
    parent: &'a str,
    last_key: &'a str,
    is_secret: bool,
    data: Vec<Entry<'a>>,
    name: Sensitivity,
    values: Vec<Entry<'a>>,
    arguments: Arguments,
}

struct Reader<'a, 'found> {
    text: &'a str,
    open: Vec<Block<'a>>,
    found: &'found mut Vec<Found>,
}

pub(super) fn find(text: &str, found: &mut Vec<Found>) {
    let mut reader = Reader { text, open: Vec::new(), found };
    let mut start = 0;
    while start < text.len() {
        let end = end_of_line(text, start);
        if text[start..end].trim() == "---" {
            reader.close_from(after_blanks(text, start) - start);
        } else if let Some(entry) = entry(text, start..end) {
            reader.take(entry);
        }
        start = end + 1;
    }
    reader.close_from(0);
}

fn entry(text: &str, line: Range<usize>) -> Option<Entry<'_>> {
    let indented = after_blanks(text, line.start);
    let is_item = text[indented..line.end].starts_with("- ");
    let start = if is_item { after_blanks(text, indented + 1) } else { indented };
    let rest = &text[start..line.end];
    let length = rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"_-./\"'".contains(byte)).count();
    let after_key = rest[length..].trim_start_matches(' ').strip_prefix(':');
    let key = rest[..length].trim_matches(['"', '\'']);
    // In `- "Name: value"`, the quotes enclose more than the key, so the item is a string.
    let is_key = !key.is_empty() && (length - key.len()).is_multiple_of(2);
    match after_key.filter(|after| is_key && (after.is_empty() || after.starts_with([' ', '\t']))) {
        Some(after) => {
            let value = after_blanks(text, line.end - after.len());
            Some(Entry { key, column: start - line.start, is_item, start, value })
        }
        None => is_item.then_some(Entry { key: "", column: indented - line.start, is_item, start, value: start }),
    }
}

impl<'a> Reader<'a, '_> {
    fn take(&mut self, entry: Entry<'a>) {
        // A list's dashes may be in the same column as the key that holds the list.
        let column = entry.column + usize::from(entry.key.is_empty());
        let starts_map = entry.is_item && !entry.key.is_empty();
        self.close_from(if starts_map { column } else { column + 1 });
        if self.open.last().is_none_or(|block| block.column < column) {
            if self.open.len() == MAX_DEPTH {
                return;
            }
            let parent = self.open.last().map_or("", |block| block.last_key);
            self.open.push(Block { column, parent, ..Block::default() });
        }

        let text = self.text;
        let on_line = || text[entry.value..end_of_line(text, entry.value)].trim_end().trim_matches(['"', '\'']);
        let Some((block, outer)) = self.open.split_last_mut() else { return };
        block.last_key = entry.key;
        let parent = block.parent;
        match entry.key {
            "kind" => block.is_secret = on_line() == "Secret",
            "name" | "key" | "path" => block.name = block.name.max(Sensitivity::of_field(parent, on_line())),
            "value" | "default" => block.values.push(entry),
            "data" if on_line().starts_with('{') => block.data.push(entry),
            "" => {
                let argument = on_line();
                if let Some(offset) = block.arguments.secret_in(argument) {
                    let start = entry.value + usize::from(text[entry.value..].starts_with(['"', '\'']));
                    self.found.push(Found { trigger: entry.start, range: start + offset..start + argument.len() });
                }
            }
            _ => {}
        }
        if let Some(owner) = outer.last_mut().filter(|_| parent == "data") {
            owner.data.push(entry);
        }

        let is_flow_map_of_secrets = holds_only_secrets(entry.key) && on_line().starts_with('{');
        if holds_only_secrets(parent) || is_copy_of_object(entry.key) || is_flow_map_of_secrets {
            self.check(entry, Sensitivity::Password, true);
        } else {
            self.check(entry, Sensitivity::of_field(parent, entry.key), false);
        }
    }

    /// Ends the blocks at `column` or deeper, and checks the values that they held back.
    fn close_from(&mut self, column: usize) {
        while let Some(block) = self.open.pop_if(|block| block.column >= column) {
            for entry in block.data.into_iter().filter(|_| block.is_secret) {
                self.check(entry, Sensitivity::Password, true);
            }
            for entry in block.values {
                self.check(entry, block.name, false);
            }
        }
    }

    /// Reports the entry's value if it is a secret. With `is_certain`, any value but a placeholder is one, even a map.
    fn check(&mut self, entry: Entry, sensitivity: Sensitivity, is_certain: bool) {
        if sensitivity == Sensitivity::None {
            return;
        }
        let Some((range, is_plain)) = self.scalar(entry, is_certain) else { return };
        let value = &self.text[range.clone()];
        // A message can start like an entry: `token: the server has asked for credentials`.
        let is_message = is_plain && is_sentence(value);
        let is_secret = if is_certain {
            !is_placeholder(value)
        } else {
            sensitivity.hides(value) && (!is_message || sensitivity == Sensitivity::Password)
        };
        if is_secret {
            self.found.push(Found { trigger: entry.start, range });
        }
    }

    /// The range of the entry's value, and whether it is a plain scalar, with neither quotes nor a block header.
    /// Returns `None` for a map or a list.
    fn scalar(&self, entry: Entry, allows_map: bool) -> Option<(Range<usize>, bool)> {
        let text = self.text;
        let line_end = end_of_line(text, entry.value);
        let start = after_properties(text, entry.value, line_end);
        let on_line = text[start..line_end].split(" #").next().unwrap_or_default().trim_end();
        if on_line.is_empty() || on_line.starts_with("# ") {
            let next = line_end + text[line_end..].find(|c: char| !c.is_whitespace())?;
            let next_line = next..end_of_line(text, next);
            if text[next..].starts_with(['#', '{', '[']) || self::entry(text, next_line).is_some() {
                return None;
            }
            return Some((trimmed(text, line_end..self.end_of_block(line_end, entry.column)), true));
        }
        let header = on_line.strip_prefix(['|', '>']);
        if header.is_some_and(|header| header.bytes().all(|byte| b"+-123456789".contains(&byte))) {
            return Some((trimmed(text, line_end..self.end_of_block(line_end, entry.column)), false));
        }

        let is_map = on_line.starts_with('{') && (on_line.len() == 1 || on_line.contains(':'));
        let is_list = on_line.starts_with('[') && MARK.find(on_line).is_none_or(|mark| mark.start() > 0);
        if is_map && !allows_map || on_line == "[" || on_line.starts_with("[{") {
            return None;
        }
        let end = self.end_of_block(line_end, entry.column);
        if let Some(inner) = quoted(text, start, end) {
            return Some((inner, false));
        }
        if is_list && on_line.len() > 2 && on_line.ends_with(']') && !on_line.contains(['"', '\'']) {
            return Some((start + 1..start + on_line.len() - 1, false));
        }
        // An alias such as `*db` is only a name. The value is at its anchor.
        let is_alias = on_line.strip_prefix('*').is_some_and(is_word);
        let is_quoted_list = on_line.starts_with("[\"") || on_line.starts_with("['");
        let range = if end > line_end { trimmed(text, start..end) } else { start..start + on_line.len() };
        (!is_alias && !is_quoted_list).then_some((range, true))
    }

    /// The end of the last line after `line_end` that is indented further than `column`.
    fn end_of_block(&self, line_end: usize, column: usize) -> usize {
        let mut end = line_end;
        let mut start = line_end + 1;
        while start < self.text.len() {
            let content = after_blanks(self.text, start);
            let next_end = end_of_line(self.text, content);
            if content < next_end {
                if content - start <= column {
                    break;
                }
                end = next_end;
            }
            start = next_end + 1;
        }
        end
    }
}

fn is_word(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphabetic() || b"-_".contains(&byte))
}

/// Skips an anchor and a tag, such as `&db !!binary`.
fn after_properties(text: &str, mut at: usize, line_end: usize) -> usize {
    for _ in 0..2 {
        let word = text[at..line_end].split(' ').next().unwrap_or_default();
        if !word.starts_with(['&', '!']) || !is_word(word.trim_start_matches(['&', '!'])) {
            break;
        }
        at = after_blanks(text, at + word.len());
    }
    at
}
