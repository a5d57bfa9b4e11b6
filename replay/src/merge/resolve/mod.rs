//! Turns capture records into the engine's inputs.
//!
//! A snapshot becomes its differences from what is already known, an audited write becomes the event that it caused,
//! and a duplicate is dropped.

mod definitions;
mod writes;

use std::collections::BTreeSet;
use std::sync::Arc;

use driftlog_engine::{Change, CoverageChange, Event, Input, Kind, Name, Notice, Object, ObjectKey, Scope, Time};
use foldhash::{HashMap, HashSet};

use super::StreamIndex;
use super::known_objects::{KnownObjects, is_same_object};
use crate::capture::record::CaptureRecord;
use crate::capture::snapshot::{Snapshot, is_later};

pub(super) struct Resolver {
    /// Duplicates are dropped only between streams. A single watch stream is kept exactly as it is.
    has_several_streams: bool,
    known: KnownObjects,
    /// The kinds for which a notice has already said how they are covered.
    kinds_with_coverage: HashSet<Kind>,
    /// The objects that were removed along with their CustomResourceDefinition. Their own watch may still report that.
    removed_with_definition: HashSet<ObjectKey>,
    batch: PendingBatch,
}

/// The inputs for one point in time, and what is needed to find duplicates among them.
#[derive(Default)]
struct PendingBatch {
    now: Time,
    /// The stream whose record is being resolved.
    stream: StreamIndex,
    inputs: Vec<Input>,
    /// For each object's events, the stream that they came from and their index in `inputs`.
    events: HashMap<ObjectKey, Vec<(StreamIndex, usize)>>,
    /// The first stream that gave each notice, by the notice's debug text.
    notices: HashMap<String, StreamIndex>,
    /// The stream that reported each write.
    writes: HashMap<WriteKey, StreamIndex>,
    /// The kinds that had their first watch event in this batch.
    streamed_kinds: BTreeSet<Kind>,
    captured_scopes: BTreeSet<Scope>,
}

/// Identifies a write within a batch.
#[derive(PartialEq, Eq, Hash)]
struct WriteKey {
    actor: Name,
    namespace: Name,
    /// Empty for a write to a collection.
    name: Name,
}

impl Resolver {
    pub fn new(has_several_streams: bool) -> Resolver {
        Resolver {
            has_several_streams,
            known: KnownObjects::default(),
            kinds_with_coverage: HashSet::default(),
            removed_with_definition: HashSet::default(),
            batch: PendingBatch::default(),
        }
    }

    pub fn add(&mut self, now: Time, stream: StreamIndex, record: CaptureRecord) {
        self.batch.now = now;
        self.batch.stream = stream;
        match record {
            CaptureRecord::Event { change, object, actor, is_from_full_watch } => {
                if is_from_full_watch && !self.kinds_with_coverage.contains(&object.key().kind) {
                    self.batch.streamed_kinds.insert(object.key().kind.clone());
                }
                let is_repeat = || {
                    self.is_in_batch(change, &object)
                        || self.known.is_duplicate(change, &object, |other| other != stream)
                };
                if !self.has_several_streams || !is_repeat() {
                    let is_watched = is_from_full_watch && actor.is_none();
                    self.push(change, object, actor, is_watched);
                }
            }
            CaptureRecord::Notice(notice) => self.notice(*notice),
            CaptureRecord::Write(write) => self.write(*write),
            CaptureRecord::Snapshot(snapshot) => self.snapshot(*snapshot),
            CaptureRecord::Tick => {}
        }
    }

    pub fn end_batch(&mut self, now: Time) -> Vec<Input> {
        self.remove_objects_of_deleted_definitions();
        for kind in std::mem::take(&mut self.batch.streamed_kinds) {
            if !self.kinds_with_coverage.contains(&kind) {
                self.notice(Notice::Sight { scope: Scope::new(kind, None), sight: CoverageChange::Streamed });
            }
        }
        self.known.forget_old_deletions(now);
        std::mem::take(&mut self.batch).inputs
    }

    /// Whether another stream has already put this event in the batch.
    fn is_in_batch(&self, change: Change, object: &Object) -> bool {
        let others = self
            .batch
            .events
            .get(object.key())
            .into_iter()
            .flatten()
            .filter(|(stream, _)| *stream != self.batch.stream);
        let mut events = others.filter_map(|(_, at)| self.batch.inputs[*at].as_event());
        events.any(|event| event.change.removes() == change.removes() && event.object.has_same_content(object))
    }

