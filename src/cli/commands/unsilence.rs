//! `unsilence`: orders the daemon to lift a silence.

use anyhow::{Context, Result};
use driftlog_engine::Action;

use crate::cli::global_args::GlobalArgs;
use crate::cli::orders::{Author, DaemonClient, find_by_id};
use crate::cli::time_arg;
use crate::render::silences;
use crate::render::terminal::Screen;

#[derive(clap::Args)]
pub struct Args {
    /// The id that `silences` shows. The first four or more characters are enough
    id: String,
    #[command(flatten)]
    author: Author,
}

impl Args {
    pub fn run(self, global: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        let daemon = DaemonClient::new(global, &self.author)?;
        let state = daemon.state()?;
        let mut in_force = silences::in_force(state.ledger(), time_arg::now());
        // An order and the configuration can have the same conditions, and so the same id. The order comes first.
        in_force.sort_by(|one, other| one.id.cmp(&other.id));
        in_force.dedup_by(|one, other| one.id == other.id);
        let silence = find_by_id(&self.id, in_force.iter(), |silence| silence.id.as_str())?
            .with_context(|| format!("no silence in force has the id {:?}; see `silences`", self.id))?;

        let by = daemon.send(vec![Action::Unsilence { id: silence.id.clone() }])?;
        screen.prose(format_args!("Lifted the silence of {}, as {by}.", silence.covers));
        Ok(())
    }
}
