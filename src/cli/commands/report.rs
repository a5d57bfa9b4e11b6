use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use driftlog_engine::Time;
use driftlog_replay::{Chart, explain};

use crate::cli::global_args::GlobalArgs;
use crate::cli::source::Source;
use crate::cli::time_arg;
use crate::export::private_file;
use crate::render::lanes::{Range, ranges};
use crate::render::report::{Format, Report};
use crate::render::terminal::{Screen, tell};

#[derive(clap::Args)]
pub struct Args {
    /// The id of a finding or a command [default: a report of a period]
    #[arg(conflicts_with_all = ["since", "until"])]
    id: Option<String>,
    /// The start of the period [default: that of the recording]
    #[arg(long, value_name = "TIME", value_parser = time_arg::past)]
    since: Option<Time>,
    /// The end of the period [default: that of the recording]
    #[arg(long, value_name = "TIME", value_parser = time_arg::past)]
    until: Option<Time>,
    #[arg(short, long, value_enum, default_value = "html")]
    output: Format,
    /// The file to write, for its owner alone [default: standard output; for HTML on a terminal, driftlog-report.html]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    source: Source,
}

impl Args {
    pub fn run(self, place: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        let scratch = private_file::folder()?;
        let past = self.source.open(place)?;
        let (store, mut warnings) = past.as_store(scratch.path())?;
        let recording = store.into();
        let mut chart = self.since.map_or_else(|| Ok(Chart::default()), |since| Chart::after(&recording, since))?;
        warnings.extend(past.warn_of(&chart.extend(&recording, self.until)?, |_| true));
        let report = match &self.id {
            Some(id) => Report::of_story(&chart, &explain(&recording, id)?.0, &warnings),
            None => {
                let [_, opening] = ranges(&chart).context("nothing was recorded by then")?;
                let range = Range { from: self.since.unwrap_or(opening.from), to: self.until.unwrap_or(opening.to) };
                ensure!(
                    range.from < range.to,
                    "the period is empty: it begins at {} and ends at {}",
                    range.from,
                    range.to
                );
                Report::of_range(&chart, &recording, range, &warnings)?
            }
        };
        let is_unreadable_here = matches!(self.output, Format::Html) && std::io::stdout().is_terminal();
        let text = report.render(self.output);
        match self.out.or(is_unreadable_here.then(|| "driftlog-report.html".into())) {
            Some(path) => {
                private_file::write(&path, &text)?;
                tell(format_args!("Wrote {}.", path.display()));
            }
            None => text.lines().for_each(|line| screen.line(line)),
        }
        Ok(())
    }
}
