//! Turns the evidence of a finding into the entries of a rule's `related`.

use std::collections::{BTreeMap, BTreeSet};

use driftlog_engine::{Kind, Name, Object, ObjectKey, Query};
use serde_json::{Value, json};

use super::incident::{Incident, Objects, events_of_fault, is_owned_by};

/// A draft with more entries than this would be hard to read.
const MAX_RELATIONS: usize = 8;
/// An entry with more objects than this is left out, so that the capture stays small.
const MAX_OBJECTS: usize = 200;
/// Up to this many objects of one kind get an entry each. More share one.
const MAX_SINGLES: usize = 2;
/// The names that mean something else in an expression.
const TAKEN_NAMES: &str = "object previous target list map type namespace package function loop import optional";

pub struct Relation {
    /// The name under which expressions read it.
    pub name: String,
    pub api_version: Name,
    pub kind: Kind,
    /// It is empty for a cluster-scoped kind, and for all namespaces.
    pub namespace: Name,
    pub lookup: Lookup,
    /// The objects that it selects at any time of the incident.
    pub members: BTreeSet<ObjectKey>,
}

#[derive(PartialEq)]
pub enum Lookup {
    Name(Name),
    Names(Vec<Name>),
    /// The subject's owner, which has this name.
    Owner(Name),
    /// The objects that the subject owns. It has this uid.
    Owned(Name),
    /// The objects that the subject's `spec.selector.matchLabels` selects.
    Selected(BTreeMap<String, String>),
    Labels(BTreeMap<String, String>),
    All,
}

impl Lookup {
    /// Whether it selects an object that has the right kind and namespace.
    pub fn selects(&self, object: &Object) -> bool {
        match self {
            Lookup::Name(name) | Lookup::Owner(name) => object.key().name == *name,
            Lookup::Names(names) => names.contains(&object.key().name),
            Lookup::Owned(uid) => is_owned_by(object, uid),
            Lookup::Selected(labels) | Lookup::Labels(labels) => has_labels(object, labels),
            Lookup::All => true,
        }
    }
}

impl Relation {
    pub fn is_list(&self) -> bool {
        !matches!(self.lookup, Lookup::Name(_) | Lookup::Owner(_))
    }
}

pub fn of_incident(incident: &Incident) -> Vec<Relation> {
    let at_fault = incident.objects_at(incident.open_at);
    let Some(subject) = at_fault.get(incident.subject()) else { return Vec::new() };
    let selector = subject.value().unwrap_or_default()["spec"]["selector"]["matchLabels"].clone();
    let mut builder = Builder {
        incident,
        subject,
        selector: serde_json::from_value(selector).unwrap_or_default(),
        relations: Vec::new(),
    };

    let evidence = &incident.finding.evidence;
    let (named, wider): (Vec<&Query>, Vec<&Query>) = evidence.queries.iter().partition(|query| query.name.is_some());
    for query in wider {
        builder.add(&query.kind, query.namespace.as_deref().unwrap_or_default(), lookup_of(query, subject));
    }

    let asked_for = named.into_iter().map(|query| {
        let part = |part: &Option<Name>| part.clone().unwrap_or_default();
        ObjectKey::new(query.kind.clone(), &part(&query.namespace), &part(&query.name))
    });
    let cited = evidence.objects.iter().map(|cited| cited.object.key.clone());
    let earlier = events_of_fault(&incident.finding).map(|event| event.object.clone());
    // Evidence cannot cite a child that is gone.
    let removals = incident.events_until(incident.open_at).filter(|event| event.is_removal);
    let lost = removals.filter(|event| is_owned_by(&event.object, subject.uid())).map(|it| it.object.key().clone());
    builder.add_objects(asked_for.chain(cited).chain(earlier).chain(lost).collect(), &at_fault);
    builder.relations
}

/// The subject, and every object that one of the relations ever selects.
pub fn objects_of(relations: &[Relation], incident: &Incident) -> BTreeSet<ObjectKey> {
    relations.iter().flat_map(|relation| &relation.members).chain([incident.subject()]).cloned().collect()
}

/// The narrowest lookup that finds all that the query does.
fn lookup_of(query: &Query, subject: &Object) -> Lookup {
    if json!(query)["owner"] == subject.uid() {
        return Lookup::Owned(subject.uid().into());
    }
    let selector = query.label_selector().unwrap_or_default();
    let labels = selector.split(',').filter_map(|term| term.split_once('='));
    let labels = BTreeMap::from_iter(labels.map(|(label, value)| (label.to_owned(), value.to_owned())));
    if labels.is_empty() { Lookup::All } else { Lookup::Labels(labels) }
}

struct Builder<'a> {
    incident: &'a Incident,
    subject: &'a Object,
    /// The subject's `spec.selector.matchLabels`.
    selector: BTreeMap<String, String>,
    relations: Vec<Relation>,
}

