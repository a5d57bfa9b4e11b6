//! Follows a remedy of several steps from its first step to its goal.
//!
//! Meanwhile the remedy keeps its finding open, even if it deletes the subject. If it stops making progress, the
//! finding becomes critical and says what was done, what is missing and how to recover.

use super::Step;
use super::evaluate::{Draft, Subject};
use super::guards::lacks_sight;
use crate::reads::Reader;
use crate::rules::framework::{Fault, Plan, Progress, Shortfall, has_pause_annotation, join_limited};
use crate::state::Case;
use crate::{
    CaseId, Command, CommandState, Goal, GoalState, Guard, Impact, Mode, Person, Remedy, RuleInfo, Span, Time,
};

/// After a start or an outage, the watches get this long to show what happened meanwhile.
const CATCH_UP: Span = Span::seconds(30);

impl Step<'_> {
    /// Returns whether a remedy is in charge of the case's finding, in place of the rule's verdict.
    pub(super) fn follow_goal(&mut self, id: &CaseId, case: &mut Case, draft: &mut Draft) -> bool {
        self.open_goals(case);
        let Some(position) = case.remedies.iter().position(Remedy::awaits_goal) else { return false };
        let mut remedy = case.remedies[position].clone();
        // Turning a rule off does not undo the steps that are done, so a half-done remedy is still reported.
        let is_followed = draft.mode != Mode::Off || remedy.is_busy();
        let rule = self.state.ledger.settings.rule_named(&id.rule).filter(|_| is_followed);
        match rule {
            Some(rule) => self.follow(rule, id, case, &mut remedy, draft),
            None if remedy.is_busy() => {}
            None => self.set_goal(&mut remedy, GoalState::Abandoned, "the rule was turned off"),
        }
        let is_in_charge = rule.is_some() && remedy.awaits_goal();
        if let Some(goal) = remedy.goal.as_ref().filter(|goal| !goal.state.is_open()) {
            let evidence = draft.reads.evidence(self.state);
            self.end_finding(id, case, &goal.message, Some(evidence));
        }
        case.remedies[position] = remedy;
        is_in_charge
    }

    /// A remedy that begins takes over from an earlier one that fell short.
    fn open_goals(&self, case: &mut Case) {
        let Some(position) = case.remedies.iter().position(Remedy::has_just_begun) else { return };
        let taken_over = format!("command {} took over", case.remedies[position].id);
        for earlier in case.remedies.iter_mut().filter(|remedy| remedy.awaits_goal()) {
            self.set_goal(earlier, GoalState::Abandoned, &taken_over);
        }
        self.set_goal(&mut case.remedies[position], GoalState::Awaited, "");
    }

    /// A person has seen that the remedy fell short, and takes over. While steps are left, a rejection only stops
    /// those, so that the finding stays to say what they would have done.
    pub(super) fn give_up(&mut self, case: &mut Case, remedy: &mut Remedy, by: &Person) {
        if !remedy.is_busy() {
            let why = format!("{by} gave the remedy up");
            self.set_goal(remedy, GoalState::Abandoned, &why);
            self.end_finding(&CaseId::new(&remedy.rule, &remedy.subject.key), case, &why, None);
        }
    }

    fn set_goal(&self, remedy: &mut Remedy, state: GoalState, message: &str) {
        remedy.goal = Some(Goal { state, since: self.now, message: message.into(), extended_to: None });
    }

    fn follow(&mut self, rule: &RuleInfo, id: &CaseId, case: &mut Case, remedy: &mut Remedy, draft: &mut Draft) {
        let has_moved = self.note_effects(remedy, draft);
        let is_blind = lacks_sight(&self.state.ledger, rule.name, Impact::Normal).is_some();
        let progress = if is_blind { None } else { Some(self.progress(rule, remedy, draft)) };
        let has_successor = case.remedies.iter().any(|other| other.id != remedy.id && other.is_busy());
        let shortfall = match progress {
            Some(Progress::Reached(how)) if !remedy.is_in_flight() => {
                remedy.hold = None;
                remedy.set_rest(CommandState::Withdrawn);
                return self.set_goal(remedy, GoalState::Reached, &how);
            }
            Some(Progress::Abandoned(why)) if !remedy.is_busy() && !has_successor => {
                return self.set_goal(remedy, GoalState::Abandoned, &why);
            }
            Some(Progress::Missing(shortfall)) => self.unfinished_step(remedy).or(Some(shortfall)),
            Some(_) => self.unfinished_step(remedy),
            None if remedy.goal_is_overdue() && case.finding.is_some() => None,
            None => Some(out_of_sight()),
        };
        let done = steps_done(remedy);
        let Some(goal) = &mut remedy.goal else { return };
        if has_moved {
            goal.since = self.now;
            goal.extended_to = None;
        }
        let Some(shortfall) = shortfall else { return };
        let deadline = self.deadline(rule, goal);
        if shortfall.is_permanent || deadline <= self.now {
            goal.state = GoalState::Overdue;
        }
        draft.escalation = shortfall.needs_person.then(|| shortfall.advice.clone());
        if !is_blind {
            goal.message.clone_from(&shortfall.missing);
        }
        if goal.state == GoalState::Awaited {
            draft.plan = None;
            return draft.wake_at(deadline);
        }

        let message = format!("command {} has not reached its goal: {}. Done: {done}", remedy.id, shortfall.missing);
        let fault = Fault::new("RemedyUnfinished", message, shortfall.advice);
        self.escalate_finding(id, case, &remedy.subject, &fault, draft);
        if let Some(plan) = shortfall.recovery.filter(|plan| draft.plan.is_none() && !self.is_hands_off(plan)) {
            let change = plan.change_id(rule.name);
            draft.plan = Some((plan.needs_approval(true), change));
            draft.subject = Subject::Remedied(remedy.subject.clone());
        }
    }

    /// Without a test of the rule's own, the goal is that every step has taken effect.
    fn progress(&self, rule: &RuleInfo, remedy: &Remedy, draft: &mut Draft) -> Progress {
        let Some(test) = rule.goal else {
            let reached = || Progress::Reached("every step of the remedy has taken effect".into());
            return self.unfinished_step(remedy).map_or_else(reached, Progress::Missing);
        };
        let reader = Reader::new(self.state);
        let progress = test(&reader, remedy);
        for query in reader.into_reads().queries {
            draft.reads.presences.remove(&query);
            draft.reads.queries.insert(query);
        }
        progress
    }

    /// What keeps the steps themselves from being done.
    fn unfinished_step(&self, remedy: &Remedy) -> Option<Shortfall> {
        let id = &remedy.id;
        let next = remedy.next().map(|next| &remedy.commands[next]);
        let by_hand = format!("`driftlog explain {id}` shows the steps that are left, should you do them by hand.");
        if let Some(next) = next.filter(|next| next.state == CommandState::Rejected) {
            let advice = format!(
                "`driftlog approve {id}` lets it go on, and `driftlog reject {id}` ends this finding. {by_hand}"
            );
            return Some(Shortfall::new(format!("it was rejected before it could {}", deed(next)), advice).permanent());
        }
        if let Some(waiting) = remedy.commands.iter().find(|command| command.awaits_effect()) {
            let key = &waiting.target.key;
            let object = self.state.get(key).and_then(|version| version.object.value().ok()).unwrap_or_default();
            let finalizers = object["metadata"]["finalizers"].as_array().into_iter().flatten();
            let advice = match join_limited(finalizers.filter_map(|name| name.as_str()), ", ").as_str() {
                "" => format!("Look at {key}. The remedy goes on by itself. {by_hand}"),
                names => {
                    format!("Check the controller that removes finalizer {names}. The remedy then goes on by itself.")
                }
            };
            return Some(Shortfall::new(format!("it waits until {}", self.awaited_effect(waiting)), advice));
        }
        let next = next.filter(|next| next.state != CommandState::Withdrawn)?;
        let (why, way_on) = match remedy.hold.as_ref().filter(|hold| hold.guard != Guard::Deletion) {
            None => (String::new(), "It goes on by itself.".into()),
            Some(hold) => {
                let way_on = match hold.guard {
                    Guard::Pause => "`driftlog resume` lets it go on.".into(),
                    Guard::Attempts => format!("Mend the cause, then run `driftlog approve {id}`."),
                    _ => "It goes on when that hold ends.".into(),
                };
                (format!(", which the {} guardrail holds: {}", hold.guard, hold.message), way_on)
            }
        };
        Some(Shortfall::new(format!("it has yet to {}{why}", deed(next)), format!("{way_on} {by_hand}")))
    }

    /// If the time runs out just as a watch has come or gone, it is extended, but only once: watches may flap.
    fn deadline(&self, rule: &RuleInfo, goal: &mut Goal) -> Time {
        let ledger = &self.state.ledger;
        let timeout = ledger.settings.guardrails.step_timeout_or_default();
        let deadline = goal.since + timeout;
        if deadline <= self.now && goal.state == GoalState::Awaited && goal.extended_to.is_none() {
            let watches = rule.needs.iter().flat_map(|need| ledger.covering(&need.kind, need.namespace));
            let caught_up_at = watches.map(|watch| watch.since + CATCH_UP.min(timeout)).max();
            goal.extended_to = caught_up_at.filter(|time| self.now < *time);
        }
        goal.extended_to.unwrap_or(deadline)
    }

    fn is_hands_off(&self, plan: &Plan) -> bool {
        plan.targets(self.state).any(has_pause_annotation)
    }
}

fn out_of_sight() -> Shortfall {
    let advice = "`driftlog status` names the watches that are down. The remedy goes on when they are back.";
    Shortfall::new("driftlog cannot see the kinds that it changes", advice)
}

fn deed(command: &Command) -> String {
    format!("{} {}", command.verb, command.target.key)
}

fn steps_done(remedy: &Remedy) -> String {
    join_limited(remedy.commands.iter().filter(|command| command.state == CommandState::Applied).map(deed), "; ")
}
