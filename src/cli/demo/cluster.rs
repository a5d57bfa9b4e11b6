//! A small API server in memory: versions, preconditions, merge patches and field managers.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use driftlog_engine::{
    Answer, Change, Event, Kind, Listed, Listing, Object, ObjectKey, Outcome, Query, ReadRequest, Reading, Redactor,
    Selector, Time, Verb, WriteRequest,
};
use serde_json::{Map, Value, json};

pub struct Cluster {
    pub now: Time,
    redactor: Redactor,
    objects: BTreeMap<ObjectKey, Arc<Object>>,
    version: u64,
    unsent: Vec<Event>,
}

impl Cluster {
    pub fn new(now: Time, redactor: Redactor) -> Cluster {
        Cluster { now, redactor, objects: BTreeMap::new(), version: 0, unsent: Vec::new() }
    }

    pub fn version(&self) -> String {
        self.version.to_string()
    }

    /// What a watch would deliver now.
    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.unsent)
    }

    /// Creates the object, or merges the fields into it.
    pub fn apply(&mut self, manager: &str, fields: &Value) -> Result<()> {
        let key = key_of(fields)?;
        let known = self.objects.get(&key).map(|object| object.value()).transpose()?;
        let (change, stamp) =
            (if known.is_some() { Change::Modified } else { Change::Added }, self.now.whole_seconds());
        self.version += 1;
        let uid = format!("00000000-0000-4000-8000-{:012}", self.version);
        let mut object = known.unwrap_or(json!({"metadata": {"uid": uid, "creationTimestamp": stamp}}));
        json_patch::merge(&mut object, fields);
        let conditions = object.pointer_mut("/status/conditions").and_then(Value::as_array_mut);
        for condition in conditions.into_iter().flatten().filter_map(Value::as_object_mut) {
            condition.entry("lastTransitionTime").or_insert(json!(stamp));
        }
        let metadata = &mut object["metadata"];
        metadata["resourceVersion"] = self.version().into();
        if fields.get("spec").is_some() {
            metadata["generation"] = (metadata["generation"].as_u64().unwrap_or(0) + 1).into();
        }
        let mut managers = metadata["managedFields"].as_array().cloned().unwrap_or_default();
        managers.retain(|entry| entry["manager"] != manager);
        managers.push(json!({"manager": manager, "operation": "Update", "time": stamp, "fieldsV1": field_set(fields)}));
        metadata["managedFields"] = managers.into();
        let object = Arc::new(self.redactor.object(&serde_json::to_vec(&object)?)?);
        self.objects.insert(key, object.clone());
        self.unsent.push(Event::new(change, object));
        Ok(())
    }

    pub fn delete(&mut self, key: &ObjectKey) -> Result<()> {
        let mut last = self.objects.remove(key).with_context(|| format!("the demo has no {key}"))?.value()?;
        self.version += 1;
        last["metadata"]["resourceVersion"] = self.version().into();
        self.unsent.push(Event::new(Change::Deleted, self.redactor.object(&serde_json::to_vec(&last)?)?));
        Ok(())
    }

    pub fn write(&mut self, request: &WriteRequest) -> Result<Answer> {
        let (target, mut body) = (&request.target, request.body.clone());
        let current = self.objects.get(&target.key);
        let required = if request.verb == Verb::Delete { &body["preconditions"] } else { &body["metadata"] };
        let is_met = |object: &Arc<Object>| {
            let actual = [("uid", object.uid()), ("resourceVersion", object.resource_version())];
            actual.iter().all(|(field, value)| required[field].is_null() || required[field] == *value)
        };
        if !(if request.verb == Verb::Create { current.is_none() } else { current.is_some_and(is_met) }) {
            return Ok(Answer::new(Outcome::Conflict, Some(409), "the object has been modified"));
        }
        if request.verb == Verb::Delete {
            self.delete(&target.key)?;
        } else {
            let namespace = Some(&target.key.namespace).filter(|namespace| !namespace.is_empty());
            let metadata =
                json!({"name": target.key.name, "namespace": namespace, "uid": null, "resourceVersion": null});
            let identity =
                json!({"apiVersion": target.api_version, "kind": target.key.kind.name, "metadata": metadata});
            json_patch::merge(&mut body, &identity);
            self.apply("driftlog", &body)?;
        }
        let mut answer = Answer::new(Outcome::Applied, Some(if request.verb == Verb::Create { 201 } else { 200 }), "");
        answer.resource_version = Some(self.version().into());
        Ok(answer)
    }

    pub fn read(&self, request: &ReadRequest) -> Reading {
        let listings = request.queries.iter().map(|query| {
            let items = self.objects.values().filter(|object| matches(query, object)).map(|object| {
                let ObjectKey { namespace, name, .. } = object.key().clone();
                Listed { namespace, name, resource_version: object.resource_version().into() }
            });
            Listing { query: query.clone(), version: self.version().into(), items: items.collect() }
        });
        Reading { remedy: request.remedy.clone(), asked_at: request.at, listings: Ok(listings.collect()) }
    }
}

pub fn key_of(object: &Value) -> Result<ObjectKey> {
    let text = |pointer| object.pointer(pointer).and_then(Value::as_str);
    let identity = text("/apiVersion").zip(text("/kind")).zip(text("/metadata/name"));
    let ((api_version, kind), name) = identity.with_context(|| format!("the demo's {object} names no object"))?;
    Ok(ObjectKey::new(Kind::of(api_version, kind), text("/metadata/namespace").unwrap_or_default(), name))
}

fn matches(query: &Query, object: &Object) -> bool {
    let (key, selector) = (object.key(), query.label_selector().and_then(|text| text.parse::<Selector>().ok()));
    query.kind == key.kind
        && query.namespace.as_ref().is_none_or(|namespace| *namespace == key.namespace)
        && query.name.as_ref().is_none_or(|name| *name == key.name)
        && selector.is_none_or(|selector| selector.matches(object))
}

/// The fields that a write sets, as `managedFields` spells them.
fn field_set(fields: &Value) -> Value {
    let named = fields.as_object().into_iter().flatten().map(|(name, value)| (format!("f:{name}"), field_set(value)));
    Value::Object(Map::from_iter(named))
}
