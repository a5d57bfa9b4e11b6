//! The latest version of each object in the merged history, for recognising duplicates.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use driftlog_engine::{Change, Event, Kind, Name, Object, ObjectKey, Scope, Span, Time};
use foldhash::HashMap;

use super::StreamIndex;
use crate::capture::snapshot::is_later;

/// How long a deletion is remembered, so that a source that lags behind does not bring the object back.
const KEEP_DELETIONS_FOR: Span = Span::minutes(60);

pub(super) struct KnownObject {
    pub object: Arc<Object>,
    /// The stream that this version came from.
    pub stream: StreamIndex,
    /// A watch covers the object, so its next version need not be inferred from an audit log.
    pub is_watched: bool,
}

#[derive(Default)]
pub(super) struct KnownObjects {
    objects: HashMap<ObjectKey, KnownObject>,
    /// The keys of `objects`, sorted for range queries.
    keys: BTreeSet<ObjectKey>,
    /// For the uid of each recently deleted object: its last resourceVersion, and the stream that reported it.
    deleted: HashMap<Name, (Name, StreamIndex)>,
    deleted_at: VecDeque<(Time, Name)>,
}

/// Whether two versions with the same key belong to one object, rather than to one that was deleted and recreated.
pub(super) fn is_same_object(a: &Object, b: &Object) -> bool {
    a.uid() == b.uid() || a.uid().is_empty() || b.uid().is_empty()
}

impl KnownObjects {
    pub fn get(&self, key: &ObjectKey) -> Option<&KnownObject> {
        self.objects.get(key)
    }

    pub fn within<'a>(&'a self, scope: &'a Scope) -> impl Iterator<Item = &'a KnownObject> {
        let first = ObjectKey::new(scope.kind.clone(), scope.namespace.as_deref().unwrap_or_default(), "");
        self.keys.range(first..).take_while(|key| scope.contains(key)).filter_map(|key| self.get(key))
    }

    /// The kind that a resource name such as `deployments` stands for, if any object of that kind is known.
    pub fn kind_of(&self, group: &str, resource: &str) -> Option<Kind> {
        let mut from = ObjectKey::new(Kind { group: group.into(), name: Name::default() }, "", "");
        loop {
            let kind = &self.keys.range(from..).next().filter(|key| key.kind.group == group)?.kind;
            if kind.has_plural(resource) {
                return Some(kind.clone());
            }
            // Jump past the remaining objects of this kind.
            from = ObjectKey::new(Kind { group: group.into(), name: format!("{}\0", kind.name).into() }, "", "");
        }
    }

    /// Whether this version, a later one or the object's deletion has already come from a stream that `includes`
    /// accepts.
    pub fn is_duplicate(&self, change: Change, object: &Object, includes: impl Fn(StreamIndex) -> bool) -> bool {
        match self.get(object.key()).filter(|known| includes(known.stream)) {
            Some(known) if is_same_object(&known.object, object) => {
                let has_version = !object.resource_version().is_empty();
                let is_not_newer = has_version && known.object.is_at_least(object.resource_version());
                !change.removes() && (is_not_newer || known.object.has_same_content(object))
            }
            Some(_) if change.removes() => true,
            _ => self.was_deleted(change, object, includes),
        }
    }

    pub fn was_deleted(&self, change: Change, object: &Object, includes: impl Fn(StreamIndex) -> bool) -> bool {
        let deleted = self.deleted.get(object.uid()).filter(|(_, stream)| includes(*stream));
        deleted.is_some_and(|(last, _)| change.removes() || !is_later(object.resource_version(), last))
    }

    pub fn apply(&mut self, now: Time, event: &Event, stream: StreamIndex, is_watched: bool) {
        let object = &event.object;
        if !event.change.removes() {
            self.deleted.remove(object.uid());
            let known = KnownObject { object: object.clone(), stream, is_watched };
            if self.objects.insert(object.key().clone(), known).is_none() {
                self.keys.insert(object.key().clone());
            }
            return;
        }

        self.objects.remove(object.key());
        self.keys.remove(object.key());
        if event.change == Change::Deleted && !object.uid().is_empty() {
            self.deleted.insert(object.uid().into(), (object.resource_version().into(), stream));
            self.deleted_at.push_back((now, object.uid().into()));
        }
    }

    pub fn forget_old_deletions(&mut self, now: Time) {
        while let Some((_, uid)) = self.deleted_at.pop_front_if(|(time, _)| now - *time > KEEP_DELETIONS_FOR) {
            self.deleted.remove(&uid);
        }
    }
}
