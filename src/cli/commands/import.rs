use std::path::PathBuf;

use anyhow::{Result, ensure};
use driftlog_replay::import;
use serde_json::json;

use super::redaction_key;
use crate::cli::global_args::{GlobalArgs, store_flag};
use crate::cli::source::Source;
use crate::cli::time_arg;
use crate::render::terminal::{Output, Screen, count, program, summary, warn};

#[derive(clap::Args)]
pub struct Args {
    /// Captures of one cluster: files, folders, archives, or - for standard input
    #[arg(value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    source: Source,
}

impl Args {
    pub fn run(mut self, place: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        self.source.files.append(&mut self.sources);
        ensure!(!self.source.files.is_empty(), "name a capture to import, or - for standard input");
        let file_name = self.source.files[0].file_name().unwrap_or_default().to_string_lossy();
        let stem = file_name.split('.').find(|part| !part.is_empty() && *part != "-").unwrap_or("input");
        let dir = place.store_or(&format!("import-{stem}"))?;
        let mut settings = self.source.settings()?;
        let (captures, progress) = self.source.captures(None)?;
        let redaction = settings.as_mut().map(|settings| std::mem::take(&mut settings.redact)).unwrap_or_default();
        let imported = import(captures, &dir, settings, redaction)?;
        progress.finish_and_clear();
        let mut warnings = summary::problems(&imported.summary);
        warnings.extend(imported.is_rekeyed.then(|| redaction_key::replaced(time_arg::now())));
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
        summary::print(screen, &imported.summary);
        let (events, objects) = (count(imported.events, "event"), count(imported.objects, "object"));
        screen.field(
            "Stored",
            format_args!("{}; the store now has {events}, and {objects} at its end", count(added, "new event")),
        );
        screen.field("Head", imported.head);
        screen.blank();
        screen.line(format_args!("Next: {} replay {}", program(), store_flag(&dir)));
        Ok(())
    }
}
