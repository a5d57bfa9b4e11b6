//! The general rules, which find an operator that has stopped following the cluster without knowing its kinds.
//!
//! ```text
//! events ─▶ a router ─▶ notes on the subject ─▶ in time:  a lesson ─▶ the kind's expectations
//!                                            └▶ overdue:  a breach ─▶ a finding
//! ```
//!
//! A rule follows one change or one deletion in a note. If the controller reacts, the rule records a lesson. If the
//! reaction is overdue, the rule judges once, and keeps its conclusion as a [`Breach`](breach::Breach). A fault
//! teaches nothing, and neither does its late end.

mod breach;
mod excuses;
mod family;
mod hot_loop;
mod ignored_change;
mod leaves;
mod missing_child;
mod ready_too_early;
mod silent_controller;
mod stale_config;
mod stuck_progressing;

pub(crate) use silent_controller::backlog;

use crate::record::lesson::Topic;
use crate::state::Expectations;
use crate::{RuleInfo, Settings};

/// The rules of this folder, in the order in which they are listed to users.
pub(crate) static RULES: &[&RuleInfo] = &[
    &ignored_change::RULE,
    &missing_child::RULE,
    &stale_config::RULE,
    &ready_too_early::RULE,
    &stuck_progressing::RULE,
    &hot_loop::RULE,
    &silent_controller::RULE,
];

/// Whether the rule is one of these.
pub(crate) fn has(rule: &RuleInfo) -> bool {
    RULES.iter().any(|general| std::ptr::eq(*general, rule))
}

/// Whether this name stands for one of these rules, and not for a custom rule that has taken it.
pub(crate) fn has_rule(settings: &Settings, name: &str) -> bool {
    settings.rule_named(name).is_some_and(has)
}

/// Whether the rule stays quiet about an object that a specific rule reports. The finding of a silent controller is
/// about more than its subject, so it does not.
pub(crate) fn yields_to_specific_rules(settings: &Settings, name: &str) -> bool {
    has_rule(settings, name) && name != silent_controller::RULE.name
}

/// Whether the precedents on this topic are enough for a finding, with no other evidence.
pub(crate) fn is_expected(expectations: &Expectations, topic: &Topic) -> bool {
    match expectations.get(topic) {
        None => false,
        Some(_) if topic.rule == ignored_change::RULE.name => ignored_change::is_always_answered(expectations, topic),
        Some(it) => it.met > 0,
    }
}
