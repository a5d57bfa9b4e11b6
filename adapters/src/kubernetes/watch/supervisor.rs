//! Decides which scopes are watched, and starts and stops their reflectors.
//!
//! A cluster-wide watch of a kind replaces the watches of that kind in single namespaces, unless it is forbidden.
//! When one takes over from the other, the old scope is first reported as unwatched and the new one then lists, so two
//! watches never report the same object.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use driftlog_engine::{CoverageChange, Kind, Scope};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::timeout_at;

use super::backoff::Backoff;
use super::names::{Resolution, Resolver, UnreadGroups};
use super::reflector::{Cursor, NextAttempt, Reflector};
use super::summary::{News, Summary};
use super::{Shared, spawn};
use crate::kubernetes::panics;
use crate::kubernetes::plan::{Selection, cluster_wide};
use crate::{Observation, Plan};

/// A message to the supervisor.
pub(super) enum Signal {
    /// The configuration was reloaded, and has this plan and these namespaces.
    Replan(Plan, Vec<String>),
    /// An attempt to look up the plan's names has ended.
    Resolved(Resolution),
    /// A cluster-wide scope is forbidden, so the namespaced scopes of its kind are needed.
    Forbidden(Scope),
    /// A reflector has made its first report.
    Reported(Scope),
    /// A kind that a rule reads or `watch` names is not installed.
    NotInstalled(Scope),
    /// Something to log of a scope that only a pattern asks for, with the error if there is one.
    News(Scope, News, String),
    /// Such a scope is watched again.
    Recovered(Scope),
    /// A cluster-wide scope is allowed. Its reflector lists once the reply says that the namespaced ones have stopped.
    Allowed(Scope, oneshot::Sender<()>),
}

pub(super) struct Supervisor {
    shared: Arc<Shared>,
    selection: Selection,
    /// Counts the plans, so that a lookup for an earlier one can be ignored.
    revision: u64,
    /// `None` until the plan's names have been looked up once.
    unread_groups: Option<UnreadGroups>,
    resolver: JoinSet<()>,
    /// Scopes that the store knows of and that are neither watched nor reported as unwatched yet.
    stored: BTreeMap<Scope, Option<Cursor>>,
    running: BTreeMap<Scope, JoinSet<()>>,
    /// Kinds whose cluster-wide watch is forbidden, or has not yet proved to be allowed.
    forbidden_cluster_wide: BTreeSet<Kind>,
    /// Scopes whose reflector has not made its first report yet.
    awaiting_report: BTreeSet<Scope>,
    /// Scopes that are not installed. They are logged together, once every reflector has reported.
    not_installed: BTreeSet<Scope>,
    summary: Summary,
    /// Whether [`Observation::Surveyed`] has been sent.
    has_surveyed: bool,
}

impl Supervisor {
    pub fn new(shared: Arc<Shared>, mut plan: Plan, namespaces: &[String]) -> Supervisor {
        let mut selection = Selection::default();
        selection.follow(&plan, namespaces);
        let mut cursor = |scope: &Scope, coverage| Cursor::stored(coverage, plan.censuses.remove(scope));
        Supervisor {
            shared,
            stored: plan.cursors.iter().map(|(scope, coverage)| (scope.clone(), cursor(scope, coverage))).collect(),
            selection,
            revision: 0,
            unread_groups: None,
            resolver: JoinSet::new(),
            running: BTreeMap::new(),
            forbidden_cluster_wide: BTreeSet::new(),
            awaiting_report: BTreeSet::new(),
            not_installed: BTreeSet::new(),
            summary: Summary::default(),
            has_surveyed: false,
        }
    }

