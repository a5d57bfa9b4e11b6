//! Reports to the engine and the log when a scope is watched, lost, forbidden or not installed. Each change is
//! reported once.

use std::sync::atomic::Ordering;

use driftlog_engine::CoverageChange;

use super::{NextAttempt, Reflector};
use crate::kubernetes::watch::supervisor::Signal;
use crate::{Error, Observation};

/// What the engine was last told about a scope.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reported {
    Nothing,
    Watching,
    NotInstalled,
    Forbidden,
    Lost,
}

impl Reflector {
    /// `start` is the list or the backlog with which the watch begins.
    pub(super) async fn report_watching(&mut self, start: Observation) {
        self.shared.set_credentials_failure(None);
        if self.shared.in_outage.swap(false, Ordering::Relaxed) {
            tracing::info!("the API server at {} answers again", self.shared.connection.server());
        }
        self.shared.deliveries.send(start).await;
        match self.set_reported(Reported::Watching) {
            Reported::NotInstalled | Reported::Forbidden => tracing::info!("now watching {}", self.scope),
            _ => tracing::debug!("watching {}", self.scope),
        }
    }

    pub(super) async fn report_not_installed(&mut self) {
        if self.reported != Reported::NotInstalled {
            self.report(Reported::NotInstalled, CoverageChange::NotInstalled).await;
        }
    }

    pub(super) async fn report_forbidden(&mut self, error: &Error) {
        if self.reported == Reported::Forbidden {
            return;
        }
        let message = self.shared.redactor().error(error.forbidden_message().unwrap_or_default());
        tracing::warn!("{} is forbidden; it is recorded once list and watch are granted: {message}", self.scope);
        self.report(Reported::Forbidden, CoverageChange::Forbidden { message }).await;
    }

    pub(super) async fn report_lost(&mut self, error: &Error) {
        if matches!(error, Error::Unauthorized { .. } | Error::Credentials { .. })
            && self.shared.set_credentials_failure(Some(error.to_string()))
        {
            self.shared.in_outage.store(true, Ordering::Relaxed);
            tracing::warn!("cannot watch the cluster, and will keep trying: {error}");
        }

        let message = self.shared.redactor().error(&error.to_string());
        // These are logged even if a dropped connection was reported just before.
        match (error.code(), self.reported == Reported::Lost) {
            (Some(410), _) => tracing::info!("listing {} again: {message}", self.scope),
            (Some(429), true) => tracing::info!("waiting to watch {} again: {message}", self.scope),
            _ => {}
        }

        let is_still_forbidden = self.reported == Reported::Forbidden && self.next_attempt == NextAttempt::ProveAccess;
        if self.reported == Reported::Lost || is_still_forbidden {
            return;
        }
        // The engine is told first, since finding out whether the whole server is down can take a full timeout.
        self.report(Reported::Lost, CoverageChange::Lost { message: message.clone() }).await;
        if error.code() == Some(410) {
            return;
        }
        if !error.is_outage() && self.shared.connection.check_ready().await.is_ok() {
            tracing::warn!("cannot watch {}, and will keep trying: {message}", self.scope);
        } else if !self.shared.in_outage.swap(true, Ordering::Relaxed) {
            tracing::warn!("cannot watch the cluster, and will keep trying: {message}");
        }
    }

    pub(super) async fn report_panic(&mut self, panic: &Error) {
        tracing::error!("cannot watch {}, and will keep trying: {panic}", self.scope);
        if self.reported != Reported::Lost {
            self.report(Reported::Lost, CoverageChange::Lost { message: panic.to_string() }).await;
        }
    }

    /// Records what was reported, and returns what had been reported before.
    fn set_reported(&mut self, reported: Reported) -> Reported {
        let is_installed = reported != Reported::NotInstalled;
        if self.reported == Reported::Nothing || !is_installed {
            self.shared.signal(Signal::Reported { scope: self.scope.clone(), is_installed });
        }
        std::mem::replace(&mut self.reported, reported)
    }

    async fn report(&mut self, reported: Reported, change: CoverageChange) {
        self.shared.deliveries.send(Observation::Sight { scope: self.scope.clone(), sight: change }).await;
        self.set_reported(reported);
    }
}
