//! Holds the store's lock and its socket, and starts one session after another for as long as the store fails.

use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use crossbeam_channel::{Sender, select_biased};
use driftlog_store::{Claim, Origin, Tuning};
use tokio::task::JoinSet;

use super::control::{Handler, Listener, Mailbox, Orders};
use super::health::Condition;
use super::session::Session;
use super::{Daemon, Instruction};
use crate::cli::exit::Environment;

const FIRST_RETRY: Duration = Duration::from_secs(1);
const SLOWEST_RETRY: Duration = Duration::from_secs(30);

struct Tenure {
    claim: Claim,
    socket: JoinSet<()>,
}

impl Daemon {
    pub(super) fn record(mut self, orders: &Sender<Orders>) -> Result<()> {
        let (mut tenure, mut pause) = (None, FIRST_RETRY);
        let outcome = loop {
            let began = Instant::now();
            let failure = match self.attempt(&mut tenure, orders) {
                Err(error) if self.may_pass(&error) => error,
                ended => break ended,
            };
            self.note_failure(format!("{failure:#}"));
            pause = if began.elapsed() > SLOWEST_RETRY { FIRST_RETRY } else { pause };
            if !self.wait(pause) {
                break Err(failure);
            }
            pause = (pause * 2).min(SLOWEST_RETRY);
        };
        self.release(tenure);
        outcome
    }

    fn attempt(&mut self, tenure: &mut Option<Tenure>, orders: &Sender<Orders>) -> Result<()> {
        self.release(tenure.take_if(|tenure| !tenure.claim.stands()));
        let tenure = match tenure {
            Some(tenure) => tenure,
            None => tenure.insert(self.take_store(orders.clone())?),
        };
        let (writer, recovery) = tenure.claim.open(Tuning::default())?;
        Session::open(self, writer, recovery)?.run()
    }

    fn take_store(&self, orders: Sender<Orders>) -> Result<Tenure> {
        let claim = Claim::take(&self.dir, Origin::Live, Some(self.cluster.clone()))?;
        let (_inside, mut socket) = (self.runtime.enter(), JoinSet::new());
        let handler = Handler {
            connection: self.connection.clone(),
            health: self.health.clone(),
            engine: Mailbox::new(orders),
            pauses: self.pauses.clone(),
            dir: self.dir.clone(),
        };
        self.pauses.follow(&self.settings);
        let recovered = self.pauses.recover(&self.dir, &handler.engine);
        recovered.context(Environment("cannot read the pauses that the last run left".into()))?;
        socket.spawn(self.supervision.task("orders", Listener::bind(&self.dir)?.serve(handler)));
        Ok(Tenure { claim, socket })
    }

    /// The socket goes before the lock, or it might be the next daemon's that is removed.
    fn release(&self, tenure: Option<Tenure>) {
        if let Some(mut tenure) = tenure {
            self.runtime.block_on(tenure.socket.shutdown());
        }
    }

    /// At the start only a lack of room is waited out: any other failure is more likely a mistake in the set-up.
    fn may_pass(&self, error: &anyhow::Error) -> bool {
        use driftlog_store::Error::{Damaged, Io};
        let mut kinds = error.chain().filter_map(|cause| cause.downcast_ref().map(io::Error::kind));
        kinds.any(|kind| matches!(kind, ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge))
            || self.health.get() != Condition::Starting && matches!(error.downcast_ref(), Some(Io { .. } | Damaged(_)))
    }

    fn note_failure(&self, cause: String) {
        let since = match self.health.get() {
            Condition::StoreFailed { cause: known, .. } if known == cause => return,
            Condition::StoreFailed { since, .. } => since,
            _ => crate::cli::time_arg::now(),
        };
        tracing::error!("nothing is recorded or sent until the store works again: {cause}");
        self.health.set(Condition::StoreFailed { since, cause });
    }

    /// Whether the pause passed without a request to stop.
    fn wait(&mut self, pause: Duration) -> bool {
        let deadline = Instant::now() + pause;
        loop {
            select_biased! {
                recv(self.instructions) -> instruction => match instruction {
                    Ok(Instruction::Reload(settings)) => self.settings = *settings,
                    Ok(Instruction::Stop) | Err(_) => return false,
                },
                recv(self.orders) -> orders => orders.into_iter().for_each(turn_down),
                default(deadline.saturating_duration_since(Instant::now())) => return true,
            }
        }
    }
}

fn turn_down(Orders { actions, done, .. }: Orders) {
    let refusal = "the daemon's store has failed, so it takes no order and sends nothing; see `driftlog status`";
    _ = done.send(if actions.is_empty() { Ok(()) } else { Err(refusal.into()) });
}
