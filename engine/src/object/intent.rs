//! The part of an object that says what someone wants, as opposed to its status and the server's bookkeeping.

use serde_json::{Map, Value, json};

use super::json::Json;
use crate::Object;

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

fn is_bookkeeping(annotation: &str) -> bool {
    BOOKKEEPING_PREFIXES.iter().any(|prefix| annotation.starts_with(prefix))
}

impl Object {
    /// The object's labels, its annotations, and its top-level fields but the status, such as `spec` or `data`.
    pub fn intent(&self) -> Value {
        let to_map = |fields: Vec<(String, Json)>| -> Map<String, Value> {
            fields.into_iter().filter_map(|(name, value)| Some((name, value.parse()?))).collect()
        };
        let mut intent = Value::Object(to_map(self.content_fields()));
        intent["metadata"] = json!({});
        for section in ["labels", "annotations"] {
            let entries = to_map(self.metadata_entries(section));
            if !entries.is_empty() {
                intent["metadata"][section] = entries.into();
            }
        }
        intent
    }

    /// Whether the two versions differ at most in their status and bookkeeping. It parses no values, so it is `false`
    /// for two spellings of the same one.
    pub fn differs_only_in_status(&self, other: &Object) -> bool {
        let are_identical = |own: Vec<(String, Json)>, others: Vec<(String, Json)>| {
            own.len() == others.len() && own.iter().zip(&others).all(|(a, b)| a.0 == b.0 && a.1.is_identical(b.1))
        };
        self.uid() == other.uid()
            && are_identical(self.content_fields(), other.content_fields())
            && are_identical(self.metadata_entries("labels"), other.metadata_entries("labels"))
            && are_identical(self.metadata_entries("annotations"), other.metadata_entries("annotations"))
            && self.finalizers() == other.finalizers()
            && self.deleted_at() == other.deleted_at()
    }

    /// The condition of this type in the object's status. It parses nothing else.
    pub fn condition(&self, name: &str) -> Option<Value> {
        let conditions = self.root().get("status")?.get("conditions")?.items();
        let is_named = |it: &Json| it.get("type").and_then(Json::parse::<String>).is_some_and(|own| own == name);
        conditions.into_iter().find(is_named)?.parse()
    }

    fn content_fields(&self) -> Vec<(String, Json<'_>)> {
        let fields = self.root().fields().filter(|(name, _)| !OTHER_FIELDS.contains(&&**name));
        fields.map(|(name, value)| (name.into(), value)).collect()
    }

    fn metadata_entries(&self, section: &str) -> Vec<(String, Json<'_>)> {
        let entries = self.metadata_field(section).into_iter().flat_map(Json::fields);
        entries.filter(|(name, _)| !is_bookkeeping(name)).map(|(name, value)| (name.into(), value)).collect()
    }
}
