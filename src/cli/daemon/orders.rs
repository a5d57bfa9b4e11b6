//! What the daemon makes of a person's order: whether it still means anything, and its line in the log.

use std::collections::HashMap;

use driftlog_engine::{Action, Ledger, Order, Time};

use crate::render::terminal::decisions::because;

/// Why one of the orders would mean nothing now. The cluster may have moved on since the person looked.
pub fn objection(actions: &[Action], ledger: &Ledger) -> Option<String> {
    let mut remedies = None;
    actions.iter().find_map(|action| match action {
        Action::Approve { remedy: id } | Action::Reject { remedy: id } => {
            let remedies: &HashMap<_, _> =
                remedies.get_or_insert_with(|| ledger.remedies().map(|remedy| (&remedy.id, remedy)).collect());
            let is_rejection = matches!(action, Action::Reject { .. });
            let stands =
                remedies.get(id).is_some_and(|it| it.can_be_reviewed() || is_rejection && it.goal_is_overdue());
            (!stands)
                .then(|| format!("command {id} no longer waits: it was sent, or the rule wants another change now"))
        }
        Action::Silence { finding: id, .. } => {
            (!ledger.findings().any(|finding| finding.id == *id)).then(|| format!("finding {id} has resolved"))
        }
        _ => None,
    })
}

pub fn describe(Order { action, by, reason }: &Order) -> String {
    let until = |time: &Time| format!(" until {}", time.whole_seconds());
    let deed = match action {
        Action::Approve { remedy } => format!("approves command {remedy}"),
        Action::Reject { remedy } => format!("rejects command {remedy}"),
        Action::Pause { rule, until: end } => {
            format!("pauses {}{}", rule.as_deref().unwrap_or("every rule"), end.as_ref().map(until).unwrap_or_default())
        }
        Action::Resume { rule } => format!("resumes {}", rule.as_deref().unwrap_or("every rule")),
        Action::Silence { finding, until: end } => format!("silences finding {finding}{}", until(end)),
        Action::Trust { takeover } => format!("lets enforce mode send unasked again ({takeover})"),
        other => format!("orders {other:?}"),
    };
    format!("{by} {deed}{}", because(reason))
}
