//! The records that every capture format is parsed into, before they are merged with those of other sources.
//!
//! Records can be serialized, because a large source waits in compressed form until it has been sorted.

use std::sync::Arc;

use driftlog_engine::{AuditedWrite, Change, Name, Notice, Object, Time};
use serde::{Deserialize, Serialize};

use super::snapshot::{Snapshot, object_as_json};

/// The records of one watch, audit log, snapshot or store, in order of time.
pub(crate) struct RecordStream {
    /// How messages refer to the stream, such as the path of its file.
    pub label: String,
    pub records: Records,
}

pub(crate) type Records = Box<dyn Iterator<Item = crate::Result<TimedRecord>>>;
pub(crate) type TimedRecord = (Time, CaptureRecord);

#[derive(Serialize, Deserialize)]
pub(crate) enum CaptureRecord {
    /// A watch event.
    Event {
        #[serde(with = "change_as_index")]
        change: Change,
        #[serde(with = "object_as_json")]
        object: Arc<Object>,
        actor: Option<Name>,
        /// The event comes from a watch of all objects of its kind, rather than from a filtered export.
        is_from_full_watch: bool,
    },
    Notice(Box<Notice>),
    /// Only advances the time.
    Tick,
    Write(Box<ParsedWrite>),
    Snapshot(Box<Snapshot>),
}

/// A successful write request from an audit log.
#[derive(Serialize, Deserialize)]
pub(crate) struct ParsedWrite {
    pub request: AuditedWrite,
    pub effect: WriteEffect,
    pub is_to_status: bool,
}

impl ParsedWrite {
    pub fn new(request: AuditedWrite, effect: WriteEffect) -> ParsedWrite {
        ParsedWrite { request, effect, is_to_status: false }
    }

    /// Who wrote which version, for a change that another source reports.
    pub fn to_audited(&self) -> AuditedWrite {
        let suffix = if self.is_to_status { "/status" } else { "" };
        AuditedWrite { resource: format!("{}{suffix}", self.request.resource).into(), ..self.request.clone() }
    }
}

/// What an audited write did, as far as the audit log shows.
#[derive(Serialize, Deserialize)]
pub(crate) enum WriteEffect {
    /// The object exists in this version afterwards.
    Stored(#[serde(with = "object_as_json")] Arc<Object>),
    /// The object is gone, and this was its last version.
    Removed(#[serde(with = "object_as_json")] Arc<Object>),
    /// The request deleted objects that the response does not contain.
    Deleted(Deletion),
    /// A subresource set one field of `spec`, as `scale` sets `replicas`.
    SetInSpec {
        field: Name,
        value: serde_json::Value,
    },
    /// The response has only the new `metadata`. The garbage collector asks for such responses.
    Metadata(serde_json::Value),
    Unknown,
}

/// Which objects a delete request meant: the one that it names, or all that match the selector.
#[derive(Serialize, Deserialize)]
pub(crate) struct Deletion {
    /// Empty if the response does not give it.
    pub uid: Name,
    pub selector: Option<String>,
    /// The response confirms that the objects are gone. Otherwise a finalizer may still hold them.
    pub is_confirmed: bool,
}

impl CaptureRecord {
    /// The object, if the record contains exactly one.
    pub fn object(&self) -> Option<&Object> {
        match self {
            CaptureRecord::Event { object, .. } => Some(object),
            CaptureRecord::Write(write) => match &write.effect {
                WriteEffect::Stored(object) | WriteEffect::Removed(object) => Some(object),
                _ => None,
            },
            _ => None,
        }
    }
}

mod change_as_index {
    use driftlog_engine::Change;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    const ALL: [Change; 5] = [Change::Added, Change::Modified, Change::Deleted, Change::Vanished, Change::Forgotten];

    pub fn serialize<S: Serializer>(change: &Change, to: S) -> Result<S::Ok, S::Error> {
        ALL.iter().position(|known| known == change).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Change, D::Error> {
        ALL.get(usize::deserialize(from)?).copied().ok_or_else(|| serde::de::Error::custom("unknown change"))
    }
}
