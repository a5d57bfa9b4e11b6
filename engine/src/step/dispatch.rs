//! Sends the next command of each remedy, or records which guardrail holds it.

use super::decider::Decider;
use super::evaluate::{Evaluation, Subject};
use super::propose::wanted_remedy;
use crate::guardrails::{self, PendingWrite, maintenance_window, step_order, watches};
use crate::rules::openshift::facts::UPGRADE_STATUS;
use crate::state::Case;
use crate::{
    Attempt, CaseId, Check, Command, CommandState, Decision, Guard, Hold, Impact, Mode, Name, Outcome, Query, Remedy,
    Verb, WriteRequest,
};

/// How many attempts that ended in a conflict a command keeps. The log has all of them.
const MAX_KEPT_CONFLICTS: usize = 10;

impl Decider<'_> {
    pub fn dispatch_remedies(&mut self, id: &CaseId, case: &mut Case, evaluation: &mut Evaluation) {
        self.update_silence(case, evaluation);
        let wanted = wanted_remedy(case, evaluation);
        let is_active = |remedy: &Remedy| remedy.is_underway() || Some(&remedy.id) == wanted.as_ref();
        let is_suspended = matches!(evaluation.subject, Subject::Suspended);

        // A busy remedy goes first, because the others wait for it and it may finish now.
        let mut positions: Vec<usize> = (0..case.remedies.len()).collect();
        positions.sort_by_key(|position| !case.remedies[*position].is_busy());

        for position in positions {
            self.resolve_unknown_outcome(id, case, position, evaluation);

            let mut remedy = case.remedies[position].clone();
            if !remedy.state().is_final() && !remedy.is_in_flight() {
                if is_active(&remedy) {
                    self.send_or_hold(id, case, &mut remedy, evaluation);
                } else if is_suspended {
                    self.hold_for_watches(&mut remedy);
                }
            }

            if let Some(until) = remedy.hold.as_ref().and_then(|hold| hold.until)
                && self.now < until
            {
                evaluation.wake_at(until);
            }
            if let Some(deadline) = self.late_delete_deadline(&remedy) {
                evaluation.wake_at(deadline);
            }
            case.remedies[position] = remedy;
        }

        if !is_suspended && let Some(finding) = &mut case.finding {
            let of_remedy = case.remedies.iter().filter(|remedy| is_active(remedy)).find_map(escalation);
            finding.escalation = of_remedy.or(evaluation.escalation.take());
        }
    }

    /// While its rule cannot run, a remedy that would otherwise be sent shows that as its hold.
    fn hold_for_watches(&self, remedy: &mut Remedy) {
        if remedy.awaits_person() || remedy.state() == CommandState::Proposed {
            return;
        }
        if let Err(hold) = watches::require(&self.state.ledger, &remedy.rule, remedy.impact) {
            set_hold(remedy, hold);
        }
    }

    fn send_or_hold(&mut self, id: &CaseId, case: &Case, remedy: &mut Remedy, evaluation: &mut Evaluation) {
        let Some(step) = remedy.next() else { return };
        if step == 0 && evaluation.mode < Mode::Approve {
            remedy.hold = None;
            remedy.reading_since = None;
            remedy.tripped = false;
            remedy.set_remaining_state(CommandState::Proposed);
            return;
        }

        let begins_disruption = step == 0 && remedy.impact == Impact::Disruptive;
        if begins_disruption {
            evaluation.reads.queries.insert(Query::from(&UPGRADE_STATUS.scope()));
        }
        let command = &remedy.commands[step];
        if command.verb == Verb::Create {
            evaluation.reads.queries.insert(Query::one(&command.target.key));
            if self.was_created_by_another(remedy, command) {
                remedy.hold = None;
                remedy.set_remaining_state(CommandState::Withdrawn);
                return;
            }
        }

        match self.run_guardrails(id, case, remedy, step, evaluation) {
            Ok(checks) => self.send(id, remedy, step, checks, evaluation),
            Err(hold) => {
                // Whatever holds the remedy now, the maintenance window will hold it once that closes.
                if begins_disruption && let Some(closes_at) = maintenance_window::closes_at(self.state) {
                    evaluation.wake_at(closes_at);
                }
                set_hold(remedy, hold);
            }
        }
    }

    /// Whether the object that `create` would make exists, and is not one that the remedy itself is deleting.
    fn was_created_by_another(&self, remedy: &Remedy, create: &Command) -> bool {
        let Some(existing) = self.state.get(&create.target.key) else { return false };
        remedy.commands.iter().all(|command| command.target.uid != existing.object.uid())
    }

    fn run_guardrails(
        &mut self,
        id: &CaseId,
        case: &Case,
        remedy: &mut Remedy,
        step: usize,
        evaluation: &Evaluation,
    ) -> Result<Vec<Check>, Hold> {
        step_order::check(remedy, step, self.now)?;
        let mut checks = guardrails::check(&PendingWrite {
            state: self.state,
            counters: self.counters,
            id,
            case,
            remedy,
            step,
            mode: evaluation.mode,
            wait: evaluation.proposal.as_ref().and_then(|proposal| proposal.plan.wait.as_ref()),
        })?;
        if step == 0 {
            checks.push(self.fresh_reads().confirm_evidence(id, remedy, &evaluation.reads)?);
        }
        Ok(checks)
    }

    fn send(&mut self, id: &CaseId, remedy: &mut Remedy, step: usize, checks: Vec<Check>, evaluation: &Evaluation) {
        if step == 0
            && let Some(proposal) = &evaluation.proposal
        {
            self.refresh_remedy(remedy, &proposal.plan, evaluation);
        }
        remedy.set_remaining_state(CommandState::Held);
        remedy.hold = None;
        remedy.rereads = 0;

        let command = &mut remedy.commands[step];
        let resource_version = if step == 0 { command.target.resource_version.clone() } else { Name::default() };
        review_conflicts(&mut command.attempts, &resource_version);
        command.attempts.push(Attempt {
            at: self.now,
            uid: command.target.uid.clone(),
            resource_version,
            checks,
            answer: None,
            took_effect: None,
            may_land: false,
        });
        command.state = CommandState::Issued;

        let write = Decision::Write(Box::new(WriteRequest {
            case: id.clone(),
            remedy: remedy.id.clone(),
            command: step,
            impact: remedy.impact,
            verb: command.verb,
            target: command.target.clone(),
            subresource: command.subresource.clone(),
            body: command.body.clone(),
        }));
        self.state.ledger.apply_decision(&write);
        if let Some(written) = self.state.ledger.writes.back() {
            self.counters.add_write(written);
        }
        self.requests.push(write);
    }
}

