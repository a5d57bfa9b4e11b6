//! The rules that apply to any Kubernetes cluster.

pub(crate) mod node;
pub(crate) mod node_labels_lost;
pub(crate) mod stale_generation;
pub(crate) mod stuck_deletion;
pub(crate) mod write_fight;
