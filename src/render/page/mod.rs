//! A document that can be shown in a terminal, in the timeline, as HTML or as Markdown.
//!
//! All text is made printable as it is added. Each renderer then escapes it for its own medium.

pub mod explanation;
pub mod html;
pub mod markdown;
pub mod object;
pub mod remedy;
pub mod views;
pub mod why;

use std::fmt::Display;

use driftlog_engine::{FieldChange, ObjectKey, Time};
use serde::Serialize;
use serde_json::json;

use super::changes::{self, Length};
use super::diff::Diff;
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
        #[serde(flatten, serialize_with = "as_lines_and_diff")]
        changes: Vec<FieldChange>,
    },
    Table {
        columns: Vec<String>,
        rows: Vec<Vec<String>>,
        /// The object that each row is about.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        links: Vec<Option<Link>>,
    },
    /// Preformatted text, such as an object's YAML.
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

impl Link {
    fn new(key: &ObjectKey, at: Time) -> Link {
        Link { object: lane_id(key), at: at.micros() }
    }
}

/// Makes each line printable, and keeps the line breaks.
fn printable_lines(text: impl Display) -> String {
    text.to_string().lines().map(printable).collect::<Vec<_>>().join("\n")
}

/// Returns the sign and the full text of each change.
fn lines(all: &[FieldChange]) -> impl Iterator<Item = (char, String)> {
    all.iter().map(|change| changes::line(change, Length::Full)).map(|(sign, text)| (sign, printable_lines(text)))
}

fn as_lines_and_diff<S: serde::Serializer>(changes: &[FieldChange], serializer: S) -> Result<S::Ok, S::Error> {
    json!({"changes": Vec::from_iter(lines(changes)), "diff": Diff::of_fields(changes)}).serialize(serializer)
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

    /// Adds a field for each line. Only the first has the label.
    pub fn fields(&mut self, label: &str, lines: impl IntoIterator<Item = impl Display>) {
        for (index, line) in lines.into_iter().enumerate() {
            self.field(if index == 0 { label } else { "" }, line);
        }
    }

    /// Turns the last field into a link to an object. Only the timeline shows links.
    pub fn link(&mut self, key: &ObjectKey, at: Time) {
        if let Some(Block::Field { link, .. }) = self.blocks.last_mut() {
            *link = Some(Link::new(key, at));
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
            links: Vec::new(),
        });
    }

    /// A table in which each row may be about an object at the moment `at`.
    pub fn linked_table(
        &mut self,
        columns: impl IntoIterator<Item = impl Display>,
        rows: impl Iterator<Item = (Option<ObjectKey>, Vec<String>)>,
        at: Time,
    ) {
        let (objects, rows): (Vec<_>, Vec<_>) = rows.unzip();
        self.table(columns, rows.into_iter());
        if let Some(Block::Table { links, .. }) = self.blocks.last_mut() {
            *links = objects.iter().map(|key| Some(Link::new(key.as_ref()?, at))).collect();
        }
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
                Block::Table { columns, rows, .. } => {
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
