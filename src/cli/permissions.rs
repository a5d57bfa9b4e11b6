//! Works out the RBAC permissions that the daemon needs under a configuration.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result};
use driftlog_adapters::{LeaseName, Permission};
use driftlog_daemon::watch_plan;
use driftlog_engine::{KnownKind, Mode, Settings};

use super::args::one_of;
use super::config::Loader;

/// The flags that decide which permissions the daemon needs. `run`, `rbac` and `doctor` take the same ones.
#[derive(clap::Args)]
pub struct Setup {
    /// The configuration file. The daemon reads it again when it changes
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Use this mode in place of the configuration's top-level mode [default: observe]
    #[arg(long, value_parser = one_of(Mode::ALL, Mode::as_str))]
    mode: Option<Mode>,
    /// The Lease that a daemon must hold to write. Give the same one to all daemons of a cluster
    #[arg(long, value_name = "NAMESPACE/NAME", default_value = "kube-system/driftlog")]
    pub lease: LeaseName,
}

impl Setup {
    pub fn loader(&self) -> Loader {
        Loader { file: self.config.clone(), rules: Vec::new(), mode: self.mode }
    }
}

/// Returns the smallest set of permissions with which the daemon can run under these settings.
pub fn needed(settings: &Settings, lease: &LeaseName) -> Result<BTreeSet<Permission>> {
    let mut all = BTreeSet::from_iter(to_read(settings)?);
    if settings.may_write() {
        all.extend(for_corrections(settings));
        all.extend(for_any_writer(lease));
    }

    let is_implied = |permission: &Permission| {
        let wider = cluster_wide(permission.verb, &permission.group, &permission.resource);
        wider != *permission && all.contains(&wider)
    };
    Ok(all.iter().filter(|permission| !is_implied(permission)).cloned().collect())
}

fn to_read(settings: &Settings) -> Result<Vec<Permission>> {
    // The uid of kube-system distinguishes this cluster from another at the same address.
    let mut permissions = vec![limited(cluster_wide("get", "", "namespaces"), None, Some("kube-system"))];

    let plan = watch_plan(settings);
    for verb in ["list", "watch"] {
        for need in &plan.needs {
            let permission = cluster_wide(verb, &need.kind.group, &need.kind.plural());
            permissions.push(limited(permission, need.namespace, None));
        }
        for name in plan.names.iter().chain(&plan.optional_names) {
            let (group, plural) = group_and_plural(name)?;
            permissions.push(cluster_wide(verb, &group, &plural));
        }
    }
    Ok(permissions)
}

/// Returns the permissions for the writes of each rule that is in approve or enforce mode.
fn for_corrections(settings: &Settings) -> Vec<Permission> {
    let mut permissions = Vec::new();
    for rule in settings.all_rules().filter(|rule| settings.mode_of(rule.name) > Mode::Observe) {
        for right in rule.rights {
            let resource = right.kind.plural() + if right.is_to_status { "/status" } else { "" };
            let (namespace, name) = right.limited_to(settings.rule(rule.name));
            permissions.push(limited(cluster_wide(right.verb.as_str(), &right.kind.group, &resource), namespace, name));
        }
    }
    permissions
}

/// Returns what a daemon needs as soon as any rule may write.
fn for_any_writer(lease: &LeaseName) -> [Permission; 5] {
    let on_lease =
        |verb, name| limited(cluster_wide(verb, "coordination.k8s.io", "leases"), Some(&lease.namespace), name);
    [
        // RBAC cannot limit `create` to one name.
        on_lease("create", None),
        on_lease("get", Some(&lease.name)),
        on_lease("update", Some(&lease.name)),
        cluster_wide("create", "", "events"),
        // A TokenReview tells the daemon who approves a write. It stores nothing in the cluster.
        cluster_wide("create", "authentication.k8s.io", "tokenreviews"),
    ]
}

fn cluster_wide(verb: &'static str, group: &str, resource: &str) -> Permission {
    let mut permission = Permission::default();
    permission.verb = verb;
    permission.group = group.into();
    permission.resource = resource.into();
    permission
}

fn limited(mut permission: Permission, namespace: Option<&str>, name: Option<&str>) -> Permission {
    permission.namespace = namespace.map(String::from);
    permission.name = name.map(String::from);
    permission
}

/// Resolves a name in the configuration's `watch`, such as `deploy` or `widgets.example.com`, without a cluster.
fn group_and_plural(name: &str) -> Result<(String, String)> {
    if let Some(known) = KnownKind::named(name) {
        return Ok((known.kind.group.to_string(), known.kind.plural()));
    }
    let (plural, group) = name.split_once('.').with_context(|| format!("watch: write `{name}` as PLURAL.GROUP"))?;
    Ok((group.into(), plural.to_lowercase()))
}
