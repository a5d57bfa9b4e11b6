//! Turns changed fields into a diff of YAML, with the words that differ marked. The web page and reports draw it.

use std::time::{Duration, Instant};

use driftlog_engine::{FieldChange, Object};
use serde::Serialize;
use serde_json::{Value, json};
use similar::{ChangeTag, TextDiff};

use super::text::{printable, yaml};

/// How many unchanged lines stand on each side of a change within a long value.
const CONTEXT_LINES: usize = 3;
const MAX_LINES: usize = 300;
/// A longer line, such as minified JSON, is compared in parts, so that its change is not lost in it.
const MAX_LINE_BYTES: usize = 2000;
const PART_CHARS: usize = 120;
/// After this long the search for the shortest diff ends, and a longer one is taken.
const TIME_LIMIT: Duration = Duration::from_millis(500);

#[derive(Default, Serialize)]
pub struct Diff {
    pub hunks: Vec<Hunk>,
    /// How many lines are left out at the end.
    pub omitted: usize,
}

#[derive(Serialize)]
pub struct Hunk {
    /// The path of the field that holds the lines. It is empty at the top of the object.
    pub path: String,
    pub lines: Vec<Line>,
}

#[derive(Serialize)]
pub struct Line {
    /// `+`, `-`, a space for an unchanged line, or `…` for unchanged lines that are left out.
    pub sign: char,
    /// The pieces of its text, each with whether it is what differs from the other side.
    pub pieces: Vec<(bool, String)>,
}

impl Diff {
    pub fn of_fields(fields: &[FieldChange]) -> Diff {
        let mut diff = Diff::default();
        let deadline = Instant::now() + TIME_LIMIT;
        for field in fields {
            let (parent, name) = split_path(&field.path);
            let text = |value: &Option<Value>| value.as_ref().map(|value| entry(name, value)).unwrap_or_default();
            diff.add(parent, &text(&field.from), &text(&field.to), deadline);
        }
        diff.cut(MAX_LINES)
    }

    /// All that an object's author wrote, as added lines or as removed ones.
    pub fn of_object(object: &Object, is_removed: bool) -> Diff {
        let text = yaml(&object.intent());
        let [before, after] = if is_removed { [&text, ""] } else { ["", &text] };
        let mut diff = Diff::default();
        diff.add("", before, after, Instant::now() + TIME_LIMIT);
        diff.cut(MAX_LINES)
    }

    /// Keeps the first lines, and counts the others.
    pub fn cut(mut self, mut lines_left: usize) -> Diff {
        for hunk in &mut self.hunks {
            self.omitted += hunk.lines.len().saturating_sub(lines_left);
            hunk.lines.truncate(lines_left);
            lines_left -= hunk.lines.len();
        }
        self.hunks.retain(|hunk| !hunk.lines.is_empty());
        self
    }

    fn add(&mut self, path: &str, before: &str, after: &str, deadline: Instant) {
        let [before, after] = [before, after].map(with_long_lines_split);
        let compared = TextDiff::configure().deadline(deadline).diff_lines(&before, &after);
        for (index, group) in compared.grouped_ops(CONTEXT_LINES).iter().enumerate() {
            // The first line names the field, so it is kept above a change that lies deep in the value.
            if index == 0 && group[0].old_range().start > 0 {
                self.push(path, ' ', before.lines().take(1).map(|line| (false, line.into())));
            }
            if index > 0 || group[0].old_range().start > 1 {
                self.push(path, '…', []);
            }
            for change in
                group.iter().flat_map(|operation| compared.iter_inline_changes_deadline(operation, Some(deadline)))
            {
                let sign = match change.tag() {
                    ChangeTag::Delete => '-',
                    ChangeTag::Insert => '+',
                    ChangeTag::Equal => ' ',
                };
                self.push(path, sign, change.iter_strings_lossy().map(|(differs, text)| (differs, text.into())));
            }
        }
    }

