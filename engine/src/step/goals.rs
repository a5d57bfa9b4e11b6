//! Follows a remedy of several steps from its first step until its goal is seen.
//!
//! Until then the remedy keeps its finding open, even if it deletes the subject. If it stops making progress, the
//! finding becomes critical and says what was done, what is missing and how to recover.

use super::decider::Decider;
use super::evaluate::{Evaluation, Proposal, Subject};
use crate::guardrails::step_order::{awaits_effect, describe_effect, has_taken_effect};
use crate::guardrails::watches;
use crate::reads::Reader;
use crate::rules::framework::{Fault, Progress, Shortfall, has_pause_annotation, join_limited};
use crate::state::Case;
use crate::{
    CaseId, Command, CommandState, Goal, GoalState, Guard, Hold, Impact, Mode, Person, Query, Remedy, RuleInfo, Span,
    Time,
};

/// The reason of a finding whose remedy has begun and has not reached its goal.
pub(crate) const REMEDY_UNFINISHED: &str = "RemedyUnfinished";

/// After a restart or an outage, the watches get this long to show what happened in the meantime.
const CATCH_UP_TIME: Span = Span::seconds(30);

impl Decider<'_> {
    /// Updates the goal of the remedy that has begun, if there is one. Returns whether that remedy keeps the finding
    /// open, in which case the rule's verdict does not change the finding.
    pub fn follow_goal(&mut self, id: &CaseId, case: &mut Case, evaluation: &mut Evaluation) -> bool {
        self.start_goal(case);
        let Some(position) = case.remedies.iter().position(Remedy::awaits_goal) else { return false };
        let mut remedy = case.remedies[position].clone();

        // Turning a rule off does not undo the steps that are done, so a half-done remedy is still reported.
        let is_followed = evaluation.mode != Mode::Off || remedy.is_busy();
        let rule = self.state.ledger.settings.rule_named(&id.rule).filter(|_| is_followed);
        if let Some(rule) = rule {
            self.update_goal(rule, id, case, &mut remedy, evaluation);
        } else if !remedy.is_busy() {
            self.set_goal(&mut remedy, GoalState::Abandoned, "the rule was turned off");
        }

        if let Some(goal) = remedy.goal.as_ref().filter(|goal| !goal.state.is_open()) {
            let evidence = evaluation.reads.evidence(self.state);
            self.end_finding(id, case, &goal.message, Some(evidence));
        }
        let keeps_finding = rule.is_some() && remedy.awaits_goal();
        case.remedies[position] = remedy;
        keeps_finding
    }

    /// Gives a goal to a remedy whose first step has just been applied. It takes over from any earlier remedy.
    fn start_goal(&self, case: &mut Case) {
        let Some(position) = case.remedies.iter().position(Remedy::has_just_begun) else { return };
        let taken_over = format!("command {} took over", case.remedies[position].id);
        for earlier in case.remedies.iter_mut().filter(|remedy| remedy.awaits_goal()) {
            self.set_goal(earlier, GoalState::Abandoned, &taken_over);
        }
        self.set_goal(&mut case.remedies[position], GoalState::Awaited, "");
    }

    /// A person has rejected a remedy whose goal is overdue, which ends its finding. If steps are left, the rejection
    /// only stops those, and the finding stays to say what they would have done.
    pub fn give_up_goal(&mut self, case: &mut Case, remedy: &mut Remedy, by: &Person) {
        if remedy.is_busy() {
            return;
        }
        let why = format!("{by} gave the remedy up");
        self.set_goal(remedy, GoalState::Abandoned, &why);
        self.end_finding(&CaseId::new(&remedy.rule, &remedy.subject.key), case, &why, None);
    }

    fn set_goal(&self, remedy: &mut Remedy, state: GoalState, message: &str) {
        remedy.goal = Some(Goal { state, since: self.now, message: message.into(), extended_to: None });
    }

    fn update_goal(
        &self,
        rule: &RuleInfo,
        id: &CaseId,
        case: &mut Case,
        remedy: &mut Remedy,
        evaluation: &mut Evaluation,
    ) {
        self.record_effects(remedy, evaluation);

        let is_watched = watches::require(&self.state.ledger, rule.name, Impact::Normal).is_ok();
        let shortfall = if is_watched {
            self.check_goal(rule, case, remedy, evaluation)
        } else if remedy.goal_is_overdue() && case.finding.is_some() {
            // The finding already says what was missing when the watches were last up.
            None
        } else {
            Some(watches_down())
        };
        let Some(shortfall) = shortfall else { return };
        let Some(goal) = &mut remedy.goal else { return };

        let deadline = self.goal_deadline(rule, goal);
        if shortfall.is_permanent || deadline <= self.now {
            goal.state = GoalState::Overdue;
        }
        if is_watched {
            goal.message.clone_from(&shortfall.missing);
        }
        evaluation.escalation = shortfall.needs_person.then(|| shortfall.advice.clone());

        if goal.state == GoalState::Awaited {
            evaluation.proposal = None;
            evaluation.wake_at(deadline);
        } else {
            self.report_overdue_goal(rule, id, case, remedy, shortfall, evaluation);
        }
    }

    /// Records the time on each step whose effect the watch now shows. That is progress, so the timeout starts again.
    fn record_effects(&self, remedy: &mut Remedy, evaluation: &mut Evaluation) {
        for command in remedy.commands.iter_mut().filter(|command| awaits_effect(command)) {
            evaluation.reads.queries.insert(Query::one(&command.target.key));
            if !has_taken_effect(self.state, command) {
                continue;
            }
            command.effect_seen_at = Some(self.now);
            if let Some(goal) = &mut remedy.goal {
                goal.since = self.now;
                goal.extended_to = None;
            }
        }
    }

    /// Ends the goal if it is reached or abandoned. Otherwise returns what is missing.
    fn check_goal(
        &self,
        rule: &RuleInfo,
        case: &Case,
        remedy: &mut Remedy,
        evaluation: &mut Evaluation,
    ) -> Option<Shortfall> {
        let has_successor = case.remedies.iter().any(|other| other.id != remedy.id && other.is_busy());
        match self.progress(rule, remedy, evaluation) {
            Progress::Reached(how) if !remedy.is_in_flight() => {
                remedy.hold = None;
                remedy.set_remaining_state(CommandState::Withdrawn);
                self.set_goal(remedy, GoalState::Reached, &how);
                None
            }
            Progress::Abandoned(why) if !remedy.is_busy() && !has_successor => {
                self.set_goal(remedy, GoalState::Abandoned, &why);
                None
            }
            Progress::Reached(_) | Progress::Abandoned(_) => self.unfinished_step(remedy),
            Progress::Missing(shortfall) => self.unfinished_step(remedy).or(Some(shortfall)),
        }
    }

    /// Asks the rule about the goal. If the rule defines none, the goal is that every step has taken effect.
    fn progress(&self, rule: &RuleInfo, remedy: &Remedy, evaluation: &mut Evaluation) -> Progress {
        let Some(rule_progress) = rule.goal else {
            return match self.unfinished_step(remedy) {
                Some(shortfall) => Progress::Missing(shortfall),
                None => Progress::Reached("every step of the remedy has taken effect".into()),
            };
        };
        let reader = Reader::new(self.state);
        let progress = rule_progress(&reader, remedy);
        for query in reader.into_reads().queries {
            evaluation.reads.presences.remove(&query);
            evaluation.reads.queries.insert(query);
        }
        progress
    }

    /// Why the steps themselves are not all done, if they are not.
    fn unfinished_step(&self, remedy: &Remedy) -> Option<Shortfall> {
        let id = &remedy.id;
        let next = remedy.next().map(|next| &remedy.commands[next]);
        let by_hand = format!("`driftlog explain {id}` shows the steps that are left, should you do them by hand.");

        if let Some(next) = next.filter(|next| next.state == CommandState::Rejected) {
            let missing = format!("it was rejected before it could {}", describe_command(next));
            let advice = format!(
                "`driftlog approve {id}` lets it go on, and `driftlog reject {id}` ends this finding. {by_hand}"
            );
            return Some(Shortfall::new(missing, advice).permanent());
        }

        if let Some(waiting) = remedy.commands.iter().find(|command| awaits_effect(command)) {
            let key = &waiting.target.key;
            let finalizers = self.state.get(key).map(|version| version.object.finalizers()).unwrap_or_default();
            let advice = match join_limited(finalizers, ", ").as_str() {
                "" => format!("Look at {key}. The remedy goes on by itself. {by_hand}"),
                names => {
                    format!("Check the controller that removes finalizer {names}. The remedy then goes on by itself.")
                }
            };
            return Some(Shortfall::new(format!("it waits until {}", describe_effect(waiting)), advice));
        }

        let next = next.filter(|next| next.state != CommandState::Withdrawn)?;
        let mut missing = format!("it has yet to {}", describe_command(next));
        let hold = remedy.hold.as_ref().filter(|hold| hold.guard != Guard::Deletion);
        if let Some(hold) = hold {
            missing += &format!(", which the {} guardrail holds: {}", hold.guard, hold.message);
        }
        let advice = match hold.map(|hold| hold.guard) {
            None => "It goes on by itself.".into(),
            Some(Guard::Pause) => "`driftlog resume` lets it go on.".into(),
            Some(Guard::Attempts) => format!("Mend the cause, then run `driftlog approve {id}`."),
            Some(_) => "It goes on when that hold ends.".into(),
        };
        Some(Shortfall::new(missing, format!("{advice} {by_hand}")))
    }

    /// When the goal becomes overdue. If that falls just after a watch started or stopped, it is put off so that the
    /// watch can catch up. That happens only once, because a watch may keep flapping.
    fn goal_deadline(&self, rule: &RuleInfo, goal: &mut Goal) -> Time {
        let ledger = &self.state.ledger;
        let timeout = ledger.settings.guardrails.step_timeout_or_default();
        let deadline = goal.since + timeout;
        if deadline <= self.now && goal.state == GoalState::Awaited && goal.extended_to.is_none() {
            let watches = rule.needs.iter().flat_map(|need| {
                ledger.namespaces_for(need).flat_map(|namespace| ledger.covering(&need.kind, namespace))
            });
            let caught_up_at = watches.map(|watch| watch.since + CATCH_UP_TIME.min(timeout)).max();
            goal.extended_to = caught_up_at.filter(|time| self.now < *time);
        }
        goal.extended_to.unwrap_or(deadline)
    }

    /// Makes the finding critical, and proposes the rule's recovery unless the rule has another plan.
    fn report_overdue_goal(
        &self,
        rule: &RuleInfo,
        id: &CaseId,
        case: &mut Case,
        remedy: &Remedy,
        shortfall: Shortfall,
        evaluation: &mut Evaluation,
    ) {
        let applied = remedy.commands.iter().filter(|command| command.state == CommandState::Applied);
        let done = join_limited(applied.map(describe_command), "; ");
        let message = format!("command {} has not reached its goal: {}. Done: {done}", remedy.id, shortfall.missing);
        let fault = Fault::new(REMEDY_UNFINISHED, message, shortfall.advice);
        self.escalate_finding(id, case, &remedy.subject, &fault, evaluation);

        if let Some(recovery) = shortfall.recovery
            && evaluation.proposal.is_none()
            && !recovery.targets(self.state).any(has_pause_annotation)
        {
            evaluation.proposal = Some(Proposal::new(rule, recovery.needs_approval(true)));
            evaluation.subject = Subject::Recovering(remedy.subject.clone());
        }
    }
}

fn watches_down() -> Shortfall {
    let advice = "`driftlog status` names the watches that are down. The remedy goes on when they are back.";
    Shortfall::new("driftlog cannot see the kinds that it changes", advice)
}

/// Such as `delete Subscription ops/numa`.
fn describe_command(command: &Command) -> String {
    format!("{} {}", command.verb, command.target.key)
}

/// How far a remedy of several steps has come.
#[derive(PartialEq)]
pub(super) struct StepState {
    next: Option<usize>,
    state: CommandState,
    hold: Option<Hold>,
}

/// How far each of a case's remedies of several steps has come, for those that have begun.
pub(super) fn step_states(case: &Case) -> Vec<StepState> {
    let begun = case.remedies.iter().filter(|remedy| remedy.commands.len() > 1 && remedy.next() != Some(0));
    begun.map(|remedy| StepState { next: remedy.next(), state: remedy.state(), hold: remedy.hold.clone() }).collect()
}
