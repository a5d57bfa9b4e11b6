use std::path::PathBuf;

use anyhow::Result;
use driftlog_engine::{Time, is_read};
use driftlog_replay::{Report, Scan, bears_on_health, health};
use serde_json::json;

use super::diagnosis::{Diagnosis, Gate};
use crate::cli::exit::Verdict;
use crate::cli::global_args::GlobalArgs;
use crate::cli::source::Source;
use crate::cli::time_arg;
use crate::render::terminal::{Output, Screen, count, shapes, summary};

#[derive(clap::Args)]
pub struct Args {
    /// Captures of one cluster (files, folders, archives, or - for standard input), or a store
    #[arg(value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// Let time run to here, inclusive [default: the last event]
    #[arg(long, value_name = "TIME", value_parser = time_arg::past, allow_hyphen_values = true)]
    until: Option<Time>,
    #[command(flatten)]
    gate: Gate,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    source: Source,
}

impl Args {
    pub fn run(mut self, place: &GlobalArgs, screen: &mut Screen) -> Result<Verdict> {
        self.source.files.append(&mut self.sources);
        let past = self.source.open_to_rerun(place)?;
        let is_needed = |kind: &_| is_read(kind) || bears_on_health(kind);
        let scan = Scan::default().until(self.until).rerun(past.settings.clone());
        let (report, reached) = Report::of(&past.recording, scan)?;
        let (warnings, present) = (past.warn_of(&reached, is_needed), past.present(&reached));
        let diagnosis = Diagnosis {
            report,
            skipped: reached.skipped.clone(),
            health: health(&reached.state, present.time),
            present,
            counts: [reached.events, reached.objects],
        };
        if self.output.is_json() {
            let context = shapes::with(shapes::context(&reached, &warnings), json!({"input": reached.summary}));
            screen.json(&shapes::with(diagnosis.json(), context))?;
        } else {
            reached.summary.iter().for_each(|read| summary::print(screen, read));
            if let Some(store) = past.store() {
                screen.field(
                    "Read",
                    format_args!("the store {}: {}", store.dir().display(), count(reached.events, "event")),
                );
            }
            screen.field(
                "State",
                format_args!("{} as of {}", count(reached.objects, "object"), present.time.whole_seconds()),
            );
            diagnosis.print(screen);
        }
        Ok(diagnosis.verdict(&self.gate))
    }
}
