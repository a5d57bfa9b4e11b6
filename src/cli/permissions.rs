//! The rights that a configuration needs.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result};
use driftlog_adapters::{LeaseName, Permission};
use driftlog_engine::{Kind, Mode, Settings};
use driftlog_replay::{Resource, plural_of};

use crate::cli::commands::one_of;
use crate::cli::daemon::plan;

/// The flags that `run`, `rbac` and `doctor` must agree on.
#[derive(clap::Args)]
pub struct Setup {
    /// The configuration file. The daemon reads it again when it changes
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Replaces the configuration's top-level mode [default: observe]
    #[arg(long, value_parser = one_of(Mode::ALL, Mode::as_str))]
    pub mode: Option<Mode>,
    /// The Lease that a daemon must hold to write. Give all daemons of a cluster the same
    #[arg(long, value_name = "NAMESPACE/NAME", default_value = "kube-system/driftlog")]
    pub lease: LeaseName,
}

impl Setup {
    pub fn settings(&self) -> Result<Settings> {
        let mut settings = crate::cli::config::load_optional(self.config.as_deref())?.unwrap_or_default();
        settings.mode = self.mode.unwrap_or(settings.mode);
        Ok(settings)
    }
}

pub fn may_write(settings: &Settings) -> bool {
    settings.all_rules().any(|rule| settings.mode_of(rule.name) > Mode::Observe)
}

fn permission(
    group: &str,
    resource: &str,
    verb: &'static str,
    namespace: Option<&str>,
    name: Option<&str>,
) -> Permission {
    let mut permission = Permission::default();
    (permission.group, permission.resource, permission.verb) = (group.into(), resource.into(), verb);
    (permission.namespace, permission.name) = (namespace.map(String::from), name.map(String::from));
    permission
}

/// The group and the plural behind a name in `watch`.
fn resource_named(name: &str) -> Result<(String, String)> {
    if let Some(known) = Resource::named(name) {
        return Ok((known.kind.group.to_string(), plural_of(&known.kind)));
    }
    let (plural, group) = name.split_once('.').with_context(|| format!("watch: write `{name}` as PLURAL.GROUP"))?;
    Ok((group.into(), plural.to_lowercase()))
}

pub fn needed(settings: &Settings, lease: &LeaseName) -> Result<BTreeSet<Permission>> {
    let (plan, mut all) = (plan(settings), BTreeSet::new());
    // Its uid tells this cluster from another at the same address.
    all.insert(permission("", "namespaces", "get", None, Some("kube-system")));
    let of_kind = |kind: &Kind| (kind.group.to_string(), plural_of(kind));
    let mut read = Vec::from_iter(plan.needs.iter().map(|need| (of_kind(&need.kind), need.namespace)));
    for name in plan.names.iter().chain(&plan.optional_names) {
        read.push((resource_named(name)?, None));
    }
    for ((group, plural), namespace) in read {
        all.extend(["list", "watch"].map(|verb| permission(&group, &plural, verb, namespace, None)));
    }
    for rule in settings.all_rules().filter(|rule| settings.mode_of(rule.name) > Mode::Observe) {
        for right in rule.rights {
            let resource = plural_of(&right.kind) + if right.is_to_status { "/status" } else { "" };
            let (namespace, name) = match (rule.name, right.kind.name.as_str()) {
                ("mirror-overrides", "Deployment") => settings
                    .rule(rule.name)
                    .operator
                    .as_deref()
                    .unwrap_or("hypershift/operator")
                    .split_once('/')
                    .unzip(),
                _ => (right.namespace, right.name),
            };
            all.insert(permission(&right.kind.group, &resource, right.verb.as_str(), namespace, name));
        }
    }
    if may_write(settings) {
        let on_lease = |verb, name| permission("coordination.k8s.io", "leases", verb, Some(&lease.namespace), name);
        all.extend([
            on_lease("create", None),
            on_lease("get", Some(&lease.name)),
            on_lease("update", Some(&lease.name)),
        ]);
        all.insert(permission("", "events", "create", None, None));
        // To learn who approves a command. It stores nothing.
        all.insert(permission("authentication.k8s.io", "tokenreviews", "create", None, None));
    }
    let is_implied = |it: &Permission| {
        let wide = permission(&it.group, &it.resource, it.verb, None, None);
        wide != *it && all.contains(&wide)
    };
    Ok(all.iter().filter(|it| !is_implied(it)).cloned().collect())
}
