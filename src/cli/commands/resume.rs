//! `resume`: orders the daemon to end a pause, or to let enforce mode write without approval again.

use anyhow::{Result, bail};
use driftlog_engine::{Action, State};

use crate::cli::args::check_rule;
use crate::cli::global_args::GlobalArgs;
use crate::cli::orders::{Author, DaemonClient};
use crate::cli::remote::Forbidden;
use crate::cli::time_arg;
use crate::render::terminal::Screen;

#[derive(clap::Args)]
pub struct Args {
    /// Let enforce mode write without approval again, after a takeover of the Lease or damage to the log. Ends no pause
    #[arg(long, conflicts_with = "rule")]
    enforce: bool,
    /// End only the pause of this rule [default: every pause]
    #[arg(long)]
    rule: Option<String>,
    #[command(flatten)]
    author: Author,
}

impl Args {
    pub fn run(self, global: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        let daemon = DaemonClient::new(global, &self.author)?;
        let outcome = match daemon.state() {
            // Someone who may pause and sees no history must still be able to end their pause.
            Err(error) if error.is::<Forbidden>() && !self.enforce => self.resume(&daemon),
            state if self.enforce => self.restore_enforce(&daemon, &state?),
            state => self.end_pause(&daemon, &state?),
        };
        screen.prose(outcome?);
        Ok(())
    }

    /// Returns the sentence to print.
    fn restore_enforce(&self, daemon: &DaemonClient, state: &State) -> Result<String> {
        let causes = [state.ledger().untrusted_takeover(), state.ledger().untrusted_loss()].into_iter().flatten();
        let actions: Vec<Action> = causes.map(|cause| Action::Trust { takeover: cause.into() }).collect();
        if actions.is_empty() {
            return Ok("No takeover of the Lease or damage to the log holds enforce mode back.".into());
        }
        let by = daemon.send(actions)?;
        Ok(format!("Enforce mode writes without approval again, as {by}."))
    }

    /// Returns the sentence to print.
    fn end_pause(&self, daemon: &DaemonClient, state: &State) -> Result<String> {
        let rule = self.rule.as_deref();
        // `None` stands for a pause of every rule.
        let paused: Vec<Option<&str>> =
            state.ledger().pauses(time_arg::now()).map(|pause| pause.rule.as_deref()).collect();
        check_rule(rule, state, paused.iter().flatten().copied())?;

        match rule {
            None if paused.is_empty() => return Ok("Nothing is paused.".into()),
            Some(rule) if paused.contains(&None) => {
                bail!("every rule is paused, so {rule} cannot be resumed alone; resume all, then pause the others")
            }
            Some(rule) if !paused.contains(&Some(rule)) => return Ok(format!("{rule} is not paused.")),
            _ => {}
        }
        self.resume(daemon)
    }

    fn resume(&self, daemon: &DaemonClient) -> Result<String> {
        let rule = self.rule.as_deref();
        let by = daemon.send(vec![Action::Resume { rule: rule.map(Into::into) }])?;
        Ok(format!("Resumed {}, as {by}.", rule.unwrap_or("every rule")))
    }
}
