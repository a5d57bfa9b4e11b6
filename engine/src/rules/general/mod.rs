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

use crate::RuleInfo;
use crate::record::lesson::Topic;
use crate::state::Expectations;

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

/// Whether the rule with this name is one of these.
pub(crate) fn has_rule(name: &str) -> bool {
    RULES.iter().any(|rule| rule.name == name)
}

/// Whether the rule stays quiet about an object that a specific rule reports. The finding of a silent controller is
/// about more than its subject, so it does not.
pub(crate) fn yields_to_specific_rules(name: &str) -> bool {
    has_rule(name) && name != silent_controller::RULE.name
}

/// Whether the precedents on this topic are enough for a finding, with no other evidence.
pub(crate) fn is_expected(expectations: &Expectations, topic: &Topic) -> bool {
    match expectations.get(topic) {
        None => false,
        Some(_) if topic.rule == ignored_change::RULE.name => ignored_change::is_always_answered(expectations, topic),
        Some(it) => it.met > 0,
    }
}
