//! What to watch.

use std::collections::BTreeMap;

use driftlog_engine::{Coverage, Name, Need, Scope};

use super::resource::Resource;
use crate::VersionInventory;

/// What to list or watch, and where each watch resumes.
#[derive(Debug, Clone, Default)]
pub struct Plan {
    /// The kinds and namespaces that the rules read.
    pub needs: Vec<Need>,
    /// More resources to record in all namespaces, by any name that kubectl accepts, such as `deploy`.
    pub names: Vec<String>,
    /// Like `names`, for resources that most clusters lack. No warning is logged if one is missing.
    pub optional_names: Vec<String>,
    /// Where the watch of each scope stood when the last run ended.
    pub cursors: BTreeMap<Scope, Coverage>,
    /// The objects that each scope held at that point, to detect a restore of etcd since.
    pub censuses: BTreeMap<Scope, VersionInventory>,
}

impl Plan {
    pub(crate) fn all_names(&self) -> impl Iterator<Item = &String> {
        self.names.iter().chain(&self.optional_names)
    }
}

/// Each scope with the API version to ask for. Where a rule needs a kind, it is the version that the rule reads.
pub(crate) fn scopes<'a>(needs: &[Need], named: impl IntoIterator<Item = &'a Resource>) -> BTreeMap<Scope, Name> {
    let named = named.into_iter().map(|resource| {
        let needed = needs.iter().find(|need| need.kind == resource.kind).map(|need| need.version);
        let version = needed.or(resource.api_version.rsplit('/').next()).unwrap_or_default();
        (Scope::new(resource.kind.clone(), None), version.into())
    });
    named.chain(needs.iter().map(|need| (need.scope(), need.version.into()))).collect()
}

/// The scope of the same kind in all namespaces. `None` if `scope` is cluster-wide already.
pub(crate) fn cluster_wide(scope: &Scope) -> Option<Scope> {
    scope.namespace.as_ref().map(|_| Scope::new(scope.kind.clone(), None))
}
