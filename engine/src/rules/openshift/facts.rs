//! What the generic parts of the engine ask about OpenShift. They ask here, so that they name none of its kinds.

use super::kinds::config::ClusterVersion;
use super::kinds::hypershift::{CLUSTER, HostedCluster};
use super::{mirror_overrides, request_serving_nodes};
use crate::reads::Reader;
use crate::{Need, Object, State, Time};

/// The kind that [`is_upgrading`] reads. It is watched whichever rules are on.
pub(crate) static UPGRADE_STATUS: Need = Need::of::<ClusterVersion>();

/// An environment variable that `redact.hashValues` leaves readable, because a rule compares the registries in it with
/// those in other objects.
pub(crate) const UNHASHED_VARIABLE: &str = mirror_overrides::OVERRIDES;
/// The namespace of the ConfigMaps whose [`UNHASHED_KEYS`] `redact.hashValues` leaves readable.
pub(crate) const UNHASHED_NAMESPACE: &str = request_serving_nodes::PLACEHOLDERS;
/// A rule compares the values of these keys with the names of other objects.
pub(crate) const UNHASHED_KEYS: [&str; 2] =
    [request_serving_nodes::RESERVED_NAME, request_serving_nodes::RESERVED_NAMESPACE];

/// Whether the cluster is being upgraded. A ClusterVersion that cannot be read counts as an upgrade, to be safe.
pub(crate) fn is_upgrading(state: &State) -> bool {
    let reader = Reader::new(state);
    let versions = reader.all::<ClusterVersion>();
    let is_progressing = versions.iter().any(|version| version.status.conditions.is_true("Progressing"));
    is_progressing || !reader.into_reads().unreadable.is_empty()
}

/// The end of the pause that an object's own spec asks for, which may be in the past.
pub(crate) fn paused_until<'a>(reader: &Reader<'a>, object: &'a Object) -> Option<Time> {
    reader.parse_as::<HostedCluster>(object)?.paused_until()
}

/// Whether `request-serving-nodes` decides which node has this label, so that no other rule may set it.
pub(crate) fn is_reserved_node_label(key: &str) -> bool {
    key.starts_with(CLUSTER)
}
