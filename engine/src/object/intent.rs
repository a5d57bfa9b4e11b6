//! The part of an object that says what someone wants, as opposed to its status and the server's bookkeeping.

use std::borrow::Cow;

use serde_json::{Map, Value, json};

use super::json::Json;
use super::metadata;
use crate::{Object, ObjectText};

/// Controllers and tools write these annotations beside a real change, or all the time.
const BOOKKEEPING_PREFIXES: [&str; 9] = [
    "deployment.kubernetes.io/",
    "deprecated.daemonset.template.generation",
    "kubectl.kubernetes.io/last-applied-configuration",
    "control-plane.alpha.kubernetes.io/leader",
    "endpoints.kubernetes.io/",
    "autoscaling.alpha.kubernetes.io/conditions",
    "autoscaling.alpha.kubernetes.io/current-metrics",
    "cluster-autoscaler.kubernetes.io/last-updated",
    "pv.kubernetes.io/",
];

/// The top-level fields that hold no intent, or only some.
const OTHER_FIELDS: [&str; 4] = ["apiVersion", "kind", "metadata", "status"];

type Field<'a> = (Cow<'a, str>, Json<'a>);

impl Object {
    /// The object's labels, its annotations, and its top-level fields but the status, such as `spec` or `data`.
    pub fn intent(&self) -> Value {
        let text = self.text();
        let mut intent = Value::Object(parsed(text.content_fields()));
        intent["metadata"] = json!({});
        for section in ["labels", "annotations"] {
            let entries = parsed(text.metadata_field(section).into_iter().flat_map(entries));
            if !entries.is_empty() {
                intent["metadata"][section] = entries.into();
            }
        }
        intent
    }

    /// Whether the two versions differ at most in their status and bookkeeping. It parses no values, so it is `false`
    /// for two spellings of the same one.
    pub fn differs_only_in_status(&self, other: &Object) -> bool {
        let [own, other] = [self, other].map(Object::text);
        let mut others = other.unparsed_intent();
        let is_same = |own: Field| others.next().is_some_and(|other| own.0 == other.0 && own.1.is_identical(other.1));
        own.unparsed_intent().all(is_same) && others.next().is_none()
    }

    /// The condition of this type in the object's status. It parses nothing else.
    pub fn condition(&self, name: &str) -> Option<Value> {
        let text = self.text();
        let conditions = text.root().get("status")?.get("conditions")?.items();
        let is_named = |it: &Json| it.get("type").and_then(Json::parse::<String>).is_some_and(|own| own == name);
        conditions.into_iter().find(is_named)?.parse()
    }
}

impl ObjectText {
    /// The fields of the intent, and those that say whether this is the same object and whether it is being deleted.
    fn unparsed_intent(&self) -> impl Iterator<Item = Field<'_>> {
        let of_metadata = metadata::fields(self).flat_map(|field| match &*field.name {
            b"annotations" => Vec::from_iter(entries(Json::Text(field.value))),
            name => {
                let wanted =
                    ["labels", "uid", "finalizers", "deletionTimestamp"].into_iter().find(|it| it.as_bytes() == name);
                Vec::from_iter(wanted.map(|name| (name.into(), Json::Text(field.value))))
            }
        });
        of_metadata.chain(self.content_fields())
    }

    fn content_fields(&self) -> impl Iterator<Item = Field<'_>> {
        self.root().fields().filter(|(name, _)| !OTHER_FIELDS.contains(&&**name))
    }
}

/// The labels or annotations in a map of them, without those for bookkeeping.
fn entries(map: Json<'_>) -> impl Iterator<Item = Field<'_>> {
    map.fields().filter(|(name, _)| !BOOKKEEPING_PREFIXES.iter().any(|prefix| name.starts_with(prefix)))
}

fn parsed<'a>(fields: impl Iterator<Item = Field<'a>>) -> Map<String, Value> {
    fields.filter_map(|(name, value)| Some((name.into(), value.parse()?))).collect()
}
