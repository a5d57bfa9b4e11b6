//! The cluster of a case: the simulation's API server, and the aliases by which the case names its objects.

use std::collections::BTreeMap;

use driftlog_engine::{Answer, Input, ObjectKey, Redactor, Time, Verb, WriteRequest};
use driftlog_simulation::ApiServer;
use serde_json::{Value, json};

use super::notation::{self, start_time};
use super::stamps::stamp;

pub struct Cluster {
    pub server: ApiServer,
    aliases: BTreeMap<ObjectKey, String>,
    /// The version up to which the watch has delivered its events.
    delivered: usize,
}

impl Cluster {
    pub fn new() -> Cluster {
        Cluster { server: ApiServer::new(start_time(), Redactor::new([0; 32])), aliases: BTreeMap::new(), delivered: 0 }
    }

    pub fn alias_of(&self, key: &ObjectKey) -> &str {
        &self.aliases[key]
    }

    pub fn key_of(&self, alias: &str) -> ObjectKey {
        let found = self.aliases.iter().find(|(_, known)| *known == alias);
        found.unwrap_or_else(|| panic!("{alias} was never put")).0.clone()
    }

    pub fn has(&self, alias: &str) -> bool {
        self.objects().any(|(known, _)| known == alias)
    }

    /// The objects that exist, each with its alias.
    pub fn objects(&self) -> impl Iterator<Item = (&str, &Value)> {
        let all = self.aliases.iter().map(|(key, alias)| (alias.as_str(), self.server.get(key)));
        all.filter(|(_, object)| !object.is_null())
    }

    /// Creates an object from changes in the notation of `notation.rs`.
    pub fn put(&mut self, alias: &str, changes: &Value, now: Time) {
        let mut object = notation::build(alias, changes);
        if let Some(owner) = changes["owner"].as_str().map(|owner| self.server.get(&self.key_of(owner))) {
            let [name, uid] = ["name", "uid"].map(|field| &owner["metadata"][field]);
            let reference = json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name, "uid": uid});
            object["metadata"]["ownerReferences"] = json!([reference]);
        }
        changes["by"].as_str().into_iter().for_each(|manager| stamp(&Value::Null, &mut object, manager, now));
        self.create(alias, object);
    }

    pub fn patch(&mut self, alias: &str, changes: &Value, now: Time) {
        self.server.edit(&self.key_of(alias), |object| {
            let before = object.clone();
            notation::change(object, changes);
            changes["by"].as_str().into_iter().for_each(|manager| stamp(&before, object, manager, now));
        });
    }

    pub fn create(&mut self, alias: &str, object: Value) {
        let key = self.server.create(object);
        self.aliases.insert(key, alias.into());
    }

    pub fn delete(&mut self, alias: &str) {
        assert!(self.has(alias), "{alias} is deleted already");
        self.server.delete(&self.key_of(alias));
    }

    /// The events that the watch has not delivered yet.
    pub fn take_events(&mut self) -> Vec<Input> {
        let events = self.server.events_since(self.delivered).cloned().map(Input::from).collect();
        self.delivered = self.server.version();
        events
    }

    /// Serves a write, after checking that it carries the preconditions that every write must.
    pub fn write(&mut self, write: &WriteRequest) -> Answer {
        let preconditions = &write.body[if write.verb == Verb::Delete { "preconditions" } else { "metadata" }];
        assert_eq!(preconditions["uid"].is_string(), write.verb != Verb::Create, "{write:?}");
        assert_eq!(preconditions["resourceVersion"].is_string(), write.command == 0, "{write:?}");
        self.server.write(write)
    }
}