    /// After a panic the reflectors' state is unknown, so each is stopped, reported lost and started again.
    pub async fn run(mut self, mut inbox: mpsc::UnboundedReceiver<Signal>) {
        let mut retries = Backoff::polling();
        while let Err(panic) = panics::catch(self.supervise(&mut inbox)).await {
            tracing::error!("every watch is started again: {panic}");
            for scope in Vec::from_iter(self.running.keys().cloned()) {
                self.stop(&scope).await;
                self.stored.insert(scope.clone(), None);
                let lost = CoverageChange::Lost { message: panic.to_string() };
                self.shared.deliveries.send(Observation::Sight { scope, sight: lost }).await;
            }
            retries.wait(None).await;
        }
    }

    async fn supervise(&mut self, inbox: &mut mpsc::UnboundedReceiver<Signal>) {
        self.resolve_names();
        self.reconcile().await;
        while let Some(signal) = self.next_signal(inbox).await {
            self.handle(signal).await;
            self.report_if_all_started().await;
        }
    }

    /// Logs the summary if it falls due meanwhile. It waits for every first report, so that it is complete.
    async fn next_signal(&mut self, inbox: &mut mpsc::UnboundedReceiver<Signal>) -> Option<Signal> {
        if let Some(due) = self.summary.due().filter(|_| self.awaiting_report.is_empty()) {
            match timeout_at(due, inbox.recv()).await {
                Ok(signal) => return signal,
                Err(_) => self.summary.log(),
            }
        }
        inbox.recv().await
    }

    async fn handle(&mut self, signal: Signal) {
        match signal {
            Signal::Replan(plan, namespaces) => {
                self.selection.follow(&plan, &namespaces);
                self.resolve_names();
                self.reconcile().await;
            }
            Signal::Resolved(Resolution { revision, found, catalog, unread_groups }) if revision == self.revision => {
                self.selection.named.extend(found);
                if self.selection.needs_catalog() {
                    self.selection.add_catalog(catalog);
                }
                self.unread_groups = Some(unread_groups);
                self.reconcile().await;
            }
            Signal::Resolved(_) => {}
            Signal::Forbidden(scope) => {
                self.forbidden_cluster_wide.insert(scope.kind.clone());
                self.reconcile_if_replaceable(&scope).await;
            }
            Signal::Allowed(scope, reply) => {
                self.forbidden_cluster_wide.remove(&scope.kind);
                self.reconcile_if_replaceable(&scope).await;
                _ = reply.send(());
            }
            Signal::Reported(scope) => _ = self.awaiting_report.remove(&scope),
            Signal::NotInstalled(scope) => _ = self.not_installed.insert(scope),
            // What is watched from the start needs no mention.
            Signal::News(_, News::Watched, _) if !self.has_surveyed => {}
            Signal::News(scope, news, error) => self.summary.add(scope, news, error),
            Signal::Recovered(scope) => self.summary.recovered(&scope),
        }
    }

    async fn report_if_all_started(&mut self) {
        if self.unread_groups.is_none() || !self.awaiting_report.is_empty() {
            return;
        }
        if !self.not_installed.is_empty() {
            let name = |scope: Scope| match self.selection.has_namespace_of(&scope) {
                true => scope.kind.to_string(),
                false => scope.to_string(),
            };
            let mut kinds = Vec::from_iter(std::mem::take(&mut self.not_installed).into_iter().map(name));
            kinds.dedup();
            tracing::info!("not installed, and recorded once they appear: {}", kinds.join(", "));
        }
        if !self.has_surveyed {
            self.has_surveyed = true;
            self.summary.log();
            self.shared.deliveries.send(Observation::Surveyed).await;
        }
    }

    fn resolve_names(&mut self) {
        self.revision += 1;
        self.unread_groups = None;
        self.resolver = spawn(Resolver::new(self.shared.clone(), self.revision, &self.selection).run());
    }

    /// Whether a cluster-wide scope is allowed matters only if single namespaces of its kind are wanted too.
    async fn reconcile_if_replaceable(&mut self, wide: &Scope) {
        let is_part = |scope: &Scope| scope.kind == wide.kind && scope != wide;
        if self.shared.interests.borrow().keys().any(is_part) {
            self.reconcile().await;
        }
    }

