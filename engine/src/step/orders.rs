//! Applies what people tell the daemon to do: approve, reject, pause, resume, silence and dismiss.

use super::decider::Decider;
use crate::rules::general;
use crate::{Action, CommandState, Id, Order, Review, Silence};

impl Decider<'_> {
    /// `allowed` is the verdict with which the cluster allowed the order, if it was asked.
    pub fn handle_order(&mut self, order: &Order, allowed: Option<&String>) {
        let Order { action, by, reason } = order;
        match action {
            Action::Approve { remedy } | Action::Reject { remedy } => {
                let approved = matches!(action, Action::Approve { .. });
                let allowed = allowed.cloned();
                self.review_remedy(
                    remedy,
                    Review { approved, at: self.now, by: by.clone(), reason: reason.clone(), allowed },
                );
            }
            Action::Silence { finding, until } => {
                let silence = Silence {
                    until: *until,
                    by: by.clone(),
                    reason: reason.clone(),
                    standing: None,
                    configured: false,
                };
                self.set_silence(finding, Some(silence));
            }
            Action::SilenceAll { .. } => self.mark_dirty_where(|case| case.finding.is_some()),
            Action::Unsilence { id } => {
                self.set_silence(id, None);
                self.mark_dirty_where(|case| case.finding.as_ref().is_some_and(|finding| finding.silence.is_some()));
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

    fn set_silence(&mut self, finding: &Id, silence: Option<Silence>) {
        for id in self.cases_where(|case| case.finding.as_ref().is_some_and(|found| found.id == *finding)) {
            let mut case = self.load_case(&id);
            if let Some(finding) = &mut case.finding {
                finding.silence.clone_from(&silence);
            }
            self.save_case(&id, case);
            self.scheduler.mark_dirty(&id);
        }
    }
}
