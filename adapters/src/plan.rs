//! What to watch.

use std::collections::BTreeMap;

use driftlog_engine::{Coverage, Name, Need, Scope};

use crate::Census;
use crate::resource::Resource;

#[derive(Debug, Clone, Default)]
pub struct Plan {
    /// What the rules read.
    pub needs: Vec<Need>,
    /// More resources to record in all namespaces, named as kubectl takes them.
    pub names: Vec<String>,
    /// As `names`, for resources that most clusters lack: their absence is not worth a warning.
    pub optional_names: Vec<String>,
    /// Where the last run left off, and what it held there.
    pub cursors: BTreeMap<Scope, Coverage>,
    pub censuses: BTreeMap<Scope, Census>,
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

/// The scope of all namespaces that includes this one, unless it is that scope.
pub(crate) fn wider(scope: &Scope) -> Option<Scope> {
    scope.namespace.as_ref().map(|_| Scope::new(scope.kind.clone(), None))
}