    /// Stops the scopes that should not be watched, and starts those that should.
    async fn reconcile(&mut self) {
        let present: Vec<Scope> = self.stored.keys().chain(self.running.keys()).cloned().collect();
        let wanted = self.selection.scopes(present.iter());

        // A new cluster-wide watch must prove that it is allowed before it replaces a namespaced one.
        for wide in present.iter().filter_map(cluster_wide) {
            if wanted.contains_key(&wide) && !self.running.contains_key(&wide) {
                self.forbidden_cluster_wide.insert(wide.kind);
            }
        }

        // A name that is still being looked up may stand for a recorded scope. Reporting that scope as unwatched would
        // interrupt its history, so it stays undecided for now.
        let may_be_named = |scope: &&Scope| {
            (scope.namespace.is_none() || self.selection.has_namespace_of(scope))
                && self.unread_groups.as_ref().is_none_or(|unread| unread.may_contain(&scope.kind))
        };
        let (undecided, mut to_stop): (BTreeSet<&Scope>, BTreeSet<&Scope>) =
            present.iter().filter(|scope| !wanted.contains_key(scope)).partition(may_be_named);

        let is_replaced = |scope: &Scope| {
            cluster_wide(scope)
                .is_some_and(|wide| wanted.contains_key(&wide) && !self.forbidden_cluster_wide.contains(&scope.kind))
        };
        let may_be_replaced = |scope: &Scope| {
            cluster_wide(scope).is_some_and(|wide| self.unread_groups.is_none() || undecided.contains(&wide))
        };
        to_stop.extend(present.iter().filter(|scope| is_replaced(scope)));
        let mut to_run = Vec::from_iter(wanted.keys().filter(|scope| !is_replaced(scope) && !may_be_replaced(scope)));
        // Reflectors get their turns in the order in which they start. Pods and workloads explain most outages.
        to_run.sort_by_key(|scope| scope.kind.group.contains('.'));

        for scope in to_stop {
            self.unwatch(scope).await;
        }
        self.shared.interests.send_replace(wanted.clone());
        for scope in to_run {
            if !self.running.contains_key(scope) {
                self.start(scope.clone());
            }
        }
    }

    fn start(&mut self, scope: Scope) {
        let cursor = self.stored.remove(&scope).flatten();
        let may_be_forbidden = scope.namespace.is_none() && self.forbidden_cluster_wide.contains(&scope.kind);
        let first_attempt = if may_be_forbidden { NextAttempt::ProveAccess } else { NextAttempt::CheckServer };
        let reflector = Reflector::new(self.shared.clone(), scope.clone(), cursor, first_attempt);
        self.awaiting_report.insert(scope.clone());
        self.running.insert(scope, spawn(reflector.run()));
    }

    async fn unwatch(&mut self, scope: &Scope) {
        self.stop(scope).await;
        self.stored.remove(scope);
        // The engine forgets all of the scope's objects, so any scope that overlaps it must list again.
        if let Some(wide) = cluster_wide(scope) {
            self.stored.entry(wide).and_modify(|cursor| *cursor = None);
        } else {
            self.forbidden_cluster_wide.remove(&scope.kind);
            let present = self.stored.keys().chain(self.running.keys());
            for namespaced in Vec::from_iter(present.filter(|other| other.kind == scope.kind).cloned()) {
                self.stop(&namespaced).await;
                self.stored.insert(namespaced, None);
            }
        }
        self.summary.add(scope.clone(), News::Unwatched, String::new());
        self.shared
            .deliveries
            .send(Observation::Sight { scope: scope.clone(), sight: CoverageChange::Unwatched })
            .await;
    }

    async fn stop(&mut self, scope: &Scope) {
        self.awaiting_report.remove(scope);
        if let Some(mut reflector) = self.running.remove(scope) {
            reflector.shutdown().await;
        }
    }
}
