//! `rbac`: prints the Roles, the ClusterRole and the bindings that a configuration needs.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Result, anyhow};
use driftlog_adapters::{Catalog, Connection, Permission};
use driftlog_engine::{Settings, WatchList};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::cli::args::Output;
use crate::cli::global_args::GlobalArgs;
use crate::cli::permissions::{self, Setup};
use crate::cli::runtime::block_on;
use crate::render::terminal::{Screen, inform};

const RBAC_GROUP: &str = "rbac.authorization.k8s.io";
/// The roles can be printed without a cluster, so the wait for an unreachable one is short.
const CLUSTER_TIMEOUT: Duration = Duration::from_secs(10);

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
    /// Print every Role, without asking the cluster which namespaces and API groups it has
    #[arg(long)]
    offline: bool,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self, global: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        let settings = self.setup.loader().load()?;
        let has_patterns = !WatchList::new(&settings.watch).patterns().is_empty();
        // With namespaces, the catalog says which of the named kinds are cluster-scoped.
        let needs_catalog = has_patterns || !settings.namespaces.is_empty();
        let catalog = if needs_catalog && !self.offline { ask_for_kinds(global)? } else { None };
        let mut permissions = permissions::wanted(&settings, &self.setup, catalog.as_ref())?;
        // If the cluster did not answer the first question, it is not asked a second.
        if !self.offline && needs_catalog == catalog.is_some() {
            self.leave_out_absent_namespaces(global, &settings, &mut permissions)?;
        }

        let roles = policy_rules(&permissions).into_iter();
        let objects: Vec<Value> =
            roles.flat_map(|(namespace, rules)| self.role_and_binding(namespace, rules)).collect();
        if self.output.is_json() {
            return screen.json(&json!({"apiVersion": "v1", "kind": "List", "items": objects}));
        }
        screen.line("# Printed by `driftlog rbac`. A Role in a namespace that your cluster lacks is not needed there.");
        if has_patterns {
            screen.line(
                "# No wildcard here covers Secrets. ConfigMaps, Routes and custom resources can hold credentials too.",
            );
        }
        for object in &objects {
            screen.line("---");
            screen.yaml(object)?;
        }
        Ok(())
    }

    /// `kubectl apply` fails on a Role in a namespace that the cluster lacks, and the rules have nothing to do there.
    fn leave_out_absent_namespaces(
        &self,
        global: &GlobalArgs,
        settings: &Settings,
        permissions: &mut BTreeSet<Permission>,
    ) -> Result<()> {
        let mut namespaces: BTreeSet<String> =
            permissions.iter().filter_map(|permission| permission.namespace.clone()).collect();
        // The daemon cannot write without its Lease, so a misspelt namespace for it should make `kubectl apply` fail.
        // So should one that the user asked to record.
        namespaces.remove(&self.setup.lease.namespace);
        namespaces.retain(|name| !settings.namespaces.contains(name));
        if namespaces.is_empty() {
            return Ok(());
        }

        let answer = block_on(async { timeout(CLUSTER_TIMEOUT, absent_among(global, &namespaces)).await })?;
        match answer.unwrap_or_else(|_| Err(anyhow!("no answer came in {CLUSTER_TIMEOUT:?}"))) {
            Ok(absent) if absent.is_empty() => {}
            Ok(absent) => {
                permissions.retain(|permission| permission.namespace.as_ref().is_none_or(|own| !absent.contains(own)));
                inform(format_args!(
                    "No Role is printed for {}, which this cluster lacks. Pass --offline for another cluster.",
                    absent.join(" or ")
                ));
            }
            Err(error) => inform(format_args!(
                "Every Role is printed, since the cluster could not be asked for its namespaces ({error}). \
                 Where {} is missing, kubectl refuses that Role, which is not needed there.",
                Vec::from_iter(namespaces).join(" or ")
            )),
        }
        Ok(())
    }

    /// Returns a Role and its RoleBinding or, without a namespace, a ClusterRole and its ClusterRoleBinding.
    fn role_and_binding(&self, namespace: Option<&str>, rules: Vec<Value>) -> [Value; 2] {
        let api_version = format!("{RBAC_GROUP}/v1");
        let (kind, metadata) = match namespace {
            Some(namespace) => ("Role", json!({"name": self.name, "namespace": namespace})),
            None => ("ClusterRole", json!({"name": self.name})),
        };
        [
            json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "rules": rules}),
            json!({
                "apiVersion": api_version, "kind": format!("{kind}Binding"), "metadata": metadata,
                "roleRef": {"apiGroup": RBAC_GROUP, "kind": kind, "name": self.name},
                "subjects": [{"kind": "ServiceAccount", "namespace": self.namespace, "name": self.name}],
            }),
        ]
    }
}

