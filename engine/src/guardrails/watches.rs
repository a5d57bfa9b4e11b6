//! The guardrail `sight`.
//!
//! Holds a command while a kind that its rule needs is not being watched, since the rule then sees old data.

use super::{GuardResult, PendingWrite, disabled, hold};
use crate::rules::openshift::facts::UPGRADE_STATUS;
use crate::{Guard, Hold, Impact, Ledger};

pub(super) fn check(write: &PendingWrite) -> GuardResult {
    // Only the first step asks whether the cluster is being upgraded, so a later one does not need that watch.
    let impact = if write.is_first_step() { write.remedy.impact } else { Impact::Normal };
    require(write.ledger(), &write.id.rule, impact)?;
    Ok(Some("every watch is up".into()))
}

/// Passes if the rule is running and every kind that it needs is listed and watched. A disruptive remedy also needs
/// the kind that shows an upgrade.
pub(crate) fn require(ledger: &Ledger, rule: &str, impact: Impact) -> Result<(), Hold> {
    disabled::require_enabled(ledger, rule)?;

    let needs = ledger.settings.rule_named(rule).map(|rule| rule.needs).unwrap_or_default();
    let may_miss_upgrade = impact == Impact::Disruptive && !ledger.is_current(&UPGRADE_STATUS);
    if may_miss_upgrade && !ledger.settings.namespaces.is_empty() {
        return Err(hold(Guard::Sight, "until an upgrade can be ruled out; `watch` must name `clusterversions`"));
    }
    if may_miss_upgrade || !needs.iter().all(|need| ledger.is_current(need)) {
        return Err(hold(
            Guard::Sight,
            "until every kind that the rule needs is watched; `driftlog status` names them",
        ));
    }
    Ok(())
}
