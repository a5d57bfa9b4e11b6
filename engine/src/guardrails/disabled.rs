//! Holds the commands of a rule that has panicked.
//!
//! The finding that reports the panic is the only record that the rule is disabled, so a checkpoint and a replay need
//! nothing more. Its subject is the rule itself. That leaves the rule's other findings, and their counts of attempts,
//! as they were.

use super::hold;
use crate::{CaseId, Guard, Hold, Kind, Ledger, ObjectKey};

/// The made-up kind of the subject of a finding about a rule.
pub(crate) const RULE_KIND: Kind = Kind::fixed("driftlog", "Rule");

/// The case that exists while the rule is disabled.
pub(crate) fn panic_case(rule: &str) -> CaseId {
    CaseId::new(rule, &ObjectKey::new(RULE_KIND, "", rule))
}

pub(crate) fn is_disabled(ledger: &Ledger, rule: &str) -> bool {
    ledger.cases.contains_key(&panic_case(rule))
}

pub(super) fn require_enabled(ledger: &Ledger, rule: &str) -> Result<(), Hold> {
    if is_disabled(ledger, rule) {
        return Err(hold(Guard::Disabled, "until a restart or a change of configuration: the rule panicked"));
    }
    Ok(())
}
