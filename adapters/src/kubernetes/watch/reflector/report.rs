//! Reports to the engine and the log when a scope is watched, lost, forbidden or not installed. Each change is
//! reported once. The scopes that only a pattern asks for are logged together, by the supervisor.

use driftlog_engine::CoverageChange;

use super::{NextAttempt, Reflector};
use crate::kubernetes::watch::summary::News;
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
        if self.shared.pacer.end_outage() {
            tracing::info!("the API server at {} answers again", self.shared.connection.server());
        }
        self.shared.deliveries.send(start).await;
        self.announce_if_it_defines_kinds();
        match (self.reported, self.interest().is_only_matched) {
            (Reported::Lost, true) => self.shared.signal(Signal::Recovered(self.scope.clone())),
            (Reported::Nothing | Reported::NotInstalled | Reported::Forbidden, true) => self.tell(News::Watched, ""),
            (Reported::NotInstalled | Reported::Forbidden, false) => tracing::info!("now watching {}", self.scope),
            _ => tracing::debug!("watching {}", self.scope),
        }
        self.set_reported(Reported::Watching);
    }

    pub(super) async fn report_not_installed(&mut self) {
        match (self.reported, self.interest().is_only_matched) {
            (Reported::NotInstalled, _) => return,
            (Reported::Nothing, true) => {}
            (_, true) => self.tell(News::Removed, ""),
            (_, false) => self.shared.signal(Signal::NotInstalled(self.scope.clone())),
        }
        self.report(Reported::NotInstalled, CoverageChange::NotInstalled).await;
    }

    pub(super) async fn report_forbidden(&mut self, error: &Error) {
        if self.reported == Reported::Forbidden {
            return;
        }
        let message = self.shared.redactor().error(error.forbidden_message().unwrap_or_default());
        if self.interest().is_only_matched {
            self.tell(News::Forbidden, "");
        } else {
            tracing::warn!("{} is forbidden; it is recorded once list and watch are granted: {message}", self.scope);
        }
        self.report(Reported::Forbidden, CoverageChange::Forbidden { message }).await;
    }

    pub(super) async fn report_lost(&mut self, error: &Error) {
        if matches!(error, Error::Unauthorized { .. } | Error::Credentials { .. })
            && self.shared.set_credentials_failure(Some(error.to_string()))
        {
            self.shared.pacer.begin_outage(error);
            tracing::warn!("cannot watch the cluster, and will keep trying: {error}");
        }

        let message = self.shared.redactor().error(&error.to_string());
        let is_only_matched = self.interest().is_only_matched;
        // These are logged even if a dropped connection was reported just before.
        match (error.code(), self.reported == Reported::Lost) {
            (Some(410), _) if is_only_matched => self.tell(News::ListedAgain, &message),
            (Some(429), _) if is_only_matched => {}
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
        if error.code() == Some(410) || is_only_matched && self.shared.pacer.is_in_outage() {
            return;
        }
        if error.is_outage() || self.shared.connection.check_ready().await.is_err() {
            if self.shared.pacer.begin_outage(error) {
                tracing::warn!("cannot watch the cluster, and will keep trying: {message}");
            }
        } else if is_only_matched {
            self.tell(News::Lost, &message);
        } else {
            tracing::warn!("cannot watch {}, and will keep trying: {message}", self.scope);
        }
    }

    fn tell(&self, news: News, error: &str) {
        self.shared.signal(Signal::News(self.scope.clone(), news, error.into()));
    }

    pub(super) async fn report_panic(&mut self, panic: &Error) {
        tracing::error!("cannot watch {}, and will keep trying: {panic}", self.scope);
        if self.reported != Reported::Lost {
            self.report(Reported::Lost, CoverageChange::Lost { message: panic.to_string() }).await;
        }
    }

    fn set_reported(&mut self, reported: Reported) {
        if self.reported == Reported::Nothing {
            self.shared.signal(Signal::Reported(self.scope.clone()));
        }
        self.reported = reported;
    }

    async fn report(&mut self, reported: Reported, change: CoverageChange) {
        self.shared.deliveries.send(Observation::Sight { scope: self.scope.clone(), sight: change }).await;
        self.set_reported(reported);
    }
}
