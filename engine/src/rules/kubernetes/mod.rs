//! The rules for any Kubernetes cluster.

pub(crate) mod kinds;
mod managers;

// TRANSITIONAL
pub(crate) use kinds as node;

rule_modules! {
    stale_generation,
    write_fight,
    node_labels_lost,
    stuck_deletion,
}
