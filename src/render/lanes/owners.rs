//! Follows the owners of the objects in a chart.

use driftlog_engine::{Name, ObjectKey};
use driftlog_replay::Chart;

/// Owners can form a cycle.
const MAX_DEPTH: usize = 8;

/// The object's owner, if that has a lane, or else the workload under which it has failed.
pub fn owner<'a>(chart: &'a Chart, key: &ObjectKey) -> Option<&'a ObjectKey> {
    let lane = chart.lanes().get(key)?;
    let named = lane.owner()?;
    // A reference does not say whether its custom kind is cluster-scoped.
    let outside = || chart.lanes().get_key_value(&ObjectKey { namespace: Name::default(), ..named.clone() });
    // A capture may have a failing pod and lack its ReplicaSet.
    let workload = || chart.lanes().get_key_value(lane.failed_under()?);
    chart.lanes().get_key_value(named).or_else(outside).or_else(workload).map(|(owner, _)| owner)
}

/// The object's owner, the owner of that, and so on.
pub fn ancestors<'a>(chart: &'a Chart, key: &ObjectKey) -> impl Iterator<Item = &'a ObjectKey> + use<'a> {
    std::iter::successors(owner(chart, key), |key| owner(chart, key)).take(MAX_DEPTH)
}

/// The object and all that it owns, directly or through others.
pub fn family<'a>(chart: &'a Chart, head: &'a ObjectKey) -> impl Iterator<Item = &'a ObjectKey> {
    let nearby = chart.lanes().keys().filter(|key| head.namespace.is_empty() || key.namespace == head.namespace);
    nearby.filter(move |key| *key == head || ancestors(chart, key).any(|owner| owner == head))
}
