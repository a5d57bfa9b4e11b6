//! Lists every scope of a plan once, without watching it.

use std::collections::BTreeSet;

use driftlog_engine::{CoverageChange, Redactor, Scope};

use crate::kubernetes::discovery::Lookup;
use crate::kubernetes::plan::{cluster_wide, scopes};
use crate::{Connection, Error, Observation, Plan};

impl Connection {
    /// Returns [`Observation::Listed`] for each scope, or an [`Observation::Sight`] that says why it could not be
    /// listed. Fails only if the server as a whole cannot be read.
    pub async fn snapshot(&self, plan: &Plan, redactor: &Redactor) -> Result<Vec<Observation>, Error> {
        let mut named = Vec::new();
        for name in plan.all_names() {
            match self.resolve_name(name).await? {
                Lookup::Found(resource) => named.push(resource),
                Lookup::Missing { .. } => tracing::debug!("the cluster has no resource `{name}` to list"),
            }
        }

        let mut observations = Vec::new();
        let mut covered = BTreeSet::new();
        // A kind's cluster-wide scope sorts first. Its namespaced scopes are listed only if that one fails.
        for (scope, version) in scopes(&plan.needs, &named) {
            if cluster_wide(&scope).is_some_and(|wide| covered.contains(&wide)) {
                continue;
            }
            let change = match self.list_scope(&scope, &version, redactor).await {
                Ok(observation) => {
                    observations.push(observation);
                    covered.insert(scope);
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