    fn push(&mut self, path: &str, sign: char, pieces: impl IntoIterator<Item = (bool, String)>) {
        let shown = |text: &str| printable(text.trim_end_matches('\n')).into_owned();
        let line = Line { sign, pieces: pieces.into_iter().map(|(differs, text)| (differs, shown(&text))).collect() };
        let path = printable(path);
        match self.hunks.last_mut().filter(|hunk| hunk.path == path) {
            Some(hunk) => hunk.lines.push(line),
            None => self.hunks.push(Hunk { path: path.into(), lines: vec![line] }),
        }
    }
}

/// Splits after commas first, so that the parts after an insertion are the same on both sides.
fn with_long_lines_split(text: &str) -> String {
    let mut split = String::new();
    for line in text.lines() {
        if line.len() <= MAX_LINE_BYTES {
            split.extend([line, "\n"]);
            continue;
        }
        for clause in line.split_inclusive(',') {
            for part in Vec::from_iter(clause.chars()).chunks(PART_CHARS) {
                split.extend(part.iter().chain(&['\n']));
            }
        }
    }
    split
}

/// Splits a field path into its parent and its last name. An item of a list has no name.
fn split_path(path: &str) -> (&str, Option<&str>) {
    if let Some((parent, name)) = path.strip_suffix("\"]").and_then(|rest| rest.rsplit_once("[\"")) {
        (parent, Some(name))
    } else if path.ends_with(']') {
        (path.rsplit_once('[').map_or(path, |(list, _)| list), None)
    } else {
        path.rsplit_once('.').map_or(("", Some(path)), |(parent, name)| (parent, Some(name)))
    }
}

fn entry(name: Option<&str>, value: &Value) -> String {
    yaml(&name.map_or_else(|| json!([value]), |name| json!({name: value})))
}

#[cfg(test)]
mod tests {
    use driftlog_engine::{Noise, differences};

    use super::*;

    /// Prints the diff, with `«»` around what is marked.
    fn printed(before: Value, after: Value) -> String {
        let mut text = String::new();
        for hunk in Diff::of_fields(&differences(&before, &after, Noise::Shown)).hunks {
            text += &format!("@ {}\n", hunk.path);
            for Line { sign, pieces } in hunk.lines {
                let pieces = pieces.into_iter().map(|(differs, it)| if differs { format!("«{it}»") } else { it });
                text += &format!("{sign}{}\n", String::from_iter(pieces));
            }
        }
        text
    }

    #[test]
    fn fields_stand_under_their_parent_and_the_words_that_differ_are_marked() {
        let before = json!({"data": {"a.b": "x", "size": 20}, "env": [{"name": "A"}]});
        let after = json!({"data": {"size": 0}, "env": [{"name": "A"}, {"name": "B"}]});
        assert_eq!(printed(before, after), "@ data\n-a.b: x\n-size: «20»\n+size: «0»\n@ env\n+- name: B\n");
    }

    #[test]
    fn of_a_long_text_only_the_lines_around_the_change_are_shown() {
        let file = |port: u32| String::from_iter((0..40).map(|n| format!("line {}\n", if n == 20 { port } else { n })));
        let expected = "@ data\n conf: |\n…\n   line 17\n   line 18\n   line 19\n-  line «80»\n+  line «8080»\n   line 21\n   \
                        line 22\n   line 23\n";
        assert_eq!(printed(json!({"data": {"conf": file(80)}}), json!({"data": {"conf": file(8080)}})), expected);
    }

    #[test]
    fn a_change_deep_in_one_long_line_is_shown() {
        let minified =
            |port: u32| json!(Vec::from_iter((0..2000).map(|n| if n == 1500 { port } else { n }))).to_string();
        let diff = printed(json!({"conf": minified(80)}), json!({"conf": minified(8080)}));
        assert!(diff.contains("\n 1499,\n-«80,»\n+«8080,»\n") && diff.len() < 200, "{diff}");
    }

    #[test]
    fn a_long_diff_is_cut_and_says_by_how_much() {
        let added = json!({"list": Vec::from_iter(0..MAX_LINES + 9)});
        let diff = Diff::of_fields(&differences(&json!({}), &added, Noise::Shown));
        assert_eq!((diff.hunks[0].lines.len(), diff.omitted), (MAX_LINES, 10));
    }
}
