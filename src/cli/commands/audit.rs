use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result};
use driftlog_engine::{CommandState, Name, ObjectKey, Remedy, Time};
use driftlog_replay::{KindName, Report, Scan};

use super::{check_rule, one_of, period};
use crate::cli::global_args::GlobalArgs;
use crate::cli::source::Source;
use crate::cli::time_arg;
use crate::render::terminal::decisions::{self, is_next};
use crate::render::terminal::{Screen, printable, shapes, tell, warn};

#[derive(clap::Args)]
pub struct Args {
    /// Only this rule's
    #[arg(long)]
    rule: Option<String>,
    /// Only those with this target or subject: NAME, KIND/NAME or KIND/NAMESPACE/NAME
    #[arg(long)]
    object: Option<String>,
    /// Only those whose target or subject is in this namespace
    #[arg(short, long)]
    namespace: Option<String>,
    /// Only those in this state. Repeatable
    #[arg(long = "state", value_name = "STATE", value_delimiter = ',', value_parser = one_of(CommandState::ALL, CommandState::as_str))]
    states: Vec<CommandState>,
    /// Only those decided, reviewed or sent from this time on
    #[arg(long, value_name = "TIME", value_parser = time_arg::past, allow_hyphen_values = true)]
    since: Option<Time>,
    /// As things stood at this time
    #[arg(long, visible_alias = "at", value_name = "TIME", value_parser = time_arg::past, allow_hyphen_values = true)]
    until: Option<Time>,
    /// Copy the period from --since to --until into a new folder, which `verify` can check anywhere
    #[arg(long, value_name = "DIR", conflicts_with_all = ["rule", "object", "namespace", "states"])]
    export: Option<PathBuf>,
    /// How to print the answer
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,
    #[command(flatten)]
    source: Source,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
    Csv,
}

impl Args {
    pub fn run(self, place: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        let past = self.source.open(place)?;
        if let Some(target) = &self.export {
            let store = past.store().context("only a store has recorded decisions to export")?;
            return period::export(
                store,
                [self.since, self.until],
                target,
                matches!(self.output, Format::Json),
                screen,
            );
        }
        let scan = Scan::default().until(self.until).with_expired().kinds(|_| false);
        let (report, reached) = Report::of(&past.recording, scan)?;
        check_rule(
            self.rule.as_deref(),
            &reached.state,
            report.remedies().iter().any(|it| Some(it.rule.as_str()) == self.rule.as_deref()),
        )?;
        let mut warnings = past.warn_of(&reached, |_| false);
        let is_cut = past.store().and_then(|store| store.expired().ok()?).is_some_and(|expired| expired.audit_from > 1);
        if let Some(first) = reached.first.filter(|first| is_cut && self.since.is_none_or(|since| since < *first)) {
            warnings.push(format!("decisions before {} have expired", first.whole_seconds()));
            warnings.last().into_iter().for_each(warn);
        }
        let steps = report.remedies().into_iter().flat_map(decisions::steps);
        let steps: Vec<_> = steps.filter(|(remedy, index)| self.asks_for(remedy, *index)).collect();
        match self.output {
            Format::Table if steps.is_empty() => tell("No commands."),
            Format::Table => decisions::print_commands(screen, &steps),
            Format::Csv => {
                screen.line(csv_line(COLUMNS.map(String::from))?);
                steps
                    .iter()
                    .try_for_each(|(remedy, index)| csv_line(cells(remedy, *index)).map(|line| screen.line(line)))?;
            }
            Format::Json => {
                let cited: HashSet<_> = steps.iter().filter_map(|(remedy, _)| remedy.finding.as_ref()).collect();
                let findings: Vec<_> =
                    report.findings().into_iter().filter(|found| cited.contains(&found.id)).collect();
                let commands = steps.iter().map(|(remedy, index)| shapes::command(remedy, *index)).collect();
                let report = shapes::report([reached.events, reached.objects], &findings, commands, &reached.skipped);
                screen.json(&shapes::with(report, shapes::context(&reached, &warnings)))?;
            }
        }
        Ok(())
    }

    fn asks_for(&self, remedy: &Remedy, index: usize) -> bool {
        let command = &remedy.commands[index];
        let is_about = |key: &&ObjectKey| {
            self.namespace.as_ref().is_none_or(|namespace| key.namespace == namespace)
                && self.object.as_ref().is_none_or(|object| names(object, key))
        };
        let sends = command.attempts.iter().map(|attempt| attempt.at);
        let latest = sends.chain(remedy.review.as_ref().map(|review| review.at)).fold(remedy.decided_at, Time::max);
        self.rule.as_ref().is_none_or(|rule| remedy.rule == rule)
            && (self.states.is_empty() || self.states.contains(&command.state))
            && self.since.is_none_or(|since| latest >= since)
            && [&command.target.key, &remedy.subject.key].iter().any(is_about)
    }
}

/// `a/b` is a kind and a name, or else a namespace and a name.
fn names(text: &str, key: &ObjectKey) -> bool {
    let is_path = |path: &str| key.name == path || key.path() == path;
    is_path(text)
        || text.split_once(['/', ' ']).is_some_and(|(kind, path)| KindName::new(kind).fits(&key.kind) && is_path(path))
}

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

fn cells(remedy: &Remedy, index: usize) -> [String; COLUMNS.len()] {
    fn or_empty(value: Option<impl ToString>) -> String {
        value.map(|value| value.to_string()).unwrap_or_default()
    }
    let (command, review) = (&remedy.commands[index], remedy.review.as_ref());
    let (target, last) = (&command.target, command.attempts.last());
    let answer = last.and_then(|attempt| attempt.answer.as_ref());
    [
        remedy.command_id(index),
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
        or_empty(command.subresource.as_ref().map(Name::as_str)),
        remedy.summary.clone(),
        or_empty(remedy.hold.as_ref().filter(|_| is_next(remedy, index)).map(|hold| hold.guard)),
        or_empty(review.map(|review| if review.approved { "approved" } else { "rejected" })),
        or_empty(review.map(|review| &review.by.name)),
        or_empty(review.map(|review| review.by.authenticated)),
        or_empty(review.map(|review| &review.reason)),
        command.attempts.len().to_string(),
        or_empty(last.map(|attempt| attempt.at)),
        or_empty(answer.and_then(|answer| answer.code)),
        or_empty(answer.and_then(|answer| answer.audit_id.as_ref())),
        or_empty(answer.map(|answer| &answer.message)),
        command.body.to_string(),
    ]
}

/// Every cell is quoted, since some spreadsheets split on semicolons, and one that would be run gets an apostrophe.
fn csv_line(cells: impl IntoIterator<Item = String>) -> Result<String> {
    let as_text = |cell: String| {
        let cell = printable(&cell);
        let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        if is_formula { format!("'{cell}") } else { cell.into() }
    };
    let mut writer = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(Vec::new());
    writer.write_record(cells.into_iter().map(as_text))?;
    Ok(String::from_utf8(writer.into_inner()?)?.trim_end_matches('\n').into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_that_a_spreadsheet_would_run_stays_text() {
        let cells = ["=1+1", " @SUM(A1)", "\t-2", "a;=b", "two\nlines \"quoted\""].map(String::from);
        assert_eq!(csv_line(cells).unwrap(), r#""'=1+1","' @SUM(A1)","' -2","a;=b","two lines ""quoted""""#);
    }
}
