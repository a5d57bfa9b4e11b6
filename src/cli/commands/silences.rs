//! `silences`: lists the silences that are in force.

use anyhow::Result;
use driftlog_engine::Visibility;
use driftlog_replay::{Recording, Scan};
use serde_json::json;

use crate::cli::args::Output;
use crate::cli::global_args::GlobalArgs;
use crate::cli::time_arg;
use crate::cli::warnings::warn_and_keep;
use crate::render::silences;
use crate::render::terminal::{Cell, Screen, Table, inform};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self, global: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        let store = global.open_store()?;
        let result = Recording::from(store.clone()).state(Scan::state_at(None).kinds(|_| false))?;
        let mut warnings = Vec::new();
        warn_and_keep(&mut warnings, result.damage_warnings());
        warn_and_keep(&mut warnings, store.visibility().and_then(Visibility::caveat));

        let silences = silences::in_force(result.state.ledger(), time_arg::now());
        if self.output.is_json() {
            return screen.json(&json!({"silences": silences, "warnings": warnings}));
        }
        if silences.is_empty() {
            inform("No silence is in force.");
            return Ok(());
        }

        let mut table = Table::new(["ID", "UNTIL", "HIDES", "BY", "COVERS"]);
        for silence in silences {
            table.row([
                Cell::from(silence.id),
                silence.until.map_or("no end".into(), |until| until.whole_seconds().into()),
                silence.findings.len().into(),
                silence.by.map_or("the configuration".into(), Cell::from),
                silence.covers.into(),
            ]);
            if !silence.reason.is_empty() {
                table.note(silence.reason);
            }
        }
        table.print(screen);
        Ok(())
    }
}
