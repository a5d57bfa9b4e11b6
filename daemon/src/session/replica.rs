//! Gives the other replicas what they need in order to take over, and refuses the orders that would not reach them.

use driftlog_engine::{Action, Decision, Entry, Input, Notice};

use super::Session;

impl Session {
    /// Offers the handover of the present state, if that may have changed. The log must be synced, so that the Lease
    /// never tells of more than this store would remember after a crash.
    pub(super) fn offer_handover(&mut self) {
        let Some(replica) = self.lease.replica().filter(|_| self.is_handover_stale) else { return };
        let ledger = self.recorder.state().ledger();
        if let Some(lease) = ledger.lease().filter(|lease| lease.obstacle.is_none()) {
            replica.offer(&ledger.handover(self.lease.holder()), lease.takeover.as_deref());
        }
        self.is_handover_stale = false;
    }

    /// A standby's orders are replaced by the holder's. It takes only a pause, which it keeps for when it takes over.
    pub(super) fn check_orders_reach_holder(&self, actions: &[Action]) -> Result<(), String> {
        let lease = self.state().ledger().lease().filter(|_| self.lease.replica().is_some());
        let is_for_holder = |action: &Action| !matches!(action, Action::Pause { .. } | Action::Resume { .. });
        match lease.and_then(|lease| lease.obstacle.as_ref()) {
            Some(obstacle) if actions.iter().any(is_for_holder) => Err(format!(
                "only the replica that holds the Lease takes this order, and this one does not: {obstacle}"
            )),
            _ => Ok(()),
        }
    }
}

/// Whether an entry can change what is handed over.
pub(super) fn changes_handover(entry: &Entry) -> bool {
    let mut notices = entry.batch.inputs.iter().filter_map(Input::as_notice);
    notices.any(|notice| matches!(notice, Notice::Order(_) | Notice::Lease(_) | Notice::RecordsLost { .. }))
        || entry.decisions.iter().any(|decision| match decision {
            Decision::Remedy(_) | Decision::Retired { .. } | Decision::Write(_) => true,
            Decision::Memory { memory, .. } => memory.applied.is_some(),
            Decision::Finding(finding) => finding.silence.is_some(),
            _ => false,
        })
}