impl Builder<'_> {
    /// Adds the objects that no relation selects yet, by the most general link that each has to the subject.
    fn add_objects(&mut self, keys: BTreeSet<ObjectKey>, at_fault: &Objects) {
        let mut unlinked: BTreeMap<(Kind, Name), Vec<Name>> = BTreeMap::new();
        for key in keys.iter().cloned() {
            let is_selected = at_fault.contains_key(&key) && self.relations.iter().any(|it| it.members.contains(&key));
            if is_selected || key.name.is_empty() || key == *self.subject.key() {
                continue;
            }
            let last_version = self.incident.events_until(self.incident.open_at).rfind(|it| *it.object.key() == key);
            let link = last_version.and_then(|event| self.link_to(&event.object));

            // An entry of its own can say that the object is missing, and when its fields changed. But it needs a
            // name that lasts.
            let has_lasting_name = !last_version.is_some_and(|it| is_generated(&it.object));
            let is_only_one = keys.iter().filter(|other| other.kind == key.kind).count() == 1;
            let is_named_after_subject = key.name.contains(self.subject.key().name.as_str());
            let goes_by_name =
                has_lasting_name && (!at_fault.contains_key(&key) || is_only_one && is_named_after_subject);
            match link.filter(|_| !goes_by_name) {
                Some(lookup) => self.add(&key.kind, &key.namespace, lookup),
                None => unlinked.entry((key.kind, key.namespace)).or_default().push(key.name),
            }
        }

        for ((kind, namespace), names) in unlinked {
            if names.len() > MAX_SINGLES {
                self.add(&kind, &namespace, Lookup::Names(names));
            } else {
                names.into_iter().for_each(|name| self.add(&kind, &namespace, Lookup::Name(name)));
            }
        }
    }

    fn link_to(&self, object: &Object) -> Option<Lookup> {
        let is_beside = object.key().namespace == self.subject.key().namespace;
        if is_owned_by(object, self.subject.uid()) {
            Some(Lookup::Owned(self.subject.uid().into()))
        } else if is_owned_by(self.subject, object.uid()) {
            Some(Lookup::Owner(object.key().name.clone()))
        } else {
            (is_beside && !self.selector.is_empty() && has_labels(object, &self.selector))
                .then(|| Lookup::Selected(self.selector.clone()))
        }
    }

    fn add(&mut self, kind: &Kind, namespace: &str, lookup: Lookup) {
        let is_same = |other: &Relation| other.kind == *kind && other.namespace == namespace && other.lookup == lookup;
        if self.relations.len() == MAX_RELATIONS || self.relations.iter().any(is_same) {
            return;
        }

        let versions = self.incident.events.iter().map(|event| &*event.object);
        let of_kind = Vec::from_iter(versions.filter(|object| object.key().kind == *kind));
        let in_scope = of_kind.iter().filter(|object| namespace.is_empty() || object.key().namespace == namespace);
        let members = in_scope.filter(|object| lookup.selects(object)).map(|object| object.key().clone());
        let members = BTreeSet::from_iter(members);

        // If the recording lacks the kind, finding no object of it proved nothing.
        let listed_as = self.incident.listed_kinds.get(kind);
        if members.len() > MAX_OBJECTS || members.is_empty() && listed_as.is_none() {
            return;
        }
        let api_version = of_kind.first().map(|object| object.api_version().into()).or(listed_as.cloned());
        let mut relation = Relation {
            name: String::new(),
            api_version: api_version.filter(|it| !it.is_empty()).unwrap_or_else(|| kind.api_version("v1")),
            kind: kind.clone(),
            namespace: namespace.into(),
            lookup,
            members,
        };
        relation.name = self.free_name(kind, relation.is_list());
        self.relations.push(relation);
    }

    /// For example `configMap`, `statefulSets` or `nodes2`.
    fn free_name(&self, kind: &Kind, is_list: bool) -> String {
        let lower_case = if is_list { kind.plural() } else { kind.name.to_lowercase() };
        // The first word is in lower case, also if it is an abbreviation as in `HTTPRoute`.
        let first_word = kind.name.chars().take_while(char::is_ascii_uppercase).count().saturating_sub(1).max(1);
        let mut of_kind = kind.name.chars();
        let letters = lower_case.chars().enumerate().map(|(index, letter)| match of_kind.next() {
            Some(own) if index >= first_word && own.eq_ignore_ascii_case(&letter) => own,
            _ => letter,
        });
        let stem = String::from_iter(letters);

        let is_taken = |name: &str| {
            TAKEN_NAMES.split(' ').any(|taken| taken == name) || self.relations.iter().any(|other| other.name == name)
        };
        let mut name = stem.clone();
        let mut number = 1;
        while is_taken(&name) {
            number += 1;
            name = format!("{stem}{number}");
        }
        name
    }
}

fn metadata_of(object: &Object) -> Value {
    object.value().map(|mut value| value["metadata"].take()).unwrap_or_default()
}

/// Whether a replacement of the object is likely to have another name.
fn is_generated(object: &Object) -> bool {
    object.key().kind.name == "Pod" || metadata_of(object)["generateName"].is_string()
}

fn has_labels(object: &Object, labels: &BTreeMap<String, String>) -> bool {
    let metadata = metadata_of(object);
    labels.iter().all(|(label, value)| metadata["labels"][label] == *value)
}