    fn push(&mut self, change: Change, object: Arc<Object>, actor: Option<Name>, is_watched: bool) {
        if !self.removed_with_definition.is_empty()
            && self.removed_with_definition.remove(object.key())
            && change.removes()
        {
            return;
        }

        let PendingBatch { now, stream, inputs, events, writes, .. } = &mut self.batch;
        let mut event = Event::new(change, object);
        if self.has_several_streams {
            events.entry(event.object.key().clone()).or_default().push((*stream, inputs.len()));
            if let Some(actor) = &actor {
                let key = event.object.key();
                // The same write may appear in another stream as a request on the whole collection.
                for name in [key.name.clone(), Name::default()] {
                    writes.insert(WriteKey { actor: actor.clone(), namespace: key.namespace.clone(), name }, *stream);
                }
            }
        }
        event.actor = actor;
        self.known.apply(*now, &event, *stream, is_watched);
        inputs.push(event.into());
    }

    fn notice(&mut self, notice: Notice) {
        match &notice {
            Notice::Sight { scope, sight: CoverageChange::Captured { .. } }
                if !self.batch.captured_scopes.insert(scope.clone()) =>
            {
                return;
            }
            Notice::Sight { scope, .. } => {
                self.kinds_with_coverage.insert(scope.kind.clone());
            }
            Notice::Bookmark(bookmark) => {
                self.kinds_with_coverage.insert(bookmark.scope.kind.clone());
            }
            _ => {}
        }
        let stream = self.batch.stream;
        if !self.has_several_streams || *self.batch.notices.entry(format!("{notice:?}")).or_insert(stream) == stream {
            self.batch.inputs.push(notice.into());
        }
    }

    fn snapshot(&mut self, snapshot: Snapshot) {
        self.remove_unlisted_objects(&snapshot);
        for object in snapshot.objects.into_values() {
            self.snapshot_object(object);
        }
        for (scope, list) in snapshot.complete_lists {
            self.notice(Notice::Sight { scope, sight: CoverageChange::Captured { api_version: list.api_version } });
        }
        for (scope, message) in snapshot.failed_lists {
            self.failed_list(scope, message);
        }
    }

    /// Removes the known objects that are missing from one of the snapshot's complete lists.
    fn remove_unlisted_objects(&mut self, snapshot: &Snapshot) {
        for (scope, list) in &snapshot.complete_lists {
            // Gathering takes minutes, so another source may show an object that was created after this list was taken.
            let is_gone = |object: &&Arc<Object>| {
                !snapshot.objects.contains_key(object.key())
                    && !is_later(object.resource_version(), &list.resource_version)
            };
            let gone: Vec<_> = self.known.within(scope).map(|known| &known.object).filter(is_gone).cloned().collect();
            for object in gone {
                self.push(Change::Vanished, object, None, false);
            }
        }
    }

    fn snapshot_object(&mut self, object: Arc<Object>) {
        if self.known.was_deleted(Change::Added, &object, |_| true) {
            return;
        }
        let change = match self.known.get(object.key()).map(|known| known.object.clone()) {
            Some(known) if !is_same_object(&known, &object) => {
                self.push(Change::Vanished, known, None, false);
                Change::Added
            }
            Some(known) if is_later(known.resource_version(), object.resource_version()) => return,
            Some(known) if known.has_same_content(&object) => return,
            Some(_) => Change::Modified,
            None => Change::Added,
        };
        self.push(change, object, None, false);
    }

    /// Records that a scope could not be listed, unless a watch stream covers it.
    fn failed_list(&mut self, scope: Scope, message: String) {
        if self.known.within(&scope).any(|known| known.is_watched) {
            return;
        }
        let kind = scope.kind.clone();
        let sight = if message.contains("forbidden") {
            CoverageChange::Forbidden { message }
        } else {
            CoverageChange::Lost { message }
        };
        self.notice(Notice::Sight { scope, sight });
        // If a watch of the kind starts later, its first event must announce the coverage again.
        self.kinds_with_coverage.remove(&kind);
    }
}
