//! `silence`: orders the daemon to hide one finding or all that match, and to write nothing for them until some time.

use anyhow::{Context, Result, bail};
use driftlog_engine::{Action, Selector, StandingSilence, Time};

use crate::cli::global_args::GlobalArgs;
use crate::cli::orders::{Author, DaemonClient, Deadline, find_by_id};
use crate::render::terminal::Screen;

#[derive(clap::Args)]
pub struct Args {
    /// The id of one finding, whose silence ends when it resolves. The first four or more characters are enough
    #[arg(conflicts_with = "Conditions")]
    id: Option<String>,
    #[command(flatten)]
    deadline: Deadline,
    #[command(flatten)]
    author: Author,
    #[command(flatten)]
    conditions: Conditions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Silencing every finding that matches, now or later")]
struct Conditions {
    /// The findings of this rule
    #[arg(long)]
    rule: Option<String>,
    /// Those whose subject is in this namespace. A * at the end stands for any text
    #[arg(short, long)]
    namespace: Option<String>,
    /// Those whose subject is of this kind
    #[arg(long)]
    kind: Option<String>,
    /// Those whose subject has this name. A * at the end stands for any text
    #[arg(long = "name", value_name = "NAME")]
    subject_name: Option<String>,
    /// Those whose subject has these labels, such as app=web,tier!=db
    #[arg(short = 'l', long)]
    selector: Option<Selector>,
}

impl Args {
    pub fn run(self, global: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        let until = self.deadline.time()?.context("a silence must end: pass --until TIME or --for DURATION")?;
        let Some(id) = &self.id else {
            let silence = Box::new(self.conditions.until(until)?);
            let (id, what) = (silence.id(), silence.to_string());
            let by = DaemonClient::new(global, &self.author)?.send(vec![Action::SilenceAll { silence }])?;
            let until = until.whole_seconds();
            screen.prose(format_args!("Silenced {what} until {until}, as {by}. `driftlog unsilence {id}` lifts it."));
            return Ok(());
        };

        let daemon = DaemonClient::new(global, &self.author)?;
        let state = daemon.state()?;
        let finding = find_by_id(id, state.ledger().findings(), |finding| finding.id.as_str())?
            .with_context(|| format!("no unresolved finding has the id {id:?}; see `findings`"))?;

        let by = daemon.send(vec![Action::Silence { finding: finding.id.clone(), until }])?;
        let what = format!("{} on {}", finding.reason, finding.subject.key);
        screen.prose(format_args!("Silenced {what} until {}, as {by}.", until.whole_seconds()));
        Ok(())
    }
}

impl Conditions {
    fn until(self, until: Time) -> Result<StandingSilence> {
        let mut silence = StandingSilence::default();
        silence.rule = self.rule.map(Into::into);
        silence.namespace = self.namespace.map(Into::into);
        silence.kind = self.kind.map(Into::into);
        silence.name = self.subject_name.map(Into::into);
        silence.selector = self.selector;
        silence.until = Some(until);
        match silence.mistake() {
            Some(("", _)) => bail!("pass the id of a finding, or any of --rule, -n, --kind, --name and -l"),
            Some((flag, mistake)) => bail!("--{flag}: {mistake}"),
            None => Ok(silence),
        }
    }
}
