//! Turns the patterns in `watch` into the API groups and resources that a role must name.
//!
//! RBAC cannot say "everything but Secrets", and `apiGroups: ["*"]` includes the core group. So each group is named,
//! and gets `resources: ["*"]` only if that exposes no credentials.

use std::collections::{BTreeMap, BTreeSet};

use driftlog_adapters::Catalog;
use driftlog_engine::{Kind, LeftOut, WatchList};

/// The kinds of the core group that can be listed and watched.
const CORE_KINDS: &str = "ConfigMap Endpoints Event LimitRange Namespace Node PersistentVolume PersistentVolumeClaim \
    Pod PodTemplate ReplicationController ResourceQuota Secret Service ServiceAccount";

/// The groups of Kubernetes and OpenShift, for roles that are printed without a cluster.
const KNOWN_GROUPS: &str = "apps autoscaling batch policy \
    admissionregistration.k8s.io apiextensions.k8s.io apiregistration.k8s.io certificates.k8s.io coordination.k8s.io \
    discovery.k8s.io flowcontrol.apiserver.k8s.io gateway.networking.k8s.io networking.k8s.io node.k8s.io \
    rbac.authorization.k8s.io resource.k8s.io scheduling.k8s.io snapshot.storage.k8s.io storage.k8s.io \
    apps.openshift.io autoscaling.openshift.io build.openshift.io config.openshift.io hypershift.openshift.io \
    image.openshift.io imageregistry.operator.openshift.io machine.openshift.io machineconfiguration.openshift.io \
    operator.openshift.io quota.openshift.io route.openshift.io security.openshift.io \
    cluster.x-k8s.io monitoring.coreos.com olm.operatorframework.io operators.coreos.com";

/// Returns pairs of an API group and a resource or `*`. With `only_namespaced`, cluster-scoped kinds are left out.
pub fn resources(list: &WatchList, catalog: Option<&Catalog>, only_namespaced: bool) -> BTreeSet<(String, String)> {
    let mut by_group = BTreeMap::<&str, Vec<&str>>::new();
    let mut groups_with_exclusions = BTreeSet::new();
    let known = catalog.map_or_else(core_kinds, watchable_kinds);
    for (kind, plural, is_namespaced) in &known {
        if list.exclusion_of(kind, plural).is_some() {
            groups_with_exclusions.insert(kind.group.as_str());
        } else if list.matches(kind, plural) && (*is_namespaced || !only_namespaced) {
            by_group.entry(&kind.group).or_default().push(plural);
        }
    }

    // These groups may be installed later, or are down, so their kinds are not known.
    let mut unknown = Vec::from_iter(list.patterns().iter().filter_map(|pattern| pattern.strip_prefix("*.")));
    match catalog {
        Some(catalog) => unknown.extend(catalog.unread_groups.iter().map(|group| group.as_str())),
        None => unknown.extend(KNOWN_GROUPS.split_whitespace()),
    }
    for group in unknown.into_iter().filter(|group| list.covers_group(group)) {
        by_group.entry(group).or_default();
    }

    let mut resources = BTreeSet::new();
    for (group, plurals) in by_group {
        let must_name = LeftOut::has_credentials_in(group) || groups_with_exclusions.contains(group);
        let names = if must_name { plurals } else { vec!["*"] };
        resources.extend(names.into_iter().map(|name| (group.to_owned(), name.to_owned())));
    }
    resources
}

/// Each kind with its plural, and whether it is namespaced.
type Kinds = Vec<(Kind, String, bool)>;

fn watchable_kinds(catalog: &Catalog) -> Kinds {
    let watchable = catalog.kinds.iter().filter(|(_, served)| served.can_be_watched);
    watchable.map(|(kind, served)| (kind.clone(), served.plural.to_string(), served.is_namespaced)).collect()
}

fn core_kinds() -> Kinds {
    let kinds = CORE_KINDS.split_whitespace().map(|name| Kind::of("v1", name));
    kinds.map(|kind| (kind.clone(), kind.plural(), !kind.is_known_to_be_cluster_scoped())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_pattern_grants_credentials() {
        let entries = ["*", "*.oauth.openshift.io", "*.management.cattle.io", "*.cert-manager.io", "!pods"];
        let granted = resources(&WatchList::new(&entries.map(String::from)), None, false);
        let has = |group: &str, resource: &str| granted.contains(&(group.into(), resource.into()));
        assert!(has("", "configmaps") && has("apps", "*") && has("cert-manager.io", "*"));
        assert!(!has("", "secrets") && !has("", "*") && !has("", "pods"));
        assert!(
            granted.iter().all(|(group, _)| !["*", "oauth.openshift.io", "management.cattle.io"].contains(&&**group))
        );
    }
}
