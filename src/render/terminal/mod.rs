//! Prints to standard output and standard error.
//!
//! All text passes through [`printable`] on its way out, so that the content of an object cannot control the terminal.

pub mod alerts;
pub mod captures;
pub mod changes;
pub mod decisions;
pub mod health;
mod screen;
mod table;
pub mod why;

use std::fmt::Display;
use std::io::Write;

pub use screen::{FIELD_DETAIL_INDENT, Screen, Terminal, Tone, json_lines, wants_colour};
pub use table::{Cell, Table};

use super::text::{printable, shell_quoted};

/// Prints one line on standard error. A failure is ignored, since there is nowhere left to report it.
pub fn inform(text: impl Display) {
    _ = writeln!(std::io::stderr(), "{}", printable(&text.to_string()));
}

pub fn warn(text: impl Display) {
    inform(format_args!("warning: {text}"));
}

/// Returns this program as the user called it, for lines to paste into a shell. It may not be on the PATH.
pub fn program() -> String {
    std::env::args_os().next().map_or("driftlog".into(), |name| shell_quoted(&name.to_string_lossy()))
}
