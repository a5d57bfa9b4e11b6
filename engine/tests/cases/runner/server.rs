//! A tiny API server: objects with versions, preconditions, and the events of a watch.

use std::collections::BTreeMap;
use std::sync::Arc;

use driftlog_engine::{
    Answer, Change, Event, Input, Listed, Listing, Object, ObjectKey, Outcome, Query, Redactor, Verb, WriteRequest,
};
use serde_json::{Value, json};

#[derive(Default)]
pub struct Server {
    objects: BTreeMap<ObjectKey, Value>,
    aliases: BTreeMap<ObjectKey, String>,
    pub version: u64,
    /// What the watch has yet to deliver.
    pub events: Vec<Input>,
}

fn parse(object: &Value) -> Arc<Object> {
    Redactor::new([0; 32]).object(object.to_string().as_bytes()).unwrap().into()
}

impl Server {
    pub fn alias_of(&self, key: &ObjectKey) -> &str {
        &self.aliases[key]
    }

    pub fn key_of(&self, alias: &str) -> ObjectKey {
        let found = self.aliases.iter().find(|(_, known)| *known == alias);
        found.unwrap_or_else(|| panic!("{alias} was never put")).0.clone()
    }

    pub fn has(&self, alias: &str) -> bool {
        self.objects.keys().any(|key| self.alias_of(key) == alias)
    }

    pub fn by_alias(&self) -> Value {
        self.objects.iter().map(|(key, object)| (self.alias_of(key), object.clone())).collect()
    }

    pub fn create(&mut self, alias: &str, mut object: Value) {
        if object["metadata"]["uid"].is_null() {
            object["metadata"]["uid"] = json!(format!("uid-{}", self.version));
        }
        self.aliases.insert(parse(&object).key().clone(), alias.into());
        self.store(Change::Added, object);
    }

    pub fn edit(&mut self, key: &ObjectKey, edit: impl FnOnce(&mut Value)) {
        let mut object = self.objects[key].clone();
        edit(&mut object);
        self.store(Change::Modified, object);
    }

    pub fn delete(&mut self, key: &ObjectKey) {
        self.store(Change::Deleted, self.objects[key].clone());
        self.objects.remove(key);
    }

    fn store(&mut self, change: Change, mut object: Value) {
        self.version += 1;
        object["metadata"]["resourceVersion"] = json!(self.version.to_string());
        let parsed = parse(&object);
        self.objects.insert(parsed.key().clone(), object);
        self.events.push(Event::new(change, parsed).into());
    }

    pub fn list(&self, query: &Query) -> Listing {
        let matching = self.objects.iter().filter(|(key, object)| {
            key.kind == query.kind
                && query.namespace.iter().all(|namespace| *namespace == key.namespace)
                && query.name.iter().all(|name| *name == key.name)
                && query.label.iter().all(|(label, wanted)| {
                    let found = object["metadata"]["labels"][label.as_str()].as_str();
                    found.is_some_and(|found| wanted.iter().all(|wanted| wanted == found))
                })
        });
        let items = matching.map(|(key, object)| Listed {
            namespace: key.namespace.clone(),
            name: key.name.clone(),
            resource_version: object["metadata"]["resourceVersion"].as_str().unwrap().into(),
        });
        Listing { query: query.clone(), version: self.version.to_string().into(), items: items.collect() }
    }

    pub fn write(&mut self, write: &WriteRequest) -> Answer {
        let key = &write.target.key;
        let conditions = &write.body[if write.verb == Verb::Delete { "preconditions" } else { "metadata" }];
        assert_eq!(conditions["uid"].is_string(), write.verb != Verb::Create, "{write:?}");
        assert_eq!(conditions["resourceVersion"].is_string(), write.command == 0, "{write:?}");
        let fits = |object: &Value| {
            let holds = |field| conditions[field].is_null() || conditions[field] == object["metadata"][field];
            holds("uid") && holds("resourceVersion")
        };
        match (write.verb, self.objects.get(key)) {
            (Verb::Create, None) => self.create(&self.aliases[key].clone(), write.body.clone()),
            (Verb::Patch, Some(object)) if fits(object) => self.edit(key, |to| json_patch::merge(to, &write.body)),
            (Verb::Delete, Some(object)) if fits(object) && object["metadata"]["finalizers"].is_null() => {
                self.delete(key)
            }
            (Verb::Delete, Some(object)) if fits(object) => {
                self.edit(key, |object| object["metadata"]["deletionTimestamp"] = json!(super::objects::start()));
            }
            _ => return Answer::new(Outcome::Conflict, Some(409), "the object has been modified"),
        }
        let mut answer = Answer::new(Outcome::Applied, Some(200), "");
        answer.resource_version = Some(self.version.to_string().into());
        answer
    }
}
