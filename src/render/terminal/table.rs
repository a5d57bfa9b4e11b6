//! Aligned columns, with room for a few sentences under each row.

use std::fmt::Display;

use textwrap::core::display_width;

use super::{Screen, Tone, printable};

const GAP: usize = 3;
/// A longer cell pushes its own row aside instead of widening every row.
const WIDEST_COLUMN: usize = 80;
const NOTE_INDENT: usize = 4;

pub struct Cell {
    text: String,
    tone: Tone,
}

impl Cell {
    pub fn toned(tone: Tone, text: impl Display) -> Cell {
        Cell { text: printable(&text.to_string()).into(), tone }
    }
}

impl<T: Display> From<T> for Cell {
    fn from(text: T) -> Cell {
        Cell::toned(Tone::Plain, text)
    }
}

#[derive(Default)]
pub struct Table {
    rows: Vec<(Vec<Cell>, Vec<String>)>,
}

impl Table {
    pub fn new(header: impl IntoIterator<Item = impl Display>) -> Table {
        let mut table = Table::default();
        table.row(header.into_iter().map(|name| Cell::toned(Tone::Strong, name)));
        table
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Into<Cell>>) {
        self.rows.push((cells.into_iter().map(Into::into).collect(), Vec::new()));
    }

    /// Adds a sentence under the last row.
    pub fn note(&mut self, text: impl Display) {
        if let Some((_, notes)) = self.rows.last_mut() {
            notes.push(text.to_string());
        }
    }

    pub fn print(&self, screen: &mut Screen) {
        let mut widths = Vec::new();
        for (cells, _) in &self.rows {
            widths.resize(widths.len().max(cells.len()), 0);
            for (width, cell) in widths.iter_mut().zip(cells) {
                *width = display_width(&cell.text).min(WIDEST_COLUMN).max(*width);
            }
        }
        for (cells, notes) in &self.rows {
            let padded = cells.iter().zip(&widths).map(|(cell, width)| {
                screen.paint(cell.tone, &cell.text) + &" ".repeat(width.saturating_sub(display_width(&cell.text)) + GAP)
            });
            let line: String = padded.collect();
            screen.emit(line.trim_end());
            notes.iter().for_each(|note| screen.indented(NOTE_INDENT, note));
        }
    }
}
