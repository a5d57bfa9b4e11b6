//! Prints aligned columns. Each row can have a few sentences under it.

use std::borrow::Cow;
use std::fmt::Display;

use textwrap::core::display_width;

use super::{Screen, Tone};
use crate::render::text::printable;

const COLUMN_GAP: usize = 3;
/// A longer cell shifts the rest of its own row, and does not widen the column for every row.
const MAX_COLUMN_WIDTH: usize = 80;
const NOTE_INDENT: usize = 4;

pub struct Cell {
    text: String,
    /// In columns of the terminal.
    width: usize,
    tone: Tone,
}

impl Cell {
    pub fn toned(tone: Tone, text: impl Display) -> Cell {
        let mut text = text.to_string();
        if let Cow::Owned(escaped) = printable(&text) {
            text = escaped;
        }
        let width = if text.is_ascii() { text.len() } else { display_width(&text) };
        Cell { text, width, tone }
    }
}

impl<T: Display> From<T> for Cell {
    fn from(text: T) -> Cell {
        Cell::toned(Tone::Plain, text)
    }
}

#[derive(Default)]
pub struct Table {
    rows: Vec<Row>,
}

struct Row {
    cells: Vec<Cell>,
    notes: Vec<String>,
}

impl Table {
    pub fn new(header: impl IntoIterator<Item = impl Display>) -> Table {
        let mut table = Table::default();
        table.row(header.into_iter().map(|name| Cell::toned(Tone::Strong, name)));
        table
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Into<Cell>>) {
        self.rows.push(Row { cells: cells.into_iter().map(Into::into).collect(), notes: Vec::new() });
    }

    /// Adds a sentence under the last row.
    pub fn note(&mut self, text: impl Display) {
        if let Some(row) = self.rows.last_mut() {
            row.notes.push(text.to_string());
        }
    }

    pub fn print(&self, screen: &mut Screen) {
        self.print_with_widths(screen, &mut Vec::new());
    }

    /// Continues a table that is printed in parts. `widths` holds those of the columns so far, which only grow.
    pub fn print_with_widths(&self, screen: &mut Screen, widths: &mut Vec<usize>) {
        for Row { cells, .. } in &self.rows {
            widths.resize(widths.len().max(cells.len()), 0);
            for (width, cell) in widths.iter_mut().zip(cells) {
                *width = cell.width.min(MAX_COLUMN_WIDTH).max(*width);
            }
        }

        let mut line = String::new();
        for Row { cells, notes } in &self.rows {
            line.clear();
            for (cell, width) in cells.iter().zip(&*widths) {
                line += &screen.paint(cell.tone, &cell.text);
                line.extend(std::iter::repeat_n(' ', width.saturating_sub(cell.width) + COLUMN_GAP));
            }
            screen.emit(line.trim_end());
            for note in notes {
                screen.indented(NOTE_INDENT, note);
            }
        }
    }
}
