//! Finds the place of a mistake in the text of an expression.

use std::sync::LazyLock;

use regex::Regex;

/// The parser counts lines and columns from 1. An error at the end of the input is placed just after the last token.
pub(super) fn offset_of_position(source: &str, line: isize, column: isize) -> usize {
    let from_zero = |number: isize| (number - 1).max(0) as usize;
    let lines_before = source.split_inclusive('\n').take(from_zero(line));
    let offset = lines_before.map(|line| line.chars().count()).sum::<usize>() + from_zero(column);
    offset.min(source.trim_end().chars().count())
}

/// How an identifier is used.
#[derive(PartialEq)]
pub(super) enum Role {
    Variable,
    Field,
    Function,
}

/// The offset of the first use of an identifier in a role. The syntax tree has no positions, so this scans the source.
pub(super) fn offset_of_identifier(source: &str, name: &str, role: Role) -> Option<usize> {
    // String literals and comments are matched too, so that the words in them are skipped.
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|//.*|[A-Za-z0-9_]+"#).expect("the pattern is a constant")
    });
    let role_of = |token: &regex::Match| {
        if source[token.end()..].trim_start().starts_with('(') {
            Role::Function
        } else if source[..token.start()].trim_end().trim_end_matches('?').ends_with('.') {
            Role::Field
        } else {
            Role::Variable
        }
    };
    let token = TOKEN.find_iter(source).find(|token| token.as_str() == name && role_of(token) == role)?;
    Some(source[..token.start()].chars().count())
}

/// The offset of the first string literal with this value, if it is written without escapes.
pub(super) fn offset_of_literal(source: &str, value: &str) -> Option<usize> {
    let start = ['\'', '"'].into_iter().filter_map(|quote| source.find(&format!("{quote}{value}{quote}"))).min()?;
    Some(source[..start].chars().count())
}
