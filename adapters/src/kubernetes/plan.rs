//! What to watch, and which scopes that comes to on a given cluster.

use std::collections::BTreeMap;

use driftlog_engine::{Coverage, Kind, Name, Need, Scope, WatchList};

use super::resource::Resource;
use crate::{Catalog, VersionInventory};

/// What to list or watch, and where each watch resumes.
#[derive(Debug, Clone, Default)]
pub struct Plan {
    /// The kinds and namespaces that the rules read.
    pub needs: Vec<Need>,
    /// More resources to record, as a [`WatchList`] reads them: names such as `deploy`, patterns and exclusions.
    pub names: Vec<String>,
    /// The names of resources that most clusters lack. No warning is logged if one is missing.
    pub optional_names: Vec<String>,
    /// Where the watch of each scope stood when the last run ended.
    pub cursors: BTreeMap<Scope, Coverage>,
    /// The objects that each scope held at that point, to detect a restore of etcd since.
    pub censuses: BTreeMap<Scope, VersionInventory>,
}

/// Why a scope is wanted, which decides how much its watch may cost the server.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Interest {
    /// The API version to ask for. If it is empty or not served, the server's preferred one is used.
    pub version: Name,
    /// The watch never waits for its turn. That is so if a rule reads the kind, and for Events, which expire.
    pub is_urgent: bool,
    /// Only a pattern asks for the scope. There may be hundreds of those.
    pub is_only_matched: bool,
    /// The last catalog lacked the kind.
    pub is_gone: bool,
}

/// A plan, with what has been found out so far about the cluster's resources.
#[derive(Default)]
pub(crate) struct Selection {
    needs: Vec<Need>,
    pub list: WatchList,
    optional_names: Vec<String>,
    /// If there are any, only these namespaces are read.
    pub namespaces: Vec<String>,
    /// The resources for those of the names that have been found.
    pub named: BTreeMap<String, Resource>,
    /// Every kind that a catalog has had, and `None` before the first attempt to read one. No kind is taken out,
    /// since a server that is starting lacks its custom kinds. A reflector finds out for certain that one is gone.
    seen: Option<Catalog>,
    latest: Catalog,
}

impl Selection {
    pub fn follow(&mut self, plan: &Plan, namespaces: &[String]) {
        self.needs = plan.needs.clone();
        self.list = WatchList::new(&plan.names);
        self.optional_names = plan.optional_names.clone();
        self.namespaces = namespaces.to_vec();
        self.named.retain(|name, _| self.list.names().contains(name) || self.optional_names.contains(name));
    }

    pub fn unresolved_names(&self) -> impl Iterator<Item = &String> {
        self.list.names().iter().chain(&self.optional_names).filter(|name| !self.named.contains_key(*name))
    }

    pub fn needs_catalog(&self) -> bool {
        !self.list.patterns().is_empty() || !self.namespaces.is_empty()
    }

    /// `None` says that the catalog could not be read.
    pub fn add_catalog(&mut self, catalog: Option<Catalog>) {
        let seen = self.seen.get_or_insert_default();
        if let Some(catalog) = catalog {
            seen.kinds.extend(catalog.kinds.clone());
            self.latest = catalog;
        }
    }

    /// Whether the scope is one that a name or a pattern could give.
    pub fn has_namespace_of(&self, scope: &Scope) -> bool {
        match &scope.namespace {
            Some(namespace) => self.namespaces.iter().any(|name| name == namespace),
            None => self.namespaces.is_empty(),
        }
    }

    /// The scopes to watch. Those among `recorded` that a pattern selects stay even if no catalog has their kind, so
    /// that they are reported as down or not installed.
    pub fn scopes<'a>(&self, recorded: impl Iterator<Item = &'a Scope>) -> BTreeMap<Scope, Interest> {
        let mut wanted = BTreeMap::new();
        let mut add = |scope: Scope, version: &str, is_only_matched: bool| {
            let need = self.needs.iter().find(|need| need.kind == scope.kind);
            let interest = Interest {
                version: need.map_or(version, |need| need.version).into(),
                is_urgent: need.is_some() || scope.kind == Kind::fixed("", "Event"),
                is_only_matched,
                is_gone: !self.latest.kinds.contains_key(&scope.kind),
            };
            wanted.insert(scope, interest);
        };

        self.matched_scopes(recorded).into_iter().for_each(|scope| add(scope, "", true));
        for (name, resource) in &self.named {
            let version = resource.api_version.rsplit('/').next().unwrap_or_default();
            if !resource.namespaced && self.list.names().contains(name) {
                add(Scope::new(resource.kind.clone(), None), version, false);
            }
            self.scopes_of(&resource.kind, resource.namespaced).into_iter().for_each(|it| add(it, version, false));
        }
        for need in &self.needs {
            self.needed_scopes(need).into_iter().for_each(|scope| add(scope, need.version, false));
        }
        wanted
    }

    fn matched_scopes<'a>(&self, recorded: impl Iterator<Item = &'a Scope>) -> Vec<Scope> {
        let Some(seen) = &self.seen else { return Vec::new() };
        let served = seen.kinds.iter().filter(|(kind, it)| it.can_be_watched && self.list.matches(kind, &it.plural));
        let unserved = recorded.filter(|scope| {
            !seen.kinds.contains_key(&scope.kind)
                && self.has_namespace_of(scope)
                && self.list.matches(&scope.kind, &scope.kind.plural())
        });
        served.flat_map(|(kind, it)| self.scopes_of(kind, it.is_namespaced)).chain(unserved.cloned()).collect()
    }

    fn needed_scopes(&self, need: &Need) -> Vec<Scope> {
        if self.namespaces.is_empty() || self.has_namespace_of(&need.scope()) {
            return vec![need.scope()];
        }
        let Some(seen) = self.seen.as_ref().filter(|_| need.namespace.is_none()) else { return Vec::new() };
        // A kind that is not installed is reported as that in each namespace.
        self.scopes_of(&need.kind, seen.kinds.get(&need.kind).is_none_or(|served| served.is_namespaced))
    }

    /// One scope for the whole cluster, or one for each of the namespaces. A cluster-scoped kind is in none of those.
    fn scopes_of(&self, kind: &Kind, is_namespaced: bool) -> Vec<Scope> {
        if self.namespaces.is_empty() {
            return vec![Scope::new(kind.clone(), None)];
        }
        let namespaces = self.namespaces.iter().filter(|_| is_namespaced);
        namespaces.map(|namespace| Scope::new(kind.clone(), Some(namespace))).collect()
    }
}

/// The scope of the same kind in all namespaces. `None` if `scope` is cluster-wide already.
pub(crate) fn cluster_wide(scope: &Scope) -> Option<Scope> {
    scope.namespace.as_ref().map(|_| Scope::new(scope.kind.clone(), None))
}
