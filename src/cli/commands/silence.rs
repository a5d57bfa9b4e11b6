//! `silence`: orders the daemon to hide one finding, and to write nothing for it, until some time.

use anyhow::{Context, Result};
use driftlog_engine::Action;

use crate::cli::global_args::GlobalArgs;
use crate::cli::orders::{Author, DaemonClient, Deadline, find_by_id};
use crate::render::terminal::Screen;

#[derive(clap::Args)]
pub struct Args {
    /// The finding's id. The first four or more characters are enough
    id: String,
    #[command(flatten)]
    deadline: Deadline,
    #[command(flatten)]
    author: Author,
}

impl Args {
    pub fn run(self, global: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        let until = self.deadline.time()?.context("a silence must end: pass --until TIME or --for DURATION")?;
        let daemon = DaemonClient::new(global)?;
        let state = daemon.state()?;
        let finding = find_by_id(&self.id, state.ledger().findings(), |finding| finding.id.as_str())?
            .with_context(|| format!("no unresolved finding has the id {:?}; see `findings`", self.id))?;

        let by = daemon.send(vec![Action::Silence { finding: finding.id.clone(), until }], &self.author)?;
        let what = format!("{} on {}", finding.reason, finding.subject.key);
        screen.prose(format_args!("Silenced {what} until {}, as {by}.", until.whole_seconds()));
        Ok(())
    }
}
