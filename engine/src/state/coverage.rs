//! Tracks which kinds were listed in full and are still watched. A rule may treat an object as absent only for those.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::text::string_enum;
use crate::{
    Bookmark, CoverageChange, Kind, Ledger, Name, Need, Object, ObjectKey, Query, Scope, Span, Time, WatchPosition,
};

string_enum! {
    /// Whether driftlog is receiving the changes of a scope.
    pub enum WatchStatus {
        /// The watch is running.
        Watching = "watching",
        /// The objects come from a capture, and are as current as that capture is.
        Captured = "captured",
        /// The API server does not serve the kind.
        NotInstalled = "not-installed",
        /// The API server refuses the list or the watch.
        Forbidden = "forbidden",
        /// The watch has failed, or the daemon is not running.
        Down = "down",
    }
}

/// How completely and how recently driftlog has seen one [`Scope`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Coverage {
    /// Whether the watch is running.
    pub status: WatchStatus,
    /// When the status was last set.
    pub since: Time,
    /// The error from the server or the network, if the watch is not running.
    pub message: String,
    /// Whether the whole scope was seen at some time.
    pub known: bool,
    /// Whether the watch continued from a stored resourceVersion instead of starting with a list.
    pub resumed: bool,
    /// The `apiVersion` that is watched.
    pub api_version: Name,
    /// The resourceVersion to watch from.
    pub cursor: WatchPosition,
    /// When the last event, bookmark or list arrived.
    pub heard_at: Time,
}

impl Coverage {
    fn new(status: WatchStatus, now: Time) -> Coverage {
        Coverage {
            status,
            since: now,
            message: String::new(),
            known: status == WatchStatus::Captured,
            resumed: false,
            api_version: Name::default(),
            cursor: WatchPosition::default(),
            heard_at: now,
        }
    }

    fn set_status(&mut self, status: WatchStatus, now: Time, message: &str) {
        self.status = status;
        self.since = now;
        self.message = message.into();
    }

    fn advance(&mut self, cursor: WatchPosition, now: Time) {
        self.cursor = cursor;
        self.heard_at = now;
    }

    /// Whether the watch began so recently that it may still be delivering events from the time when it was down.
    pub(crate) fn may_be_catching_up(&self, now: Time) -> bool {
        now - self.since < Span::minutes(1)
    }

    fn is_current(&self) -> bool {
        !matches!(self.status, WatchStatus::Forbidden | WatchStatus::Down)
    }
}

impl Ledger {
    /// The coverage of every scope that is watched or was captured.
    pub fn coverage(&self) -> impl Iterator<Item = (&Scope, &Coverage)> {
        self.coverage.iter()
    }

    /// The coverage of exactly this scope.
    pub fn coverage_of(&self, scope: &Scope) -> Option<&Coverage> {
        self.coverage.get(scope)
    }

    /// The coverage of the cluster-wide scope of `kind`, and that of its scope in `namespace` if one is given.
    pub(crate) fn covering(&self, kind: &Kind, namespace: Option<&str>) -> impl Iterator<Item = &Coverage> {
        let scopes = [Some(Scope::new(kind.clone(), None)), namespace.map(|n| Scope::new(kind.clone(), Some(n)))];
        scopes.into_iter().flatten().filter_map(|scope| self.coverage.get(&scope))
    }

    /// Whether the kind was seen in full, so that an object which is not in the state can be taken not to exist.
    pub fn knows(&self, kind: &Kind, namespace: Option<&str>) -> bool {
        self.covering(kind, namespace).any(|coverage| coverage.known)
    }

    /// The namespaces in which a need must be met: each recorded one, if the settings name some. `None` stands for all.
    pub(crate) fn namespaces_for(&self, need: &Need) -> impl Iterator<Item = Option<&str>> {
        let recorded = if need.namespace.is_none() { self.settings.namespaces.as_slice() } else { &[] };
        recorded.iter().map(|name| Some(name.as_str())).chain(recorded.is_empty().then_some(need.namespace))
    }

    fn is_current_in(&self, kind: &Kind, namespace: Option<&str>) -> bool {
        self.covering(kind, namespace).any(Coverage::is_current)
    }

    pub(crate) fn is_current(&self, need: &Need) -> bool {
        self.namespaces_for(need).all(|namespace| self.is_current_in(&need.kind, namespace))
    }

