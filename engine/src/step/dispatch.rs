//! Moves a case's remedies on: settles a write in doubt, then holds or sends the next command.

use super::Step;
use super::evaluate::{Draft, Subject};
use super::guards::{Guards, lacks_sight};
use super::propose::wanted;
use crate::state::Case;
use crate::{
    Attempt, CaseId, Check, CommandState, Decision, Guard, Hold, Impact, Mode, Outcome, Query, Remedy, Silence, Verb,
    WriteRequest, rules,
};

/// A remedy keeps this many attempts that were conflicts. The log keeps them all.
const KEPT_CONFLICTS: usize = 10;

impl Step<'_> {
    pub(super) fn dispatch(&mut self, id: &CaseId, case: &mut Case, draft: &mut Draft) {
        if let Some(finding) = &mut case.finding {
            let end_of = |silence: &Silence| self.state.ledger.recorded_time(silence.until);
            finding.silence.take_if(|silence| end_of(silence) <= self.now);
            finding.silence.iter().for_each(|silence| draft.wake_at(end_of(silence)));
        }
        let wanted = wanted(case, draft).map(|(remedy, _)| remedy);
        let out_of_sight = matches!(draft.subject, Subject::OutOfSight);
        let mut order: Vec<usize> = (0..case.remedies.len()).collect();
        order.sort_by_key(|position| !case.remedies[*position].is_busy());

        for position in order {
            let mut remedy = case.remedies[position].clone();
            if self.last_landing(&remedy).is_some_and(|last| last <= self.now) {
                remedy.commands[0].state = CommandState::Unknown;
            }
            if remedy.state() == CommandState::Unknown {
                self.settle(id, case, &mut remedy, draft);
                case.remedies[position].clone_from(&remedy);
            }
            let state = remedy.state();
            if state.is_final() || remedy.is_in_flight() {
                // There is nothing to send.
            } else if remedy.is_underway() || Some(&remedy.id) == wanted.as_ref() {
                self.advance(id, case, &mut remedy, draft);
            } else if out_of_sight
                && !remedy.awaits_person()
                && state != CommandState::Proposed
                && let Some(hold) = lacks_sight(&self.state.ledger, &id.rule, remedy.impact)
            {
                hold_back(&mut remedy, hold);
            }
            if let Some(until) = remedy.hold.as_ref().and_then(|hold| hold.until).filter(|until| self.now < *until) {
                draft.wake_at(until);
            }
            self.last_landing(&remedy).into_iter().for_each(|last| draft.wake_at(last));
            case.remedies[position] = remedy;
        }

        if let Some(finding) = case.finding.as_mut().filter(|_| !out_of_sight) {
            let mut current = case.remedies.iter().filter(|r| r.is_underway() || Some(&r.id) == wanted.as_ref());
            finding.escalation = current.find_map(escalation).or(draft.escalation.take());
        }
    }

    /// Sends the remedy's next command, or says what holds it.
    fn advance(&mut self, id: &CaseId, case: &Case, remedy: &mut Remedy, draft: &mut Draft) {
        let Some(index) = remedy.next() else { return };
        if index == 0 && draft.mode < Mode::Approve {
            (remedy.hold, remedy.reading_since, remedy.tripped) = (None, None, false);
            return remedy.set_rest(CommandState::Proposed);
        }
        if index == 0 && remedy.impact == Impact::Disruptive {
            draft.reads.queries.insert(Query::from(&rules::openshift::hooks::UPGRADE_STATUS.scope()));
        }
        if remedy.commands[index].verb == Verb::Create {
            let key = &remedy.commands[index].target.key;
            draft.reads.queries.insert(Query::one(key));
            let is_ours = |uid: &str| remedy.commands.iter().any(|earlier| earlier.target.uid == uid);
            if self.state.get(key).is_some_and(|version| !is_ours(version.object.uid())) {
                // Someone else was quicker.
                remedy.hold = None;
                return remedy.set_rest(CommandState::Withdrawn);
            }
        }
        if let Err(hold) = self.await_previous_step(remedy, index) {
            return hold_back(remedy, hold);
        }

        let wait = draft.plan.as_ref().and_then(|(plan, _)| plan.wait.as_ref());
        let guards = Guards { step: self, id, case, remedy, index, mode: draft.mode, wait };
        let passed = guards.check().and_then(|mut checks| {
            if index == 0 {
                checks.push(self.confirm_evidence(id, remedy, draft)?);
            }
            Ok(checks)
        });
        match passed {
            Ok(checks) => self.send(id, remedy, index, checks, draft),
            Err(hold) => {
                // Whatever holds it now, the window will once it closes.
                let ledger = &self.state.ledger;
                let window = ledger.settings.guardrails.maintenance_window.as_ref();
                if let Some(window) = window.filter(|_| index == 0 && remedy.impact == Impact::Disruptive) {
                    let (_, closes) = window.current_or_next(ledger.time_of_day(self.now));
                    draft.wake_at(ledger.recorded_time(closes));
                }
                hold_back(remedy, hold)
            }
        }
    }

    fn send(&mut self, id: &CaseId, remedy: &mut Remedy, index: usize, checks: Vec<Check>, draft: &Draft) {
        if let (0, Some((plan, _))) = (index, &draft.plan) {
            self.bring_up_to_date(remedy, plan, draft);
        }
        remedy.set_rest(CommandState::Held);
        (remedy.hold, remedy.rereads) = (None, 0);
        let command = &mut remedy.commands[index];
        let target = &command.target;
        let resource_version = if index == 0 { target.resource_version.clone() } else { Default::default() };

        let is_conflict = |attempt: &Attempt| attempt.outcome() == Some(Outcome::Conflict);
        // A conflict on a target that has not changed will not pass by itself, so it counts as a failure.
        if let Some(last) =
            command.attempts.last_mut().filter(|a| is_conflict(a) && a.resource_version == resource_version)
        {
            last.took_effect = Some(false);
        }
        if command.attempts.iter().filter(|attempt| is_conflict(attempt)).count() >= KEPT_CONFLICTS {
            command.attempts.extract_if(.., |attempt| is_conflict(attempt)).next();
        }
        let uid = target.uid.clone();
        let (answer, took_effect, may_land) = (None, None, false);
        command.attempts.push(Attempt { at: self.now, uid, resource_version, checks, answer, took_effect, may_land });
        command.state = CommandState::Issued;

        let write = Decision::Write(Box::new(WriteRequest {
            case: id.clone(),
            remedy: remedy.id.clone(),
            command: index,
            impact: remedy.impact,
            verb: command.verb,
            target: command.target.clone(),
            subresource: command.subresource.clone(),
            body: command.body.clone(),
        }));
        self.state.ledger.apply_decision(&write);
        self.state.ledger.writes.back().into_iter().for_each(|written| self.usage.add_write(written));
        self.requests.push(write);
    }
}

