//! A custom rule as a user writes it and as the log records it. `docs/writing-rules.md` describes each key.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Kind, Object, RuleName, Selector, Severity, Span};

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Definition {
    pub name: RuleName,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub summary: String,
    pub subject: Subject,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub related: BTreeMap<String, Related>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variables: Vec<Variable>,
    pub when: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grace: Option<Span>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fix: Option<Fix>,
}

/// Which objects the rule evaluates.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Subject {
    /// It may be left out if the kind is `*`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub api_version: String,
    pub kind: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "crate::settings::not_null")]
    pub selector: Option<Selector>,
    /// Objects that are being deleted are subjects too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub include_terminating: bool,
}

impl Subject {
    pub fn is_any_kind(&self) -> bool {
        self.kind == "*"
    }

    /// With the kind `*`, an `apiVersion` limits the rule to that API group.
    pub fn includes_kind(&self, kind: &Kind) -> bool {
        let group = self.api_version.rsplit_once('/').map_or("", |(group, _)| group);
        if self.is_any_kind() {
            self.is_any_group() || kind.group == group
        } else {
            kind.name == self.kind && kind.group == group
        }
    }

    pub fn is_any_group(&self) -> bool {
        self.is_any_kind() && matches!(self.api_version.as_str(), "" | "*")
    }

    pub fn includes(&self, object: &Object) -> bool {
        let key = object.key();
        self.includes_kind(&key.kind)
            && self.namespace.as_ref().is_none_or(|namespace| *namespace == key.namespace)
            && self.name.as_ref().is_none_or(|name| *name == key.name)
            && self.selector.as_ref().is_none_or(|selector| selector.matches(object))
    }
}

/// Other objects that the expressions read. `namespace`, `name`, `names` and `labels` are expressions.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Related {
    pub api_version: String,
    pub kind: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub names: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub labels: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub owner: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub owned: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub all: bool,
    /// The entry that `owner` or `owned` starts from, in place of the subject.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub of: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Variable {
    pub name: String,
    pub expression: String,
}

/// The merge patch that the rule proposes for a subject with the fault.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Fix {
    pub summary: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub when: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subresource: Option<String>,
    /// The entry of `related` to patch, in place of the subject.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// An expression that gives the one object to patch, if that entry is a list.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pick: Option<String>,
    pub patch: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_approval: bool,
}
