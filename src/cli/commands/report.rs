//! `report`: writes one finding, or one period, as a document.

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use driftlog_replay::{Chart, Recording};

use crate::cli::args::Period;
use crate::cli::global_args::GlobalArgs;
use crate::cli::recording::RecordingArgs;
use crate::cli::stores;
use crate::export::private_file;
use crate::render::lanes::{Range, Ranges};
use crate::render::report::{Format, IncidentReport};
use crate::render::terminal::{Screen, inform};

#[derive(clap::Args)]
pub struct Args {
    /// The id of a finding or a corrective command [default: report on a period]
    #[arg(conflicts_with_all = ["since", "until"])]
    id: Option<String>,
    #[command(flatten)]
    period: Period,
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
        let scratch = stores::temporary_folder()?;
        let opened = self.recording.open(global)?;
        let (store, mut warnings) = opened.as_store(scratch.path())?;
        let recording = Recording::from(store);

        let mut chart = match self.period.since {
            Some(since) => Chart::after(&recording, since)?,
            None => Chart::default(),
        };
        let result = chart.extend(&recording, self.period.until)?;
        warnings.extend(opened.warnings(&result, |_| true));

        let report = match &self.id {
            Some(id) => IncidentReport::of_id(&chart, &recording, id, &warnings)?,
            None => IncidentReport::of_range(&chart, &recording, self.range(&chart)?, &warnings)?,
        };
        let text = report.render(self.output);

        let is_html_on_terminal = matches!(self.output, Format::Html) && std::io::stdout().is_terminal();
        match self.out.or(is_html_on_terminal.then(|| "driftlog-report.html".into())) {
            Some(path) => {
                private_file::write(&path, &text)?;
                inform(format_args!("Wrote {}.", path.display()));
            }
            None => screen.lines(&text),
        }
        Ok(())
    }

    fn range(&self, chart: &Chart) -> Result<Range> {
        let default = Ranges::of(chart).context("nothing was recorded by then")?.initial;
        let from = self.period.since.unwrap_or(default.from);
        let to = self.period.until.unwrap_or(default.to);
        ensure!(from < to, "the period is empty: it begins at {from} and ends at {to}");
        Ok(Range { from, to })
    }
}