/// Goes over a command's earlier conflicts before it is sent again with `resource_version` as its precondition.
fn review_conflicts(attempts: &mut Vec<Attempt>, resource_version: &Name) {
    let is_conflict = |attempt: &Attempt| attempt.outcome() == Some(Outcome::Conflict);

    // A conflict on a target that has not changed since will not pass by itself, so it counts as a failure.
    if let Some(last) = attempts.last_mut()
        && is_conflict(last)
        && last.resource_version == *resource_version
    {
        last.took_effect = Some(false);
    }

    if attempts.iter().filter(|attempt| is_conflict(attempt)).count() >= MAX_KEPT_CONFLICTS
        && let Some(oldest) = attempts.iter().position(is_conflict)
    {
        attempts.remove(oldest);
    }
}

/// Records a hold, and gives the commands that are not done the state that goes with it.
fn set_hold(remedy: &mut Remedy, hold: Hold) {
    let Some(step) = remedy.next() else { return };
    let state = match (hold.guard, remedy.commands[step].last_outcome()) {
        (Guard::Unsendable, _) => CommandState::Proposed,
        (Guard::Approval | Guard::Breaker, _) => CommandState::AwaitingApproval,
        (Guard::Attempts | Guard::Backoff, Some(Outcome::Refused | Outcome::Failed)) => CommandState::Failed,
        (Guard::Backoff, Some(Outcome::Conflict)) => CommandState::Conflict,
        _ => CommandState::Held,
    };
    // A failure or a conflict is that of the next command only. Those after it are just held.
    let is_of_next_only = matches!(state, CommandState::Failed | CommandState::Conflict);
    remedy.set_remaining_state(if is_of_next_only { CommandState::Held } else { state });
    remedy.commands[step].state = state;

    remedy.tripped |= hold.guard == Guard::Breaker;
    remedy.hold = Some(hold);
}

/// Why the remedy cannot succeed without a person, if that is so.
fn escalation(remedy: &Remedy) -> Option<String> {
    let hold = remedy.hold.as_ref()?;
    if matches!(hold.guard, Guard::Attempts | Guard::Fight | Guard::Unsendable) {
        return Some(hold.message.clone());
    }

    let last = remedy.commands[remedy.next()?].attempts.last()?;
    // Whoever approved the remedy after a refusal already knows of that refusal.
    if remedy.approval().is_some_and(|review| review.at > last.at) {
        return None;
    }
    let answer = last.answer.as_ref()?;
    (answer.outcome == Outcome::Refused).then(|| format!("the server refused the command: {}", answer.message))
}
