//! `report`: writes one finding, or one period, as a document.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use driftlog_replay::{Chart, explain};
use tempfile::TempDir;

use crate::analysis::{Filter, Moment, Source};
use crate::cli::args::{NamespaceFilter, Period};
use crate::cli::global_args::GlobalArgs;
use crate::cli::recording::{OpenRecording, RecordingArgs};
use crate::cli::stores;
use crate::export::private_file;
use crate::render::lanes::{Focus, Range, Ranges};
use crate::render::report::{Basis, Format, IncidentReport};
use crate::render::terminal::{Screen, inform};

#[derive(clap::Args)]
pub struct Args {
    /// The id of a finding or a corrective command [default: report on a period]
    #[arg(conflicts_with_all = ["since", "until", "namespace"])]
    id: Option<String>,
    #[command(flatten)]
    period: Period,
    #[command(flatten)]
    namespace: NamespaceFilter,
    /// The output format
    #[arg(short, long, value_enum, default_value = "html")]
    output: Format,
    /// The file to write, readable only by you [default: standard output; for HTML on a terminal, driftlog-report.html]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    recording: RecordingArgs,
}

impl Args {
    pub fn run(self, global: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        let opened = self.recording.open(global)?;
        // Only captures need a folder, so a report on a store works where none can be made.
        let scratch = opened.captures().map(|_| stores::temporary_folder()).transpose()?;
        let source = Arc::new(opened.as_source(scratch.as_ref().map_or(Path::new(""), TempDir::path))?);
        let report = match &self.id {
            Some(id) => of_id(id, &source, &opened)?,
            None => {
                let (chart, warnings) = self.read_chart(&source, &opened)?;
                let basis = Basis { source: &source, chart: &chart, warnings: &warnings };
                IncidentReport::of_range(basis, self.range(&chart)?, &Filter::new(self.namespace.name(), None, ""))?
            }
        };
        let text = report.render(self.output);

        match self.output_file() {
            Some(path) => {
                private_file::write(&path, &text)?;
                inform(format_args!("Wrote {}.", path.display()));
            }
            None => screen.lines(&text),
        }
        Ok(())
    }

    /// The file to write in place of standard output.
    pub fn output_file(&self) -> Option<PathBuf> {
        let is_html_on_terminal = matches!(self.output, Format::Html) && std::io::stdout().is_terminal();
        self.out.clone().or(is_html_on_terminal.then(|| "driftlog-report.html".into()))
    }

    /// Also returns the warnings about what could not be read.
    fn read_chart(&self, source: &Arc<Source>, opened: &OpenRecording) -> Result<(Chart, Vec<String>)> {
        let mut chart = match self.period.since {
            Some(since) => Chart::after(&source.recording, since)?,
            None => Chart::default(),
        };
        let mut result = chart.extend(&source.recording, self.period.until)?;
        // A period before the recording is drawn from what the first state proves about it.
        if let Some(until) = self.period.until.filter(|_| chart.span().is_none()) {
            result = chart.extend(&source.recording, Moment::read(source, until, None)?.inferred_from)?;
        }
        let mut warnings = source.warnings.clone();
        warnings.extend(opened.warnings(&result, |_| true));
        Ok((chart, warnings))
    }

    fn range(&self, chart: &Chart) -> Result<Range> {
        let Ranges { whole, initial, .. } = Ranges::of(chart).context("nothing was recorded by then")?;
        let to = self.period.until.unwrap_or(initial.to);
        ensure!(to >= whole.from, "nothing was recorded by then, and no object is older than {}", whole.from);
        let from = self.period.since.unwrap_or(if initial.from < to { initial.from } else { whole.from });
        ensure!(from < to, "the period is empty: it begins at {from} and ends at {to}");
        Ok(Range { from, to })
    }
}

fn of_id(id: &str, source: &Arc<Source>, opened: &OpenRecording) -> Result<IncidentReport> {
    let (explained, mut result) = explain(&source.recording, id)?;
    let end = result.last.context("nothing has been recorded yet")?;
    let mut chart = Focus::chart_for(&explained, &source.recording, end)?;
    let mut damage = chart.extend(&source.recording, None)?.damage;
    damage.retain(|damage| !result.damage.contains(damage));
    result.damage.append(&mut damage);

    let mut warnings = source.warnings.clone();
    warnings.extend(opened.warnings(&result, |_| true));
    Ok(IncidentReport::of_explanation(Basis { source, chart: &chart, warnings: &warnings }, &explained, &result))
}
