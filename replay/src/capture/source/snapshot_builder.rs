//! Collects objects into a snapshot, and tracks the latest timestamp in them, which may have to serve as its time.

use std::sync::Arc;

use driftlog_engine::{Object, Time};

use crate::capture::formats::list::scope_of;
use crate::capture::formats::timestamps;
use crate::capture::snapshot::{CompleteList, Snapshot};

#[derive(Default)]
pub(super) struct SnapshotBuilder {
    pub snapshot: Snapshot,
    pub latest: Option<Time>,
}

impl SnapshotBuilder {
    pub fn is_empty(&self) -> bool {
        let Snapshot { objects, complete_lists, failed_lists } = &self.snapshot;
        objects.is_empty() && complete_lists.is_empty() && failed_lists.is_empty()
    }

    pub fn add(&mut self, object: Arc<Object>) {
        self.latest = self.latest.max(timestamps::latest_in(&object));
        self.snapshot.add(object);
    }

    pub fn merge(&mut self, other: SnapshotBuilder) {
        self.latest = self.latest.max(other.latest);
        self.snapshot.merge(other.snapshot);
    }

    /// Records that the snapshot has every object of this one's kind and namespace.
    pub fn mark_scope_complete(&mut self, object: &Object) {
        let list = CompleteList { api_version: object.api_version().into(), ..CompleteList::default() };
        self.snapshot.complete_lists.insert(scope_of(object), list);
    }
}
