//! Renews the Lease on the network thread, where a long batch cannot delay it.

use std::time::Duration;

use crossbeam_channel::Receiver;
use driftlog_adapters::{LeaseElector, Replica};
use driftlog_engine::Lease;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::{CHANNEL_CAPACITY, Daemon};

/// A replica renews the Lease early when it has a new handover, but no more often than this.
const LEAST_PERIOD: Duration = Duration::from_millis(200);

/// Dropping this stops the renewals. Each task has its own channel, so none of its results is taken for a later task's.
pub(super) struct LeaseTask {
    statuses: Receiver<Lease>,
    _task: JoinSet<()>,
}

impl LeaseTask {
    pub fn start(daemon: &Daemon, mut elector: LeaseElector, replica: Option<Replica>) -> LeaseTask {
        let (sender, statuses) = crossbeam_channel::bounded(CHANNEL_CAPACITY);
        let connection = daemon.connection.clone();
        let renew = async move {
            let mut last_sent = None;
            loop {
                let offer = replica.as_ref().map(Replica::last_offer);
                // Only changes are sent, so that the channel does not fill while the session's thread is busy.
                let status = connection.try_lease(&mut elector).await;
                if last_sent.as_ref() != Some(&status) {
                    _ = sender.send(status.clone());
                    last_sent = Some(status);
                }
                let period = Duration::from(elector.period());
                match replica.as_ref().zip(offer) {
                    Some((replica, offer)) => {
                        sleep(LEAST_PERIOD).await;
                        _ = timeout(period.saturating_sub(LEAST_PERIOD), replica.wait_for_offer_after(offer)).await;
                    }
                    None => sleep(period).await,
                }
            }
        };

        let mut task = JoinSet::new();
        task.spawn_on(daemon.supervision.task("the Lease", renew), daemon.network.handle());
        LeaseTask { statuses, _task: task }
    }

    /// The result of the first attempt, and then each change.
    pub fn statuses(&self) -> Receiver<Lease> {
        self.statuses.clone()
    }
}
