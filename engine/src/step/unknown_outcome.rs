//! Finds out what became of a write that got no answer, because of a timeout or a crash, by looking at its target.
//!
//! A delete needs more care when it is the first of several steps. It can reach the server after it was taken for lost,
//! and without the steps after it, it would only destroy. So such a delete is watched for until it cannot arrive any
//! more.

use super::decider::Decider;
use super::evaluate::Evaluation;
use crate::guardrails::{fight, watches};
use crate::object::merge_patch::would_change;
use crate::state::Case;
use crate::{
    Attempt, CaseId, Command, CommandState, Impact, Object, ObjectRef, Outcome, Query, Remedy, Span, Time, Verb,
};

/// How late a write can still take effect. An API server gives up on a request after a minute, and a fresh read can be
/// half a minute old.
const MAX_WRITE_DELAY: Span = Span::minutes(2);

impl Decider<'_> {
    /// If the outcome of the remedy at `position` is unknown, reads its target afresh and records what that shows.
    pub fn resolve_unknown_outcome(
        &mut self,
        id: &CaseId,
        case: &mut Case,
        position: usize,
        evaluation: &mut Evaluation,
    ) {
        let remedy = &mut case.remedies[position];
        if self.late_delete_deadline(remedy).is_some_and(|deadline| deadline <= self.now) {
            // The deadline alone does not rule the delete out, since the watch may be behind. So the server is asked.
            remedy.commands[0].state = CommandState::Unknown;
        }
        if remedy.state() != CommandState::Unknown {
            return;
        }
        let Some(step) = remedy.next() else { return };

        let query = Query::one(&remedy.commands[step].target.key);
        remedy.hold = watches::require(&self.state.ledger, &id.rule, Impact::Normal)
            .and_then(|()| self.fresh_reads().confirm(id, remedy, vec![query.clone()]))
            .err();
        if remedy.hold.is_some() {
            return;
        }
        evaluation.reads.queries.insert(query);

        let is_first_of_several = step == 0 && remedy.commands.len() > 1;
        let command = &mut remedy.commands[step];
        let took_effect = self.took_effect(command);
        command.state = match took_effect {
            Some(true) => CommandState::Applied,
            Some(false) => CommandState::Failed,
            None => CommandState::Held,
        };

        for attempt in &mut command.attempts {
            attempt.may_land = false;
        }
        if let Some(unanswered) = command.attempts.iter_mut().rfind(|attempt| is_unanswered(attempt)) {
            unanswered.took_effect = took_effect;
            unanswered.may_land = is_first_of_several
                && command.verb == Verb::Delete
                && took_effect == Some(false)
                && self.now < self.latest_arrival(unanswered, &command.target);
        }

        if took_effect == Some(true)
            && let Some(object) = self.current_version(&command.target)
        {
            fight::remember_patch(&mut case.memory, remedy, object.resource_version().into(), self.now);
        }
    }

    /// Whether the state shows that the command was applied. `None` if it cannot tell.
    fn took_effect(&self, command: &Command) -> Option<bool> {
        match command.verb {
            Verb::Create => Some(self.state.get(&command.target.key).is_some()),
            Verb::Delete => Some(self.is_deleted(&command.target)),
            Verb::Patch => {
                let object = self.current_version(&command.target)?;
                if object.resource_version() == command.target.resource_version {
                    return Some(false);
                }
                // A target that has changed and lacks the patch may have had it in between.
                let has_patch = object.value().is_ok_and(|value| !would_change(&command.body, &value));
                has_patch.then_some(true)
            }
        }
    }

    /// Marks a first delete as applied if it was taken for lost and its target has gone after all.
    pub fn detect_late_deletes(&self, case: &mut Case) {
        for remedy in case.remedies.iter_mut().filter(|remedy| is_waiting_to_begin(remedy)) {
            let [first, _, ..] = remedy.commands.as_mut_slice() else { continue };
            let Some(attempt) = first.attempts.iter_mut().rfind(|attempt| attempt.may_land) else {
                continue;
            };
            if self.is_deleted(&first.target) {
                attempt.took_effect = Some(true);
                attempt.may_land = false;
                first.state = CommandState::Applied;
                remedy.hold = None;
                remedy.reading_since = None;
            }
        }
    }

    /// When to ask the server for the last time about a first delete that may still arrive.
    pub fn late_delete_deadline(&self, remedy: &Remedy) -> Option<Time> {
        if !is_waiting_to_begin(remedy) {
            return None;
        }
        let first = remedy.commands.first()?;
        let attempt = first.attempts.iter().rfind(|attempt| attempt.may_land)?;
        Some(self.latest_arrival(attempt, &first.target))
    }

    /// This counts from the start of the watch if that is after the attempt, because the clock can jump at a restart.
    fn latest_arrival(&self, attempt: &Attempt, target: &ObjectRef) -> Time {
        let watches = self.state.ledger.covering(&target.key.kind, Some(&target.key.namespace));
        watches.map(|watch| watch.since).fold(attempt.at, Time::max) + MAX_WRITE_DELAY
    }

    /// The object under the target's name, if it still has the target's uid.
    fn current_version(&self, target: &ObjectRef) -> Option<&Object> {
        self.state.get(&target.key).map(|version| &*version.object).filter(|object| object.uid() == target.uid)
    }

    fn is_deleted(&self, target: &ObjectRef) -> bool {
        self.current_version(target).is_none_or(|object| object.meta().is_ok_and(|meta| meta.is_terminating()))
    }
}

fn is_unanswered(attempt: &Attempt) -> bool {
    attempt.answer.as_ref().is_some_and(|answer| answer.outcome == Outcome::Unknown)
}

fn is_waiting_to_begin(remedy: &Remedy) -> bool {
    !remedy.is_busy() && !remedy.state().is_final()
}
