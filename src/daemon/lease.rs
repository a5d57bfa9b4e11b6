//! Keeps the Lease for as long as a session lasts and its settings let any rule write.

use std::time::Duration;

use driftlog_adapters::{LeaseKeeper, Tenure};
use driftlog_engine::{Lease, Settings};
use tokio::task::JoinSet;

use super::Daemon;
use crate::permissions::may_write;

#[derive(Default)]
pub(super) struct Holding {
    tenure: Tenure,
    task: JoinSet<()>,
}

impl Holding {
    pub fn tenure(&self) -> Tenure {
        self.tenure.clone()
    }

    /// Starts or stops to fit the settings. On a start it tries once and returns the result, to be recorded with them.
    pub fn follow(
        &mut self,
        daemon: &Daemon,
        settings: &Settings,
        store: &str,
        report: impl Fn(Lease) + Send + 'static,
    ) -> Option<Lease> {
        if !may_write(settings) {
            *self = Holding::default();
            return None;
        }
        if !self.task.is_empty() {
            return None;
        }
        let (name, duration) = (daemon.args.setup.lease.clone(), Duration::from(daemon.args.lease_duration));
        let mut keeper = LeaseKeeper::new(daemon.connection.clone(), name, store.into(), duration, self.tenure());
        let first = daemon.runtime.block_on(keeper.keep());
        let mut last = first.clone();
        log(&first);
        let keep = async move {
            loop {
                tokio::time::sleep(keeper.period()).await;
                let standing = keeper.keep().await;
                if standing != last {
                    log(&standing);
                    report(standing.clone());
                    last = standing;
                }
            }
        };
        self.task.spawn_on(keep, &daemon.runtime);
        Some(first)
    }
}

fn log(lease: &Lease) {
    match (&lease.obstacle, &lease.takeover) {
        (Some(obstacle), _) => tracing::warn!("nothing is sent without the Lease: {obstacle}"),
        (None, Some(takeover)) => tracing::info!("this daemon holds the Lease, which was taken over {takeover}"),
        (None, None) => tracing::info!("this daemon holds the Lease"),
    }
}
