//! Lists every scope of a plan once, without watching it.

use std::collections::BTreeMap;

use driftlog_engine::{CoverageChange, Kind, Name, Redactor, Scope};
use futures_util::{StreamExt, TryStreamExt, stream};

use crate::kubernetes::discovery::Lookup;
use crate::kubernetes::plan::Selection;
use crate::kubernetes::watch::MAX_CONCURRENT_LISTS;
use crate::{Connection, Error, Observation, Plan};

impl Connection {
    /// Returns [`Observation::Listed`] for each scope, or an [`Observation::Sight`] that says why it could not be
    /// listed. Fails only if the server as a whole cannot be read.
    pub async fn snapshot(&self, plan: &Plan, redactor: &Redactor) -> Result<Vec<Observation>, Error> {
        self.snapshot_in(&[], plan, redactor).await
    }

    /// Like [`Connection::snapshot`], but only in these namespaces if there are any.
    pub async fn snapshot_in(
        &self,
        namespaces: &[String],
        plan: &Plan,
        redactor: &Redactor,
    ) -> Result<Vec<Observation>, Error> {
        let mut scopes_by_kind = BTreeMap::<Kind, Vec<(Scope, Name)>>::new();
        for (scope, interest) in self.select(namespaces, plan).await?.scopes([].iter()) {
            scopes_by_kind.entry(scope.kind.clone()).or_default().push((scope, interest.version));
        }
        let lists = Vec::from_iter(scopes_by_kind.into_values().map(|scopes| self.list_kind(scopes, redactor)));
        stream::iter(lists).buffered(MAX_CONCURRENT_LISTS).try_concat().await
    }

    async fn select(&self, namespaces: &[String], plan: &Plan) -> Result<Selection, Error> {
        let mut selection = Selection::default();
        selection.follow(plan, namespaces);
        if selection.needs_catalog() {
            selection.add_catalog(Some(self.catalog().await?));
        }
        for name in Vec::from_iter(selection.unresolved_names().cloned()) {
            match self.resolve_name(&name).await? {
                Lookup::Found(resource) => _ = selection.named.insert(name, resource),
                Lookup::Missing { .. } => tracing::debug!("the cluster has no resource `{name}` to list"),
            }
        }
        Ok(selection)
    }

    /// A kind's cluster-wide scope sorts first. Its namespaced scopes are listed only if that one fails.
    async fn list_kind(&self, scopes: Vec<(Scope, Name)>, redactor: &Redactor) -> Result<Vec<Observation>, Error> {
        let mut observations = Vec::new();
        for (scope, version) in scopes {
            let change = match self.list_scope(&scope, &version, redactor).await {
                Ok(observation) if scope.namespace.is_none() => return Ok(vec![observation]),
                Ok(observation) => {
                    observations.push(observation);
                    continue;
                }
                Err(error) if error.is_outage() => return Err(error),
                Err(error) => match error.forbidden_message() {
                    Some(message) => CoverageChange::Forbidden { message: redactor.error(message) },
                    None => CoverageChange::Lost { message: redactor.error(&error.to_string()) },
                },
            };
            observations.push(Observation::Sight { scope, sight: change });
        }
        Ok(observations)
    }

    async fn list_scope(&self, scope: &Scope, version: &str, redactor: &Redactor) -> Result<Observation, Error> {
        let Some(resource) = self.resolve(&scope.kind, Some(version)).await? else {
            return Ok(Observation::Sight { scope: scope.clone(), sight: CoverageChange::NotInstalled });
        };
        let (version, objects) = self.list_objects(&resource, scope, redactor).await?;
        Ok(Observation::Listed { scope: scope.clone(), api_version: resource.api_version, version, objects })
    }
}
