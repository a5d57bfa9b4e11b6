//! The latest version of each object in the merged history, for recognising duplicates.

use std::collections::{BTreeMap, VecDeque};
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
    /// By kind, namespace and name. No inner map is empty.
    objects: BTreeMap<Kind, BTreeMap<Name, BTreeMap<Name, KnownObject>>>,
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
        self.objects.get(&key.kind)?.get(&key.namespace)?.get(&key.name)
    }

    pub fn within<'a>(&'a self, scope: &'a Scope) -> impl Iterator<Item = &'a KnownObject> {
        let namespaces = self.objects.get(&scope.kind).into_iter().flat_map(|of_kind| match &scope.namespace {
            Some(namespace) => of_kind.range::<Name, _>(namespace..=namespace),
            None => of_kind.range::<Name, _>(..),
        });
        namespaces.flat_map(|(_, named)| named.values())
    }

    /// The kind that a resource name such as `deployments` stands for, if any object of that kind is known.
    pub fn kind_of(&self, group: &str, resource: &str) -> Option<Kind> {
        self.objects.keys().find(|kind| kind.group == group && kind.has_plural(resource)).cloned()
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
            let ObjectKey { kind, namespace, name } = object.key().clone();
            self.objects.entry(kind).or_default().entry(namespace).or_default().insert(name, known);
            return;
        }

        self.remove(object.key());
        if event.change == Change::Deleted && !object.uid().is_empty() {
            self.deleted.insert(object.uid().into(), (object.resource_version().into(), stream));
            self.deleted_at.push_back((now, object.uid().into()));
        }
    }

    fn remove(&mut self, key: &ObjectKey) {
        let Some(of_kind) = self.objects.get_mut(&key.kind) else { return };
        let Some(named) = of_kind.get_mut(&key.namespace) else { return };
        named.remove(&key.name);
        if named.is_empty() {
            of_kind.remove(&key.namespace);
        }
        if of_kind.is_empty() {
            self.objects.remove(&key.kind);
        }
    }

    pub fn forget_old_deletions(&mut self, now: Time) {
        while let Some((_, uid)) = self.deleted_at.pop_front_if(|(time, _)| now - *time > KEEP_DELETIONS_FOR) {
            self.deleted.remove(&uid);
        }
    }
}
