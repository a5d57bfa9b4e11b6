//! Renders a page as HTML, with the classes of `page.css`. maud escapes every value.

use maud::{Markup, html};

use super::{Block, Page};
use crate::render::diff::Diff;

pub const THEME: &str = include_str!("theme.css");
pub const STYLE: &str = include_str!("page.css");
/// A cell of up to this many bytes, such as a time or an id, is never broken across lines.
const MAX_UNBROKEN: usize = 20;

pub fn render(page: &Page) -> Markup {
    html! {
        @for block in &page.blocks {
            @match block {
                Block::Heading { text } => h2 { (text) },
                Block::Prose { text } => p { (text) },
                Block::Blank => div.blank {},
                Block::Field { label, text, .. } => div.field { span.label { (label) } span.text { (text) } },
                Block::Changes { changes } => (diff(&Diff::of_fields(changes))),
                Block::Table { columns, rows, .. } => table {
                    thead { tr { @for column in columns { th { (column) } } } }
                    tbody {
                        @for row in rows { tr { @for cell in row { td.short[cell.len() <= MAX_UNBROKEN] { (cell) } } } }
                    }
                },
                // A browser prints nothing of an element that is closed.
                Block::Listing { title, text } => details open { summary { (title) } pre { (text) } },
            }
        }
    }
}

fn diff(diff: &Diff) -> Markup {
    html! {
        div.diff {
            @for hunk in &diff.hunks {
                @if !hunk.path.is_empty() { div.path { (hunk.path) } }
                @for line in &hunk.lines {
                    div.line data-sign=(line.sign) {
                        span.sign { (line.sign) }
                        span {
                            @for (differs, text) in &line.pieces { @if *differs { mark { (text) } } @else { (text) } }
                        }
                    }
                }
            }
            @if diff.omitted > 0 { div.path { (diff.omitted) " more lines are left out." } }
        }
    }
}
