//! The rules for OpenShift, HyperShift and the Operator Lifecycle Manager (OLM).

pub(crate) mod facts;
pub(crate) mod kinds;
pub(crate) mod mirror_overrides;
pub(crate) mod operator_upgrade;
pub(crate) mod premature_available;
mod request_serving_nodes;
pub(crate) mod storage_endpoint;

use crate::RuleInfo;

/// The rules of this folder, in the order in which they are listed to users.
pub(super) static RULES: &[&RuleInfo] = &[
    &mirror_overrides::RULE,
    &request_serving_nodes::RULE,
    &premature_available::RULE,
    &operator_upgrade::RULE,
    &storage_endpoint::RULE,
];

/// Whether the rule with this name is one of these.
pub(crate) fn has_rule(name: &str) -> bool {
    RULES.iter().any(|rule| rule.name == name)
}
