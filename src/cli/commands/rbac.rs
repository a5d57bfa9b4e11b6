use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Result, anyhow};
use driftlog_adapters::{Connection, Permission};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::cli::global_args::{GlobalArgs, block_on};
use crate::cli::permissions::{Setup, needed};
use crate::render::terminal::{Output, Screen, tell};

const RBAC: &str = "rbac.authorization.k8s.io";
/// The roles can be printed without a cluster, so one that is out of reach is not waited for.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    setup: Setup,
    /// The name of the ServiceAccount, and of the roles
    #[arg(long, default_value = "driftlog")]
    name: String,
    /// The namespace of the ServiceAccount
    #[arg(short, long, default_value = "driftlog")]
    namespace: String,
    /// Print every Role, without asking the cluster which namespaces it has
    #[arg(long)]
    offline: bool,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self, place: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        let mut permissions = needed(&self.setup.settings()?, &self.setup.lease)?;
        if !self.offline {
            self.leave_out_absent_namespaces(place, &mut permissions)?;
        }
        let mut verbs = BTreeMap::<_, Vec<&str>>::new();
        for it in &permissions {
            verbs.entry((&it.namespace, &it.group, &it.name, &it.resource)).or_default().push(it.verb);
        }
        let mut resources = BTreeMap::<_, Vec<&str>>::new();
        for ((namespace, group, name, resource), verbs) in verbs {
            resources.entry((namespace, group, name, verbs)).or_default().push(resource);
        }
        let mut roles = BTreeMap::<_, Vec<Value>>::new();
        for ((namespace, group, name, verbs), resources) in resources {
            let mut rule = json!({"apiGroups": [group], "resources": resources, "verbs": verbs});
            name.iter().for_each(|name| rule["resourceNames"] = json!([name]));
            roles.entry(namespace.as_deref()).or_default().push(rule);
        }
        let objects = Vec::from_iter(roles.into_iter().flat_map(|(namespace, rules)| self.role(namespace, rules)));
        if self.output.is_json() {
            return screen.json(&json!({"apiVersion": "v1", "kind": "List", "items": objects}));
        }
        screen.line("# Printed by `driftlog rbac`. A Role in a namespace that your cluster lacks is not needed there.");
        objects.iter().try_for_each(|object| {
            screen.line("---");
            screen.yaml(object)
        })
    }

    /// kubectl fails on a Role in a namespace that the cluster lacks, and the rules have nothing to do there.
    fn leave_out_absent_namespaces(&self, place: &GlobalArgs, permissions: &mut BTreeSet<Permission>) -> Result<()> {
        let mut namespaces = BTreeSet::from_iter(permissions.iter().filter_map(|it| it.namespace.clone()));
        // The daemon cannot write without its Lease, so a mistake in that namespace should fail.
        namespaces.remove(&self.setup.lease.namespace);
        if namespaces.is_empty() {
            return Ok(());
        }
        let asked = block_on(async { timeout(PATIENCE, absent_among(place, &namespaces)).await })?;
        match asked.unwrap_or_else(|_| Err(anyhow!("no answer came in {PATIENCE:?}"))) {
            Ok(absent) if absent.is_empty() => {}
            Ok(absent) => {
                permissions.retain(|it| it.namespace.as_ref().is_none_or(|namespace| !absent.contains(namespace)));
                tell(format_args!(
                    "No Role is printed for {}, which this cluster lacks. Pass --offline for another cluster.",
                    absent.join(" or ")
                ));
            }
            Err(error) => tell(format_args!(
                "Every Role is printed, since the cluster could not be asked for its namespaces ({error}). \
                 Where {} is missing, kubectl refuses that Role, which is not needed there.",
                Vec::from_iter(namespaces).join(" or ")
            )),
        }
        Ok(())
    }

    /// And its binding.
    fn role(&self, namespace: Option<&str>, rules: Vec<Value>) -> [Value; 2] {
        let (api_version, kind) = (format!("{RBAC}/v1"), if namespace.is_some() { "Role" } else { "ClusterRole" });
        let mut metadata = json!({"name": self.name});
        namespace.iter().for_each(|namespace| metadata["namespace"] = json!(namespace));
        [
            json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "rules": rules}),
            json!({
                "apiVersion": api_version, "kind": format!("{kind}Binding"), "metadata": metadata,
                "roleRef": {"apiGroup": RBAC, "kind": kind, "name": self.name},
                "subjects": [{"kind": "ServiceAccount", "namespace": self.namespace, "name": self.name}],
            }),
        ]
    }
}

async fn absent_among(place: &GlobalArgs, namespaces: &BTreeSet<String>) -> Result<Vec<String>> {
    let connection = Connection::open(&place.target()).await?;
    let mut absent = Vec::new();
    for namespace in namespaces {
        if !connection.has_namespace(namespace).await? {
            absent.push(namespace.clone());
        }
    }
    Ok(absent)
}
