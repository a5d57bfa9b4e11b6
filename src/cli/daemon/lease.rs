//! Keeps the Lease for as long as a session lasts and its settings let any rule write.

use std::time::Duration;

use driftlog_adapters::{LeaseKeeper, Tenure};
use driftlog_engine::{Lease, Settings};
use tokio::task::JoinSet;

use super::Daemon;
use crate::cli::permissions::may_write;

/// The engine's thread waits for the first try, and takes no order meanwhile.
const FIRST_TRY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Holding {
    tenure: Tenure,
    task: JoinSet<()>,
}

impl Holding {
    pub fn tenure(&self) -> Tenure {
        self.tenure.clone()
    }

    /// Starts or stops to fit the settings. On a start it returns how things stand, to be recorded with them.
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
        let mut undecided = Lease::default();
        undecided.obstacle = Some(format!("{name} has not been taken yet"));
        let mut keeper = LeaseKeeper::new(daemon.connection.clone(), name, store.into(), duration, self.tenure());
        // With no room in it, this channel hands the first result over only while the engine's thread still waits.
        let (to_starter, first) = crossbeam_channel::bounded(0);
        let keep = async move {
            let mut last = keeper.keep().await;
            log(&last);
            if let Err(too_late) = to_starter.send(last.clone()) {
                report(too_late.0);
            }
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
        self.task.spawn_on(daemon.supervision.task("the Lease", keep), &daemon.runtime);
        Some(first.recv_timeout(FIRST_TRY).unwrap_or(undecided))
    }
}

fn log(lease: &Lease) {
    match (&lease.obstacle, &lease.takeover) {
        (Some(obstacle), _) => tracing::warn!("nothing is sent without the Lease: {obstacle}"),
        (None, Some(takeover)) => tracing::info!("this daemon holds the Lease, which was taken over {takeover}"),
        (None, None) => tracing::info!("this daemon holds the Lease"),
    }
}
