//! Checks a person's orders, records them, and replies once they are on disk.

use std::cell::LazyCell;
use std::collections::HashMap;

use driftlog_engine::{Action, Entry, Ledger, Notice, Order};

use super::commit::Commit;
use super::{Effect, Orders, Session, SessionError};

/// How far the session is with the orders of one request. It takes no other event until it has replied.
pub(super) enum OrderProgress {
    Idle,
    /// Everything that came before the orders is recorded, so they can be checked against the state.
    Taken(Orders),
    /// The orders are in the log, but may not be durable yet.
    Recorded {
        id: u64,
    },
}

impl Session {
    /// Records all of the orders, or refuses all of them.
    pub(super) fn record_orders(&mut self, on_entry: &mut dyn FnMut(&Entry)) -> Result<Vec<Effect>, SessionError> {
        let OrderProgress::Taken(orders) = std::mem::replace(&mut self.orders, OrderProgress::Idle) else {
            return Ok(Vec::new());
        };
        let Orders { id, actions, by, reason } = orders;

        let result = check(&actions, self.state().ledger());
        if result.is_err() || actions.is_empty() {
            // The caller may read the store next, and must find there what this reply is based on.
            let head = self.commit(Commit::Sync)?;
            return Ok(vec![Effect::Committed(head), Effect::Reply { id, result }]);
        }

        let reason = self.redactor.text(&reason).into_owned();
        for action in actions {
            let order = Order { action, by: by.clone(), reason: reason.clone() };
            tracing::info!("{}", describe(&order));
            self.batch.push(Notice::Order(order).into());
        }
        self.orders = OrderProgress::Recorded { id };
        self.record(on_entry)
    }

    /// Makes the recorded orders durable, and only then tells the person that they are taken.
    pub(super) fn confirm_orders(&mut self) -> Result<Vec<Effect>, SessionError> {
        let OrderProgress::Recorded { id } = std::mem::replace(&mut self.orders, OrderProgress::Idle) else {
            return Ok(Vec::new());
        };
        let head = self.commit(Commit::MarkHead)?;
        Ok(vec![Effect::Committed(head), Effect::Reply { id, result: Ok(()) }])
    }
}

/// Refuses an order that no longer applies. The cluster may have changed since the person looked at it.
fn check(actions: &[Action], ledger: &Ledger) -> Result<(), String> {
    let remedies = LazyCell::new(|| ledger.remedies().map(|remedy| (&remedy.id, remedy)).collect::<HashMap<_, _>>());
    for action in actions {
        match action {
            Action::Approve { remedy: id } | Action::Reject { remedy: id } => {
                let is_rejection = matches!(action, Action::Reject { .. });
                let remedy = remedies.get(id);
                if !remedy.is_some_and(|it| it.can_be_reviewed() || is_rejection && it.goal_is_overdue()) {
                    return Err(format!(
                        "command {id} no longer waits: it was sent, or the rule wants another change now"
                    ));
                }
            }
            Action::Silence { finding: id, .. } if !ledger.findings().any(|finding| finding.id == *id) => {
                return Err(format!("finding {id} has resolved"));
            }
            Action::Dismiss { expectation: id } | Action::Reinstate { expectation: id }
                if ledger.expectation_ids().all(|known| known != *id) =>
            {
                return Err(format!("no expectation has the id {id}"));
            }
            _ => {}
        }
    }
    Ok(())
}

/// Such as `ada (authenticated) pauses every rule: upgrading etcd`.
fn describe(Order { action, by, reason }: &Order) -> String {
    let what = match action {
        Action::Approve { remedy } => format!("approves command {remedy}"),
        Action::Reject { remedy } => format!("rejects command {remedy}"),
        Action::Pause { rule, until } => {
            let until = until.map(|time| format!(" until {}", time.whole_seconds())).unwrap_or_default();
            format!("pauses {}{until}", rule.as_deref().unwrap_or("every rule"))
        }
        Action::Resume { rule } => format!("resumes {}", rule.as_deref().unwrap_or("every rule")),
        Action::Silence { finding, until } => format!("silences finding {finding} until {}", until.whole_seconds()),
        Action::Trust { takeover } => format!("lets enforce mode write without approval again ({takeover})"),
        Action::Dismiss { expectation } => format!("dismisses expectation {expectation}"),
        Action::Reinstate { expectation } => format!("takes back the dismissal of expectation {expectation}"),
        other => format!("orders {other:?}"),
    };
    if reason.is_empty() { format!("{by} {what}") } else { format!("{by} {what}: {reason}") }
}
