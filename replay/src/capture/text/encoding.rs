//! Undoes what saving and pasting do to text: UTF-16, byte order marks and no-break spaces.
//!
//! The configuration and rule files are read with these functions too.

use std::borrow::Cow;
use std::io::Read;
use std::sync::LazyLock;

use regex::{Captures, Regex};

pub(crate) const NO_BREAK_SPACE: &str = "\u{a0}";

/// Matches the start of a YAML line: its indentation, list dashes and key.
static STRUCTURE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"^(?<indent>[ \xA0]*)(?<dashes>(?:-[ \xA0]+)*)(?<key>["']?[\w./-]+["']?:(?:[ \xA0]|$))?"#)
});
static BLOCK_SCALAR_HEADER: LazyLock<Regex> = LazyLock::new(|| pattern(r"[:-] +[|>][-+0-9]* *(#.*)?$"));
static INDENTATION: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^[ \xA0]+"));

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant")
}

/// Converts UTF-16 with a byte order mark to UTF-8, and passes any other bytes through. It removes the mark.
pub fn decode_text(bytes: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(bytes)
}

/// Restores the spaces that a web page or a chat turned into no-break spaces, which YAML does not treat as whitespace.
///
/// YAML that has no-break spaces only within its values comes back unchanged.
///
/// ```
/// use driftlog_replay::restore_yaml_spaces;
///
/// assert_eq!(restore_yaml_spaces("a:\n\u{a0} b: 1\u{a0}km\n"), "a:\n  b: 1\u{a0}km\n");
/// ```
pub fn restore_yaml_spaces(yaml: &str) -> Cow<'_, str> {
    if !yaml.contains(NO_BREAK_SPACE) {
        return yaml.into();
    }
    match replaced_spaces(yaml) {
        Replaced::None => yaml.into(),
        Replaced::Indentation => {
            INDENTATION.replace_all(yaml, |indent: &Captures| indent[0].replace(NO_BREAK_SPACE, " "))
        }
        Replaced::All => yaml.replace(NO_BREAK_SPACE, " ").into(),
    }
}

/// Which of a document's spaces have become no-break spaces.
enum Replaced {
    None,
    Indentation,
    All,
}

fn replaced_spaces(yaml: &str) -> Replaced {
    let mut replaced = Replaced::None;
    let mut block_scalar_indent = None;
    for line in yaml.lines().filter(|line| !line.trim_ascii().is_empty()) {
        let plain_indent = line.len() - line.trim_start_matches(' ').len();
        if block_scalar_indent.is_some_and(|indent| plain_indent >= indent) {
            continue;
        }
        let Some(structure) = STRUCTURE.captures(line) else { continue };
        let indent = &structure["indent"];
        let after_indent = &structure[0][indent.len()..];
        if after_indent.contains(NO_BREAK_SPACE) {
            return Replaced::All;
        }
        // A wrapped value continues on a line that has no key and is indented by at least two spaces.
        let may_continue_a_value = after_indent.is_empty() && plain_indent >= 2;
        if indent.contains(NO_BREAK_SPACE) && !may_continue_a_value {
            replaced = Replaced::Indentation;
        }
        let parent_column = structure.name("key").map_or(indent.len(), |key| key.start());
        block_scalar_indent = BLOCK_SCALAR_HEADER.is_match(line).then_some(parent_column + 2);
    }
    replaced
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `~` stands for a no-break space.
    fn restored(yaml: &str) -> String {
        restore_yaml_spaces(&yaml.replace('~', NO_BREAK_SPACE)).replace(NO_BREAK_SPACE, "~")
    }

    #[test]
    fn no_break_spaces_that_stand_for_plain_ones_are_restored() {
        for (pasted, expected) in [
            ("a:\n~~b: 1~km\n", "a:\n  b: 1~km\n"),
            ("a:\n~ b:\n~ ~ - c\n", "a:\n  b:\n    - c\n"),
            ("a:\n  b:\n  ~~c: 1\n", "a:\n  b:\n    c: 1\n"),
            ("when: >\n ~true\n", "when: >\n  true\n"),
            ("- a: |\n    text\n ~b: 1\n", "- a: |\n    text\n  b: 1\n"),
            ("a:~{b:~1}\nc:\n-~d~e\n", "a: {b: 1}\nc:\n- d e\n"),
        ] {
            assert_eq!(restored(pasted), expected);
        }
    }

    #[test]
    fn no_break_spaces_within_values_stay() {
        for yaml in
            ["a: 1~km\n", "a: ~b\n", "a: |\n  ~~b:~c\n\n  -~d\ne: f\n", "a:\n- |-\n  ~b: c\n", "a: long\n  ~text\n"]
        {
            assert_eq!(restored(yaml), yaml);
        }
    }
}
