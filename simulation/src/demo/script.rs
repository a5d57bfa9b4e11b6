//! Reads `script.yaml`, which says what the people and the operators in the demo do.

use driftlog_engine::{Span, Time};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::ApiServer;
use crate::api_server::Address;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Script {
    /// The objects that exist before the daemon starts.
    pub cluster: Vec<Value>,
    pub incidents: Vec<Incident>,
    /// It comes last and no rule knows it, so the store ends with something for `why` to explain.
    pub outage: Incident,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Incident {
    pub title: String,
    pub steps: Vec<Step>,
}

/// What someone other than driftlog does at one moment.
#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
pub struct Step {
    /// The time since the step before.
    pub after: Span,
    /// Makes the step a reaction to driftlog. The demo fails unless an applied command's line has this text by now.
    pub given: Option<String>,
    /// The field manager of the step's writes, or the person who approves.
    pub by: String,
    /// What the demo prints about the step.
    pub say: String,
    pub delete: Vec<Value>,
    /// Each is created, or merged into the object of the same name.
    pub apply: Vec<Value>,
    /// Whether to approve every command that waits for a person.
    pub approve: bool,
}

impl Script {
    pub fn load() -> Script {
        serde_saphyr::from_str(include_str!("script.yaml")).expect("the script is valid")
    }
}

pub fn apply(server: &mut ApiServer, manager: &str, object: &Value) {
    let mut object = object.clone();
    stamp_conditions(&mut object, server.now().whole_seconds());
    link_owners(server, &mut object);
    let address = address_of(&object);
    if is_status_update(&object) && !server.get(&address.key).is_null() {
        object = json!({"status": object["status"]});
    }
    server.apply_tracked(manager, &address, object);
}

pub fn delete(server: &mut ApiServer, object: &Value) {
    server.delete(&address_of(object).key);
}

/// The server picks each uid, so the script's owner references have none.
fn link_owners(server: &ApiServer, object: &mut Value) {
    let namespace = address_of(object).key.namespace;
    let references = object.pointer_mut("/metadata/ownerReferences").and_then(Value::as_array_mut);
    for reference in references.into_iter().flatten() {
        let text = |field: &str| reference[field].as_str().unwrap_or_default();
        let owner = Address::new(text("apiVersion"), text("kind"), &namespace, text("name"));
        if let Some(uid) = server.get(&owner.key).pointer("/metadata/uid") {
            reference["uid"] = uid.clone();
        }
    }
}

/// Whether the object has only its identity and a status, as a write to the status subresource does.
fn is_status_update(object: &Value) -> bool {
    let has_only = |value: &Value, names: &[&str]| {
        value.as_object().is_some_and(|fields| fields.keys().all(|name| names.contains(&name.as_str())))
    };
    object.get("status").is_some()
        && has_only(object, &["apiVersion", "kind", "metadata", "status"])
        && has_only(&object["metadata"], &["namespace", "name"])
}

/// The script cannot know what time it is, so its conditions have no `lastTransitionTime`.
fn stamp_conditions(object: &mut Value, now: Time) {
    let conditions = object.pointer_mut("/status/conditions").and_then(Value::as_array_mut);
    for condition in conditions.into_iter().flatten() {
        condition["lastTransitionTime"] = json!(now);
    }
}

fn address_of(object: &Value) -> Address {
    let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    Address::new(text("/apiVersion"), text("/kind"), text("/metadata/namespace"), text("/metadata/name"))
}
