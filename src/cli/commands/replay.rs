//! `replay`: runs this version's rules over captures or a store, and prints the diagnosis.

use std::path::PathBuf;

use anyhow::Result;
use driftlog_engine::health;
use driftlog_replay::{CauseFinder, Report, Scan};
use serde_json::json;

use crate::analysis::blind_rules;
use crate::cli::args::{Output, RunUntil};
use crate::cli::diagnosis::{Diagnosis, FailureThresholds};
use crate::cli::exit::Verdict;
use crate::cli::global_args::GlobalArgs;
use crate::cli::recording::{RecordingArgs, as_of};
use crate::render::health::OtherTrouble;
use crate::render::json;
use crate::render::terminal::{Screen, alerts, captures};
use crate::render::text::count;

#[derive(clap::Args)]
pub struct Args {
    /// Captures of one cluster (files, folders, tar or zip files, or - for standard input), or a store
    #[arg(value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    #[command(flatten)]
    until: RunUntil,
    #[command(flatten)]
    thresholds: FailureThresholds,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    recording: RecordingArgs,
}

impl Args {
    pub fn run(mut self, global: &GlobalArgs, screen: &mut Screen) -> Result<Verdict> {
        self.recording.files.append(&mut self.sources);
        let opened = self.recording.open_to_rerun(global)?;
        let scan = Scan::default().until(self.until.time).rerun(opened.settings.clone());
        let mut report = Report::default();
        let mut finder = CauseFinder::new(&opened.recording);
        let result = opened.recording.read(scan, |step| {
            report.apply(step);
            finder.apply(step);
            Ok(())
        })?;
        let warnings = opened.warnings(&result, |_| true);

        let as_of = as_of(&result);
        let mut health = health(&result.state, as_of.time);
        health.basis.filters.extend(self.recording.filter());
        let diagnosis = Diagnosis {
            report,
            skipped: result.skipped.clone(),
            blind_spots: blind_rules::worth_showing(&result.skipped, &result.state),
            causes: finder.finish(&result, &health, as_of.time)?,
            health,
            other_trouble: OtherTrouble::of(&result, as_of, None),
            as_of,
            totals: (&result).into(),
        };
        let verdict = diagnosis.verdict(&self.thresholds);
        if self.output.is_json() {
            let context = json::merge(json::context(&result, &warnings), json!({"input": result.summary}));
            let context = json::merge(context, json::alerts(&result, None));
            screen.json(&json::merge(diagnosis.json(), context))?;
            return Ok(verdict);
        }

        if let Some(summary) = &result.summary {
            captures::print(screen, summary);
        }
        if let Some(store) = opened.store() {
            screen
                .field("Read", format_args!("the store {}: {}", store.dir().display(), count(result.events, "event")));
        }
        screen.field("State", format_args!("{} as of {}", count(result.objects, "object"), as_of.time.whole_seconds()));
        diagnosis.print(screen);
        alerts::print(screen, &result, None);
        Ok(verdict)
    }
}
