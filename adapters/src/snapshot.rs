//! One look at a cluster, with no watch.

use std::collections::BTreeSet;

use driftlog_engine::{Redactor, Scope, Sight};

use crate::discovery::Lookup;
use crate::plan::{scopes, wider};
use crate::{Connection, Error, Observation, Plan};

impl Connection {
    /// `Listed` or `Sight` for each scope. Fails only if the server as a whole cannot be read.
    pub async fn snapshot(&self, plan: &Plan, redactor: &Redactor) -> Result<Vec<Observation>, Error> {
        let mut named = Vec::new();
        for name in plan.all_names() {
            match self.resolve_name(name).await? {
                Lookup::Found(resource) => named.push(resource),
                Lookup::Missing { .. } => tracing::debug!("the cluster has no resource `{name}` to list"),
            }
        }
        let (mut observations, mut settled) = (Vec::new(), BTreeSet::new());
        // A scope of all namespaces sorts before the narrow ones of its kind.
        for (scope, version) in scopes(&plan.needs, &named) {
            if wider(&scope).is_some_and(|wide| settled.contains(&wide)) {
                continue;
            }
            let sight = match self.look_at(&scope, &version, redactor).await {
                Ok(observation) => {
                    observations.push(observation);
                    settled.insert(scope);
                    continue;
                }
                Err(error) if error.is_outage() => return Err(error),
                Err(error) => match error.forbidden() {
                    Some(message) => Sight::Forbidden { message: redactor.error(message) },
                    None => Sight::Lost { message: redactor.error(&error.to_string()) },
                },
            };
            observations.push(Observation::Sight { scope, sight });
        }
        Ok(observations)
    }

    async fn look_at(&self, scope: &Scope, version: &str, redactor: &Redactor) -> Result<Observation, Error> {
        let Some(resource) = self.resolve(&scope.kind, Some(version)).await? else {
            return Ok(Observation::Sight { scope: scope.clone(), sight: Sight::NotInstalled });
        };
        let (version, objects) = self.list_objects(&resource, scope, redactor).await?;
        Ok(Observation::Listed { scope: scope.clone(), api_version: resource.api_version, version, objects })
    }
}
