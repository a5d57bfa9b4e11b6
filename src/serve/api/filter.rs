//! Which objects a request is about: its namespace, its label selector and its field selector.

use driftlog_adapters::server::Request;
use driftlog_engine::{Kind, Object, Selector};
use serde_json::Value;

use super::catalog::Resource;
use super::status::{Answer, Status};
use crate::render::terminal::plain;

/// Kind, field label, the JSON pointers that it is read from, and its value where none is set.
const FIELDS: &[(&str, &str, &[&str], &str)] = &[
    ("Event", "involvedObject.apiVersion", &[], ""),
    ("Event", "involvedObject.fieldPath", &[], ""),
    ("Event", "involvedObject.kind", &[], ""),
    ("Event", "involvedObject.name", &[], ""),
    ("Event", "involvedObject.namespace", &[], ""),
    ("Event", "involvedObject.resourceVersion", &[], ""),
    ("Event", "involvedObject.uid", &[], ""),
    ("Event", "reason", &[], ""),
    ("Event", "reportingComponent", &[], ""),
    ("Event", "source", &["/source/component", "/reportingComponent"], ""),
    ("Event", "type", &[], ""),
    ("Job", "status.successful", &["/status/succeeded"], "0"),
    ("Namespace", "status.phase", &[], ""),
    ("Node", "spec.unschedulable", &[], "false"),
    ("Pod", "spec.hostNetwork", &[], "false"),
    ("Pod", "spec.nodeName", &[], ""),
    ("Pod", "spec.restartPolicy", &[], ""),
    ("Pod", "spec.schedulerName", &[], ""),
    ("Pod", "spec.serviceAccountName", &[], ""),
    ("Pod", "status.nominatedNodeName", &[], ""),
    ("Pod", "status.phase", &[], ""),
    ("Pod", "status.podIP", &[], ""),
    ("ReplicaSet", "status.replicas", &[], "0"),
    ("ReplicationController", "status.replicas", &[], "0"),
    ("Secret", "type", &[], ""),
    ("Service", "spec.clusterIP", &[], ""),
    ("Service", "spec.type", &[], ""),
];

pub struct Filter {
    pub kind: Kind,
    pub namespace: Option<String>,
    labels: Option<Selector>,
    terms: Vec<Term>,
}

struct Term {
    pointers: Vec<String>,
    unset: &'static str,
    is_equal: bool,
    value: String,
}

impl Filter {
    pub fn new(resource: &Resource, namespace: Option<&str>, request: &Request) -> Answer<Filter> {
        let labels = request.parameter("labelSelector").map(str::parse).transpose().map_err(Status::bad_request)?;
        let terms = split(request.parameter("fieldSelector").unwrap_or_default());
        Ok(Filter {
            kind: resource.kind.clone(),
            namespace: namespace.map(String::from),
            labels,
            terms: terms.iter().map(|term| Term::parse(resource, term)).collect::<Answer<_>>()?,
        })
    }

    pub fn is_narrowed(&self) -> bool {
        self.labels.is_some() || !self.terms.is_empty()
    }

    pub fn covers(&self, object: &Object) -> bool {
        let key = object.key();
        key.kind == self.kind && self.namespace.as_ref().is_none_or(|namespace| *namespace == key.namespace)
    }

    pub fn matches(&self, object: &Object) -> bool {
        let has_fields = |value: Value| self.terms.iter().all(|term| term.holds(&value));
        self.covers(object)
            && self.labels.as_ref().is_none_or(|labels| labels.matches(object))
            && (self.terms.is_empty() || object.value().is_ok_and(has_fields))
    }
}

/// At each comma that no backslash escapes.
fn split(selector: &str) -> Vec<String> {
    let (mut terms, mut term, mut characters) = (Vec::new(), String::new(), selector.chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' => term.extend(characters.next()),
            ',' => terms.push(std::mem::take(&mut term)),
            other => term.push(other),
        }
    }
    terms.into_iter().chain([term]).filter(|term| !term.is_empty()).collect()
}

impl Term {
    fn parse(resource: &Resource, term: &str) -> Answer<Term> {
        let (left, right) = term
            .split_once('=')
            .ok_or_else(|| Status::bad_request(format!("invalid selector: '{term}'; can't understand '{term}'")))?;
        let (label, is_equal) = left.strip_suffix('!').map_or((left, true), |label| (label, false));
        let is_built_in = !resource.kind.group.contains('.');
        let row = FIELDS.iter().find(|row| is_built_in && row.0 == resource.kind.name && row.1 == label);
        let declared = resource.definition.iter().filter_map(|it| it["selectableFields"].as_array()).flatten();
        let is_declared = declared.into_iter().any(|field| field["jsonPath"] == format!(".{label}"));
        if row.is_none() && !is_declared && !["metadata.name", "metadata.namespace"].contains(&label) {
            return Err(Status::bad_request(format!("field label not supported: {label}")));
        }
        let pointers = match row {
            Some((_, _, pointers @ [_, ..], _)) => pointers.iter().map(ToString::to_string).collect(),
            _ => vec![format!("/{}", label.replace('.', "/"))],
        };
        let value = right.strip_prefix('=').unwrap_or(right).into();
        Ok(Term { pointers, unset: row.map_or("", |row| row.3), is_equal, value })
    }

    fn holds(&self, object: &Value) -> bool {
        let found = self.pointers.iter().filter_map(|at| object.pointer(at)).map(plain).find(|text| !text.is_empty());
        (found.as_deref().unwrap_or(self.unset) == self.value) == self.is_equal
    }
}
