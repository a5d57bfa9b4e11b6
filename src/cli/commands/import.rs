//! `import`: reads captures into a new or an existing store.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use driftlog_replay::import;
use serde_json::json;

use crate::cli::args::Output;
use crate::cli::global_args::GlobalArgs;
use crate::cli::recording::RecordingArgs;
use crate::cli::warnings::redaction_key;
use crate::cli::{stores, time_arg};
use crate::render::terminal::{Screen, captures, program, warn};
use crate::render::text::count;

#[derive(clap::Args)]
pub struct Args {
    /// Captures of one cluster: files, folders, tar or zip files, or - for standard input
    #[arg(value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    recording: RecordingArgs,
}

impl Args {
    pub fn run(mut self, global: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        self.recording.files.append(&mut self.sources);
        ensure!(!self.recording.files.is_empty(), "name a capture to import, or - for standard input");
        let dir = global.store_or(&default_store_name(&self.recording.files[0]))?;

        let config = &self.recording.config;
        let mut settings = config.is_given().then(|| config.loader().load()).transpose()?;
        let redaction = settings.as_mut().map(|settings| std::mem::take(&mut settings.redact)).unwrap_or_default();
        let (sources, progress) = self.recording.captures(None)?;
        let imported = import(sources, &dir, settings, redaction)?;
        progress.finish_and_clear();

        let mut warnings = captures::problems(&imported.summary);
        if imported.is_rekeyed {
            warnings.push(redaction_key::replaced(time_arg::now()));
        }
        warnings.iter().for_each(warn);

        let added = imported.events.saturating_sub(imported.events_before);
        if self.output.is_json() {
            return screen.json(&json!({
                "store": dir.to_string_lossy(),
                "events": imported.events,
                "added": added,
                "objects": imported.objects,
                "head": imported.head,
                "input": imported.summary,
                "warnings": warnings,
            }));
        }

        captures::print(screen, &imported.summary);
        let total =
            format!("{}, and {} at its end", count(imported.events, "event"), count(imported.objects, "object"));
        screen.field("Stored", format_args!("{}; the store now has {total}", count(added, "new event")));
        screen.field("Head", imported.head);
        screen.blank();
        screen.line(format_args!("Next: {} replay {}", program(), stores::flag(&dir)));
        Ok(())
    }
}

/// Returns `import-gather` for `gather.tar.gz`, and `import-input` for standard input.
fn default_store_name(capture: &Path) -> String {
    let file_name = capture.file_name().unwrap_or_default().to_string_lossy();
    let stem = file_name.split('.').find(|part| !part.is_empty() && *part != "-").unwrap_or("input");
    format!("import-{stem}")
}
