//! Kinds and their names. A recording has no discovery data, so common kinds are listed and the rest are inferred.

mod name;
mod table;

use std::fmt;
use std::sync::LazyLock;

pub use name::KindName;
use serde::{Deserialize, Serialize};

use crate::Name;

/// A kind with its API group. The group is needed because names such as `Config` and `Node` exist in several groups.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Kind {
    /// The API group, such as `apps`. It is empty for the core group.
    pub group: Name,
    /// The kind as an object states it, such as `Deployment`.
    pub name: Name,
}

/// The groups under `k8s.io` that Kubernetes serves itself. Others there, such as the Gateway API, come as CRDs.
const KUBERNETES_GROUPS: &str = "admissionregistration apiextensions apiregistration certificates coordination discovery \
    events flowcontrol.apiserver networking node rbac.authorization resource scheduling storage";

impl Kind {
    pub(crate) const POD: Kind = Kind::fixed("", "Pod");

    /// Makes a kind in a constant: `Kind::fixed("apps", "Deployment")`.
    pub const fn fixed(group: &'static str, name: &'static str) -> Kind {
        Kind { group: Name::new_static(group), name: Name::new_static(name) }
    }

    /// Makes a kind from an object's `apiVersion` and `kind`: `Kind::of("apps/v1", "Deployment")`.
    pub fn of(api_version: &str, name: &str) -> Kind {
        Kind { group: api_version.rsplit_once('/').map_or("", |(group, _)| group).into(), name: name.into() }
    }

    /// The `apiVersion` of this kind at `version`: `apps/v1`, or `v1` in the core group.
    pub fn api_version(&self, version: &str) -> Name {
        if self.group.is_empty() { version.into() } else { format!("{}/{version}", self.group).into() }
    }

    /// The name of the kind's resource, such as `deployments`. For a kind that is not well known, it is guessed from
    /// the API's naming convention.
    pub fn plural(&self) -> String {
        if let Some(known) = KnownKind::of(self) {
            return known.plural.into();
        }
        let singular = self.name.to_lowercase();
        match singular.as_bytes() {
            [.., b's' | b'x'] | [.., b'c' | b's', b'h'] => format!("{singular}es"),
            [.., before, b'y'] if !b"aeiou".contains(before) => format!("{}ies", singular.trim_end_matches('y')),
            _ => format!("{singular}s"),
        }
    }

    /// Whether `resource` is this kind's plural. Hyphens are ignored, because a guessed plural lacks those of a
    /// resource such as `network-attachment-definitions`.
    pub fn has_plural(&self, resource: &str) -> bool {
        resource.chars().filter(|c| *c != '-').eq(self.plural().chars())
    }

    /// Whether the kind's group is one of Kubernetes' own, such as the core group, `apps` or `storage.k8s.io`.
    pub fn is_built_in(&self) -> bool {
        !self.group.contains('.') || self.group.ends_with(".k8s.io")
    }

    /// Whether the kind was added to Kubernetes, as a custom resource or by an extension server.
    pub(crate) fn is_custom(&self) -> bool {
        let is_listed = |group| KUBERNETES_GROUPS.split(' ').any(|listed| listed == group);
        self.group.contains('.') && !self.group.strip_suffix(".k8s.io").is_some_and(is_listed)
    }

    /// Whether the lowercase `word` is this kind's name, its plural or one of its aliases.
    fn is_called(&self, word: &str) -> bool {
        self.name.eq_ignore_ascii_case(word)
            || self.has_plural(word)
            || KnownKind::of(self).is_some_and(|known| known.aliases.contains(&word))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.group.is_empty() { write!(f, "{}", self.name) } else { write!(f, "{}.{}", self.name, self.group) }
    }
}

/// What an API server's discovery would say about a well-known kind.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct KnownKind {
    /// The kind and its group.
    pub kind: Kind,
    /// The version that is usually served, with its group: `apps/v1`.
    pub api_version: &'static str,
    /// The name of the resource, such as `deployments`.
    pub plural: &'static str,
    /// Whether its objects are in namespaces.
    pub is_namespaced: bool,
    /// kubectl's short names, such as `deploy`.
    pub short_names: Vec<&'static str>,
    /// The short names and their plurals, such as `pvcs`, which captures use as file names.
    aliases: Vec<&'static str>,
}

static KNOWN_KINDS: LazyLock<Vec<KnownKind>> =
    LazyLock::new(|| table::TABLE.lines().filter_map(KnownKind::from_line).collect());

impl KnownKind {
    fn from_line(line: &'static str) -> Option<KnownKind> {
        let mut words = line.split(' ');
        let api_version = words.next()?;
        let kind = Kind::of(api_version, words.next()?);
        let plural = words.next()?;
        let aliases: Vec<&str> = words.collect();

        let is_plural_of_alias = |alias: &str| alias.strip_suffix('s').is_some_and(|stem| aliases.contains(&stem));
        let short_names = aliases.iter().copied().filter(|alias| !is_plural_of_alias(alias)).collect();
        let is_namespaced = !kind.is_known_to_be_cluster_scoped();
        Some(KnownKind { kind, api_version, plural, is_namespaced, short_names, aliases })
    }

    /// Looks up a kind.
    pub fn of(kind: &Kind) -> Option<&'static KnownKind> {
        KNOWN_KINDS.iter().find(|known| known.kind == *kind)
    }

    /// Looks up a name that kubectl accepts, such as `deploy`, `deployments` or `Deployment.apps`.
    pub fn named(name: &str) -> Option<KnownKind> {
        let name = KindName::new(name);
        KNOWN_KINDS.iter().find(|known| name.fits(&known.kind)).cloned()
    }

    /// Looks up a resource as a URL names it, such as `apps` and `deployments`.
    pub fn find(group: &str, plural: &str) -> Option<KnownKind> {
        KNOWN_KINDS.iter().find(|known| known.kind.group == group && known.plural == plural).cloned()
    }

    /// Looks up the name of a file or a folder in a capture, such as `replication-controllers` or `pvcs`.
    /// Without a group, the first kind of that name is returned.
    pub fn for_file_name(name: &str, group: Option<&str>) -> Option<&'static KnownKind> {
        let word = name.replace(['-', '_'], "").to_lowercase();
        let in_group = |known: &&KnownKind| group.is_none_or(|group| known.kind.group == group);
        KNOWN_KINDS.iter().filter(in_group).find(|known| known.kind.is_called(&word))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_of_the_table_is_read() {
        assert_eq!(KNOWN_KINDS.len(), table::TABLE.lines().count());
    }

    #[test]
    fn the_plural_of_a_short_name_finds_a_kind_but_is_not_a_short_name() {
        let volumes = KnownKind::for_file_name("PVs", None).unwrap();
        assert_eq!(volumes.plural, "persistentvolumes");
        assert_eq!(volumes.short_names, ["pv"]);
        assert!(!volumes.is_namespaced);
    }
}
