//! Renders a page as GitHub-flavoured Markdown.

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
            Block::Changes { changes } => {
                let lines: Vec<String> = lines(changes).map(|(sign, text)| format!("{sign} {text}")).collect();
                fenced("diff", &lines.join("\n"))
            }
            Block::Table { columns, rows, .. } => table(columns, rows),
            Block::Listing { title, text } => format!("{}:\n\n{}", escaped(title), fenced("yaml", text)),
        };

        // Fields that follow each other form one list, so no blank line separates them.
        let is_field = matches!(block, Block::Field { .. });
        out += &format!("{}{text}\n", if is_field && was_field { "" } else { "\n" });
        was_field = is_field;
    }
    out
}

fn table(columns: &[String], rows: &[Vec<String>]) -> String {
    let line = |cells: &[String]| cells.iter().map(|cell| format!("| {} ", escaped(cell))).collect::<String>() + "|";
    let mut lines = vec![line(columns), "|---".repeat(columns.len()) + "|"];
    lines.extend(rows.iter().map(|row| line(row)));
    lines.join("\n")
}

/// Returns the text as one line in which nothing becomes markup, a link or a mention.
fn escaped(text: &str) -> String {
    text.split_whitespace().map(escaped_word).collect::<Vec<_>>().join(" ")
}

fn escaped_word(word: &str) -> String {
    // Renderers turn URLs and mentions into links even when they are escaped. Only a code span prevents that.
    if word.contains("://") || word.contains("www.") || word.contains('@') {
        let ticks = "`".repeat(longest_backtick_run(word) + 1);
        let padding = if word.contains('`') { " " } else { "" };
        return format!("{ticks}{padding}{}{padding}{ticks}", word.replace('|', "\\|"));
    }

    let mut escaped = String::new();
    for character in word.chars() {
        if "\\`*_[]<>|#&~$!".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// Returns a code block whose fence is longer than any run of backticks in the text, so that the text cannot end it.
fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat(longest_backtick_run(text).max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}")
}

fn longest_backtick_run(text: &str) -> usize {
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