fn hold_back(remedy: &mut Remedy, hold: Hold) {
    let Some(index) = remedy.next() else { return };
    let state = match (hold.guard, remedy.commands[index].last_outcome()) {
        (Guard::Unsendable, _) => CommandState::Proposed,
        (Guard::Approval | Guard::Breaker, _) => CommandState::AwaitingApproval,
        (Guard::Attempts | Guard::Backoff, Some(Outcome::Refused | Outcome::Failed)) => CommandState::Failed,
        (Guard::Backoff, Some(Outcome::Conflict)) => CommandState::Conflict,
        _ => CommandState::Held,
    };
    let is_own = matches!(state, CommandState::Failed | CommandState::Conflict);
    remedy.set_rest(if is_own { CommandState::Held } else { state });
    remedy.commands[index].state = state;
    remedy.tripped |= hold.guard == Guard::Breaker;
    remedy.hold = Some(hold);
}

/// Why a person is needed, if one is.
fn escalation(remedy: &Remedy) -> Option<String> {
    let hold = remedy.hold.as_ref()?;
    if matches!(hold.guard, Guard::Attempts | Guard::Fight | Guard::Unsendable) {
        return Some(hold.message.clone());
    }
    // Whoever approved it after a refusal has seen that refusal.
    let is_unseen = |attempt: &&Attempt| remedy.approval().is_none_or(|review| review.at <= attempt.at);
    let answer = remedy.commands[remedy.next()?].attempts.last().filter(is_unseen)?.answer.as_ref()?;
    (answer.outcome == Outcome::Refused).then(|| format!("the server refused the command: {}", answer.message))
}