    /// Whether the kind was once seen in full, but its watch is not running now.
    pub(crate) fn is_stale(&self, need: &Need) -> bool {
        let is_stale = |namespace| self.knows(&need.kind, namespace) && !self.is_current_in(&need.kind, namespace);
        self.namespaces_for(need).any(is_stale)
    }

    /// Whether the `namespaces` setting hides objects that the query could match.
    pub(crate) fn is_outside_namespaces(&self, query: &Query) -> bool {
        let recorded = &self.settings.namespaces;
        let namespace = query.namespace.as_deref();
        !recorded.is_empty()
            && !recorded.iter().any(|name| Some(name.as_str()) == namespace)
            && !self.knows(&query.kind, namespace)
    }

    /// Whether the kind is current, or was captured in at least one namespace. A snapshot may hold only some
    /// namespaces.
    pub(super) fn is_current_somewhere(&self, need: &Need) -> bool {
        let mut of_kind = self.coverage.iter().filter(|(scope, _)| scope.kind == need.kind);
        self.is_current(need)
            || need.namespace.is_none() && of_kind.any(|(_, coverage)| coverage.status == WatchStatus::Captured)
    }

    /// Since when every change of this kind has been reported. It is `None` if the watch is down, and for a snapshot,
    /// which has an `apiVersion` and no position to watch from.
    pub(crate) fn followed_since(&self, kind: &Kind, namespace: &str) -> Option<Time> {
        let is_followed = |coverage: &&Coverage| match coverage.status {
            WatchStatus::Watching => true,
            WatchStatus::Captured => coverage.api_version.is_empty() || coverage.cursor != WatchPosition::default(),
            _ => false,
        };
        self.covering(kind, Some(namespace)).filter(is_followed).map(|coverage| coverage.since).min()
    }

    /// Whether the watch that would report a change to this object is down or forbidden.
    pub(crate) fn is_watch_down_for(&self, key: &ObjectKey) -> bool {
        let covering = || self.covering(&key.kind, Some(&key.namespace));
        covering().next().is_some() && !covering().any(Coverage::is_current)
    }

    pub(super) fn apply_coverage_change(&mut self, scope: &Scope, change: &CoverageChange) {
        let (status, message) = match change {
            CoverageChange::Listed { .. } | CoverageChange::Resumed => (WatchStatus::Watching, ""),
            CoverageChange::Streamed | CoverageChange::Captured { .. } => (WatchStatus::Captured, ""),
            CoverageChange::NotInstalled => (WatchStatus::NotInstalled, ""),
            CoverageChange::Forbidden { message } => (WatchStatus::Forbidden, message.as_str()),
            CoverageChange::Lost { message } => (WatchStatus::Down, message.as_str()),
            CoverageChange::Unwatched => {
                self.coverage.remove(scope);
                return;
            }
        };

        let now = self.time;
        let coverage = self.coverage.entry(scope.clone()).or_insert_with(|| Coverage::new(status, now));
        coverage.set_status(status, now, message);
        coverage.known |= coverage.is_current();
        coverage.resumed = *change == CoverageChange::Resumed;
        match change {
            CoverageChange::Listed { api_version, version } => {
                coverage.api_version = api_version.clone();
                coverage.advance(WatchPosition::at_version(version), now);
            }
            CoverageChange::Captured { api_version } => coverage.api_version = api_version.clone(),
            CoverageChange::NotInstalled => coverage.cursor = WatchPosition::default(),
            _ => {}
        }
    }

    pub(super) fn apply_bookmark(&mut self, bookmark: &Bookmark) {
        let captured = Coverage::new(WatchStatus::Captured, self.time);
        let coverage = self.coverage.entry(bookmark.scope.clone()).or_insert(captured);
        coverage.api_version = bookmark.api_version.clone();
        coverage.advance(WatchPosition::at_version(&bookmark.version), self.time);
    }

    pub(super) fn advance_cursor(&mut self, object: &Arc<Object>) {
        let key = object.key();
        for namespace in [None, Some(key.namespace.as_str())] {
            if let Some(coverage) = self.coverage.get_mut(&Scope::new(key.kind.clone(), namespace)) {
                if coverage.status == WatchStatus::Watching {
                    coverage.advance(WatchPosition::after(object), self.time);
                }
                return;
            }
        }
    }

    pub(super) fn mark_all_watches_down(&mut self, message: &str) {
        for coverage in self.coverage.values_mut().filter(|coverage| coverage.status != WatchStatus::Captured) {
            coverage.set_status(WatchStatus::Down, self.time, message);
        }
    }
}
