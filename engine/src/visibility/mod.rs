//! What one person may see of a recording, and the filters that remove everything else from it.
//!
//! The filters work on the records, before any query reads them, so no query can show what they remove. They keep only
//! what they name. A new kind of record or a new field of the ledger is therefore hidden until it is added here.

mod cases;
mod filter;
mod ledger;
mod notices;

use std::collections::{BTreeMap, BTreeSet};

pub use filter::VisibilityFilter;
use serde::{Deserialize, Serialize};

use crate::{Kind, Name, Object, ObjectKey, Scope, Time};

const NAMESPACE: Kind = Kind::fixed("", "Namespace");

/// The kinds and namespaces whose history a person may see. The default is nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Visibility {
    /// The kinds that they see in the whole cluster.
    pub everywhere: BTreeSet<Kind>,
    /// What more they see in single namespaces.
    pub namespaces: BTreeMap<Name, NamespaceVisibility>,
    /// Whether `everywhere` has every kind that is being recorded. Only then do they see texts that can name any
    /// object, such as the configuration and the errors of watches.
    pub covers_the_recording: bool,
}

/// What a person may see of one namespace.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NamespaceVisibility {
    /// The kinds that they see in it. The kind Namespace stands for the namespace's own object.
    pub kinds: BTreeSet<Kind>,
    /// When it was created. An earlier namespace of the same name may have been someone else's, and is hidden.
    pub created_at: Option<Time>,
}

impl Visibility {
    /// A sentence for every answer, so that what is hidden is not taken to be absent or healthy.
    pub fn caveat(&self) -> Option<String> {
        const MAX_NAMED: usize = 5;
        let mut places = Vec::from_iter(self.namespaces.keys().take(MAX_NAMED).map(|name| format!("namespace {name}")));
        if self.namespaces.len() > MAX_NAMED {
            places.push(format!("{} more namespaces", self.namespaces.len() - MAX_NAMED));
        }
        if !self.everywhere.is_empty() {
            places.push("some kinds in the whole cluster".into());
        }
        let places = places.join(", ");
        (!self.covers_the_recording)
            .then(|| format!("this shows only what you may read ({places}); anything else is treated as not recorded"))
    }

    /// Whether a record about this object may be seen, if the object existed at `time`.
    fn sees(&self, key: &ObjectKey, time: Time) -> bool {
        self.everywhere.contains(&key.kind) || self.visible_since(key).is_some_and(|since| since <= time)
    }

    fn sees_object(&self, object: &Object) -> bool {
        let key = object.key();
        let is_of_this_namespace = |since| object.created_at().unwrap_or(Time::MIN) >= since;
        self.everywhere.contains(&key.kind) || self.visible_since(key).is_some_and(is_of_this_namespace)
    }

    /// Since when the rights in one namespace show this object, if they do.
    fn visible_since(&self, key: &ObjectKey) -> Option<Time> {
        let namespace = if key.kind == NAMESPACE { &key.name } else { &key.namespace };
        let visible = self.namespaces.get(namespace).filter(|visible| visible.kinds.contains(&key.kind))?;
        Some(visible.created_at.unwrap_or(Time::MIN))
    }

    fn sees_kind_in(&self, kind: &Kind, namespace: &str) -> bool {
        self.everywhere.contains(kind)
            || *kind != NAMESPACE && self.namespaces.get(namespace).is_some_and(|it| it.kinds.contains(kind))
    }

    fn sees_namespace(&self, namespace: &str) -> bool {
        self.covers_the_recording || self.namespaces.contains_key(namespace)
    }

    /// The visible parts of a scope. A query then knows which objects it can take to be absent.
    fn parts_of(&self, scope: &Scope) -> Vec<Scope> {
        let is_whole = self.covers_the_recording || self.everywhere.contains(&scope.kind);
        match &scope.namespace {
            _ if is_whole => vec![scope.clone()],
            Some(namespace) if self.sees_kind_in(&scope.kind, namespace) => vec![scope.clone()],
            Some(_) => Vec::new(),
            None => {
                let visible = self.namespaces.keys().filter(|namespace| self.sees_kind_in(&scope.kind, namespace));
                visible.map(|namespace| Scope::new(scope.kind.clone(), Some(namespace))).collect()
            }
        }
    }

    /// Replaces a text that could name any object with one that names none.
    fn generalize(&self, text: &mut String, general: &str) {
        if !self.covers_the_recording && !text.is_empty() {
            *text = general.into();
        }
    }
}
