//! Silences that cover every finding that matches, also those that open later.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::settings::not_null;
use crate::{Id, KindName, Name, Object, ObjectKey, Person, Selector, Silence, Time};

/// Silences each finding that meets all of the conditions that are set. It comes from an order or the configuration.
///
/// A key without a value is an error in a file. Read as unset, it would silence more than was meant.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct StandingSilence {
    /// The rule that found the fault.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "not_null")]
    pub rule: Option<Name>,
    /// The subject's namespace. A `*` at the end stands for any text.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "not_null")]
    pub namespace: Option<Name>,
    /// The subject's kind, in any spelling that kubectl takes.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "not_null")]
    pub kind: Option<Name>,
    /// The subject's name. A `*` at the end stands for any text.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "not_null")]
    pub name: Option<Name>,
    /// The subject's labels.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "not_null")]
    pub selector: Option<Selector>,
    /// When the silence ends. Only one in the configuration may have no end.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "not_null")]
    pub until: Option<Time>,
    /// Why these findings are silenced.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
}

impl StandingSilence {
    /// A hash of the conditions. It is the same in every store, and a second order with it replaces the first.
    pub fn id(&self) -> Id {
        Id::of(["silence", &self.to_string()])
    }

    /// The key of the first invalid condition, which is empty if there is no condition, and what is wrong.
    pub fn mistake(&self) -> Option<(&'static str, &'static str)> {
        if self.conditions().next().is_none() {
            return Some(("", "a silence needs a rule, a namespace, a kind, a name or a selector"));
        }
        self.conditions().find_map(|(key, text)| {
            let takes_pattern = matches!(key, "namespace" | "name");
            let exact = text.strip_suffix('*').filter(|_| takes_pattern).unwrap_or(&text);
            if text.is_empty() {
                Some((key, "it is empty"))
            } else if exact.contains('*') {
                Some((key, "a `*` may stand only at the end of a name or a namespace"))
            } else {
                None
            }
        })
    }

    /// The one namespace that the silence is limited to, if it is.
    pub fn only_namespace(&self) -> Option<&str> {
        self.namespace.as_deref().filter(|namespace| !namespace.ends_with('*'))
    }

    /// A silence of exactly one rule on one subject.
    pub(crate) fn of_subject(rule: &Name, subject: &ObjectKey, silence: &Silence) -> StandingSilence {
        StandingSilence {
            rule: Some(rule.clone()),
            namespace: Some(subject.namespace.clone()).filter(|namespace| !namespace.is_empty()),
            kind: Some(subject.kind.to_string().into()),
            name: Some(subject.name.clone()),
            selector: None,
            until: Some(silence.until),
            reason: silence.reason.clone(),
        }
    }

    /// `object` is the subject, if it still exists.
    pub(crate) fn matches(&self, rule: &str, subject: &ObjectKey, object: Option<&Object>) -> bool {
        let fits = |pattern: &Name, text: &str| match pattern.strip_suffix('*') {
            Some(prefix) => !text.is_empty() && text.starts_with(prefix),
            None => pattern == text,
        };
        self.rule.as_ref().is_none_or(|name| name == rule)
            && self.namespace.as_ref().is_none_or(|pattern| fits(pattern, &subject.namespace))
            && self.name.as_ref().is_none_or(|pattern| fits(pattern, &subject.name))
            && self.kind.as_ref().is_none_or(|kind| KindName::new(kind).fits(&subject.kind))
            && self.selector.as_ref().is_none_or(|selector| object.is_some_and(|object| selector.matches(object)))
    }

    pub(crate) fn end(&self) -> Time {
        self.until.unwrap_or(Time::MAX)
    }

    fn conditions(&self) -> impl Iterator<Item = (&'static str, String)> {
        let names = [("rule", &self.rule), ("namespace", &self.namespace), ("kind", &self.kind), ("name", &self.name)];
        let names = names.into_iter().filter_map(|(key, value)| Some((key, value.as_ref()?.to_string())));
        names.chain(self.selector.iter().map(|selector| ("selector", selector.to_string())))
    }
}

/// Writes the conditions, such as `rule hot-loop, namespace ci-*`.
impl fmt::Display for StandingSilence {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.conditions().map(|(key, text)| format!("{key} {text}"))).join(", "))
    }
}

/// A standing silence that a person has ordered.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct OrderedSilence {
    pub silence: StandingSilence,
    pub by: Person,
    /// Whether the other replicas have been told of it.
    pub shared: bool,
}
