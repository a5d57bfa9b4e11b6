//! The rules for any Kubernetes cluster.

pub(crate) mod kinds;
mod node_labels_lost;
pub(crate) mod stale_generation;
mod stuck_deletion;
mod write_fight;

use crate::RuleInfo;

/// The rules of this folder, in the order in which they are listed to users.
pub(super) static RULES: &[&RuleInfo] =
    &[&stale_generation::RULE, &write_fight::RULE, &node_labels_lost::RULE, &stuck_deletion::RULE];
