//! Applies notices to cases. A notice is any input that is not an object: a restart, new settings, a change in a watch,
//! or the API server's answer to a request.

use std::collections::BTreeSet;

use super::decider::Decider;
use super::overlap::Overlaps;
use crate::guardrails::{budget, fight};
use crate::rules::framework::SeenEvent;
use crate::rules::general;
use crate::rules::openshift::facts::UPGRADE_STATUS;
use crate::state::Case;
use crate::{
    Answer, Batch, Bookmark, CaseId, Change, CommandState, Guard, Id, Impact, Input, Kind, Notice, ObjectKey, Outcome,
    Query, ReadResponse, Remedy, Time, Verb, Version,
};

impl Decider<'_> {
    /// The state has already been updated with these notices. This changes the cases, or marks them dirty.
    pub fn handle_notices(&mut self, batch: &Batch) {
        let notices = || batch.inputs.iter().filter_map(Input::as_notice);
        let mut previous = None;
        for notice in notices() {
            self.handle_notice(notice, previous.replace(notice));
        }
        // A snapshot reports a kind once for each namespace, and each time would go through all its objects.
        for kind in BTreeSet::from_iter(notices().filter_map(|notice| self.kind_with_new_coverage(notice))) {
            self.coverage_changed(kind);
        }
    }

    fn kind_with_new_coverage<'n>(&self, notice: &'n Notice) -> Option<&'n Kind> {
        match notice {
            Notice::Sight { scope, .. } => Some(&scope.kind),
            // A bookmark changes the coverage only if it is the first that is heard of its scope.
            Notice::Bookmark(Bookmark { scope, .. }) => {
                self.state.ledger.coverage_of(scope).filter(|coverage| coverage.since == self.now).map(|_| &scope.kind)
            }
            _ => None,
        }
    }

    fn handle_notice(&mut self, notice: &Notice, previous: Option<&Notice>) {
        match notice {
            Notice::Started(_) => {
                self.enable_rules();
                self.abandon_requests();
                self.scheduler.mark_all_dirty(self.state);
            }
            Notice::Stopped => {
                self.abandon_requests();
                self.scheduler.mark_all_dirty(self.state);
            }
            Notice::Settings(_) => {
                self.enable_rules();
                self.clear_budget_queue();
                self.mark_backlogs_dirty();
                self.scheduler.mark_all_dirty(self.state);
            }
            Notice::Sight { .. } | Notice::Bookmark(_) => {}
            Notice::Answer { remedy, command, answer } => self.record_answer(remedy, *command, answer),
            Notice::Reading(response) => self.accept_read_response(response),
            Notice::Order(order) => match previous {
                Some(Notice::Authorization(it)) if it.allowed && it.action == order.action => {
                    self.handle_order(order, Some(&it.verdict));
                }
                _ => self.handle_order(order, None),
            },
            Notice::Handover { handover, .. } => self.handle_handover(handover),
            Notice::Carried(_) => {
                // These findings came into the ledger without passing through a case's evaluation.
                *self.overlaps = Overlaps::new(self.state);
                self.mark_backlogs_dirty();
                self.scheduler.mark_all_dirty(self.state);
            }
            Notice::Lease(lease) if lease.is_standby => self.became_standby(),
            Notice::Lease(_) | Notice::RecordsLost { .. } => self.mark_remedies_dirty(),
            Notice::ClockOffset { .. } => self.clock_offset_changed(),
            Notice::Lapsed { lease, .. } => self.lease_lapsed(lease),
            Notice::Gap { .. } => self.signal_gap(),
            Notice::Continues(_) | Notice::Wrote(_) | Notice::Audited { .. } | Notice::Expired(_) => {}
            Notice::KindBudget { .. } | Notice::Coalesced { .. } | Notice::Authorization(_) => {}
        }
    }

    /// To the rules that read a Lease, its lapse is a change of it.
    fn lease_lapsed(&mut self, key: &ObjectKey) {
        if let Some(Version { seq, object }) = self.state.get(key).cloned() {
            let event = SeenEvent { seq, change: Change::Modified, previous: Some(object.clone()), object };
            self.scheduler.object_changed(self.state, &event);
        }
    }

    /// What a general rule is waiting for may have happened unseen.
    fn signal_gap(&mut self) {
        for id in self.state.ledger.cases.keys().filter(|id| general::has_rule(&self.state.ledger.settings, &id.rule)) {
            self.scheduler.signal_gap(id);
        }
    }

    /// These cases have no prefilter that would find them.
    fn mark_backlogs_dirty(&mut self) {
        self.overlaps.backlogs.reporters().for_each(|id| self.scheduler.mark_dirty(&id));
    }

    /// A watch of this kind has started or stopped, so every rule that reads the kind is evaluated again.
    fn coverage_changed(&mut self, kind: &Kind) {
        let objects = self.state.select(&Query::all(kind.clone(), None));
        for rule in self.state.ledger.settings.all_rules() {
            if rule.program.is_some_and(|program| program.looks_up(kind)) {
                self.scheduler.mark_rule_dirty(self.state, rule);
            } else if rule.is_for_any_kind() {
                self.scheduler.mark_candidates_dirty(self.state, rule, objects.iter().copied());
            } else if rule.needs.iter().any(|need| need.kind == *kind) {
                self.scheduler.mark_rule_dirty(self.state, rule);
            }
        }
        self.mark_backlogs_dirty();
        if *kind == UPGRADE_STATUS.kind {
            self.mark_remedies_dirty();
        }
    }

    /// The time of day has jumped, so the cases that depend on it are evaluated again.
    fn clock_offset_changed(&mut self) {
        self.mark_dirty_where(depends_on_time_of_day);
        if self.state.ledger.silences(Time::MIN).next().is_some() {
            self.mark_dirty_where(|case| case.finding.is_some());
        }

        // If the clock went back, a pause that had ended can be in force again, for any remedy.
        let has_timed_pause = self.state.ledger.pauses(Time::from_micros(0)).any(|pause| pause.until.is_some());
        if has_timed_pause {
            self.mark_remedies_dirty();
        }
    }

    /// The write limits may have changed, so each command in the queue gets a new turn.
    fn clear_budget_queue(&mut self) {
        let is_queued = |remedy: &Remedy| budget::turn_of(remedy).is_some();
        for id in self.cases_where(|case| case.remedies.iter().any(is_queued)) {
            let mut case = self.load_case(&id);
            for remedy in case.remedies.iter_mut().filter(|remedy| is_queued(remedy)) {
                remedy.hold = None;
            }
            self.save_case(&id, case);
        }
    }

    /// The daemon that sent the outstanding reads and writes has stopped, so they will never be answered.
    fn abandon_requests(&mut self) {
        let is_outstanding =
            |remedy: &&Remedy| remedy.reading_since.is_some() || remedy.state() == CommandState::Issued;
        let outstanding = self.state.ledger.remedies().filter(is_outstanding);
        let outstanding: Vec<_> = outstanding.map(|remedy| (remedy.id.clone(), remedy.next().unwrap_or(0))).collect();

        let answer = Answer::new(Outcome::Unknown, None, "the daemon stopped before the answer came");
        for (remedy, step) in outstanding {
            self.edit_remedy(&remedy, |_, _, remedy| remedy.reading_since = None);
            self.record_answer(&remedy, step, &answer);
        }
    }

    /// Keeps the response for the fresh-read guardrail, unless it answers an older request than the remedy's latest.
    fn accept_read_response(&mut self, response: &ReadResponse) {
        self.edit_remedy(&response.remedy, |decider, _, remedy| {
            if remedy.reading_since == Some(response.asked_at) {
                remedy.reading_since = None;
                decider.read_responses.insert(remedy.id.clone(), response.clone());
            }
        });
    }

    fn record_answer(&mut self, remedy: &Id, step: usize, answer: &Answer) {
        self.edit_remedy(remedy, |decider, case, remedy| {
            let command = remedy.commands.get_mut(step).filter(|command| command.state == CommandState::Issued);
            let Some(command) = command else { return };
            if let Some(attempt) = command.attempts.last_mut() {
                attempt.answer = Some(answer.clone());
            }

            // A later delete requires only the uid, so a conflict from the server means that the object is gone. An
            // answer with no status code is not from the server: the daemon gives it for a write that it held back.
            let conflict_means_gone = step > 0 && command.verb == Verb::Delete && answer.code.is_some();
            command.state = match answer.outcome {
                Outcome::Applied => CommandState::Applied,
                Outcome::Conflict if conflict_means_gone => CommandState::Applied,
                Outcome::Conflict => CommandState::Conflict,
                Outcome::Refused | Outcome::Failed => CommandState::Failed,
                Outcome::Unknown => CommandState::Unknown,
            };
            if command.state == CommandState::Applied {
                let new_version = answer.resource_version.clone().unwrap_or_default();
                fight::remember_patch(&mut case.memory, remedy, new_version, decider.now);
            }
        });
    }

    /// Changes a remedy, if it is still in the ledger, and marks its case dirty. While `edit` runs, the case that it
    /// gets has no remedies.
    pub fn edit_remedy(&mut self, remedy_id: &Id, edit: impl FnOnce(&mut Self, &mut Case, &mut Remedy)) {
        let Some(id) = self.remedy_cases.get(remedy_id).cloned() else { return };
        let mut case = self.load_case(&id);
        let mut remedies = std::mem::take(&mut case.remedies);
        if let Some(remedy) = remedies.iter_mut().find(|remedy| remedy.id == *remedy_id) {
            edit(self, &mut case, remedy);
        }
        self.save_case(&id, Case { remedies, ..case });
        self.scheduler.mark_dirty(&id);
    }

    pub fn cases_where(&self, test: impl Fn(&Case) -> bool) -> Vec<CaseId> {
        self.state.ledger.cases.iter().filter(|(_, case)| test(case)).map(|(id, _)| id.clone()).collect()
    }

    pub fn mark_dirty_where(&mut self, test: impl Fn(&Case) -> bool) {
        for id in self.cases_where(test) {
            self.scheduler.mark_dirty(&id);
        }
    }

    /// Marks every case that has a remedy.
    pub fn mark_remedies_dirty(&mut self) {
        self.mark_dirty_where(|case| !case.remedies.is_empty());
    }
}

/// Whether a silence, a pause or the maintenance window can affect the case.
fn depends_on_time_of_day(case: &Case) -> bool {
    let is_paused = |remedy: &Remedy| remedy.hold.as_ref().is_some_and(|hold| hold.guard == Guard::Pause);
    case.finding.as_ref().is_some_and(|finding| finding.silence.is_some())
        || case.remedies.iter().any(|remedy| remedy.impact == Impact::Disruptive || is_paused(remedy))
}
