//! Watches one scope: finds its resource, lists it or resumes from a cursor, and starts over when the watch ends.

mod backlog;
mod cursor;
mod expiry;
mod forward;
mod report;
mod waits;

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
use crate::kubernetes::plan::Interest;
use crate::kubernetes::resource::Resource;
use crate::{Error, Observation, VersionInventory};

/// A watch that ends sooner is reopened only after a pause, so as not to flood a server that ends every watch at once.
const MIN_HEALTHY_DURATION: Duration = Duration::from_millis(900);
/// A watch that ends no more than this before its time has ended as planned.
const MAX_EARLINESS: Duration = Duration::from_secs(2);
/// The reflectors that poll for missing kinds share discovery documents up to this old.
const POLL_AGE: Duration = Duration::from_secs(3);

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
    resource: Option<Resource>,
    /// `None` if the scope must be listed before it is watched.
    cursor: Option<Cursor>,
    reported: Reported,
    next_attempt: NextAttempt,
    watch: Option<OpenWatch>,
    /// The server ended the last watch before its time, as one that shuts down does with all of them at once.
    has_ended_early: bool,
    /// When the present attempt began, before it waited for its turn.
    attempt_began: Instant,
    /// Whether the server was known to be ready when that turn came.
    was_server_ready: bool,
    /// How long to wait for new rights before trying without them.
    forbidden_pause: Duration,
    bookmark_sent_at: Instant,
}

struct OpenWatch {
    opened_at: Instant,
    /// When the server is due to end it.
    ends_at: SystemTime,
}

impl Reflector {
    pub fn new(shared: Arc<Shared>, scope: Scope, cursor: Option<Cursor>, first_attempt: NextAttempt) -> Reflector {
        Reflector {
            shared,
            scope,
            resource: None,
            cursor,
            reported: Reported::Nothing,
            next_attempt: first_attempt,
            watch: None,
            has_ended_early: false,
            attempt_began: Instant::now(),
            was_server_ready: false,
            forbidden_pause: waits::MAX_FORBIDDEN_PAUSE,
            bookmark_sent_at: Instant::now(),
        }
    }

    /// Why the scope is wanted. That can change with each reload.
    fn interest(&self) -> Interest {
        self.shared.interests.borrow().get(&self.scope).cloned().unwrap_or_default()
    }

    /// Whether the scope is watched as cheaply as possible, since no rule reads it and `watch` does not name it.
    fn is_background(&self) -> bool {
        let interest = self.interest();
        interest.is_only_matched && !interest.is_urgent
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
                // A 403 for a scope that was allowed a moment ago may be one server's passing mistake.
                self.forbidden_pause = Duration::from_secs(1);
            }
            retries.set_patient(self.is_background());
            self.has_ended_early = watch.as_ref().is_some_and(|it| SystemTime::now() + MAX_EARLINESS < it.ends_at);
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
                    self.wait_until_served().await;
                }
                StopReason::Failed(error) if error.forbidden_message().is_some() => {
                    self.on_forbidden(&error).await;
                    self.wait_for_new_rights().await;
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
            && !self.interest().is_only_matched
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
            && !self.was_server_ready
            && matches!(&outcome, Err(StopReason::Failed(error)) if error.forbidden_message().is_some())
        {
            outcome = match self.shared.connection.check_ready().await {
                Ok(()) => {
                    self.shared.is_ready.passed_at(Instant::now());
                    self.list_and_watch().await
                }
                Err(error) => Err(error.into()),
            };
        }
        outcome.err().unwrap_or(StopReason::Ended)
    }

    /// Lists the scope if there is no usable cursor, and then forwards one watch to its end.
    async fn list_and_watch(&mut self) -> Result<(), StopReason> {
        let shared = self.shared.clone();
        self.attempt_began = Instant::now();
        let turn = self.wait_for_turn(&shared).await?;
        self.was_server_ready =
            self.reported == Reported::Nothing && shared.is_ready.has_passed_since(self.attempt_began);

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
        // Only the end of a watch proves that a deletion is missing from it, so that one must not be long.
        let is_long = self.is_background() && !self.awaits_a_deletion();
        let stream = Stream::open(&shared, &resource, &self.scope, &version, is_long).await?;
        drop(turn);
        self.watch = Some(OpenWatch { opened_at: Instant::now(), ends_at: stream.ends_at });
        Ok(self.forward(stream).await?)
    }

    async fn find_resource(&mut self) -> Result<Resource, StopReason> {
        let connection = &self.shared.connection;
        let kind = &self.scope.kind;
        let version = self.interest().version;
        let version = Some(&*version);
        self.resource = if self.reported == Reported::NotInstalled {
            // A kind that was not installed stays reported as that during an outage.
            connection.resolve_unchecked(kind, version, POLL_AGE).await.unwrap_or_default()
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
        if self.is_background() && self.shared.is_same_cluster.has_passed_since(self.attempt_began) {
            return Ok(());
        }
        let asked_at = Instant::now();
        match self.shared.connection.cluster_uid().await {
            Ok(uid) if uid != *expected => Err(StopReason::OtherCluster(uid)),
            Err(error) if error.forbidden_message().is_none() => Err(error.into()),
            _ => {
                self.shared.is_same_cluster.passed_at(asked_at);
                Ok(())
            }
        }
    }

    /// Tries both list and watch. Otherwise a role with only `list` would cause a full list and a new report of
    /// "forbidden" at every poll.
    async fn prove_access(&mut self, resource: &Resource) -> Result<(), Error> {
        let version = self.shared.connection.current_version(resource, &(&self.scope).into()).await?;
        Stream::open(&self.shared, resource, &self.scope, &version, false).await?;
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
