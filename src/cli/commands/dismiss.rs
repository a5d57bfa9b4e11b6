//! `dismiss`: orders the daemon to stop expecting something that a general rule has learned, or to expect it again.

use anyhow::{Context, Result};
use driftlog_engine::{Action, Id, View};

use crate::cli::global_args::GlobalArgs;
use crate::cli::orders::{Author, DaemonClient, find_by_id};
use crate::render::terminal::Screen;

#[derive(clap::Args)]
pub struct Args {
    /// The expectation's id, from a finding's advice or `view expectations`. The first four or more characters are enough
    id: String,
    /// Take back a dismissal
    #[arg(long)]
    undo: bool,
    #[command(flatten)]
    author: Author,
}

impl Args {
    pub fn run(self, global: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        let daemon = DaemonClient::new(global, &self.author)?;
        let state = daemon.state()?;
        let expectation = find_by_id(&self.id, state.ledger().expectation_ids(), Id::as_str)?.with_context(|| {
            format!(
                "no expectation has the id {:?}; see `view expectations`. To hide one finding, use `silence`",
                self.id
            )
        })?;
        let (rows, _) = View::Expectations.rows(&state);
        let row = rows.into_iter().find(|row| row["id"] == expectation.as_str()).unwrap_or_default();
        let [rule, about, kind] = ["rule", "about", "kind"].map(|field| row[field].as_str().unwrap_or_default());

        let action = if self.undo { Action::Reinstate { expectation } } else { Action::Dismiss { expectation } };
        let by = daemon.send(vec![action])?;
        let (done, effect) =
            if self.undo { ("Reinstated", "again reports") } else { ("Dismissed", "no longer reports") };
        screen.prose(format_args!("{done} as {by}: {rule} {effect} \"{about}\" of any {kind}."));
        Ok(())
    }
}
