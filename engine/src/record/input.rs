//! The inputs of the engine. Everything that can affect a decision is recorded as one of them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::state::Expectations;
use crate::{
    Answer, Authorization, CaseId, Finding, Handover, Id, Kind, Memory, Name, Object, ObjectKey, Order, Query,
    Settings, Time,
};

/// One input of the engine.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Input {
    /// An object changed.
    Event(Event),
    /// Something other than an object changed.
    Notice(Box<Notice>),
    /// Stands in for a record that a reader skipped, so that the other records keep their sequence numbers.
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
    /// The event, if this input is one.
    pub fn as_event(&self) -> Option<&Event> {
        if let Input::Event(event) = self { Some(event) } else { None }
    }

    /// The notice, if this input is one.
    pub fn as_notice(&self) -> Option<&Notice> {
        if let Input::Notice(notice) = self { Some(notice) } else { None }
    }
}

/// One change to one object.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Event {
    /// What happened to the object.
    pub change: Change,
    /// The new version or, if the object was removed, its last version.
    pub object: Arc<Object>,
    /// The user who made the change, if an audit log names one.
    pub actor: Option<Name>,
}

impl Event {
    /// Makes an event without an actor.
    pub fn new(change: Change, object: impl Into<Arc<Object>>) -> Event {
        Event { change, object: object.into(), actor: None }
    }
}

/// What happened to an object.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Change {
    /// The object was created, or was seen for the first time.
    Added,
    /// The object has a new version.
    Modified,
    /// The object was deleted.
    Deleted,
    /// A complete list lacks the object, so it was deleted at some time after it was last seen.
    Vanished,
    /// driftlog stopped watching the object's kind. The object may still exist.
    Forgotten,
}

impl Change {
    /// Whether the change takes the object out of the state.
    pub fn removes(self) -> bool {
        !matches!(self, Change::Added | Change::Modified)
    }
}

/// An input that is not a change to an object.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "a release has `Settings` without a box")]
pub enum Notice {
    /// The program started. All watches are down, and the outcome of any write in flight is unknown.
    Started(Started),
    /// The daemon stopped on request.
    Stopped,
    /// These settings apply from this record on.
    Settings(Settings),
    /// The daemon gained or lost the Lease, which it must hold in order to write.
    Lease(Lease),
    /// This store continues an earlier store of the same cluster, whose volume was lost.
    Continues(Predecessor),
    /// A watch started, failed or ended, or a capture covers a scope.
    Sight {
        /// The kind and the namespace.
        scope: Scope,
        /// What happened.
        sight: CoverageChange,
    },
    /// A watch advanced without any change to an object.
    Bookmark(Bookmark),
    /// Events may have been missed before this moment, and it is not known of which kinds.
    Gap {
        /// Why they were missed.
        reason: String,
    },
    /// The result of a [`WriteRequest`](crate::WriteRequest).
    Answer {
        /// The remedy that the write is part of.
        remedy: Id,
        /// The write's index in [`Remedy::commands`](crate::Remedy::commands).
        command: usize,
        /// What the API server replied.
        answer: Answer,
    },
    /// The result of a [`ReadRequest`](crate::ReadRequest).
    Reading(ReadResponse),
    /// A person gave an order.
    Order(Order),
    /// An audit log names the user behind a write.
    Wrote(AuditedWrite),
    /// An exported period starts with these findings and notes from before it.
    Carried(CarriedState),
    /// Retention removed old segments.
    Expired(Expiry),
    /// Records that had been committed cannot be read. They may have included pauses and attempts to write.
    RecordsLost {
        /// Why the records were lost.
        cause: String,
    },
    /// The wall clock differs from recorded time, which never jumps.
    ClockOffset {
        /// How many microseconds the wall clock is ahead. It is negative if the wall clock is behind.
        micros: i64,
    },
    /// The holder of a Lease has stopped renewing it. The Lease's last renewal is recorded before this.
    Lapsed {
        /// The Lease.
        lease: ObjectKey,
        /// When that renewal ran out, by the holder's clock.
        since: Time,
    },
    /// A kind has passed its share of the store, or is within it again.
    KindBudget {
        /// The kind.
        kind: Kind,
        /// Whether versions of its busiest objects are coalesced from now on.
        is_exceeded: bool,
    },
    /// Versions of an object were left out between its last event and the one that follows this notice.
    Coalesced {
        /// The object.
        object: ObjectKey,
        /// How many versions were left out.
        versions: u64,
    },
    /// Like [`Notice::Wrote`], for a write that the daemon learns of late, or for one to a status subresource.
    Audited {
        /// Who wrote to which object.
        write: AuditedWrite,
        /// When the API server finished the request.
        time: Time,
    },
    /// The cluster has allowed or refused an order.
    Authorization(Authorization),
    /// Another replica, which holds the Lease or held it last, has these orders and attempts.
    Handover {
        /// What it has handed over.
        handover: Box<Handover>,
        /// Set if this daemon has just taken the Lease from it, to the text of [`Lease::takeover`].
        takeover: Option<String>,
    },
}

