//! What an audited write does to the objects that are known.

use std::sync::Arc;

use driftlog_engine::{Change, Notice, Object, ObjectKey, Scope, Selector, Wrote};
use serde_json::Value;

use super::Resolver;
use crate::capture::has_finalizers;
use crate::capture::piece::{Effect, Held};
use crate::timeline::known::is_same_object;

impl Resolver {
    pub(super) fn write(&mut self, wrote: Wrote, effect: Effect) {
        let writer = self.batch.writers.get(&(wrote.actor.clone(), wrote.namespace.clone(), wrote.name.clone()));
        if writer.is_some_and(|lane| *lane != self.batch.lane) {
            return;
        }
        let events = match effect {
            Effect::Left(Held(object)) => {
                let is_known = self.known.get(object.key()).is_some_and(|seen| is_same_object(&seen.object, &object));
                vec![(if is_known || wrote.verb != "create" { Change::Modified } else { Change::Added }, object)]
            }
            Effect::Removed(Held(object)) => vec![(Change::Deleted, object)],
            Effect::Deleted { uid, selector, is_certain } => self.deleted(&wrote, &uid, selector, is_certain),
            Effect::Set { field, value } => Vec::from_iter(
                self.edited(&wrote, |object| set_in_spec(object, &field, value, &wrote.resource_version)),
            ),
            Effect::Metadata(metadata) => Vec::from_iter(self.edited(&wrote, |object| set_metadata(object, metadata))),
            Effect::Unknown => Vec::new(),
        };
        let (before, actor) = (self.batch.inputs.len(), Some(wrote.actor.clone()).filter(|actor| !actor.is_empty()));
        for (change, object) in events {
            // A binding's reply has no version, so the Pod keeps its old one.
            let is_unversioned = change == Change::Modified && wrote.resource_version.is_empty();
            if is_unversioned || !self.known.is_old_news(change, &object, |_| true) {
                let is_watched = self.known.get(object.key()).is_some_and(|seen| seen.is_watched);
                self.push(change, object, actor.clone(), is_watched);
            }
        }
        if self.batch.inputs.len() == before && actor.is_some() {
            self.notice(Notice::Wrote(wrote));
        }
    }

    fn deleted(
        &self,
        wrote: &Wrote,
        uid: &str,
        selector: Option<String>,
        is_certain: bool,
    ) -> Vec<(Change, Arc<Object>)> {
        let selector = selector.filter(|text| !text.is_empty()).map(|text| text.parse::<Selector>()).transpose();
        let (Some(kind), Ok(selector)) = (self.known.kind_of(&wrote.group, &wrote.resource), selector) else {
            return Vec::new();
        };
        let scope = Scope::new(kind.clone(), Some(&wrote.namespace));
        let targets: Vec<_> = match &*wrote.name {
            "" => self.known.within(&scope).collect(),
            name => self.known.get(&ObjectKey::new(kind, &wrote.namespace, name)).into_iter().collect(),
        };
        let goes = targets.into_iter().filter(|seen| {
            let object = &seen.object;
            (uid.is_empty() || object.uid() == uid)
                && selector.as_ref().is_none_or(|selector| selector.matches(object))
                && (is_certain || !seen.is_watched && !has_finalizers(&object.value().unwrap_or_default()))
        });
        goes.map(|seen| (Change::Deleted, seen.object.clone())).collect()
    }

    /// The next version of an object that no watch follows, if `edit` makes one.
    fn edited(&self, wrote: &Wrote, edit: impl FnOnce(&mut Value) -> Option<()>) -> Option<(Change, Arc<Object>)> {
        let key = ObjectKey::new(self.known.kind_of(&wrote.group, &wrote.resource)?, &wrote.namespace, &wrote.name);
        let mut object = self.known.get(&key).filter(|seen| !seen.is_watched)?.object.value().ok()?;
        edit(&mut object)?;
        Some((Change::Modified, Arc::new(Object::from_store(key, serde_json::to_vec(&object).ok()?.into()))))
    }
}

fn set_in_spec(object: &mut Value, field: &str, value: Value, version: &str) -> Option<()> {
    // A custom resource may scale by a field of any name.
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

fn set_metadata(object: &mut Value, metadata: Value) -> Option<()> {
    let own = object.get_mut("metadata")?;
    ["namespace", "name", "uid"].iter().all(|field| own[field] == metadata[field]).then(|| *own = metadata)
}
