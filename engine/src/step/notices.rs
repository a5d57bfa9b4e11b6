//! What inputs other than objects do to cases: answers, readings, orders and restarts.

use super::Step;
use super::usage::turn_of;
use crate::state::Case;
use crate::{
    Action, Answer, Applied, CaseId, CommandState, Guard, Id, Impact, Name, Notice, Order, Outcome, Remedy, Review,
    Silence, Verb, rules,
};

impl Step<'_> {
    pub(super) fn take_notice(&mut self, notice: &Notice) {
        if matches!(notice, Notice::Started(_) | Notice::Settings(_)) {
            self.enable_rules();
        }
        match notice {
            Notice::Started(_) | Notice::Stopped => {
                self.forget_requests();
                self.index.touch_all(self.state);
            }
            Notice::Settings(_) => {
                self.empty_the_budget_queue();
                self.index.touch_all(self.state);
            }
            Notice::Sight { scope, .. } => self.sight_changed(&scope.kind),
            // Only a scope's first bookmark tells anything new.
            Notice::Bookmark(bookmark) => {
                if self.state.ledger.coverage_of(&bookmark.scope).is_some_and(|coverage| coverage.since == self.now) {
                    self.sight_changed(&bookmark.scope.kind);
                }
            }
            Notice::Answer { remedy, command, answer } => self.take_answer(remedy, *command, answer),
            Notice::Reading(reading) => self.edit_remedy(&reading.remedy, |step, _, remedy| {
                if remedy.reading_since.take_if(|asked_at| *asked_at == reading.asked_at).is_some() {
                    step.readings.insert(reading.remedy.clone(), reading.clone());
                }
            }),
            Notice::Order(order) => self.take_order(order),
            Notice::Carried(_) => self.index.touch_all(self.state),
            Notice::Lease(_) | Notice::RecordsLost { .. } => self.touch_remedies(),
            Notice::ClockOffset { .. } => {
                for id in self.cases_where(goes_by_time_of_day) {
                    self.index.touch(&id);
                }
            }
            Notice::Gap { .. } | Notice::Continues(_) | Notice::Wrote(_) | Notice::Expired(_) => {}
        }
    }

    fn sight_changed(&mut self, kind: &crate::Kind) {
        let versions = self.state.select(&crate::Query::all(kind.clone(), None));
        for rule in self.state.ledger.settings.all_rules() {
            if rule.is_for_any_kind() {
                self.index.touch_concerned(self.state, rule, versions.iter().copied());
            } else if rule.needs.iter().any(|need| need.kind == *kind) {
                self.index.touch_rule(self.state, rule);
            }
        }
        if *kind == rules::openshift::hooks::UPGRADE_STATUS.kind {
            self.touch_remedies();
        }
    }

    /// The limits may be others now, so each waiting command takes a new place, counted from the front.
    fn empty_the_budget_queue(&mut self) {
        for id in self.cases_where(|case| case.remedies.iter().any(|remedy| turn_of(remedy).is_some())) {
            let mut case = self.case(&id);
            case.remedies.iter_mut().filter(|remedy| turn_of(remedy).is_some()).for_each(|remedy| remedy.hold = None);
            self.put(&id, case);
        }
    }

    pub(super) fn touch_remedies(&mut self) {
        for id in self.cases_where(|case| !case.remedies.is_empty()) {
            self.index.touch(&id);
        }
    }

    fn cases_where(&self, test: impl Fn(&Case) -> bool) -> Vec<CaseId> {
        self.state.ledger.cases.iter().filter(|(_, case)| test(case)).map(|(id, _)| id.clone()).collect()
    }

    /// The closure gets the remedy apart from the rest of its case.
    fn edit_remedy(&mut self, remedy: &Id, mut edit: impl FnMut(&mut Self, &mut Case, &mut Remedy)) {
        let Some(id) = self.remedies.case_of(remedy).cloned() else { return };
        let mut case = self.case(&id);
        let mut remedies = std::mem::take(&mut case.remedies);
        remedies.iter_mut().filter(|found| found.id == *remedy).for_each(|found| edit(self, &mut case, found));
        self.put(&id, Case { remedies, ..case });
        self.index.touch(&id);
    }

    /// No answer to a request of the last run can come any more.
    fn forget_requests(&mut self) {
        let awaiting = |remedy: &&Remedy| remedy.reading_since.is_some() || remedy.state() == CommandState::Issued;
        let remedies = self.state.ledger.remedies().filter(awaiting);
        for (id, next) in Vec::from_iter(remedies.map(|remedy| (remedy.id.clone(), remedy.next()))) {
            self.edit_remedy(&id, |_, _, remedy| remedy.reading_since = None);
            let answer = Answer::new(Outcome::Unknown, None, "the daemon stopped before the answer came");
            self.take_answer(&id, next.unwrap_or_default(), &answer);
        }
    }

    fn take_answer(&mut self, remedy: &Id, index: usize, answer: &Answer) {
        self.edit_remedy(remedy, |step, case, remedy| {
            let command = remedy.commands.get_mut(index).filter(|command| command.state == CommandState::Issued);
            let Some(command) = command else { return };
            if let Some(attempt) = command.attempts.last_mut() {
                attempt.answer = Some(answer.clone());
            }
            command.state = match answer.outcome {
                Outcome::Applied => CommandState::Applied,
                // A later delete requires only the uid, so the server's conflict means that the object is gone. An
                // answer with no code is the daemon's own, for a write that it held back.
                Outcome::Conflict if index > 0 && command.verb == Verb::Delete && answer.code.is_some() => {
                    CommandState::Applied
                }
                Outcome::Conflict => CommandState::Conflict,
                Outcome::Refused | Outcome::Failed => CommandState::Failed,
                Outcome::Unknown => CommandState::Unknown,
            };
            if command.state == CommandState::Applied {
                step.remember_patch(&mut case.memory, remedy, answer.resource_version.clone().unwrap_or_default());
            }
        });
    }

    pub(super) fn remember_patch(&self, memory: &mut crate::Memory, remedy: &Remedy, after: Name) {
        let [command] = remedy.commands.as_slice() else { return };
        if command.verb != Verb::Patch || !memory.is_empty() && memory.uid != remedy.subject.uid {
            return;
        }
        let earlier = memory.applied.take().filter(|earlier| earlier.change == remedy.change);
        let (times_undone, undone_by) =
            earlier.map(|earlier| (earlier.times_undone, earlier.undone_by)).unwrap_or_default();
        memory.uid = remedy.subject.uid.clone();
        memory.applied = Some(Applied {
            change: remedy.change.clone(),
            at: self.now,
            before: command.target.resource_version.clone(),
            after,
            undone_at: None,
            times_undone,
            undone_by,
            stored_as: None,
        });
    }

    fn take_order(&mut self, Order { action, by, reason }: &Order) {
        match action {
            Action::Approve { remedy } | Action::Reject { remedy } => self.edit_remedy(remedy, |step, case, remedy| {
                let approved = matches!(action, Action::Approve { .. });
                if !approved && remedy.goal_is_overdue() {
                    step.give_up(case, remedy, by);
                }
                if !remedy.can_be_reviewed() {
                    return;
                }
                remedy.review = Some(Review { approved, at: step.now, by: by.clone(), reason: reason.clone() });
                (remedy.hold, remedy.reading_since) = (None, None);
                remedy.set_rest(if approved { CommandState::Held } else { CommandState::Rejected });
            }),
            Action::Pause { rule: Some(rule), .. } | Action::Resume { rule: Some(rule) } => {
                for id in self.cases_where(|case| case.remedies.iter().any(|remedy| remedy.rule == *rule)) {
                    self.index.touch(&id);
                }
            }
            Action::Pause { .. } | Action::Resume { .. } | Action::Trust { .. } => self.touch_remedies(),
            Action::Silence { finding, until } => {
                for id in self.cases_where(|case| case.finding.as_ref().is_some_and(|found| found.id == *finding)) {
                    let mut case = self.case(&id);
                    if let Some(finding) = &mut case.finding {
                        finding.silence = Some(Silence { until: *until, by: by.clone(), reason: reason.clone() });
                    }
                    self.put(&id, case);
                    self.index.touch(&id);
                }
            }
        }
    }
}

/// Whether a silence, a pause or the maintenance window can bear on the case.
fn goes_by_time_of_day(case: &Case) -> bool {
    let is_paused = |remedy: &Remedy| remedy.hold.as_ref().is_some_and(|hold| hold.guard == Guard::Pause);
    case.finding.as_ref().is_some_and(|finding| finding.silence.is_some())
        || case.remedies.iter().any(|remedy| remedy.impact == Impact::Disruptive || is_paused(remedy))
}
