//! An API server: versions, preconditions, finalizers, and every change that it ever made.

use std::collections::BTreeMap;
use std::sync::Arc;

use driftlog_engine::{Change, Event, Kind, Listed, Listing, Object, ObjectKey, Query, Time, Verb, WriteRequest};
use serde_json::{Value, json};

pub struct Revision {
    pub at: Time,
    pub event: Event,
    pub value: Value,
}

#[derive(Default)]
pub struct Server {
    pub now: Time,
    /// Version `n` is at index `n - 1`.
    pub revisions: Vec<Revision>,
    live: BTreeMap<ObjectKey, usize>,
    /// A watch cannot start before this version.
    pub compacted: usize,
}

/// Names an object.
#[derive(Clone)]
pub struct Address {
    api_version: &'static str,
    pub key: ObjectKey,
}

pub fn at((api_version, kind): (&'static str, &str), namespace: &str, name: &str) -> Address {
    Address { api_version, key: ObjectKey::new(Kind::of(api_version, kind), namespace, name) }
}

impl Revision {
    pub fn key(&self) -> &ObjectKey {
        self.event.object.key()
    }

    pub fn matches(&self, query: &Query) -> bool {
        let key = self.key();
        !self.event.change.removes()
            && key.kind == query.kind
            && query.namespace.iter().all(|namespace| *namespace == key.namespace)
            && query.name.iter().all(|name| *name == key.name)
            && query.label.iter().all(|(label, wanted)| {
                let found = self.value["metadata"]["labels"][label.as_str()].as_str();
                found.is_some_and(|found| wanted.iter().all(|wanted| wanted == found))
            })
    }
}

impl Server {
    pub fn version(&self) -> usize {
        self.revisions.len()
    }

    /// Null if there is no such object.
    pub fn get(&self, key: &ObjectKey) -> &Value {
        self.live.get(key).map_or(&Value::Null, |index| &self.revisions[*index].value)
    }

    pub fn live(&self) -> impl Iterator<Item = &Revision> {
        self.live.values().map(|index| &self.revisions[*index])
    }

    /// Creates the object, or merges into it.
    pub fn put(&mut self, Address { api_version, key }: &Address, fields: Value) {
        let mut object = json!({"apiVersion": api_version, "kind": key.kind.name, "metadata": {"name": key.name}});
        if !key.namespace.is_empty() {
            object["metadata"]["namespace"] = json!(key.namespace);
        }
        json_patch::merge(&mut object, &fields);
        if self.live.contains_key(key) { self.patch(key, &fields) } else { self.create(key, object) }
    }

    fn create(&mut self, key: &ObjectKey, mut object: Value) {
        object["metadata"]["uid"] = json!(format!("uid-{}", self.version() + 1));
        object["metadata"]["creationTimestamp"] = json!(self.now.whole_seconds());
        self.store(Change::Added, key, object);
    }

    /// As on a real server, a patch that changes nothing makes no version.
    pub fn patch(&mut self, key: &ObjectKey, patch: &Value) {
        let mut object = self.get(key).clone();
        json_patch::merge(&mut object, patch);
        if self.live.contains_key(key) && object != *self.get(key) {
            self.store(Change::Modified, key, object);
        }
    }

    pub fn remove(&mut self, key: &ObjectKey) {
        if self.live.contains_key(key) {
            self.store(Change::Deleted, key, self.get(key).clone());
            self.live.remove(key);
        }
    }

    fn store(&mut self, change: Change, key: &ObjectKey, mut value: Value) {
        value["metadata"]["resourceVersion"] = json!((self.version() + 1).to_string());
        let json = serde_json::to_vec(&value).expect("a value has a JSON form");
        let event = Event::new(change, Arc::new(Object::from_store(key.clone(), json.into())));
        self.live.insert(key.clone(), self.version());
        self.revisions.push(Revision { at: self.now, event, value });
    }

    pub fn list(&self, query: &Query) -> Listing {
        let items = self.live().filter(|found| found.matches(query)).map(|found| Listed {
            namespace: found.key().namespace.clone(),
            name: found.key().name.clone(),
            resource_version: found.event.object.resource_version().into(),
        });
        Listing { query: query.clone(), version: self.version().to_string().into(), items: items.collect() }
    }

    /// Whether it was accepted. Only the preconditions that the request carries are checked.
    pub fn write(&mut self, WriteRequest { verb, target, body, .. }: &WriteRequest) -> bool {
        let (key, conditions) = (&target.key, &body[if *verb == Verb::Delete { "preconditions" } else { "metadata" }]);
        let metadata = &self.get(key)["metadata"];
        let holds = |field: &str| conditions[field].is_null() || conditions[field] == metadata[field];
        match verb {
            Verb::Create if metadata.is_null() => self.create(key, body.clone()),
            _ if *verb == Verb::Create || metadata.is_null() || !holds("uid") || !holds("resourceVersion") => {
                return false;
            }
            Verb::Patch => self.patch(key, body),
            _ if metadata["finalizers"].is_null() => self.remove(key),
            _ if metadata["deletionTimestamp"].is_null() => {
                self.patch(key, &json!({"metadata": {"deletionTimestamp": self.now.whole_seconds()}}))
            }
            _ => {}
        }
        true
    }
}
