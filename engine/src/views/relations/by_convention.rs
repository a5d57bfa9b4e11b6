//! Finds references in the spec of a custom resource, whose schema is not known, by the names of its fields.
//!
//! It understands `{kind: Issuer, name: a}`, `issuerRef: {name: a}`, `credentialsSecret: a` and `queue: a`.

use serde_json::Value;

use super::reference::{CONFIG_MAP, References, Relation, SECRET, SERVICE, STORAGE_CLASS};
use crate::object::untyped::items;
use crate::{Kind, KindName};

/// An object may embed whole manifests, as a ClusterServiceVersion does. What those name is not its own need.
const MAX_DEPTH: usize = 6;
const MAX_REFERENCES: usize = 500;

/// A field whose name ends in one of these words refers to that kind, as `tlsSecret` does.
const KINDS_BY_ENDING: [(&str, Kind); 7] = [
    ("secret", SECRET),
    ("secretkey", SECRET),
    ("configmap", CONFIG_MAP),
    ("configmapkey", CONFIG_MAP),
    ("serviceaccount", Kind::fixed("", "ServiceAccount")),
    ("storageclass", STORAGE_CLASS),
    ("backend", SERVICE),
];

pub(super) fn add(references: &mut References, object: &Value) {
    visit(references, "", &object["spec"], 0);
}

fn visit(references: &mut References, field: &str, value: &Value, depth: usize) {
    if depth > MAX_DEPTH || references.found.len() >= MAX_REFERENCES {
        return;
    }
    add_field(references, field, value);
    for item in items(value) {
        visit(references, field, item, depth + 1);
    }
    for (name, inner) in value.as_object().into_iter().flatten() {
        visit(references, name, inner, depth + 1);
    }
}

fn add_field(references: &mut References, field: &str, value: &Value) {
    let name = if value.is_object() { &value["name"] } else { value };
    if !name.as_str().is_some_and(is_object_name) {
        return;
    }
    let stated = stated_kind(field, value);
    let Some((kind, is_guess)) = stated.or_else(|| kind_of_field(field, value.is_object())) else { return };

    let relation = if kind == SERVICE { Relation::Backend } else { Relation::Named };
    let added = match value {
        Value::Object(_) => references.add_qualified(relation, kind, value),
        _ => references.add(relation, kind, name),
    };
    if let Some(reference) = added {
        reference.is_guess = is_guess;
        reference.keys = value["key"].as_str().map(Into::into).into_iter().collect();
        // An operator may create what a field names, or look for it in another namespace.
        reference.is_optional = true;
    }
}

/// Lists of kinds, such as the CRDs that an operator owns, also have `kind` and `name`. They are not references.
fn stated_kind(field: &str, value: &Value) -> Option<(Kind, bool)> {
    let name = value["kind"].as_str().filter(|_| value["version"].is_null() || field.contains("Ref"))?;
    let group = value["apiGroup"].as_str().or(value["group"].as_str());
    Some(match (value["apiVersion"].as_str(), group) {
        (Some(api_version), _) => (Kind::of(api_version, name), false),
        (None, Some(group)) => (Kind { group: group.into(), name: name.into() }, false),
        (None, None) => match KindName::new(name).resolve([]).into_iter().find(Kind::is_built_in) {
            Some(built_in) => (built_in, false),
            None => guess(name),
        },
    })
}

fn kind_of_field(field: &str, is_map: bool) -> Option<(Kind, bool)> {
    let suffixes = ["References", "Reference", "Refs", "Ref", "Names", "Name"];
    let stem = suffixes.iter().find_map(|suffix| field.strip_suffix(suffix));
    let word = stem.unwrap_or(field);
    let lowercase = word.to_lowercase();
    let is_named = |ending: &str| lowercase.trim_end_matches('s').ends_with(ending.trim_end_matches('s'));
    match KINDS_BY_ENDING.iter().find(|(ending, _)| is_named(ending)) {
        // `backend: s3` is a setting.
        Some(("backend", _)) if !is_map => None,
        Some((_, kind)) => Some((kind.clone(), false)),
        None => (!word.is_empty() && word != "name").then(|| guess(word)),
    }
}

fn guess(word: &str) -> (Kind, bool) {
    let mut letters = word.chars();
    let name: String = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
    (Kind::of("", &name), true)
}

fn is_object_name(text: &str) -> bool {
    text.len() <= 253 && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'))
}
