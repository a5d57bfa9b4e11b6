//! A page as GitHub-flavoured Markdown.

use super::{Block, Page, lines};

pub fn render(title: &str, page: &Page) -> String {
    let mut out = format!("# {}\n", escaped(title));
    let mut was_field = false;
    for block in &page.blocks {
        let text = match block {
            Block::Heading { text } => format!("## {}", escaped(text)),
            Block::Prose { text } => escaped(text),
            Block::Blank => continue,
            Block::Field { label, text, .. } if label.is_empty() && was_field => format!("  - {}", escaped(text)),
            Block::Field { label, text, .. } if label.is_empty() => format!("- {}", escaped(text)),
            Block::Field { label, text, .. } => format!("- **{label}:** {}", escaped(text)),
            Block::Changes { changes } => fenced(
                "diff",
                &lines(changes).map(|(sign, text)| format!("{sign} {text}")).collect::<Vec<_>>().join("\n"),
            ),
            Block::Table { columns, rows } => {
                let row = |cells: &Vec<String>| {
                    cells.iter().map(|cell| format!("| {} ", escaped(cell))).collect::<String>() + "|"
                };
                let head = [row(columns), "|---".repeat(columns.len()) + "|"];
                head.into_iter().chain(rows.iter().map(row)).collect::<Vec<_>>().join("\n")
            }
            Block::Listing { title, text } => format!("{}:\n\n{}", escaped(title), fenced("yaml", text)),
        };
        let is_field = matches!(block, Block::Field { .. });
        out += &format!("{}{text}\n", if is_field && was_field { "" } else { "\n" });
        was_field = is_field;
    }
    out
}

/// One line in which nothing is markup, a link or a mention.
fn escaped(text: &str) -> String {
    let words = text.split_whitespace().map(|word| {
        // Renderers link these whatever is escaped; only a code span stops them.
        if word.contains("://") || word.contains("www.") || word.contains('@') {
            let ticks = "`".repeat(longest_run(word) + 1);
            let padding = if word.contains('`') { " " } else { "" };
            return format!("{ticks}{padding}{}{padding}{ticks}", word.replace('|', "\\|"));
        }
        word.chars().flat_map(|c| "\\`*_[]<>|#&~$!".contains(c).then_some('\\').into_iter().chain([c])).collect()
    });
    words.collect::<Vec<_>>().join(" ")
}

fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat(longest_run(text).max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}")
}

fn longest_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_become_markup() {
        assert_eq!(escaped("<b>x</b> | ![a](b)\n# c"), r"\<b\>x\</b\> \| \!\[a\](b) \# c");
        assert_eq!(escaped("see https://a.example/`x @team"), "see `` https://a.example/`x `` `@team`");
        assert_eq!(fenced("yaml", "```\n# out"), "````yaml\n```\n# out\n````");
    }
}
