//! Everything that can affect a decision.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Answer, CaseId, Finding, Id, Kind, Memory, Name, Object, ObjectKey, Order, Query, Settings, Time};

#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Input {
    Event(Event),
    Notice(Box<Notice>),
    /// Keeps the place of a record that a reader left out, so that the others keep their numbers.
    Omitted,
}

impl From<Event> for Input {
    fn from(event: Event) -> Input {
        Input::Event(event)
    }
}

impl From<Notice> for Input {
    fn from(notice: Notice) -> Input {
        Input::Notice(Box::new(notice))
    }
}

impl Input {
    pub fn as_event(&self) -> Option<&Event> {
        if let Input::Event(event) = self { Some(event) } else { None }
    }

    pub fn as_notice(&self) -> Option<&Notice> {
        if let Input::Notice(notice) = self { Some(notice) } else { None }
    }
}

/// A new version of an object, or its last one.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Event {
    pub change: Change,
    pub object: Arc<Object>,
    /// The user who made the change, where an audit log tells.
    pub actor: Option<Name>,
}

impl Event {
    pub fn new(change: Change, object: impl Into<Arc<Object>>) -> Event {
        Event { change, object: object.into(), actor: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Change {
    Added,
    Modified,
    Deleted,
    /// A complete list no longer has it: it was deleted at some time since it was last seen.
    Vanished,
    /// Its kind is no longer watched. It may well still exist.
    Forgotten,
}

impl Change {
    pub fn removes(self) -> bool {
        !matches!(self, Change::Added | Change::Modified)
    }
}

/// Every input other than an object.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum Notice {
    /// The program started. Watches are down and writes in flight have an unknown outcome.
    Started(Started),
    /// The daemon stopped on request.
    Stopped,
    Settings(Settings),
    /// Whether this daemon may be the one that writes.
    Lease(Lease),
    /// This store goes on from an earlier one of the same cluster, whose volume was lost.
    Continues(Predecessor),
    Sight {
        scope: Scope,
        sight: CoverageChange,
    },
    Bookmark(Bookmark),
    /// Events of unknown kinds were missed before this moment.
    Gap {
        reason: String,
    },
    Answer {
        remedy: Id,
        command: usize,
        answer: Answer,
    },
    Reading(ReadResponse),
    Order(Order),
    Wrote(AuditedWrite),
    /// What was found and remembered before the start of an exported period.
    Carried(CarriedState),
    Expired(Expiry),
    /// Records that were once committed can no longer be read. Pauses and attempts may have been among them.
    RecordsLost {
        cause: String,
    },
    /// How far the time of day is ahead of recorded time, which never steps. Negative if it is behind.
    ClockOffset {
        micros: i64,
    },
}

/// How much of the history retention has removed. Each one replaces the one before.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Expiry {
    /// The last segment that is gone, the time of its last batch, and the log's head there.
    pub segment: u64,
    pub until: Time,
    pub head: String,
    /// The head of that segment's digest, which covers the digests before it.
    pub audit_head: String,
    /// The first segment whose digest is kept.
    pub audit_from: u64,
    /// The limit that was reached.
    pub reason: Name,
}

impl Expiry {
    pub fn new(segment: u64, until: Time, head: String, audit_head: String, audit_from: u64, reason: &str) -> Expiry {
        Expiry { segment, until, head, audit_head, audit_from, reason: reason.into() }
    }
}

/// A write that an audit log tells of, where no event carries its actor.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AuditedWrite {
    pub group: Name,
    /// The plural, since an audit log may not name the kind.
    pub resource: Name,
    pub namespace: Name,
    pub name: Name,
    pub verb: Name,
    pub actor: Name,
    /// The version that the write made; empty if the log does not say.
    pub resource_version: Name,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CarriedState {
    pub findings: Vec<Finding>,
    pub memories: Vec<(CaseId, Memory)>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Started {
    pub program: Name,
    /// The version of the life cycles and guardrails.
    pub engine: u32,
    pub rules: BTreeMap<Name, u32>,
}

impl Started {
    /// The versions in this build.
    pub fn current() -> Started {
        Started {
            program: env!("CARGO_PKG_VERSION").into(),
            engine: crate::step::VERSION,
            rules: crate::rules().map(|rule| (rule.name.into(), rule.version)).collect(),
        }
    }
}

/// What one list or watch covers.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Scope {
    pub kind: Kind,
    /// `None` for all namespaces.
    pub namespace: Option<Name>,
}

impl Scope {
    pub fn new(kind: Kind, namespace: Option<&str>) -> Scope {
        Scope { kind, namespace: namespace.map(Name::from) }
    }

    pub fn contains(&self, key: &ObjectKey) -> bool {
        self.kind == key.kind && self.namespace.as_ref().is_none_or(|namespace| *namespace == key.namespace)
    }
}

impl From<&Scope> for Query {
    fn from(scope: &Scope) -> Query {
        Query::all(scope.kind.clone(), scope.namespace.as_deref())
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{} in {namespace}", self.kind),
            None => self.kind.fmt(f),
        }
    }
}

/// A change in how well a scope can be seen.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum CoverageChange {
    /// A complete list, whose differences from the known state come before it in the batch.
    Listed {
        api_version: Name,
        version: Name,
    },
    /// The watch goes on from the recorded position. It may have catching up to do.
    Resumed,
    /// A captured stream has an object of this scope.
    Streamed,
    /// A snapshot holds all of this scope.
    Captured {
        api_version: Name,
    },
    NotInstalled,
    Forbidden {
        message: String,
    },
    Lost {
        message: String,
    },
    Unwatched,
}

/// A watch's position, with no change to report.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Bookmark {
    pub scope: Scope,
    pub api_version: Name,
    pub version: Name,
    /// The bookmark also ends the initial events of a stream.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub initial: bool,
}

impl Bookmark {
    pub fn new(scope: Scope, api_version: &str, version: &str, initial: bool) -> Bookmark {
        Bookmark { scope, api_version: api_version.into(), version: version.into(), initial }
    }
}

/// The server's answer to a [`ReadRequest`](crate::ReadRequest).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReadResponse {
    pub remedy: Id,
    pub asked_at: Time,
    pub listings: Result<Vec<Listing>, String>,
}

/// The versions that matched a query on the server.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listing {
    pub query: Query,
    /// The list's own resourceVersion; empty if the kind is not installed.
    pub version: Name,
    pub items: Vec<ListedVersion>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedVersion {
    #[serde(default)]
    pub namespace: Name,
    pub name: Name,
    pub resource_version: Name,
}

/// A store that never recorded one of these was free to write.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Lease {
    /// Why it is not held.
    pub obstacle: Option<String>,
    /// From which store it was last taken over, and when.
    pub takeover: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Predecessor {
    pub store: String,
    /// Where its last archived segment ends.
    pub head: String,
    pub until: Time,
}

impl Predecessor {
    pub fn new(store: String, head: String, until: Time) -> Predecessor {
        Predecessor { store, head, until }
    }
}
