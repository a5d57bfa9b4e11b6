//! Expands short forms into the JSON of test files. All times are on one day.
//!
//! - `<Pod shop/web 7>` is that object at version 7. It can be followed by `uid=b`, `at=09:00` (its creation), and
//!   `spec.replicas=3` for any field, whose value is JSON or else a string.
//! - `<09:00 ADDED Pod shop/web 7>` is a watch event.
//! - `<audit 09:00 ann patch deployments/scale shop/web>` is the fields of an audit event, without the braces.
//! - `«text»` is the text as a JSON string, and `‹text›` is the text as a cell of a CSV file.

use std::sync::LazyLock;

use driftlog_engine::{KindName, Time};
use regex::{Captures, Regex};
use serde_json::{Value, json};

static FORM: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"<([A-Z0-9a][^<>\n]* [^<>\n]+)>").unwrap());
static QUOTED: LazyLock<Regex> = LazyLock::new(|| Regex::new("«([^»]*)»").unwrap());
static CELL: LazyLock<Regex> = LazyLock::new(|| Regex::new("‹([^›]*)›").unwrap());

/// Parses a time of day such as `09:00` or `09:00:30`.
pub fn at(clock: &str) -> Time {
    format!("2026-03-02T{clock}Z").parse().unwrap()
}

pub fn expand(text: &str) -> String {
    let expanded = FORM.replace_all(text, |form: &Captures| match &form[1].split(' ').collect::<Vec<_>>()[..] {
        ["audit", words @ ..] => audit(words),
        [clock, change, words @ ..] if clock.contains(':') => {
            json!({"time": at(clock), "type": change, "object": object(words)}).to_string()
        }
        words => object(words).to_string(),
    });
    let quoted = QUOTED.replace_all(&expanded, |form: &Captures| json!(form[1]).to_string());
    CELL.replace_all(&quoted, |form: &Captures| format!("\"{}\"", form[1].replace('"', "\"\""))).into()
}

fn api_version(kind: &str) -> String {
    let group = KindName::new(kind).resolve([]).pop().map_or("example.com".into(), |kind| kind.group);
    if group.is_empty() { "v1".into() } else { format!("{group}/v1") }
}

fn object(words: &[&str]) -> Value {
    let [kind, path, version, more @ ..] = words else { panic!("{words:?} is not an object") };
    let (namespace, name) = path.split_once('/').map_or((None, *path), |(namespace, name)| (Some(namespace), name));
    let metadata = json!({"name": name, "uid": format!("{kind}-{name}"), "resourceVersion": version});
    let mut object = json!({"apiVersion": api_version(kind), "kind": kind, "metadata": metadata});
    if let Some(namespace) = namespace {
        object["metadata"]["namespace"] = namespace.into();
    }
    for word in ["at=08:00"].iter().chain(more) {
        let (path, value) = match word.split_once('=').unwrap() {
            ("at", clock) => ("metadata.creationTimestamp", json!(at(clock))),
            ("uid", uid) => ("metadata.uid", uid.into()),
            (path, value) => (path, value.parse().unwrap_or(value.into())),
        };
        *path.split('.').fold(&mut object, |parent, field| &mut parent[field]) = value;
    }
    object
}

fn audit(words: &[&str]) -> String {
    let [clock, user, verb, resource, path] = words else { panic!("{words:?} is not an audit event") };
    let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
    let (namespace, name) = path.split_once('/').unwrap_or(("", path));
    let group = api_version(resource).trim_end_matches("v1").replace('/', "");
    let target = json!({"resource": resource, "subresource": subresource, "namespace": namespace, "name": name,
        "apiGroup": group, "apiVersion": "v1"});
    let event = json!({"auditID": words.join("-").replace('/', "-"), "stageTimestamp": at(clock), "verb": verb,
        "user": {"username": user}, "objectRef": target});
    let text = event.to_string();
    text[1..text.len() - 1].into()
}
