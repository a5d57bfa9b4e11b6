//! Finds the related objects of one subject.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::{Lookup, Related};
use crate::rules::custom::scope::Evaluate;
use crate::rules::custom::values::json_of;
use crate::rules::framework::Context;
use crate::{Object, ObjectKey, Query};

const MAX_RELATED: usize = 1000;

/// The error names the entry that failed, and says why.
type Result<T> = std::result::Result<T, String>;

/// The objects of each entry that was looked up so far. They are ordered by namespace and name.
#[derive(Default)]
pub struct Found<'a>(BTreeMap<&'static str, Vec<&'a Object>>);

impl<'a> Found<'a> {
    pub fn insert(&mut self, entry: &'static Related, objects: Vec<&'a Object>) {
        self.0.insert(&entry.variable, objects);
    }

    pub fn objects_of(&self, entry: &str) -> &[&'a Object] {
        self.0.get(entry).map_or(&[], Vec::as_slice)
    }

    pub fn all_objects(&self) -> impl Iterator<Item = &'a Object> {
        self.0.values().flatten().copied()
    }

    /// What expressions see: a list, an object or null.
    pub fn json_of(&self, entry: &Related) -> Json {
        let mut objects = self.objects_of(&entry.variable).iter().map(|object| json_of(object));
        if entry.is_list { objects.collect() } else { objects.next().unwrap_or_default() }
    }
}

/// Looks up one entry.
pub struct Finder<'a, 'b, E> {
    pub cx: &'b Context<'a>,
    pub subject: &'a Object,
    pub entry: &'b Related,
    pub found: &'b Found<'a>,
    /// Runs the entry's expressions.
    pub scope: &'b E,
}

impl<'a, E: Evaluate> Finder<'a, '_, E> {
    /// `None` if the kind is not recorded, since finding no object then proves nothing.
    pub fn find(&self) -> Result<Option<Vec<&'a Object>>> {
        let starts = match &self.entry.of {
            Some(base) => self.found.objects_of(base),
            None => &[self.subject],
        };

        let mut objects = BTreeMap::new();
        for start in starts {
            let namespace = match &self.entry.namespace {
                Some(expression) => self.scope.string(&self.key(), expression)?,
                None if self.entry.is_cluster_scoped() => String::new(),
                None => start.key().namespace.to_string(),
            };
            if !self.cx.has_complete_list_of(&self.entry.kind, scope_of(&namespace)) {
                return Ok(None);
            }
            objects.extend(self.find_from(start, &namespace)?.into_iter().map(|object| (object.key(), object)));
            if objects.len() > MAX_RELATED {
                return Err(self.too_many());
            }
        }
        Ok(Some(objects.into_values().collect()))
    }

    /// `start` is the subject, or an object of the entry that `of` names.
    fn find_from(&self, start: &Object, namespace: &str) -> Result<Vec<&'a Object>> {
        let key = self.key();
        let in_scope = Query::all(self.entry.kind.clone(), scope_of(namespace));
        match &self.entry.lookup {
            Lookup::Name(expression) => {
                Ok(Vec::from_iter(self.named(namespace, &self.scope.string(&key, expression)?)))
            }
            Lookup::Names(expression) => {
                let names: BTreeSet<String> = serde_json::from_value(self.scope.json(&key, expression)?)
                    .map_err(|_| format!("{key}: names must be a list of strings"))?;
                if names.len() > MAX_RELATED {
                    return Err(self.too_many());
                }
                Ok(names.iter().filter_map(|name| self.named(namespace, name)).collect())
            }
            Lookup::Labels(expression) => {
                let labels = serde_json::from_value(self.scope.json(&key, expression)?)
                    .map_err(|_| format!("{key}: labels must be a map of strings"))?;
                self.select(in_scope.with_labels(labels))
            }
            Lookup::Owner => Ok(Vec::from_iter(self.owner_of(start, namespace))),
            Lookup::Owned => self.select(in_scope.owned_by(start.uid())),
            Lookup::All => self.select(in_scope),
        }
    }

    fn select(&self, query: Query) -> Result<Vec<&'a Object>> {
        let versions = self.cx.select_up_to(query, MAX_RELATED).ok_or_else(|| self.too_many())?;
        Ok(versions.into_iter().map(|version| &*version.object).collect())
    }

    /// The empty name stands for no object, and looks nothing up.
    fn named(&self, namespace: &str, name: &str) -> Option<&'a Object> {
        if name.is_empty() { None } else { self.get(namespace, name) }
    }

    fn get(&self, namespace: &str, name: &str) -> Option<&'a Object> {
        self.cx.object(&ObjectKey::new(self.entry.kind.clone(), namespace, name))
    }

    /// The first owner of the entry's kind that exists with the uid that the ownerReferences give.
    fn owner_of(&self, object: &Object, namespace: &str) -> Option<&'a Object> {
        // Only the name of the kind is compared, since the uid identifies the owner.
        let mut references = object.owner_references();
        references.retain(|reference| reference.kind.name == self.entry.kind.name);
        references.iter().find_map(|reference| {
            let owner = self.get(namespace, &reference.name)?;
            (!reference.uid.is_empty() && reference.uid == owner.uid()).then_some(owner)
        })
    }

    fn key(&self) -> String {
        format!("related.{}", self.entry.variable)
    }

    fn too_many(&self) -> String {
        format!("{}: more than {MAX_RELATED} objects match", self.key())
    }
}

/// The empty namespace stands for all of them.
fn scope_of(namespace: &str) -> Option<&str> {
    Some(namespace).filter(|namespace| !namespace.is_empty())
}
