//! Works out the RBAC permissions that the daemon needs under a configuration.

mod patterns;

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, Result};
use driftlog_adapters::{Catalog, LeaseName, Permission};
use driftlog_daemon::watch_plan;
use driftlog_engine::{KnownKind, Mode, Settings, WatchList};

use super::args::{Namespaces, one_of};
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
    #[command(flatten)]
    only: Namespaces,
    /// The Lease that a daemon must hold to write. Give the same one to all daemons of a cluster
    #[arg(long, value_name = "NAMESPACE/NAME", default_value = "kube-system/driftlog")]
    pub lease: LeaseName,
    /// Run as one of several replicas, which pass pauses, silences and attempts on through the Lease
    #[arg(long)]
    pub replica: bool,
    /// Serve the timeline, the API of the past and orders over TLS, to those whom the cluster allows
    #[arg(long, value_name = "IP:PORT")]
    pub serve: Option<SocketAddr>,
    /// Take an order through the store's socket only if the cluster allows it, as on the TLS port
    #[arg(long)]
    pub authorize_orders: bool,
}

impl Setup {
    pub fn loader(&self) -> Loader {
        Loader {
            file: self.config.clone(),
            rules: Vec::new(),
            mode: self.mode,
            namespaces: self.only.namespaces.clone(),
        }
    }
}

/// Returns the smallest set of permissions with which the daemon can run under these settings. It can do without the
/// kinds that only a pattern asks for, so those are not included.
pub fn needed(settings: &Settings, setup: &Setup, catalog: Option<&Catalog>) -> Result<BTreeSet<Permission>> {
    let mut on_objects = to_read(settings)?;
    if settings.may_write() {
        on_objects.extend(for_corrections(settings));
        on_objects.push(cluster_wide("create", "", "events"));
    }
    let mut all = BTreeSet::from_iter(confine(on_objects, settings, catalog)?);
    if settings.may_write() || setup.replica {
        all.extend(for_lease(&setup.lease));
    }
    if setup.serve.is_some() || setup.authorize_orders {
        all.insert(cluster_wide("create", "authentication.k8s.io", "tokenreviews"));
        all.insert(cluster_wide("create", "authorization.k8s.io", "subjectaccessreviews"));
    }
    if setup.serve.is_some() && settings.namespaces.is_empty() {
        // A caller's rights are reviewed in each namespace.
        all.insert(cluster_wide("list", "", "namespaces"));
    }

    // These two lie outside every recorded namespace, and the daemon runs without them.
    if settings.namespaces.is_empty() {
        // The uid of kube-system distinguishes this cluster from another at the same address.
        all.insert(limited(cluster_wide("get", "", "namespaces"), None, Some("kube-system")));
        if settings.may_write() {
            // A TokenReview tells the daemon who approves a write. It stores nothing in the cluster.
            all.insert(cluster_wide("create", "authentication.k8s.io", "tokenreviews"));
        }
    }
    Ok(without_implied(&all))
}

/// Returns what is [`needed`], and the permissions to record what the patterns in `watch` select.
pub fn wanted(settings: &Settings, setup: &Setup, catalog: Option<&Catalog>) -> Result<BTreeSet<Permission>> {
    let matched = patterns::resources(&WatchList::new(&settings.watch), catalog, !settings.namespaces.is_empty());
    let to_read = matched.iter().flat_map(|(group, resource)| list_and_watch(group, resource));
    let mut all = needed(settings, setup, catalog)?;
    all.extend(confine(to_read.collect(), settings, catalog)?);
    Ok(without_implied(&all))
}

fn without_implied(all: &BTreeSet<Permission>) -> BTreeSet<Permission> {
    let is_implied = |permission: &Permission| {
        let Permission { verb, group, resource, namespace, .. } = permission;
        [resource.as_str(), "*"].into_iter().any(|resource| {
            let wider = [None, namespace.as_deref()].map(|it| limited(cluster_wide(verb, group, resource), it, None));
            wider.iter().any(|wider| wider != permission && all.contains(wider))
        })
    };
    all.iter().filter(|permission| !is_implied(permission)).cloned().collect()
}

fn to_read(settings: &Settings) -> Result<Vec<Permission>> {
    let plan = watch_plan(settings);
    let mut permissions = Vec::new();
    for need in &plan.needs {
        let everywhere = list_and_watch(&need.kind.group, &need.kind.plural());
        permissions.extend(everywhere.map(|permission| limited(permission, need.namespace, None)));
    }
    for name in WatchList::new(&plan.names).names().iter().chain(&plan.optional_names) {
        let (group, plural) = group_and_plural(name)?;
        permissions.extend(list_and_watch(&group, &plural));
    }
    Ok(permissions)
}

fn list_and_watch(group: &str, resource: &str) -> [Permission; 2] {
    ["list", "watch"].map(|verb| cluster_wide(verb, group, resource))
}

/// Limits permissions to the namespaces of the settings, if they name any. One on a cluster-scoped resource stays only
/// if `watch` names that resource.
fn confine(permissions: Vec<Permission>, settings: &Settings, catalog: Option<&Catalog>) -> Result<Vec<Permission>> {
    if settings.namespaces.is_empty() {
        return Ok(permissions);
    }
    let list = WatchList::new(&settings.watch);
    let named = list.names().iter().map(|name| group_and_plural(name)).collect::<Result<Vec<_>>>()?;

    let mut confined = Vec::new();
    for permission in permissions {
        let plural = permission.resource.trim_end_matches("/status");
        if is_cluster_scoped(&permission.group, plural, catalog) {
            let is_named = named.contains(&(permission.group.clone(), plural.into()));
            confined.extend(is_named.then_some(permission));
            continue;
        }
        for namespace in &settings.namespaces {
            if permission.namespace.as_ref().is_none_or(|own| own == namespace) {
                confined.push(limited(permission.clone(), Some(namespace), permission.name.as_deref()));
            }
        }
    }
    Ok(confined)
}

fn is_cluster_scoped(group: &str, plural: &str, catalog: Option<&Catalog>) -> bool {
    let mut served = catalog.into_iter().flat_map(|catalog| &catalog.kinds);
    match served.find(|(kind, served)| kind.group == group && served.plural == plural) {
        Some((_, served)) => !served.is_namespaced,
        None => KnownKind::find(group, plural).is_some_and(|known| !known.is_namespaced),
    }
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

/// Returns what a daemon needs to hold the Lease, without which it may not write.
fn for_lease(lease: &LeaseName) -> [Permission; 3] {
    let on_lease =
        |verb, name| limited(cluster_wide(verb, "coordination.k8s.io", "leases"), Some(&lease.namespace), name);
    [
        // RBAC cannot limit `create` to one name.
        on_lease("create", None),
        on_lease("get", Some(&lease.name)),
        on_lease("update", Some(&lease.name)),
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
