//! Prints changed fields, one on each line, coloured like a diff.

use driftlog_engine::FieldChange;

use super::{Screen, Tone};
use crate::render::changes::{Length, line};

/// Prints the first `most` changes, and how many more there are.
pub fn print_first(screen: &mut Screen, indent: usize, changes: &[FieldChange], length: Length, most: usize) {
    let (listed, rest) = changes.split_at(changes.len().min(most));
    print(screen, indent, listed, length);
    if !rest.is_empty() {
        screen.indented(indent, format_args!("and {} more", rest.len()));
    }
}

pub fn print(screen: &mut Screen, indent: usize, changes: &[FieldChange], length: Length) {
    for change in changes {
        let (sign, text) = line(change, length);
        let tone = match sign {
            '+' => Tone::Good,
            '-' => Tone::Bad,
            _ => Tone::Warning,
        };
        screen.hanging(&format!("{:indent$}{sign} ", ""), tone, text);
    }
}
