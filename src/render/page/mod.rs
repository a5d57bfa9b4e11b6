//! A document that can be shown in a terminal, in the timeline, as HTML or as Markdown.
//!
//! All text is made printable as it is added. Each renderer then escapes it for its own medium.

pub mod explanation;
pub mod html;
pub mod markdown;
pub mod object;
pub mod views;

use std::fmt::Display;

use driftlog_engine::{FieldChange, ObjectKey, Time};
use serde::Serialize;

use super::changes::{self, Length};
use super::lanes::lane_id;
use super::terminal::{self, FIELD_DETAIL_INDENT, Screen, Table};
use super::text::printable;

#[derive(Default, Serialize)]
pub struct Page {
    blocks: Vec<Block>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Block {
    Heading {
        text: String,
    },
    Prose {
        text: String,
    },
    Blank,
    Field {
        label: String,
        text: String,
        link: Option<Link>,
    },
    Changes {
        #[serde(serialize_with = "as_lines")]
        changes: Vec<FieldChange>,
    },
    Table {
        columns: Vec<String>,
        rows: Vec<Vec<String>>,
    },
    /// Preformatted text, such as an object's YAML. HTML shows it collapsed.
    Listing {
        title: String,
        text: String,
    },
}

/// A link to one object at one moment of the timeline.
#[derive(Serialize)]
struct Link {
    object: String,
    at: i64,
}

/// Makes each line printable, and keeps the line breaks.
fn printable_lines(text: impl Display) -> String {
    text.to_string().lines().map(printable).collect::<Vec<_>>().join("\n")
}

/// Returns the sign and the full text of each change.
fn lines(all: &[FieldChange]) -> impl Iterator<Item = (char, String)> {
    all.iter().map(|change| changes::line(change, Length::Full)).map(|(sign, text)| (sign, printable_lines(text)))
}

fn as_lines<S: serde::Serializer>(changes: &[FieldChange], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(lines(changes))
}

impl Page {
    pub fn heading(&mut self, text: impl Display) {
        self.blocks.push(Block::Heading { text: printable(&text.to_string()).into() });
    }

    pub fn prose(&mut self, text: impl Display) {
        self.blocks.push(Block::Prose { text: printable_lines(text) });
    }

    pub fn blank(&mut self) {
        self.blocks.push(Block::Blank);
    }

    pub fn field(&mut self, label: &str, text: impl Display) {
        self.blocks.push(Block::Field { label: label.into(), text: printable_lines(text), link: None });
    }

    /// Turns the last field into a link to an object. Only the timeline shows links.
    pub fn link(&mut self, key: &ObjectKey, at: Time) {
        if let Some(Block::Field { link, .. }) = self.blocks.last_mut() {
            *link = Some(Link { object: lane_id(key), at: at.micros() });
        }
    }

    pub fn changes(&mut self, changes: &[FieldChange]) {
        if !changes.is_empty() {
            self.blocks.push(Block::Changes { changes: changes.into() });
        }
    }

    pub fn table(&mut self, columns: impl IntoIterator<Item = impl Display>, rows: impl Iterator<Item = Vec<String>>) {
        self.blocks.push(Block::Table {
            columns: columns.into_iter().map(printable_lines).collect(),
            rows: rows.map(|row| row.iter().map(|cell| printable(cell).into()).collect()).collect(),
        });
    }

    pub fn listing(&mut self, title: impl Display, text: &str) {
        self.blocks.push(Block::Listing { title: printable_lines(title), text: printable_lines(text) });
    }

    pub fn append(&mut self, other: Page) {
        self.blocks.extend(other.blocks);
    }

    pub fn print(&self, screen: &mut Screen) {
        for block in &self.blocks {
            match block {
                Block::Heading { text } => screen.heading(text),
                Block::Prose { text } => screen.prose(text),
                Block::Blank => screen.blank(),
                Block::Field { label, text, .. } => screen.field(label, text),
                Block::Changes { changes } => {
                    terminal::changes::print(screen, FIELD_DETAIL_INDENT, changes, Length::Brief)
                }
                Block::Table { columns, rows } => {
                    let mut table = Table::new(columns);
                    for row in rows {
                        table.row(row);
                    }
                    table.print(screen);
                }
                Block::Listing { title, text } => {
                    screen.heading(title);
                    screen.lines(text);
                }
            }
        }
    }
}
