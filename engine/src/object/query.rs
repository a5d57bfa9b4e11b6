//! A lookup of objects, and the test of whether an object matches it.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Kind, Name, Object, ObjectKey};

/// Selects objects of one kind. Each field that is set narrows the selection.
///
/// Findings record their queries as evidence, so the serde form is part of the store format.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Query {
    /// The kind to select.
    pub kind: Kind,
    /// The only namespace to look in. An empty one selects cluster-scoped objects.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<Name>,
    /// The name that the object must have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<Name>,
    /// A label that the object must have, and its value unless any value will do. A query may require further labels,
    /// so test objects with [`Query::matches`] and not with this field.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<(Name, Option<Name>)>,
    /// Further labels, each with the value that it must have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    more_labels: Vec<(Name, Name)>,
    /// The uid of an owner. An API server cannot select by owner, so a fresh read also returns other objects.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) owner: Option<Name>,
}

impl Query {
    /// Selects all objects of a kind in one namespace, or in every namespace.
    pub fn all(kind: Kind, namespace: Option<&str>) -> Query {
        Query {
            kind,
            namespace: namespace.map(Name::from),
            name: None,
            label: None,
            more_labels: Vec::new(),
            owner: None,
        }
    }

    /// Selects the object with this key.
    pub fn one(key: &ObjectKey) -> Query {
        Query { name: Some(key.name.clone()), ..Query::all(key.kind.clone(), Some(&key.namespace)) }
    }

    /// Selects the objects in any namespace that have a label. Without `value`, any value will do.
    pub(crate) fn labelled(kind: Kind, label: &str, value: Option<&str>) -> Query {
        Query { label: Some((label.into(), value.map(Name::from))), ..Query::all(kind, None) }
    }

    /// Narrows the query to the objects that have all of these labels.
    pub(crate) fn with_labels(self, labels: BTreeMap<Name, Name>) -> Query {
        let mut labels = labels.into_iter();
        let label = labels.next().map(|(label, value)| (label, Some(value)));
        Query { label, more_labels: labels.collect(), ..self }
    }

    /// Narrows the query to the objects that have an owner with this uid.
    pub(crate) fn owned_by(self, uid: &str) -> Query {
        Query { owner: Some(uid.into()), ..self }
    }

    /// Each required label, with its value unless any value will do.
    pub(crate) fn labels(&self) -> impl Iterator<Item = (&Name, Option<&Name>)> {
        let first = self.label.iter().map(|(label, value)| (label, value.as_ref()));
        first.chain(self.more_labels.iter().map(|(label, value)| (label, Some(value))))
    }

    /// Whether the query selects the object.
    pub fn matches(&self, object: &Object) -> bool {
        let has_owner = |uid| object.meta().is_ok_and(|meta| meta.owner_references.contains(uid));
        self.matches_key(object.key())
            && self.matches_labels(|label| object.meta().ok()?.label(label))
            && self.owner.as_ref().is_none_or(has_owner)
    }

    /// Whether the kind, namespace and name match. The object may still lack a required label or owner.
    pub fn matches_key(&self, key: &ObjectKey) -> bool {
        self.kind == key.kind
            && self.namespace.as_ref().is_none_or(|namespace| *namespace == key.namespace)
            && self.name.as_ref().is_none_or(|name| *name == key.name)
    }

    /// Whether the labels match, given a function that looks up the value of one of the object's labels.
    /// An API server returns the objects for which both this and [`Query::matches_key`] are true.
    pub fn matches_labels<'a>(&self, value_of: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.labels()
            .all(|(label, wanted)| value_of(label).is_some_and(|value| wanted.is_none_or(|wanted| wanted == value)))
    }

    /// The required labels as the API's `labelSelector` parameter, or `None` if there are none.
    pub fn label_selector(&self) -> Option<String> {
        let terms = self.labels().map(|(label, value)| match value {
            Some(value) => format!("{label}={value}"),
            None => label.to_string(),
        });
        Some(Vec::from_iter(terms).join(",")).filter(|selector| !selector.is_empty())
    }
}

impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.kind.name)?;
        if let Some(name) = &self.name {
            write!(f, " {name}")?;
        }
        if let Some(namespace) = self.namespace.as_ref().filter(|namespace| !namespace.is_empty()) {
            write!(f, " in {namespace}")?;
        }
        if let Some(owner) = &self.owner {
            write!(f, " owned by uid {owner}")?;
        }
        if let Some(selector) = self.label_selector() {
            write!(f, " with label {selector}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Redactor;

    #[test]
    fn every_label_and_the_owner_narrow_a_query_whose_key_matches() {
        let labels = json!({"app": "web", "tier": "front"});
        let metadata = json!({"name": "web", "namespace": "shop", "labels": labels, "ownerReferences": [{"uid": "u"}]});
        let json = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata}).to_string();
        let pod = Redactor::new([0; 32]).object(json.as_bytes()).unwrap();
        let query = |tier: &str, owner: &str| {
            let labels = BTreeMap::from([("app".into(), "web".into()), ("tier".into(), tier.into())]);
            Query::all(Kind::of("v1", "Pod"), Some("shop")).with_labels(labels).owned_by(owner)
        };

        assert!(query("front", "u").matches(&pod));
        for narrower in [query("back", "u"), query("front", "other")] {
            assert!(narrower.matches_key(pod.key()) && !narrower.matches(&pod), "{narrower}");
        }
        assert!(!Query::all(Kind::of("v1", "Pod"), Some("other")).matches(&pod));
    }
}
