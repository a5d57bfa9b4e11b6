//! Watches one scope: finds its resource, lists it or resumes from a cursor, and starts over when the watch ends.

mod backlog;
mod cursor;
mod expiry;
mod forward;
mod report;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime};

pub(super) use cursor::Cursor;
use driftlog_engine::{Name, Scope};
use report::Reported;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::Shared;
use super::backoff::Backoff;
use super::stream::Stream;
use super::supervisor::Signal;
use crate::kubernetes::panics;
use crate::kubernetes::resource::Resource;
use crate::{Error, Observation, VersionInventory};

/// A watch that ends sooner is reopened only after a pause, so as not to flood a server that ends every watch at once.
const MIN_HEALTHY_DURATION: Duration = Duration::from_millis(900);

/// Why a scope is not being watched any more.
enum StopReason {
    /// The server ended the watch, as it was asked to.
    Ended,
    NotInstalled,
    /// The address leads to the cluster with this uid, which is not the recorded one.
    OtherCluster(String),
    Failed(Error),
}

impl From<Error> for StopReason {
    fn from(error: Error) -> StopReason {
        StopReason::Failed(error)
    }
}

/// What must happen before the next watch is opened.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum NextAttempt {
    /// Nothing: the last watch ended as planned.
    Reopen,
    /// Check that the server is still the recorded cluster, with the recorded history.
    CheckServer,
    /// The scope is or may be forbidden. Check the server, and also that both list and watch are allowed.
    ProveAccess,
}

pub(super) struct Reflector {
    shared: Arc<Shared>,
    scope: Scope,
    /// The API version to watch, if the server serves it.
    wanted_version: Name,
    resource: Option<Resource>,
    /// `None` if the scope must be listed before it is watched.
    cursor: Option<Cursor>,
    reported: Reported,
    next_attempt: NextAttempt,
    watch: Option<OpenWatch>,
}

struct OpenWatch {
    opened_at: Instant,
    /// When the server is due to end it.
    ends_at: SystemTime,
}

impl Reflector {
    pub fn new(
        shared: Arc<Shared>,
        scope: Scope,
        version: Name,
        cursor: Option<Cursor>,
        first_attempt: NextAttempt,
    ) -> Reflector {
        Reflector {
            shared,
            scope,
            wanted_version: version,
            resource: None,
            cursor,
            reported: Reported::Nothing,
            next_attempt: first_attempt,
            watch: None,
        }
    }

    /// Runs until another cluster answers at the address. After a panic, the scope is reported lost and listed again.
    pub async fn run(mut self) {
        let mut retries = Backoff::polling();
        while let Err(panic) = panics::catch(self.keep_watching()).await {
            // The cursor may have passed an event that was never delivered.
            self.cursor = None;
            self.require_server_check();
            self.report_panic(&panic).await;
            retries.wait(None).await;
        }
    }

    async fn keep_watching(&mut self) {
        let mut retries = Backoff::retrying();
        let mut polls = Backoff::polling();
        let mut watched_until = None;
        loop {
            let reason = self.watch_until_stopped().await;
            let watch = self.watch.take().filter(|watch| watch.opened_at.elapsed() >= MIN_HEALTHY_DURATION);
            let was_healthy = watch.is_some();
            if was_healthy {
                retries = Backoff::retrying();
                polls = Backoff::polling();
            }
            if was_healthy && matches!(reason, StopReason::Ended) {
                self.next_attempt = NextAttempt::Reopen;
            } else {
                self.require_server_check();
            }
            let previous_end = watched_until;
            watched_until = watch.and_then(|watch| self.watched_until(&watch, &reason));

            match reason {
                StopReason::Ended | StopReason::Failed(Error::Interrupted { .. }) if was_healthy => {}
                StopReason::Ended => retries.wait(None).await,
                StopReason::OtherCluster(uid) => return self.report_other_cluster(uid).await,
                StopReason::NotInstalled => {
                    self.cursor = None;
                    self.report_not_installed().await;
                    polls.wait(None).await;
                }
                StopReason::Failed(error) if error.forbidden_message().is_some() => {
                    self.on_forbidden(&error).await;
                    polls.wait(None).await;
                }
                StopReason::Failed(error) if error.code() == Some(410) && self.renew_cursor(previous_end).await => {}
                StopReason::Failed(error) => {
                    self.on_failure(&error).await;
                    retries.wait(error.retry_after()).await;
                }
            }
        }
    }

    fn require_server_check(&mut self) {
        if self.next_attempt == NextAttempt::Reopen {
            self.next_attempt = NextAttempt::CheckServer;
        }
    }

    async fn on_forbidden(&mut self, error: &Error) {
        if self.next_attempt != NextAttempt::ProveAccess && self.scope.namespace.is_none() {
            self.shared.signal(Signal::Forbidden(self.scope.clone()));
        }
        self.next_attempt = NextAttempt::ProveAccess;

        // A missing namespace is not reported as forbidden: nobody can create a Role there, and it has no objects.
        if let Some(namespace) = &self.scope.namespace
            && let Ok(false) = self.shared.connection.has_namespace(namespace).await
        {
            self.cursor = None;
            return self.report_not_installed().await;
        }
        self.report_forbidden(error).await;
    }