/// Returns the `rules` of each namespace's role. The resources of one API group that need the same verbs share a rule,
/// and so do the groups that are granted in full.
fn policy_rules(permissions: &BTreeSet<Permission>) -> BTreeMap<Option<&str>, Vec<Value>> {
    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
    struct Scope<'a> {
        namespace: Option<&'a str>,
        group: &'a str,
        name: Option<&'a str>,
    }

    let mut verbs_by_resource = BTreeMap::<(Scope, &str), Vec<&str>>::new();
    for Permission { namespace, group, name, resource, verb, .. } in permissions {
        let scope = Scope { namespace: namespace.as_deref(), group, name: name.as_deref() };
        verbs_by_resource.entry((scope, resource)).or_default().push(verb);
    }

    let mut resources_by_verbs = BTreeMap::<_, Vec<&str>>::new();
    for ((scope, resource), verbs) in verbs_by_resource {
        resources_by_verbs.entry((scope, verbs)).or_default().push(resource);
    }

    let mut rules = BTreeMap::<_, Vec<Value>>::new();
    let mut whole_groups = BTreeMap::<_, Vec<&str>>::new();
    for ((scope, verbs), resources) in resources_by_verbs {
        if resources == ["*"] {
            whole_groups.entry((scope.namespace, verbs)).or_default().push(scope.group);
            continue;
        }
        let mut rule = json!({"apiGroups": [scope.group], "resources": resources, "verbs": verbs});
        if let Some(name) = scope.name {
            rule["resourceNames"] = json!([name]);
        }
        rules.entry(scope.namespace).or_default().push(rule);
    }
    for ((namespace, verbs), groups) in whole_groups {
        rules.entry(namespace).or_default().push(json!({"apiGroups": groups, "resources": ["*"], "verbs": verbs}));
    }
    rules
}

/// Returns `None`, and says so, if the cluster cannot be asked.
fn ask_for_kinds(global: &GlobalArgs) -> Result<Option<Catalog>> {
    let ask = async { anyhow::Ok(Connection::open(&global.target()).await?.catalog().await?) };
    let answer = block_on(async { timeout(CLUSTER_TIMEOUT, ask).await })?;
    let answer = answer.unwrap_or_else(|_| Err(anyhow!("no answer came in {CLUSTER_TIMEOUT:?}")));
    let explain = |error: &anyhow::Error| {
        inform(format_args!(
            "Every Role is printed, with the API groups of Kubernetes and OpenShift, since the cluster could not be \
             asked for its own ({error}). kubectl refuses a Role in a namespace that is missing, and it is not needed."
        ));
    };
    Ok(answer.inspect_err(explain).ok())
}

/// Returns those of the namespaces that the cluster does not have.
async fn absent_among(global: &GlobalArgs, namespaces: &BTreeSet<String>) -> Result<Vec<String>> {
    let connection = Connection::open(&global.target()).await?;
    let mut absent = Vec::new();
    for namespace in namespaces {
        if !connection.has_namespace(namespace).await? {
            absent.push(namespace.clone());
        }
    }
    Ok(absent)
}
