//! The corrective commands as CSV, for `audit -o csv`.

use anyhow::Result;
use csv::{QuoteStyle, WriterBuilder};

use crate::render::decisions::Step;
use crate::render::text::printable;

const COLUMNS: [&str; 24] = [
    "id",
    "decidedAt",
    "rule",
    "finding",
    "state",
    "verb",
    "apiVersion",
    "kind",
    "namespace",
    "name",
    "uid",
    "subresource",
    "summary",
    "heldBy",
    "review",
    "reviewer",
    "reviewerAuthenticated",
    "reason",
    "attempts",
    "lastSentAt",
    "code",
    "auditId",
    "answer",
    "body",
];

/// Returns the header, and one line for each command.
pub fn commands(steps: &[Step]) -> Result<String> {
    let header = COLUMNS.map(String::from);
    to_csv([header].into_iter().chain(steps.iter().copied().map(cells)))
}

fn cells(step: Step) -> [String; COLUMNS.len()] {
    fn or_empty(value: Option<impl ToString>) -> String {
        value.map(|value| value.to_string()).unwrap_or_default()
    }

    let remedy = step.remedy;
    let review = remedy.review.as_ref();
    let command = step.command();
    let target = &command.target;
    let last_attempt = command.attempts.last();
    let answer = last_attempt.and_then(|attempt| attempt.answer.as_ref());
    [
        step.id(),
        remedy.decided_at.to_string(),
        remedy.rule.to_string(),
        or_empty(remedy.finding.as_ref()),
        command.state.to_string(),
        command.verb.to_string(),
        target.api_version.to_string(),
        target.key.kind.name.to_string(),
        target.key.namespace.to_string(),
        target.key.name.to_string(),
        target.uid.to_string(),
        or_empty(command.subresource.as_ref()),
        remedy.summary.clone(),
        or_empty(step.hold().map(|hold| hold.guard)),
        or_empty(review.map(|review| if review.approved { "approved" } else { "rejected" })),
        or_empty(review.map(|review| &review.by.name)),
        or_empty(review.map(|review| review.by.authenticated)),
        or_empty(review.map(|review| &review.reason)),
        command.attempts.len().to_string(),
        or_empty(last_attempt.map(|attempt| attempt.at)),
        or_empty(answer.and_then(|answer| answer.code)),
        or_empty(answer.and_then(|answer| answer.audit_id.as_ref())),
        or_empty(answer.map(|answer| &answer.message)),
        command.body.to_string(),
    ]
}

/// Quotes every cell, because some spreadsheets also split on semicolons.
fn to_csv<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> Result<String> {
    let mut writer = WriterBuilder::new().quote_style(QuoteStyle::Always).from_writer(Vec::new());
    for row in rows {
        writer.write_record(row.iter().map(|cell| as_text(cell)))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// Puts an apostrophe before a cell that a spreadsheet would otherwise run as a formula.
fn as_text(cell: &str) -> String {
    let cell = printable(cell);
    let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula { format!("'{cell}") } else { cell.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_that_a_spreadsheet_would_run_stays_text() {
        let cells = ["=1+1", " @SUM(A1)", "\t-2", "a;=b", "two\nlines \"quoted\""].map(String::from);
        assert_eq!(to_csv([cells]).unwrap().trim_end(), r#""'=1+1","' @SUM(A1)","' -2","a;=b","two lines ""quoted""""#);
    }
}
