//! Selects objects by a request's namespace, label selector and field selector.

use driftlog_adapters::server::Request;
use driftlog_engine::{Kind, Object, Selector};
use serde_json::Value;

use super::discovery::Resource;
use super::status::{ApiResult, Status};
use crate::render::text::plain;

/// A field of a built-in kind that a field selector may name.
struct SelectableField {
    kind: &'static str,
    label: &'static str,
    /// The JSON pointers to try in turn. If there are none, the label itself is the path.
    pointers: &'static [&'static str],
    /// The value of a field that is not set.
    default: &'static str,
}

const fn field(kind: &'static str, label: &'static str) -> SelectableField {
    SelectableField { kind, label, pointers: &[], default: "" }
}

const SELECTABLE_FIELDS: &[SelectableField] = &[
    field("Event", "involvedObject.apiVersion"),
    field("Event", "involvedObject.fieldPath"),
    field("Event", "involvedObject.kind"),
    field("Event", "involvedObject.name"),
    field("Event", "involvedObject.namespace"),
    field("Event", "involvedObject.resourceVersion"),
    field("Event", "involvedObject.uid"),
    field("Event", "reason"),
    field("Event", "reportingComponent"),
    SelectableField { pointers: &["/source/component", "/reportingComponent"], ..field("Event", "source") },
    field("Event", "type"),
    SelectableField { pointers: &["/status/succeeded"], default: "0", ..field("Job", "status.successful") },
    field("Namespace", "status.phase"),
    SelectableField { default: "false", ..field("Node", "spec.unschedulable") },
    SelectableField { default: "false", ..field("Pod", "spec.hostNetwork") },
    field("Pod", "spec.nodeName"),
    field("Pod", "spec.restartPolicy"),
    field("Pod", "spec.schedulerName"),
    field("Pod", "spec.serviceAccountName"),
    field("Pod", "status.nominatedNodeName"),
    field("Pod", "status.phase"),
    field("Pod", "status.podIP"),
    SelectableField { default: "0", ..field("ReplicaSet", "status.replicas") },
    SelectableField { default: "0", ..field("ReplicationController", "status.replicas") },
    field("Secret", "type"),
    field("Service", "spec.clusterIP"),
    field("Service", "spec.type"),
];

pub struct Filter {
    pub kind: Kind,
    pub namespace: Option<String>,
    labels: Option<Selector>,
    terms: Vec<Term>,
}

/// One term of a field selector, such as `status.phase!=Running`.
struct Term {
    pointers: Vec<String>,
    default: &'static str,
    is_equal: bool,
    value: String,
}

impl Filter {
    pub fn new(resource: &Resource, namespace: Option<&str>, request: &Request) -> ApiResult<Filter> {
        let labels = request.parameter("labelSelector").map(str::parse).transpose().map_err(Status::bad_request)?;
        let terms = split(request.parameter("fieldSelector").unwrap_or_default());
        Ok(Filter {
            kind: resource.kind.clone(),
            namespace: namespace.map(String::from),
            labels,
            terms: terms.iter().map(|term| Term::parse(resource, term)).collect::<ApiResult<_>>()?,
        })
    }

    pub fn has_selectors(&self) -> bool {
        self.labels.is_some() || !self.terms.is_empty()
    }

    /// Whether the object is of the kind and in the namespace, whatever the selectors say.
    pub fn covers(&self, object: &Object) -> bool {
        let key = object.key();
        key.kind == self.kind && self.namespace.as_ref().is_none_or(|namespace| *namespace == key.namespace)
    }

    pub fn matches(&self, object: &Object) -> bool {
        let has_fields = |value: Value| self.terms.iter().all(|term| term.matches(&value));
        self.covers(object)
            && self.labels.as_ref().is_none_or(|labels| labels.matches(object))
            && (self.terms.is_empty() || object.value().is_ok_and(has_fields))
    }
}

/// Splits a field selector at each comma that no backslash escapes.
fn split(selector: &str) -> Vec<String> {
    let mut terms = Vec::new();
    let mut term = String::new();
    let mut characters = selector.chars();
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
    fn parse(resource: &Resource, term: &str) -> ApiResult<Term> {
        let (left, right) = term
            .split_once('=')
            .ok_or_else(|| Status::bad_request(format!("invalid selector: '{term}'; can't understand '{term}'")))?;
        let (label, is_equal) = left.strip_suffix('!').map_or((left, true), |label| (label, false));
        let value = right.strip_prefix('=').unwrap_or(right).into();

        let is_built_in = !resource.kind.group.contains('.');
        let built_in = SELECTABLE_FIELDS
            .iter()
            .find(|field| is_built_in && field.kind == resource.kind.name && field.label == label);
        let mut of_crd =
            resource.definition.iter().filter_map(|version| version["selectableFields"].as_array()).flatten();
        let is_in_crd = of_crd.any(|field| field["jsonPath"] == format!(".{label}"));
        if built_in.is_none() && !is_in_crd && !["metadata.name", "metadata.namespace"].contains(&label) {
            return Err(Status::bad_request(format!("field label not supported: {label}")));
        }

        let pointers = match built_in {
            Some(field) if !field.pointers.is_empty() => field.pointers.iter().map(ToString::to_string).collect(),
            _ => vec![format!("/{}", label.replace('.', "/"))],
        };
        Ok(Term { pointers, default: built_in.map_or("", |field| field.default), is_equal, value })
    }

    fn matches(&self, object: &Value) -> bool {
        let found = self.pointers.iter().filter_map(|at| object.pointer(at)).map(plain).find(|text| !text.is_empty());
        (found.as_deref().unwrap_or(self.default) == self.value) == self.is_equal
    }
}
