//! The in-memory API server that the simulation, the demo and the engine's test cases share.

mod lease;

use std::collections::BTreeMap;
use std::sync::Arc;

use driftlog_engine::{
    Answer, Change, Event, Kind, ListedVersion, Listing, Name, Object, ObjectKey, Outcome, Query, ReadRequest,
    ReadResponse, Redactor, Scope, Time, Verb, WriteRequest,
};
use lease::StoredLease;
use serde_json::{Map, Value, json};

/// A Kubernetes API server in memory, with resource versions, preconditions, merge patches and finalizers.
///
/// It keeps every version of every object, so a watch can start at any of them. It has no network and no faults: the
/// caller decides when a request arrives and when an event is delivered.
///
/// ```
/// use driftlog_engine::{Change, Redactor, Time};
/// use driftlog_simulation::ApiServer;
/// use serde_json::json;
///
/// let mut server = ApiServer::new(Time::default(), Redactor::new([0; 32]));
/// let node = server.create(json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a"}}));
/// server.edit(&node, |node| node["spec"]["unschedulable"] = json!(true));
///
/// let changes: Vec<Change> = server.events_since(0).map(|event| event.change).collect();
/// assert_eq!(changes, [Change::Added, Change::Modified]);
/// assert_eq!(server.get(&node)["metadata"]["resourceVersion"], "2");
/// ```
pub struct ApiServer {
    now: Time,
    redactor: Redactor,
    /// The revision with resource version `n` is at index `n - 1`.
    revisions: Vec<Revision>,
    /// For each object that exists, the index of its newest revision.
    live: BTreeMap<ObjectKey, usize>,
    lease: Option<StoredLease>,
}

/// One version of one object.
pub(crate) struct Revision {
    pub at: Time,
    /// What a watch delivers. Its object is redacted.
    pub event: Event,
    value: Value,
}

impl Revision {
    pub fn key(&self) -> &ObjectKey {
        self.event.object.key()
    }

    /// Whether a list with this query returns the object, while this is its newest revision.
    pub fn is_listed_by(&self, query: &Query) -> bool {
        let labels = &self.value["metadata"]["labels"];
        !self.event.change.removes()
            && query.matches_key(self.key())
            && query.matches_labels(|name| labels[name].as_str())
    }
}

/// All that is needed to name an object in a request.
#[derive(Clone)]
pub(crate) struct Address {
    api_version: Name,
    pub key: ObjectKey,
}

impl Address {
    /// `namespace` is empty for a cluster-scoped kind.
    pub fn new(api_version: &str, kind: &str, namespace: &str, name: &str) -> Address {
        Address { api_version: api_version.into(), key: ObjectKey::new(Kind::of(api_version, kind), namespace, name) }
    }

    /// Adds the object's type and name to `fields`, and removes the uid and version, which only the server may set.
    fn identify(&self, fields: &mut Value) {
        let namespace = Some(&self.key.namespace).filter(|namespace| !namespace.is_empty());
        let metadata = json!({"name": self.key.name, "namespace": namespace, "uid": null, "resourceVersion": null});
        let identity = json!({"apiVersion": self.api_version, "kind": self.key.kind.name, "metadata": metadata});
        json_patch::merge(fields, &identity);
    }
}

impl ApiServer {
    /// An empty server whose clock says `now`. Its events pass through `redactor`, as those of a real watch do.
    pub fn new(now: Time, redactor: Redactor) -> ApiServer {
        ApiServer { now, redactor, revisions: Vec::new(), live: BTreeMap::new(), lease: None }
    }

    /// Sets the clock that stamps `creationTimestamp` and `deletionTimestamp`.
    pub fn set_time(&mut self, now: Time) {
        self.now = now;
    }

    /// The newest resource version. Versions count the changes to all objects, from 1.
    pub fn version(&self) -> usize {
        self.revisions.len()
    }

    /// The object as it is now, or null if it does not exist.
    pub fn get(&self, key: &ObjectKey) -> &Value {
        self.live.get(key).map_or(&Value::Null, |index| &self.revisions[*index].value)
    }

