//! Renders a page as HTML, with the classes of `page.css`. maud escapes every value.

use maud::{Markup, html};

use super::{Block, Page, lines};

pub const STYLE: &str = include_str!("page.css");

pub fn render(page: &Page) -> Markup {
    html! {
        @for block in &page.blocks {
            @match block {
                Block::Heading { text } => h2 { (text) },
                Block::Prose { text } => p { (text) },
                Block::Blank => div.blank {},
                Block::Field { label, text, .. } => div.field { span.label { (label) } span.text { (text) } },
                Block::Changes { changes } => div.changes {
                    @for (sign, text) in lines(changes) { div data-sign=(sign) { (sign) " " (text) } }
                },
                Block::Table { columns, rows } => table {
                    thead { tr { @for column in columns { th { (column) } } } }
                    tbody { @for row in rows { tr { @for cell in row { td { (cell) } } } } }
                },
                Block::Listing { title, text } => details { summary { (title) } pre { (text) } },
            }
        }
    }
}
