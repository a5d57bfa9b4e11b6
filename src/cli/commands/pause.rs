//! `pause`: orders the daemon to stop writing to the cluster, for one rule or for all.

use anyhow::Result;
use driftlog_engine::Action;

use crate::cli::global_args::GlobalArgs;
use crate::cli::orders::{Author, DaemonClient, Deadline};
use crate::render::terminal::Screen;

#[derive(clap::Args)]
pub struct Args {
    /// Pause only this rule [default: every rule]
    #[arg(long)]
    rule: Option<String>,
    #[command(flatten)]
    deadline: Deadline,
    #[command(flatten)]
    author: Author,
}

impl Args {
    pub fn run(self, global: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        let until = self.deadline.time()?;
        // The daemon checks the rule's name. Checking it here means reading the store, which is slow in a big incident.
        let action = Action::Pause { rule: self.rule.as_deref().map(Into::into), until };
        let by = DaemonClient::new(global, &self.author)?.send(vec![action])?;

        let end = until.map_or("`driftlog resume`".into(), |until| until.whole_seconds().to_string());
        screen.prose(format_args!("Paused {} until {end}, as {by}.", self.rule.as_deref().unwrap_or("every rule")));
        Ok(())
    }
}
