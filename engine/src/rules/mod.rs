//! The built-in rules. A new one is a file here, a line in [`RULES`] and a scenario.

pub(crate) mod custom;
pub(crate) mod framework;
pub(crate) mod kubernetes;
pub(crate) mod openshift;

pub use custom::{CustomRule, RuleMistake};
pub use framework::{Need, Right, RuleInfo, Skipped};

use crate::rules::openshift::kinds::config::ClusterVersion;
use crate::{Kind, Mode, Settings};

static RULES: &[&RuleInfo] = &[
    &openshift::mirror_overrides::RULE,
    &openshift::request_serving_nodes::RULE,
    &openshift::premature_available::RULE,
    &openshift::operator_upgrade::RULE,
    &openshift::storage_endpoint::RULE,
    &kubernetes::stale_generation::RULE,
    &kubernetes::write_fight::RULE,
    &kubernetes::node_labels_lost::RULE,
    &kubernetes::stuck_deletion::RULE,
    #[cfg(test)]
    &crate::step::panics::tests::RULE,
];

/// The guardrail for disruptive commands reads this, whichever rule they come from.
pub(crate) static UPGRADES: Need = Need::of::<ClusterVersion>();

/// The built-in rules. [`Settings::all_rules`] adds those that users wrote.
pub fn rules() -> impl Iterator<Item = &'static RuleInfo> {
    RULES.iter().copied()
}

pub fn rule_named(name: &str) -> Option<&'static RuleInfo> {
    rules().find(|rule| rule.name == name)
}

/// The kinds to watch for the rules, with repeats. Mode `off` at the top level still records them all;
/// a rule that is turned off by name needs nothing.
pub fn needs(settings: &Settings) -> impl Iterator<Item = &'static Need> {
    let wanted = settings.all_rules().filter(|rule| settings.rule(rule.name).mode != Some(Mode::Off));
    wanted.flat_map(|rule| rule.needs).chain([&UPGRADES])
}

/// Whether a built-in rule or a guardrail names this kind, as the views do.
pub fn is_read(kind: &Kind) -> bool {
    rules().flat_map(|rule| rule.needs).chain([&UPGRADES]).any(|need| need.kind == *kind)
}
