//! Prints changed fields, one on each line, coloured like a diff.

use driftlog_engine::FieldChange;

use super::{Screen, Tone};
use crate::render::changes::{Length, line};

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
