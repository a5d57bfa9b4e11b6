//! The rules.
//!
//! | Folder | Holds |
//! |---|---|
//! | `framework/` | what a rule is, what it may read, and what it returns |
//! | `openshift/` | the built-in rules for OpenShift, HyperShift and OLM |
//! | `kubernetes/` | the built-in rules for any cluster |
//! | `general/` | the built-in rules that find any operator which has stopped following the cluster |
//! | `custom/` | the rules that users write in YAML and CEL |
//!
//! To add a built-in rule:
//!
//! 1. Write one file in `kubernetes/` or `openshift/` that defines a `static RULE: RuleInfo`. The same file declares
//!    the rule's parameters, if it has any, and the fields that it reads from a kind. `openshift/mirror_overrides.rs`
//!    has a parameter, and `openshift/request_serving_nodes.rs` has its own typed view of a ConfigMap.
//! 2. In that folder's `mod.rs`, declare the module and add its `RULE` to `RULES`.
//! 3. Add a case to a YAML file in `engine/tests/cases/`.

pub(crate) mod custom;
pub(crate) mod framework;
pub(crate) mod general;
pub(crate) mod kubernetes;
pub(crate) mod openshift;

pub use custom::{CustomRule, RuleMistake};
pub use framework::{Need, Right, RuleInfo, Skipped};
use openshift::facts::UPGRADE_STATUS;

use crate::{Kind, Mode, Settings};

/// The built-in rules. [`Settings::all_rules`] adds the custom rules.
pub fn rules() -> impl Iterator<Item = &'static RuleInfo> {
    let rules = openshift::RULES.iter().chain(kubernetes::RULES).chain(general::RULES).copied();
    #[cfg(test)]
    let rules = rules.chain([&crate::step::panics::tests::RULE]);
    rules
}

/// The built-in rule with this name. [`Settings::rule_named`] also finds custom rules.
pub fn rule_named(name: &str) -> Option<&'static RuleInfo> {
    rules().find(|rule| rule.name == name)
}

/// The kinds to watch for the rules and the guardrails. A kind may appear more than once.
///
/// A rule that is turned off by name needs nothing. Mode `off` at the top level does not have that effect, so that the
/// kinds are still recorded.
pub fn needs(settings: &Settings) -> impl Iterator<Item = &'static Need> {
    let enabled = settings.all_rules().filter(|rule| settings.rule(rule.name).mode != Some(Mode::Off));
    enabled.flat_map(|rule| rule.needs).chain([&UPGRADE_STATUS])
}

/// Whether a built-in rule or a guardrail reads this kind.
pub fn is_read(kind: &Kind) -> bool {
    rules().flat_map(|rule| rule.needs).chain([&UPGRADE_STATUS]).any(|need| need.kind == *kind)
}
