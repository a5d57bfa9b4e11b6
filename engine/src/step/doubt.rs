//! Settles writes whose answer never came.

use super::Step;
use super::evaluate::Draft;
use super::guards::lacks_sight;
use crate::object::merge_patch::would_change;
use crate::state::Case;
use crate::{Attempt, CaseId, CommandState, Impact, ObjectRef, Outcome, Query, Remedy, Span, Time, Verb};

/// An API server gives a request up after a minute, and a fresh read can be half a minute old.
const LATEST_LANDING: Span = Span::minutes(2);

impl Step<'_> {
    /// The cluster's state says what became of a write whose answer never came.
    pub(super) fn settle(&mut self, id: &CaseId, case: &mut Case, remedy: &mut Remedy, draft: &mut Draft) {
        let Some(index) = remedy.next() else { return };
        let key = remedy.commands[index].target.key.clone();
        let fresh = match lacks_sight(&self.state.ledger, &id.rule, Impact::Normal) {
            Some(hold) => Err(hold),
            None => self.read_afresh(id, remedy, vec![Query::one(&key)]),
        };
        remedy.hold = fresh.err();
        if remedy.hold.is_some() {
            return;
        }
        draft.reads.queries.insert(Query::one(&key));
        let is_first_of_several = index == 0 && remedy.commands.len() > 1;
        let command = &mut remedy.commands[index];
        let target = self.state.get(&key).map(|version| &version.object);
        let same = target.filter(|object| object.uid() == command.target.uid);
        let took_effect = match command.verb {
            Verb::Create => target.is_some(),
            Verb::Delete => self.is_deleted(&command.target),
            Verb::Patch => same.is_some_and(|object| {
                object.resource_version() != command.target.resource_version
                    && object.value().is_ok_and(|value| !would_change(&command.body, &value))
            }),
        };
        // A target that has changed or gone since may have had the patch in between.
        let is_untouched = same.is_some_and(|object| object.resource_version() == command.target.resource_version);
        let verdict = (took_effect || is_untouched || command.verb != Verb::Patch).then_some(took_effect);
        command.state = match verdict {
            Some(true) => CommandState::Applied,
            Some(false) => CommandState::Failed,
            None => CommandState::Held,
        };
        let can_strand = is_first_of_several && command.verb == Verb::Delete && !took_effect;
        let is_lost = |sent: &&mut Attempt| sent.answer.as_ref().is_some_and(|to| to.outcome == Outcome::Unknown);
        command.attempts.iter_mut().for_each(|sent| sent.may_land = false);
        if let Some(lost) = command.attempts.iter_mut().rfind(is_lost) {
            lost.took_effect = verdict;
            lost.may_land = can_strand && self.now < self.landing_ends(lost, &command.target);
        }
        if let Some(object) = same.filter(|_| took_effect) {
            self.remember_patch(&mut case.memory, remedy, object.resource_version().into());
        }
    }

    /// A first delete that was settled as lost can still land. Without its later steps it would only destroy.
    pub(super) fn notice_late_deletes(&self, case: &mut Case) {
        for remedy in case.remedies.iter_mut().filter(|remedy| !remedy.is_busy() && !remedy.state().is_final()) {
            let [first, _, ..] = remedy.commands.as_mut_slice() else { continue };
            let lost = first.attempts.iter_mut().rfind(|attempt| attempt.may_land);
            if let Some(lost) = lost.filter(|_| self.is_deleted(&first.target)) {
                (lost.took_effect, lost.may_land, first.state) = (Some(true), false, CommandState::Applied);
                (remedy.hold, remedy.reading_since) = (None, None);
            }
        }
    }

    /// When to ask the server about a lost first delete for the last time. Time alone cannot rule it out, since the
    /// watch may be late or down.
    pub(super) fn last_landing(&self, remedy: &Remedy) -> Option<Time> {
        let first = remedy.commands.first().filter(|_| !remedy.is_busy() && !remedy.state().is_final())?;
        first.attempts.iter().rfind(|sent| sent.may_land).map(|lost| self.landing_ends(lost, &first.target))
    }

    /// Counted from the watch's start if that is later, since the clock can jump at a restart.
    fn landing_ends(&self, lost: &Attempt, target: &ObjectRef) -> Time {
        let watches = self.state.ledger.covering(&target.key.kind, Some(&target.key.namespace));
        watches.map(|coverage| coverage.since).fold(lost.at, Time::max) + LATEST_LANDING
    }

    fn is_deleted(&self, target: &ObjectRef) -> bool {
        let same = self.state.get(&target.key).filter(|version| version.object.uid() == target.uid);
        same.is_none_or(|version| version.object.meta().is_ok_and(|meta| meta.is_terminating()))
    }
}
