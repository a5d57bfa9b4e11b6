//! Applies what people tell the daemon to do: approve, reject, pause, resume, silence and dismiss.

use super::decider::Decider;
use crate::rules::general;
use crate::{Action, CommandState, Id, Order, Review, Silence};

impl Decider<'_> {
    pub fn handle_order(&mut self, order: &Order) {
        let Order { action, by, reason } = order;
        match action {
            Action::Approve { remedy } | Action::Reject { remedy } => {
                let approved = matches!(action, Action::Approve { .. });
                self.review_remedy(remedy, Review { approved, at: self.now, by: by.clone(), reason: reason.clone() });
            }
            Action::Silence { finding, until } => {
                self.silence_finding(finding, &Silence { until: *until, by: by.clone(), reason: reason.clone() });
            }
            // The ledger has recorded these already. The guardrails only have to look again.
            Action::Pause { rule: Some(rule), .. } | Action::Resume { rule: Some(rule) } => {
                self.mark_dirty_where(|case| case.remedies.iter().any(|remedy| remedy.rule == *rule));
            }
            Action::Pause { .. } | Action::Resume { .. } | Action::Trust { .. } => self.mark_remedies_dirty(),
            Action::Dismiss { .. } | Action::Reinstate { .. } => {
                general::RULES.iter().for_each(|rule| self.scheduler.mark_rule_dirty(self.state, rule));
            }
        }
    }

    fn review_remedy(&mut self, remedy: &Id, review: Review) {
        self.edit_remedy(remedy, |decider, case, remedy| {
            if !review.approved && remedy.goal_is_overdue() {
                decider.give_up_goal(case, remedy, &review.by);
            }
            if !remedy.can_be_reviewed() {
                return;
            }
            remedy.set_remaining_state(if review.approved { CommandState::Held } else { CommandState::Rejected });
            remedy.review = Some(review);
            remedy.hold = None;
            remedy.reading_since = None;
        });
    }

    fn silence_finding(&mut self, finding: &Id, silence: &Silence) {
        for id in self.cases_where(|case| case.finding.as_ref().is_some_and(|found| found.id == *finding)) {
            let mut case = self.load_case(&id);
            if let Some(finding) = &mut case.finding {
                finding.silence = Some(silence.clone());
            }
            self.save_case(&id, case);
            self.scheduler.mark_dirty(&id);
        }
    }
}