impl Notice {
    /// The write that this notice reports, with its time. `recorded_at` is the time of the notice's batch.
    pub fn audited_write(&self, recorded_at: Time) -> Option<(Time, &AuditedWrite)> {
        match self {
            Notice::Wrote(write) => Some((recorded_at, write)),
            Notice::Audited { write, time } => Some((*time, write)),
            _ => None,
        }
    }
}

/// How much of the history retention has removed. Each of these replaces the one before it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Expiry {
    /// The number of the last segment that was removed.
    pub segment: u64,
    /// The time of that segment's last batch.
    pub until: Time,
    /// The head of the log at the end of that segment.
    pub head: String,
    /// The head of that segment's digest, which also covers the digests before it.
    pub audit_head: String,
    /// The first segment whose digest is kept.
    pub audit_from: u64,
    /// The retention limit that was reached.
    pub reason: Name,
}

impl Expiry {
    /// Makes an expiry from its fields.
    pub fn new(segment: u64, until: Time, head: String, audit_head: String, audit_from: u64, reason: &str) -> Expiry {
        Expiry { segment, until, head, audit_head, audit_from, reason: reason.into() }
    }
}

/// A write that an audit log reports, where no event carries the name of its user.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AuditedWrite {
    /// The API group of the object.
    pub group: Name,
    /// The plural of the object's kind. An audit log does not always name the kind itself.
    /// In a [`Notice::Audited`] of a write to the status subresource, it ends in `/status`.
    pub resource: Name,
    /// The object's namespace, which is empty if it is cluster-scoped.
    pub namespace: Name,
    /// The object's name.
    pub name: Name,
    /// The request's verb, such as `patch`.
    pub verb: Name,
    /// The user who sent the request.
    pub actor: Name,
    /// The version that the write produced. It is empty if the audit log does not say.
    pub resource_version: Name,
}

impl AuditedWrite {
    /// Whether the write went to the status subresource.
    pub fn is_to_status(&self) -> bool {
        self.resource.ends_with("/status")
    }

    /// Whether the write was to an object of this kind.
    pub fn is_to_kind(&self, kind: &Kind) -> bool {
        self.group == kind.group && kind.has_plural(self.resource.trim_end_matches("/status"))
    }
}

/// The findings and notes that existed before the start of an exported period.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CarriedState {
    /// The findings that were pending or open.
    pub findings: Vec<Finding>,
    /// The rules' notes, by case.
    pub memories: Vec<(CaseId, Memory)>,
    /// What the general rules had learned.
    #[serde(default, skip_serializing_if = "Expectations::is_empty")]
    pub(crate) expectations: Expectations,
}

impl CarriedState {
    /// Whether there is nothing to carry.
    pub fn is_empty(&self) -> bool {
        self.findings.is_empty() && self.memories.is_empty() && self.expectations.is_empty()
    }
}

/// The versions of the program that started. A replay needs them to know whether it can expect the same decisions.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Started {
    /// The version of driftlog.
    pub program: Name,
    /// The version of the guardrails, and of the life cycles of findings and remedies.
    pub engine: u32,
    /// The version of each built-in rule, by name.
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
    /// The kind that is listed or watched.
    pub kind: Kind,
    /// The namespace, or `None` for all namespaces.
    pub namespace: Option<Name>,
}