    async fn on_failure(&mut self, error: &Error) {
        // A watch from the same cursor would fail in the same way, so the scope must be listed again.
        if matches!(error, Error::Status { code: 410, .. } | Error::TooLarge { .. } | Error::Malformed { .. }) {
            self.cursor = None;
        }
        if let Some(resource) = self.resource.take_if(|_| error.code() == Some(404)) {
            self.shared.connection.discovery.forget(&resource);
            // Most likely its CustomResourceDefinition was deleted, which needs no warning.
            if let Err(StopReason::NotInstalled) = self.find_resource().await {
                self.cursor = None;
                return self.report_not_installed().await;
            }
        }
        self.report_lost(error).await;
    }

    /// Lists and watches once. A server that is starting forbids everything, so a new 403 counts only if the server
    /// repeats it when it is ready.
    async fn watch_until_stopped(&mut self) -> StopReason {
        let mut outcome = self.list_and_watch().await;
        if self.reported != Reported::Forbidden
            && matches!(&outcome, Err(StopReason::Failed(error)) if error.forbidden_message().is_some())
        {
            outcome = match self.shared.connection.check_ready().await {
                Ok(()) => self.list_and_watch().await,
                Err(error) => Err(error.into()),
            };
        }
        outcome.err().unwrap_or(StopReason::Ended)
    }

    /// Lists the scope if there is no usable cursor, and then forwards one watch to its end.
    async fn list_and_watch(&mut self) -> Result<(), StopReason> {
        let shared = self.shared.clone();
        let resource = self.find_resource().await?;
        self.cursor.take_if(|cursor| cursor.api_version != resource.api_version || cursor.version.is_empty());

        if self.next_attempt != NextAttempt::Reopen {
            self.check_cluster().await?;
            if self.next_attempt == NextAttempt::ProveAccess {
                self.prove_access(&resource).await?;
            }
            self.check_cursor(&resource).await?;
        }

        let version = match &self.cursor {
            Some(cursor) => cursor.version.clone(),
            None => self.list(&resource).await?,
        };
        let stream = Stream::open(&shared, &resource, &self.scope, &version).await?;
        self.watch = Some(OpenWatch { opened_at: Instant::now(), ends_at: stream.ends_at });
        Ok(self.forward(stream).await?)
    }

    async fn find_resource(&mut self) -> Result<Resource, StopReason> {
        let connection = &self.shared.connection;
        let kind = &self.scope.kind;
        let version = Some(&*self.wanted_version);
        self.resource = if self.reported == Reported::NotInstalled {
            // A kind that was not installed stays reported as that during an outage.
            connection.resolve_unchecked(kind, version).await.unwrap_or_default()
        } else {
            connection.resolve(kind, version).await?
        };
        // A kind that has gone missing may mean that another cluster answers.
        if self.resource.is_none() && self.reported != Reported::NotInstalled {
            self.check_cluster().await?;
        }
        self.resource.clone().ok_or(StopReason::NotInstalled)
    }

    async fn check_cluster(&self) -> Result<(), StopReason> {
        let Some(expected) = &self.shared.cluster_uid else { return Ok(()) };
        match self.shared.connection.cluster_uid().await {
            Ok(uid) if uid != *expected => Err(StopReason::OtherCluster(uid)),
            Err(error) if error.forbidden_message().is_none() => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// Tries both list and watch. Otherwise a role with only `list` would cause a full list and a new report of
    /// "forbidden" at every poll.
    async fn prove_access(&mut self, resource: &Resource) -> Result<(), Error> {
        let version = self.shared.connection.current_version(resource, &(&self.scope).into()).await?;
        Stream::open(&self.shared, resource, &self.scope, &version).await?;
        if self.scope.namespace.is_none() {
            let (reply, namespaced_scopes_stopped) = oneshot::channel();
            self.shared.signal(Signal::Allowed(self.scope.clone(), reply));
            _ = namespaced_scopes_stopped.await;
        }
        self.next_attempt = NextAttempt::CheckServer;
        self.cursor = None;
        Ok(())
    }

    async fn list(&mut self, resource: &Resource) -> Result<Name, Error> {
        let scope = self.scope.clone();
        let api_version = resource.api_version.clone();
        let (version, objects) = self.shared.connection.list_objects(resource, &scope, &self.shared.redactor()).await?;
        let inventory = Some(VersionInventory::of(objects.iter().map(AsRef::as_ref)));
        self.cursor = Some(Cursor { api_version: api_version.clone(), version: version.clone(), inventory });
        self.report_watching(Observation::Listed { scope, api_version, version: version.clone(), objects }).await;
        Ok(version)
    }

    async fn report_other_cluster(&self, uid: String) {
        if !self.shared.has_reported_other_cluster.swap(true, Ordering::Relaxed) {
            self.shared.deliveries.send(Observation::OtherCluster { uid }).await;
        }
    }
}
