//! Turns a plan into a remedy, once, and withdraws remedies that are no longer wanted.

use super::Step;
use super::evaluate::{Draft, Subject};
use crate::object::compare_versions;
use crate::object::managed_fields::overwriters;
use crate::object::merge_patch::{first_unmet, patched_fields};
use crate::rules::framework::Plan;
use crate::state::Case;
use crate::{Applied, CaseId, CommandState, FindingState, Id, Outcome, Remedy, Span};

/// A change that stood this long before it was undone was not fought over.
const FIGHT_WINDOW: Span = Span::days(1);

/// The id of the remedy that the draft calls for now, and its finding.
pub(super) fn wanted(case: &Case, draft: &Draft) -> Option<(Id, Option<Id>)> {
    let (plan, change) = draft.plan.as_ref()?;
    if plan.is_upkeep {
        return Some((Id::of([draft.subject.reference()?.uid.as_str(), change.as_str()]), None));
    }
    let finding = case.finding.as_ref().filter(|finding| finding.state == FindingState::Open)?;
    Some((Id::of([finding.id.as_str(), change.as_str()]), Some(finding.id.clone())))
}

impl Step<'_> {
    pub(super) fn propose(&mut self, id: &CaseId, case: &mut Case, draft: &Draft) {
        let Some((plan, change)) = &draft.plan else { return };
        let Some(subject) = draft.subject.reference() else { return };
        let applied = case.memory.applied.as_mut().filter(|applied| applied.change == *change);
        let is_undone = applied.is_some_and(|applied| self.notice_undoing(applied, plan));
        let Some((remedy_id, finding)) = wanted(case, draft) else { return };
        if self.index.wait_if_claimed(change, id) {
            return;
        }
        let Some(remedy) = case.remedies.iter_mut().find(|remedy| remedy.id == remedy_id) else {
            return case.remedies.push(Remedy {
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
                evidence: draft.reads.evidence(self.state),
                commands: plan.commands(),
                warnings: plan.warnings.clone(),
                goal: None,
            });
        };
        // A remedy that has begun stays as it was approved.
        if remedy.goal.is_some() {
            return;
        }
        let state = remedy.state();
        // The memory holds only the latest patch. If that is another one, this one was overtaken.
        let is_overtaken = remedy.commands.len() == 1
            && remedy.commands[0].verb == crate::Verb::Patch
            && case.memory.applied.as_ref().is_some_and(|applied| applied.change != *change);
        if state == CommandState::Withdrawn || state == CommandState::Applied && (is_undone || is_overtaken) {
            self.bring_up_to_date(remedy, plan, draft);
            remedy.commands.iter_mut().for_each(|command| command.state = CommandState::Proposed);
        }
        if !remedy.is_busy() && !remedy.state().is_final() {
            remedy.needs_approval = plan.needs_approval;
            remedy.summary.clone_from(&plan.summary);
            remedy.warnings.clone_from(&plan.warnings);
        }
    }

    /// Rests the remedy on the versions that the rule has just read.
    pub(super) fn bring_up_to_date(&self, remedy: &mut Remedy, plan: &Plan, draft: &Draft) {
        remedy.evidence = draft.reads.evidence(self.state);
        for (command, planned) in remedy.commands.iter_mut().zip(plan.commands()) {
            (command.target, command.body) = (planned.target, planned.body);
        }
    }

    /// The rule wants a patch that was applied. If the state has caught up with that patch, someone undid it.
    fn notice_undoing(&self, applied: &mut Applied, plan: &Plan) -> bool {
        if applied.undone_at.is_some() {
            return true;
        }
        let Some(command) = plan.commands().into_iter().next() else { return false };
        let version = &command.target.resource_version;
        if !compare_versions(version, &applied.after).map_or(*version != applied.before, |order| order.is_ge()) {
            return false;
        }
        let target = self.state.get(&command.target.key).and_then(|version| version.object.value().ok());
        let target = target.unwrap_or_default();
        // The rule goes on wanting a patch that the server stored with defaults. No one has undone that.
        if first_unmet(&command.body, &target).is_none() {
            let stored_as = Id::of([patched_fields(&command.body, &target).to_string().as_str()]);
            if *version == applied.after || applied.stored_as.as_ref() == Some(&stored_as) {
                applied.stored_as = Some(stored_as);
                return false;
            }
        }
        if self.now - applied.at > FIGHT_WINDOW {
            (applied.times_undone, applied.undone_by) = (0, Vec::new());
        }
        (applied.undone_at, applied.times_undone) = (Some(self.now), applied.times_undone + 1);
        let writers = overwriters(&command.body, &target);
        if !writers.is_empty() {
            applied.undone_by = writers.into_iter().collect();
        }
        true
    }

    pub(super) fn withdraw(&mut self, id: &CaseId, case: &mut Case, draft: &Draft) {
        let subject = match &draft.subject {
            Subject::Judged(_, subject) => Some(subject),
            Subject::Remedied(_) | Subject::Gone(_) => None,
            Subject::OutOfSight => return,
        };
        let wanted = wanted(case, draft).map(|(remedy, _)| remedy);
        for remedy in case.remedies.iter_mut().filter(|remedy| Some(&remedy.id) != wanted.as_ref()) {
            if remedy.is_busy() || remedy.state().is_final() {
                continue;
            }
            let first = &remedy.commands[0];
            let state = match first.last_outcome() {
                Some(Outcome::Refused | Outcome::Failed) => CommandState::Failed,
                _ if first.attempts.iter().any(|sent| sent.outcome() == Some(Outcome::Applied)) => {
                    CommandState::Applied
                }
                _ => CommandState::Withdrawn,
            };
            remedy.set_rest(CommandState::Withdrawn);
            remedy.commands[0].state = state;
            // The approval lapses; an attempt that it allowed still names it.
            (remedy.hold, remedy.review, remedy.tripped, remedy.reading_since) = (None, None, false, None);
        }

        let finding = case.finding.as_ref().map(|finding| &finding.id);
        let is_over = |remedy: &mut Remedy| match &remedy.finding {
            _ if remedy.is_busy() || remedy.awaits_goal() || remedy.has_just_begun() => false,
            Some(own) => Some(own) != finding,
            None => subject.is_none_or(|subject| subject.uid() != remedy.subject.uid),
        };
        let retired: Vec<Remedy> = case.remedies.extract_if(.., is_over).collect();
        if !retired.is_empty() {
            self.changes_of(id).retired.extend(retired);
        }
    }
}