impl Scope {
    /// Makes a scope for one namespace, or for all of them.
    pub fn new(kind: Kind, namespace: Option<&str>) -> Scope {
        Scope { kind, namespace: namespace.map(Name::from) }
    }

    /// Whether the object with this key is in the scope.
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

/// A change in how much driftlog knows about a scope. Each one updates the scope's [`Coverage`](crate::Coverage).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum CoverageChange {
    /// The scope was listed in full. The differences from the known state come before this notice in the same batch.
    Listed {
        /// The `apiVersion` that was listed.
        api_version: Name,
        /// The list's resourceVersion, from which the watch starts.
        version: Name,
    },
    /// The watch continues from the recorded resourceVersion. It may first deliver events that it missed.
    Resumed,
    /// A captured watch stream contains an object of this scope.
    Streamed,
    /// A snapshot contains all objects of this scope.
    Captured {
        /// The `apiVersion` of those objects.
        api_version: Name,
    },
    /// The API server does not serve the kind, so it has no objects.
    NotInstalled,
    /// The API server refused the list or the watch.
    Forbidden {
        /// The server's message.
        message: String,
    },
    /// The watch failed.
    Lost {
        /// The error.
        message: String,
    },
    /// driftlog stopped watching the scope on purpose.
    Unwatched,
}

/// The resourceVersion that a watch has reached when it has no change to report.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Bookmark {
    /// What the watch covers.
    pub scope: Scope,
    /// The `apiVersion` that is watched.
    pub api_version: Name,
    /// The resourceVersion that the watch has reached.
    pub version: Name,
    /// Whether the bookmark also marks the end of a stream's initial events.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub initial: bool,
}

impl Bookmark {
    /// Makes a bookmark from its fields.
    pub fn new(scope: Scope, api_version: &str, version: &str, initial: bool) -> Bookmark {
        Bookmark { scope, api_version: api_version.into(), version: version.into(), initial }
    }
}

/// The server's answer to a [`ReadRequest`](crate::ReadRequest).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReadResponse {
    /// The remedy that waits for this answer.
    pub remedy: Id,
    /// The time in the request that this answers.
    pub asked_at: Time,
    /// One listing for each query, or the error that prevented the read.
    pub listings: Result<Vec<Listing>, String>,
}

/// The versions that matched a query on the server.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listing {
    /// The query that was listed.
    pub query: Query,
    /// The list's own resourceVersion. It is empty if the kind is not installed.
    pub version: Name,
    /// The objects that the server returned.
    pub items: Vec<ListedVersion>,
}

/// One object in a [`Listing`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedVersion {
    /// The object's namespace, which is empty if it is cluster-scoped.
    #[serde(default)]
    pub namespace: Name,
    /// The object's name.
    pub name: Name,
    /// The version that the server has.
    pub resource_version: Name,
}

/// Whether this daemon holds the Lease that allows it to write. A store that never recorded one was free to write.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Lease {
    /// Why the daemon does not hold the Lease, or `None` if it does.
    pub obstacle: Option<String>,
    /// Says from which store the daemon last took the Lease over, and when.
    pub takeover: Option<String>,
    /// Whether the daemon shares its orders and attempts with other replicas through the Lease.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_replica: bool,
    /// Whether it is a replica, and has seen another daemon hold the Lease.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_standby: bool,
    /// What the other holder has left on the Lease. It is recorded as a [`Notice::Handover`], and not here.
    #[serde(skip)]
    pub handover: Option<Box<Handover>>,
}

/// An earlier store of the same cluster, which this store continues.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Predecessor {
    /// The id of the earlier store.
    pub store: String,
    /// The head of its log at the end of its last archived segment.
    pub head: String,
    /// The time at which that segment ends.
    pub until: Time,
}

impl Predecessor {
    /// Makes a predecessor from its fields.
    pub fn new(store: String, head: String, until: Time) -> Predecessor {
        Predecessor { store, head, until }
    }
}