    /// The events that a watch of all kinds would deliver if it started at `version`.
    pub fn events_since(&self, version: usize) -> impl Iterator<Item = &Event> {
        self.revisions.iter().skip(version).map(|revision| &revision.event)
    }

    /// Stores a new object in place of any with the same name. It gets a uid unless it has one.
    ///
    /// # Panics
    ///
    /// If it lacks `apiVersion`, `kind` or `metadata.name`.
    pub fn create(&mut self, mut object: Value) -> ObjectKey {
        if object["metadata"]["uid"].is_null() {
            object["metadata"]["uid"] = json!(format!("00000000-0000-4000-8000-{:012}", self.version() + 1));
        }
        self.store(Change::Added, object)
    }

    /// Stores a new version of an object, even if `edit` changes nothing.
    ///
    /// # Panics
    ///
    /// If the object does not exist.
    pub fn edit(&mut self, key: &ObjectKey, edit: impl FnOnce(&mut Value)) {
        let mut object = self.get(key).clone();
        assert!(!object.is_null(), "{key} does not exist");
        edit(&mut object);
        self.store(Change::Modified, object);
    }

    /// Removes the object at once, whatever finalizers it has. Does nothing if it does not exist.
    pub fn delete(&mut self, key: &ObjectKey) {
        if self.live.contains_key(key) {
            self.store(Change::Deleted, self.get(key).clone());
        }
    }

    /// Answers the engine's question which versions its evidence has now.
    pub fn read(&self, request: &ReadRequest) -> ReadResponse {
        let listings = request.queries.iter().map(|query| self.list(query)).collect();
        ReadResponse { remedy: request.remedy.clone(), asked_at: request.at, listings: Ok(listings) }
    }

    /// Carries out one of the engine's writes, or answers with a conflict. Only the preconditions that the request
    /// carries are checked. A delete of an object with finalizers only sets its `deletionTimestamp`.
    pub fn write(&mut self, request: &WriteRequest) -> Answer {
        if !self.meets_preconditions(request) {
            return Answer::new(Outcome::Conflict, Some(409), "the object has been modified");
        }

        let key = &request.target.key;
        let metadata = &self.get(key)["metadata"];
        if request.verb != Verb::Delete {
            let address = Address { api_version: request.target.api_version.clone(), key: key.clone() };
            self.apply_as("driftlog", &address, request.body.clone());
        } else if metadata["finalizers"].is_null() {
            self.delete(key);
        } else if metadata["deletionTimestamp"].is_null() {
            self.patch(key, &json!({"metadata": {"deletionTimestamp": self.now.whole_seconds()}}));
        }

        let code = if request.verb == Verb::Create { 201 } else { 200 };
        let version = self.live.get(key).map_or(self.version(), |index| index + 1);
        let mut answer = Answer::new(Outcome::Applied, Some(code), "");
        answer.resource_version = Some(version.to_string().into());
        answer
    }
}

impl ApiServer {
    pub(crate) fn now(&self) -> Time {
        self.now
    }

    pub(crate) fn revisions(&self) -> &[Revision] {
        &self.revisions
    }

    /// The newest revision of each object that exists, in order of key.
    pub(crate) fn live(&self) -> impl Iterator<Item = &Revision> {
        self.live.values().map(|index| &self.revisions[*index])
    }

    /// What a list of the scope returns.
    pub(crate) fn objects_in(&self, scope: &Scope) -> Vec<Arc<Object>> {
        let in_scope = self.live().filter(|revision| scope.contains(revision.key()));
        in_scope.map(|revision| revision.event.object.clone()).collect()
    }

    /// Creates the object or merges the fields into it, on behalf of an operator.
    pub(crate) fn apply(&mut self, address: &Address, fields: Value) {
        self.apply_as("operator", address, fields);
    }

    /// Creates the object or merges the fields into it. As on a real server, a write that changes nothing makes no
    /// new version.
    pub(crate) fn apply_as(&mut self, manager: &str, address: &Address, fields: Value) {
        let has_managers = !self.get(&address.key)["metadata"]["managedFields"].is_null();
        self.merge(Some(manager).filter(|_| has_managers), address, fields);
    }

