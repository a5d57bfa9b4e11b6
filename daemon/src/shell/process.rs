//! What outlives a session, and the loop that starts a new session after the store has failed.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, select_biased};
use driftlog_engine::Settings;
use driftlog_store::Cluster;

use super::audit::AuditInbox;
use super::health::SharedHealth;
use super::locked_store::LockedStore;
use super::metrics::Metrics;
use super::notify::Notifier;
use super::order_channel::{STORE_FAILED, SessionRequest};
use super::order_desk::OrderDesk;
use super::view_server::ViewServer;
use super::{Daemon, DaemonOptions, Instruction, driver, wall_time};
use crate::control::Health;
use crate::error::{causes, with_causes};
use crate::{Error, RecordedClock};

const FIRST_RETRY: Duration = Duration::from_secs(1);
const SLOWEST_RETRY: Duration = Duration::from_secs(30);

/// A daemon that knows its cluster. It belongs to the session's thread.
pub(super) struct Process<'a> {
    pub daemon: &'a Daemon,
    /// Its settings are the latest that were loaded, which the next session starts with.
    pub options: DaemonOptions,
    pub cluster: Cluster,
    pub orders: Receiver<SessionRequest>,
    pub desk: OrderDesk,
    pub views: ViewServer,
    pub health: SharedHealth,
    pub metrics: Arc<Metrics>,
    pub notifier: Notifier,
    pub audit: AuditInbox,
    /// The clock of the last session, for the next one to go on with.
    pub clock: Option<RecordedClock>,
    /// A stop has been requested, so no further session starts.
    pub is_stopping: bool,
}

impl Process<'_> {
    /// Runs sessions until one stops on request, or fails in a way that waiting cannot fix. The store stays locked
    /// between sessions, so that no other daemon takes it and `status` can ask this one what is wrong.
    pub fn run_sessions(mut self) -> Result<(), Error> {
        let mut lock = None;
        let mut delay = FIRST_RETRY;
        loop {
            let began = Instant::now();
            let failure = match self.run_one_session(&mut lock) {
                Err(error) if self.is_temporary(&error) => error,
                outcome => return outcome,
            };
            self.report_failure(&failure);

            if began.elapsed() > SLOWEST_RETRY {
                delay = FIRST_RETRY;
            }
            self.wait_without_a_store(delay);
            if self.is_stopping {
                return Err(failure);
            }
            delay = (delay * 2).min(SLOWEST_RETRY);
        }
    }

    fn run_one_session(&mut self, lock: &mut Option<LockedStore>) -> Result<(), Error> {
        // If someone has deleted the store, its lock and socket went with it.
        lock.take_if(|lock| !lock.still_exists());
        let lock = match lock {
            Some(lock) => lock,
            None => lock.insert(LockedStore::acquire(self)?),
        };
        let (writer, recovery) = lock.open()?;
        driver::run_session(self, writer, recovery)
    }

    pub fn set_settings(&mut self, settings: Settings) {
        self.desk.pauses.set_settings(settings.clone());
        self.options.settings = settings;
    }

    /// Whether the store may work again later. At the start only a full disk counts, because any other failure then
    /// is more likely a mistake in the setup.
    fn is_temporary(&self, error: &Error) -> bool {
        use driftlog_store::Error::{Damaged, Io};

        let mut kinds = causes(error).filter_map(|cause| cause.downcast_ref().map(io::Error::kind));
        let is_full = kinds
            .any(|kind| matches!(kind, ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge));
        let has_started = self.health.get() != Health::Starting;
        is_full || has_started && matches!(error, Error::Store(Io { .. } | Damaged(_)))
    }

    /// Logs a failure, unless it is the same as the last one.
    fn report_failure(&self, error: &Error) {
        let cause = with_causes(error);
        let since = match self.health.get() {
            Health::StoreFailed { cause: known, .. } if known == cause => return,
            Health::StoreFailed { since, .. } => since,
            _ => wall_time(),
        };
        tracing::error!("nothing is recorded or sent until the store works again: {cause}");
        self.health.set(Health::StoreFailed { since, cause });
    }

    /// Takes reloads and refuses orders until the delay has passed or a stop is requested.
    fn wait_without_a_store(&mut self, delay: Duration) {
        let deadline = Instant::now() + delay;
        while !self.is_stopping {
            select_biased! {
                recv(self.daemon.instructions) -> instruction => match instruction {
                    Ok(Instruction::Reload(settings)) => self.set_settings(*settings),
                    Ok(Instruction::Stop) | Err(_) => self.is_stopping = true,
                },
                recv(self.orders) -> request => {
                    if let Ok(request) = request {
                        refuse(request);
                    }
                },
                default(deadline.saturating_duration_since(Instant::now())) => return,
            }
        }
    }
}

/// A request with no orders still succeeds, since that is how `status` learns of the failure.
fn refuse(request: SessionRequest) {
    if let SessionRequest::Orders(orders, reply) = request {
        _ = reply.send(if orders.actions.is_empty() { Ok(()) } else { Err(STORE_FAILED.into()) });
    }
}
