//! What a reader asks for: where to start in the log, and which objects to rebuild.

use std::collections::BTreeMap;
use std::sync::Arc;

use driftlog_engine::{Kind, Time};

use crate::codec::filter::{Filter, NameFilter};

/// Which part of the log [`Store::read`](crate::Store::read) reads. The default is every segment and every object.
#[derive(Clone)]
pub struct Selection {
    pub(super) from: Option<Time>,
    pub(super) filter: Filter,
    pub(super) includes_expired: bool,
    /// Set if segments may be skipped. Only those that end by this time are.
    pub(super) skips_until: Option<Time>,
    /// For some segments, the record before which to stop reading them.
    pub(super) ends: BTreeMap<u64, u64>,
}

impl Default for Selection {
    fn default() -> Selection {
        Selection {
            from: None,
            filter: Filter::everything(),
            includes_expired: false,
            skips_until: None,
            ends: BTreeMap::new(),
        }
    }
}

impl Selection {
    /// Starts at the last checkpoint that is not after `time`.
    pub fn from(self, time: Time) -> Selection {
        Selection { from: Some(time), ..self }
    }

    /// Rebuilds only objects of these kinds. Events of other kinds come as [`Input::Omitted`](driftlog_engine::Input).
    pub fn kinds(self, wanted: impl Fn(&Kind) -> bool + Send + Sync + 'static) -> Selection {
        Selection { filter: Filter { kinds: Arc::new(wanted), ..self.filter }, ..self }
    }

    /// Starts with the digests of expired segments. They have the decisions and notices, but only those versions of
    /// objects that a decision rests on.
    pub fn with_expired(self) -> Selection {
        Selection { includes_expired: true, ..self }
    }

    /// Rebuilds only the objects of this name that are in `namespace` or are cluster-scoped. `None` selects every
    /// namespace.
    pub fn named(self, namespace: Option<&str>, name: &str) -> Selection {
        let name = Some(NameFilter { namespace: namespace.map(Into::into), name: name.into() });
        Selection { filter: Filter { name, ..self.filter }, ..self }
    }

    /// Reads each of these segments, or its digest, only up to the entry that ends at the given record number. With 0,
    /// it is skipped. Choose them by their [summaries](crate::Store::summaries), and never the newest segment.
    ///
    /// The checkpoint after such a segment has [`continues`](crate::Checkpoint::continues) set to false.
    pub fn end_segments_at(self, ends: BTreeMap<u64, u64>) -> Selection {
        Selection { ends, ..self }
    }

    /// Skips each sealed segment whose index shows no event about the objects that [`Selection::named`] selects. The
    /// checkpoint after a skipped segment has [`continues`](crate::Checkpoint::continues) set to false.
    ///
    /// There are two exceptions. The checkpoint and first entry of the first segment are read, since they say when the
    /// history starts. The segment that contains `until` is read, since only it can show a gap in the recording then.
    pub fn skip_unrelated_segments(self, until: Option<Time>) -> Selection {
        Selection { skips_until: Some(until.unwrap_or(Time::MAX)), ..self }
    }
}