    /// As [`ApiServer::apply_as`], but the object has `managedFields` and a `generation` from now on. The general
    /// rules and `history` need those.
    pub(crate) fn apply_tracked(&mut self, manager: &str, address: &Address, fields: Value) {
        self.merge(Some(manager), address, fields);
    }

    fn merge(&mut self, manager: Option<&str>, address: &Address, mut fields: Value) {
        let is_status = fields.as_object().is_some_and(|fields| fields.keys().eq(["status"]));
        address.identify(&mut fields);
        let old = self.get(&address.key);
        let is_new = old.is_null();
        let mut object = old.clone();
        json_patch::merge(&mut object, &fields);
        if object == *old {
            return;
        }

        if let Some(manager) = manager {
            record_manager(&mut object["metadata"], manager, is_status, &fields, self.now.whole_seconds());
        }
        if is_new {
            object["metadata"]["creationTimestamp"] = json!(self.now.whole_seconds());
            self.create(object);
        } else {
            self.store(Change::Modified, object);
        }
    }

    /// Merges the patch into the object, if it exists.
    pub(crate) fn patch(&mut self, key: &ObjectKey, patch: &Value) {
        let mut object = self.get(key).clone();
        json_patch::merge(&mut object, patch);
        if self.live.contains_key(key) && object != *self.get(key) {
            self.store(Change::Modified, object);
        }
    }

    fn store(&mut self, change: Change, mut value: Value) -> ObjectKey {
        let index = self.revisions.len();
        value["metadata"]["resourceVersion"] = json!((index + 1).to_string());
        let object = self.redactor.object(value.to_string().as_bytes());
        let object = object.unwrap_or_else(|error| panic!("{value} is not a Kubernetes object: {error}"));

        let key = object.key().clone();
        if change.removes() {
            self.live.remove(&key);
        } else {
            self.live.insert(key.clone(), index);
        }
        self.revisions.push(Revision { at: self.now, event: Event::new(change, object), value });
        key
    }

    fn list(&self, query: &Query) -> Listing {
        let items = self.live().filter(|revision| revision.is_listed_by(query)).map(|revision| ListedVersion {
            namespace: revision.key().namespace.clone(),
            name: revision.key().name.clone(),
            resource_version: revision.event.object.resource_version().into(),
        });
        Listing { query: query.clone(), version: self.version().to_string().into(), items: items.collect() }
    }

    fn meets_preconditions(&self, request: &WriteRequest) -> bool {
        let metadata = &self.get(&request.target.key)["metadata"];
        let required = match request.verb {
            Verb::Create => return metadata.is_null(),
            Verb::Delete => &request.body["preconditions"],
            _ => &request.body["metadata"],
        };
        let is_met = |field: &str| required[field].is_null() || required[field] == metadata[field];
        !metadata.is_null() && is_met("uid") && is_met("resourceVersion")
    }
}

/// Notes in an object's metadata that `manager` wrote `fields`. A write to the status subresource has its own entry.
fn record_manager(metadata: &mut Value, manager: &str, is_status: bool, fields: &Value, time: Time) {
    if fields.get("spec").is_some() {
        metadata["generation"] = json!(metadata["generation"].as_u64().unwrap_or(0) + 1);
    }
    let mut entries = metadata["managedFields"].as_array().cloned().unwrap_or_default();
    let mut entry = json!({"manager": manager, "operation": "Update", "time": time, "fieldsV1": field_set(fields)});
    if is_status {
        entry["subresource"] = json!("status");
    }
    entries.retain(|old| old["manager"] != manager || old["subresource"] != entry["subresource"]);
    entries.push(entry);
    metadata["managedFields"] = entries.into();
}

/// The fields that a write sets, as `managedFields` spells them.
fn field_set(fields: &Value) -> Value {
    let named = fields.as_object().into_iter().flatten().map(|(name, value)| (format!("f:{name}"), field_set(value)));
    Value::Object(Map::from_iter(named))
}
