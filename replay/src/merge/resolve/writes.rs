//! Applies a write from an audit log to the known objects.

use std::sync::Arc;

use driftlog_engine::{AuditedWrite, Change, Notice, Object, ObjectKey, Scope, Selector};
use serde_json::Value;

use super::{Resolver, WriteKey};
use crate::capture::has_finalizers;
use crate::capture::record::{Deletion, ParsedWrite, WriteEffect};
use crate::merge::known_objects::is_same_object;

impl Resolver {
    /// Adds the events that the write caused. If there are no new ones, adds a notice of the write instead, from which
    /// `history` can still tell who made a change that another source reported.
    pub(super) fn write(&mut self, write: ParsedWrite) {
        let audited = write.to_audited();
        let ParsedWrite { request, effect, .. } = write;
        let key =
            WriteKey { actor: request.actor.clone(), namespace: request.namespace.clone(), name: request.name.clone() };
        if self.batch.writes.get(&key).is_some_and(|stream| *stream != self.batch.stream) {
            return;
        }

        let events = match effect {
            WriteEffect::Stored(object) => {
                let is_known = self.known.get(object.key()).is_some_and(|known| is_same_object(&known.object, &object));
                vec![(if is_known || request.verb != "create" { Change::Modified } else { Change::Added }, object)]
            }
            WriteEffect::Removed(object) => vec![(Change::Deleted, object)],
            WriteEffect::Deleted(deletion) => self.deleted(&request, deletion),
            WriteEffect::SetInSpec { field, value } => Vec::from_iter(
                self.edited(&request, |object| set_in_spec(object, &field, value, &request.resource_version)),
            ),
            WriteEffect::Metadata(metadata) => {
                Vec::from_iter(self.edited(&request, |object| set_metadata(object, metadata)))
            }
            WriteEffect::Unknown => Vec::new(),
        };

        let before = self.batch.inputs.len();
        let actor = Some(request.actor.clone()).filter(|actor| !actor.is_empty());
        for (change, object) in events {
            // The response to a binding has no resourceVersion. The Pod keeps its old one, but is not a duplicate.
            let is_unversioned = change == Change::Modified && request.resource_version.is_empty();
            if is_unversioned || !self.known.is_duplicate(change, &object, |_| true) {
                let is_watched = self.known.get(object.key()).is_some_and(|known| known.is_watched);
                self.push(change, object, actor.clone(), is_watched);
            }
        }
        if self.batch.inputs.len() == before && actor.is_some() {
            // The notice `Wrote` is as in a release, where it cannot tell a write to the status from others.
            let time = self.batch.now;
            self.notice(if audited.is_to_status() {
                Notice::Audited { write: audited, time }
            } else {
                Notice::Wrote(audited)
            });
        }
    }

    /// The known objects that a delete request removed.
    fn deleted(&self, request: &AuditedWrite, deletion: Deletion) -> Vec<(Change, Arc<Object>)> {
        let Deletion { uid, selector, is_confirmed } = deletion;
        let Some(kind) = self.known.kind_of(&request.group, &request.resource) else { return Vec::new() };
        let Ok(selector) = selector.filter(|text| !text.is_empty()).map(|text| text.parse::<Selector>()).transpose()
        else {
            return Vec::new();
        };

        let scope = Scope::new(kind.clone(), Some(&request.namespace));
        let targets: Vec<_> = match &*request.name {
            "" => self.known.within(&scope).collect(),
            name => self.known.get(&ObjectKey::new(kind, &request.namespace, name)).into_iter().collect(),
        };

        // An unconfirmed deletion counts only if no watch will report it and no finalizer can delay it.
        let deleted = targets.into_iter().filter(|known| {
            let object = &known.object;
            (uid.is_empty() || object.uid() == uid)
                && selector.as_ref().is_none_or(|selector| selector.matches(object))
                && (is_confirmed || !known.is_watched && !has_finalizers(object))
        });
        deleted.map(|known| (Change::Deleted, known.object.clone())).collect()
    }

    /// The object's next version, if `edit` changes it and no watch will deliver the real one.
    fn edited(
        &self,
        request: &AuditedWrite,
        edit: impl FnOnce(&mut Value) -> Option<()>,
    ) -> Option<(Change, Arc<Object>)> {
        let key =
            ObjectKey::new(self.known.kind_of(&request.group, &request.resource)?, &request.namespace, &request.name);
        let mut object = self.known.get(&key).filter(|known| !known.is_watched)?.object.value().ok()?;
        edit(&mut object)?;
        Some((Change::Modified, Arc::new(Object::from_store(key, serde_json::to_vec(&object).ok()?.into()))))
    }
}

/// Returns `None` if the object is unchanged.
fn set_in_spec(object: &mut Value, field: &str, value: Value, version: &str) -> Option<()> {
    // A custom resource may keep its replica count in a field of another name, so `replicas` is never added.
    let spec =
        object.get_mut("spec")?.as_object_mut().filter(|spec| field != "replicas" || spec.contains_key(field))?;
    if spec.insert(field.into(), value.clone()) == Some(value) {
        return None;
    }
    if !version.is_empty() {
        let metadata = object.get_mut("metadata")?.as_object_mut()?;
        metadata.insert("resourceVersion".into(), version.into());
        if let Some(generation) = metadata.get("generation").and_then(Value::as_u64) {
            metadata.insert("generation".into(), generation.saturating_add(1).into());
        }
    }
    Some(())
}

/// Returns `None` if the metadata belongs to another object.
fn set_metadata(object: &mut Value, metadata: Value) -> Option<()> {
    let own = object.get_mut("metadata")?;
    if ["namespace", "name", "uid"].iter().any(|field| own[field] != metadata[field]) {
        return None;
    }
    *own = metadata;
    Some(())
}
