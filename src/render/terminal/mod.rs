//! All that is printed. Text from objects passes through [`printable`], so it can never steer a terminal.

pub mod changes;
pub mod decisions;
pub mod health;
mod screen;
pub mod shapes;
pub mod summary;
mod table;
mod text;

use std::fmt::Display;
use std::io::Write;

pub use screen::{Screen, Tone, json_lines, wants_colour};
pub use table::{Cell, Table};
pub use text::{age, bytes, count, plain, printable, quoted};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    #[value(aliases = ["text", "wide"])]
    Table,
    Json,
}

#[derive(clap::Args)]
pub struct Output {
    /// How to print the answer
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,
}

impl Output {
    pub fn is_json(&self) -> bool {
        self.output == Format::Json
    }
}

/// One line on standard error. With that closed there is no one left to tell.
pub fn tell(text: impl Display) {
    _ = writeln!(std::io::stderr(), "{}", printable(&text.to_string()));
}

pub fn warn(text: impl Display) {
    tell(format_args!("warning: {text}"));
}

/// This program as the user called it, for commands to paste: after `cargo run` it is not on the PATH.
pub fn program() -> String {
    std::env::args_os().next().map_or("driftlog".into(), |name| quoted(&name.to_string_lossy()))
}
