//! The namespace, the kind and the words to which a page or a report is narrowed.

use std::collections::HashSet;

use driftlog_engine::{Finding, Id, ObjectKey, Remedy, UnhealthyResource};
use driftlog_replay::Cause;

use crate::render::{changes, edits};

#[derive(Clone, Default, PartialEq)]
pub struct Filter {
    pub namespace: Option<String>,
    pub kind: Option<String>,
    /// In lower case.
    words: Vec<String>,
}

impl Filter {
    pub fn new(namespace: Option<&str>, kind: Option<&str>, text: &str) -> Filter {
        let given = |choice: Option<&str>| choice.filter(|choice| !choice.is_empty()).map(String::from);
        let words = text.split_whitespace().map(str::to_lowercase).collect();
        Filter { namespace: given(namespace), kind: given(kind), words }
    }

    pub fn is_empty(&self) -> bool {
        *self == Filter::default()
    }

    pub fn has_kind_of(&self, key: &ObjectKey) -> bool {
        self.kind.as_ref().is_none_or(|kind| *kind == key.kind.name)
    }

    pub fn has_namespace_of(&self, key: &ObjectKey) -> bool {
        let namespace = if key.kind.name == "Namespace" { &key.name } else { &key.namespace };
        self.namespace.as_ref().is_none_or(|chosen| chosen == namespace)
    }

    /// Whether the object passes, and each word occurs in its name or in one of the texts.
    pub fn accepts<'a>(&self, key: &ObjectKey, texts: impl IntoIterator<Item = &'a str> + Clone) -> bool {
        self.has_namespace_of(key) && self.has_kind_of(key) && self.has_words(key, texts)
    }

    fn has_words<'a>(&self, key: &ObjectKey, texts: impl IntoIterator<Item = &'a str> + Clone) -> bool {
        self.words.iter().all(|word| {
            let has_word = |text: &str| text.to_lowercase().contains(word);
            has_word(&key.to_string()) || texts.clone().into_iter().any(has_word)
        })
    }

    pub fn accepts_finding(&self, finding: &Finding) -> bool {
        self.accepts(&finding.subject.key, [finding.id.as_str(), &finding.reason, &finding.rule, &finding.message])
    }

    /// A remedy passes by itself, or with its finding. `findings` are those that pass.
    pub fn accepts_remedy(&self, remedy: &Remedy, findings: &HashSet<&Id>) -> bool {
        remedy.finding.as_ref().is_some_and(|id| findings.contains(id))
            || self.accepts(&remedy.subject.key, [remedy.id.as_str(), &remedy.rule, &remedy.summary])
    }

    /// A failure passes if its workload does, or one of the parts that fail. The words may also be those of its cause.
    pub fn accepts_failure(&self, failure: &UnhealthyResource, cause: Option<&Cause>) -> bool {
        let of_cause = Vec::from_iter(
            cause
                .filter(|_| !self.words.is_empty())
                .into_iter()
                .flat_map(|cause| cause.edit.fields.iter().map(changes::phrase).chain([edits::sentence(&cause.edit)])),
        );
        let symptoms = failure.symptoms.iter().map(|(_, symptom)| symptom);
        let texts = symptoms.flat_map(|symptom| [&*symptom.state, &symptom.reason, &symptom.message]);
        let texts = texts.chain(of_cause.iter().map(String::as_str));
        let mut objects = failure.symptoms.iter().map(|(key, _)| key).chain([&failure.owner]);
        objects.any(|key| self.accepts(key, texts.clone()))
    }

    /// For example, `the namespace shop and the kind Pod`. It is `None` if nothing is filtered.
    pub fn describe(&self) -> Option<String> {
        let namespace = self.namespace.iter().map(|name| format!("the namespace {name}"));
        let kind = self.kind.iter().map(|name| format!("the kind {name}"));
        let text = (!self.words.is_empty()).then(|| format!("the text \"{}\"", self.words.join(" ")));
        (!self.is_empty()).then(|| Vec::from_iter(namespace.chain(kind).chain(text)).join(" and "))
    }
}
