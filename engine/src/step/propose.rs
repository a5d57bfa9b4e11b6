//! Turns a rule's plan into a remedy. The same change for the same finding is always the same remedy, so it is listed
//! once however often the rule asks for it.

use super::decider::Decider;
use super::evaluate::{Evaluation, Proposal};
use crate::guardrails::fight;
use crate::rules::framework::Plan;
use crate::state::Case;
use crate::{CaseId, CommandState, FindingState, Id, Remedy, Verb};

/// The id of the remedy that the rule wants now. Only upkeep is wanted without an open finding.
pub(super) fn wanted_remedy(case: &Case, evaluation: &Evaluation) -> Option<Id> {
    let Proposal { plan, change } = evaluation.proposal.as_ref()?;
    if plan.is_upkeep {
        return Some(Id::of([evaluation.subject.reference()?.uid.as_str(), change.as_str()]));
    }
    let finding = case.finding.as_ref().filter(|finding| finding.state == FindingState::Open)?;
    Some(Id::of([finding.id.as_str(), change.as_str()]))
}

impl Decider<'_> {
    pub fn propose_remedy(&mut self, id: &CaseId, case: &mut Case, evaluation: &Evaluation) {
        let Some(Proposal { plan, change }) = &evaluation.proposal else { return };
        let Some(subject) = evaluation.subject.reference() else { return };
        let applied = case.memory.applied.as_mut().filter(|applied| applied.change == *change);
        let is_undone = applied.is_some_and(|applied| fight::detect_undoing(self.state, applied, plan));

        let Some(remedy_id) = wanted_remedy(case, evaluation) else { return };
        if self.claims.wait_if_claimed(change, id) {
            return;
        }
        let Some(remedy) = case.remedies.iter_mut().find(|remedy| remedy.id == remedy_id) else {
            let finding = if plan.is_upkeep { None } else { case.finding.as_ref().map(|finding| finding.id.clone()) };
            let evidence = evaluation.reads.evidence(self.state);
            // It is mostly that of the finding, and then one copy does for both.
            let shared = case.finding.as_ref().map(|finding| &finding.evidence).filter(|same| **same == evidence);
            let evidence = shared.cloned().unwrap_or(evidence);
            case.remedies.push(Remedy {
                id: remedy_id,
                rule: id.rule.clone(),
                finding,
                subject,
                change: change.clone(),
                summary: plan.summary.clone(),
                impact: plan.impact,
                decided_at: self.now,
                needs_approval: plan.needs_approval,
                tripped: false,
                review: None,
                hold: None,
                reading_since: None,
                rereads: 0,
                evidence,
                commands: plan.commands(),
                warnings: plan.warnings.clone(),
                goal: None,
            });
            return;
        };

        // A remedy of several steps that has begun stays as it was approved.
        if remedy.goal.is_some() {
            return;
        }

        // The case remembers only its latest patch. If that is a different one, it has replaced this one.
        let is_replaced = matches!(remedy.commands.as_slice(), [command] if command.verb == Verb::Patch)
            && case.memory.applied.as_ref().is_some_and(|applied| applied.change != *change);
        let is_needed_again = match remedy.state() {
            CommandState::Withdrawn => true,
            CommandState::Applied => is_undone || is_replaced,
            _ => false,
        };
        if is_needed_again {
            self.refresh_remedy(remedy, plan, evaluation);
            for command in &mut remedy.commands {
                command.state = CommandState::Proposed;
            }
        }

        if !remedy.is_busy() && !remedy.state().is_final() {
            remedy.needs_approval = plan.needs_approval;
            remedy.summary.clone_from(&plan.summary);
            remedy.warnings.clone_from(&plan.warnings);
        }
    }

    /// Updates a remedy's evidence, targets and bodies to the versions that the rule has just read.
    pub fn refresh_remedy(&self, remedy: &mut Remedy, plan: &Plan, evaluation: &Evaluation) {
        remedy.evidence = evaluation.reads.evidence(self.state);
        for (command, planned) in remedy.commands.iter_mut().zip(plan.commands()) {
            command.target = planned.target;
            command.body = planned.body;
        }
    }
}
