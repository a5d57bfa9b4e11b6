//! Withdraws the remedies that a rule does not want any more, and removes from the ledger those that cannot change
//! again.

use super::decider::Decider;
use super::evaluate::{Evaluation, Subject};
use super::propose::wanted_remedy;
use crate::state::Case;
use crate::{CaseId, CommandState, Object, Outcome, Remedy};

impl Decider<'_> {
    pub fn withdraw_unwanted_remedies(&mut self, id: &CaseId, case: &mut Case, evaluation: &Evaluation) {
        let subject = match &evaluation.subject {
            Subject::Evaluated(_, subject) => Some(&**subject),
            Subject::Recovering(_) | Subject::Gone(_) => None,
            Subject::Suspended => return,
        };

        let wanted = wanted_remedy(case, evaluation);
        for remedy in &mut case.remedies {
            if Some(&remedy.id) != wanted.as_ref() && !remedy.is_busy() && !remedy.state().is_final() {
                withdraw(remedy);
            }
        }
        self.retire_remedies(id, case, subject);
    }

    /// A remedy stays in the ledger for as long as its finding does. Upkeep stays for as long as its subject does.
    fn retire_remedies(&mut self, id: &CaseId, case: &mut Case, subject: Option<&Object>) {
        let current_finding = case.finding.as_ref().map(|finding| &finding.id);
        let is_over = |remedy: &mut Remedy| {
            if remedy.is_busy() || remedy.awaits_goal() || remedy.has_just_begun() {
                return false;
            }
            match &remedy.finding {
                Some(finding) => Some(finding) != current_finding,
                None => subject.is_none_or(|subject| subject.uid() != remedy.subject.uid),
            }
        };
        let retired: Vec<Remedy> = case.remedies.extract_if(.., is_over).collect();
        if !retired.is_empty() {
            self.track_changes(id).retired_remedies.extend(retired);
        }
    }
}

fn withdraw(remedy: &mut Remedy) {
    // A first command that was sent keeps showing what came of that.
    let first = &remedy.commands[0];
    let first_state = if matches!(first.last_outcome(), Some(Outcome::Refused | Outcome::Failed)) {
        CommandState::Failed
    } else if first.attempts.iter().any(|attempt| attempt.outcome() == Some(Outcome::Applied)) {
        CommandState::Applied
    } else {
        CommandState::Withdrawn
    };
    remedy.set_remaining_state(CommandState::Withdrawn);
    remedy.commands[0].state = first_state;

    remedy.hold = None;
    remedy.tripped = false;
    remedy.reading_since = None;
    // The approval lapses. The checks of an attempt that it allowed still name it.
    remedy.review = None;
}
