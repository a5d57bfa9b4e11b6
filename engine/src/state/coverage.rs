//! Tracks which kinds were listed in full and are still watched. A rule may treat an object as absent only for those.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::record::words;
use crate::{Bookmark, CoverageChange, Kind, Ledger, Name, Need, Object, Scope, Span, Time, WatchPosition};

words! {
    pub enum WatchStatus {
        Watching = "watching",
        /// It comes from a capture, and is as current as that is.
        Captured = "captured",
        NotInstalled = "not-installed",
        Forbidden = "forbidden",
        Down = "down",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Coverage {
    pub status: WatchStatus,
    pub since: Time,
    /// The server's or the network's words, when the watch is not running.
    pub message: String,
    /// The scope was seen whole at some time.
    pub known: bool,
    /// The watch went on from a stored position rather than from a list.
    pub resumed: bool,
    pub api_version: Name,
    /// The resourceVersion to watch from.
    pub cursor: WatchPosition,
    /// When the last event, bookmark or list came.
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

    /// Whether the watch began so recently that it may still be showing what happened while it was down.
    pub(crate) fn may_be_catching_up(&self, now: Time) -> bool {
        now - self.since < Span::minutes(1)
    }

    fn is_current(&self) -> bool {
        !matches!(self.status, WatchStatus::Forbidden | WatchStatus::Down)
    }
}

impl Ledger {
    pub fn coverage(&self) -> impl Iterator<Item = (&Scope, &Coverage)> {
        self.coverage.iter()
    }

    pub fn coverage_of(&self, scope: &Scope) -> Option<&Coverage> {
        self.coverage.get(scope)
    }

    /// The scopes that include `namespace`, or all namespaces if it is `None`.
    pub(crate) fn covering(&self, kind: &Kind, namespace: Option<&str>) -> impl Iterator<Item = &Coverage> {
        let scopes = [Some(Scope::new(kind.clone(), None)), namespace.map(|n| Scope::new(kind.clone(), Some(n)))];
        scopes.into_iter().flatten().filter_map(|scope| self.coverage.get(&scope))
    }

    /// Whether an object that is not in the state can be taken not to exist.
    pub fn knows(&self, kind: &Kind, namespace: Option<&str>) -> bool {
        self.covering(kind, namespace).any(|coverage| coverage.known)
    }

    pub(crate) fn is_current(&self, need: &Need) -> bool {
        self.covering(&need.kind, need.namespace).any(Coverage::is_current)
    }

    /// Known once, and not followed now.
    pub(crate) fn is_stale(&self, need: &Need) -> bool {
        self.knows(&need.kind, need.namespace) && !self.is_current(need)
    }

    /// Current in at least one namespace that matters: a snapshot may hold only some.
    pub(super) fn sees_any(&self, need: &Need) -> bool {
        let mut of_kind = self.coverage.iter().filter(|(scope, _)| scope.kind == need.kind);
        self.is_current(need)
            || need.namespace.is_none() && of_kind.any(|(_, coverage)| coverage.status == WatchStatus::Captured)
    }

    /// The watch that would tell of this object is down. A kind that is not installed is known to have no objects.
    pub(crate) fn has_lost_sight_of(&self, key: &crate::ObjectKey) -> bool {
        let covering = || self.covering(&key.kind, Some(&key.namespace));
        covering().next().is_some() && !covering().any(Coverage::is_current)
    }

    pub(super) fn apply_sight(&mut self, scope: &Scope, sight: &CoverageChange) {
        let (status, message) = match sight {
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
        (coverage.status, coverage.since, coverage.message) = (status, now, message.into());
        coverage.known |= coverage.is_current();
        coverage.resumed = *sight == CoverageChange::Resumed;
        match sight {
            CoverageChange::Listed { api_version, version } => {
                (coverage.api_version, coverage.cursor, coverage.heard_at) =
                    (api_version.clone(), WatchPosition::stated(version), now);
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
        (coverage.cursor, coverage.heard_at) = (WatchPosition::stated(&bookmark.version), self.time);
    }

    pub(super) fn advance_cursor(&mut self, object: &Arc<Object>) {
        let key = object.key();
        for namespace in [None, Some(key.namespace.as_str())] {
            if let Some(coverage) = self.coverage.get_mut(&Scope::new(key.kind.clone(), namespace)) {
                if coverage.status == WatchStatus::Watching {
                    (coverage.cursor, coverage.heard_at) = (WatchPosition::after(object), self.time);
                }
                return;
            }
        }
    }

    pub(super) fn lose_all_watches(&mut self, message: &str) {
        for coverage in self.coverage.values_mut().filter(|coverage| coverage.status != WatchStatus::Captured) {
            (coverage.status, coverage.since, coverage.message) = (WatchStatus::Down, self.time, message.into());
        }
    }
}
