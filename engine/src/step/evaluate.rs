//! Runs one rule on one subject.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::Step;
use super::panics::is_disabled;
use crate::reads::News;
use crate::reads::Reads;
use crate::rules::framework::Transition;
use crate::rules::framework::{Context, Fault, Plan, Verdict, join_limited};
use crate::{CaseId, Id, Impact, Memory, Mode, Object, ObjectRef, RuleInfo, Severity, Span, Time};

const GONE_AT: &str = "gone-at";

/// What one evaluation concluded, on its way to becoming decisions.
pub(super) struct Draft {
    pub subject: Subject,
    pub fault: Option<Fault>,
    /// The plan, and the id of its change.
    pub plan: Option<(Plan, Id)>,
    pub mode: Mode,
    pub reads: Reads,
    pub wake: Option<Time>,
    /// What a person must do before a remedy can reach its goal.
    pub escalation: Option<String>,
}

pub(super) enum Subject {
    Judged(&'static RuleInfo, Arc<Object>),
    /// The subject of a remedy that fell short of its goal. The plan is the recovery from that.
    Remedied(ObjectRef),
    /// There is nothing to judge, for this reason.
    Gone(&'static str),
    /// A watch that the rule needs is down, or the rule has panicked, so all that was concluded stays as it is.
    OutOfSight,
}

impl Subject {
    /// What a remedy would be for.
    pub fn reference(&self) -> Option<ObjectRef> {
        match self {
            Subject::Judged(_, object) => Some(object.reference()),
            Subject::Remedied(reference) => Some(reference.clone()),
            Subject::Gone(_) | Subject::OutOfSight => None,
        }
    }
}

impl Draft {
    fn without_verdict(subject: Subject, mode: Mode) -> Draft {
        Draft { subject, fault: None, plan: None, mode, reads: Reads::default(), wake: None, escalation: None }
    }

    pub fn wake_at(&mut self, time: Time) {
        self.wake = Some(self.wake.map_or(time, |earlier| earlier.min(time)));
    }
}

impl Step<'_> {
    pub(super) fn evaluate(&mut self, id: &CaseId) -> Draft {
        let (ledger, changes) = (&self.state.ledger, self.index.take_changes(id));
        let object = self.state.get(&id.subject).map(|version| version.object.clone());
        let settings = &ledger.settings;
        let mode = object.as_ref().map_or(settings.mode_of(&id.rule), |object| settings.mode_for(&id.rule, object));
        let rule = settings.rule_named(&id.rule).filter(|_| mode != Mode::Off);
        let is_subject_kind = |rule: &RuleInfo| rule.subject_kinds().any(|kind| *kind == id.subject.kind);
        let subject = match (rule, object) {
            (None, _) => Subject::Gone("the rule was turned off"),
            (Some(rule), _) if is_disabled(ledger, rule.name) => Subject::OutOfSight,
            (Some(rule), _) if rule.needs.iter().any(|need| ledger.is_stale(need)) => Subject::OutOfSight,
            (Some(rule), _) if rule.is_for_any_kind() && ledger.has_lost_sight_of(&id.subject) => Subject::OutOfSight,
            (Some(rule), _) if rule.program.is_some() && !is_subject_kind(rule) => {
                Subject::Gone("the rule was changed")
            }
            (_, None) => Subject::Gone("the subject was deleted"),
            (Some(rule), Some(object)) if !rule.evaluates_terminating && is_terminating(rule, &object) => {
                Subject::Gone("the subject is being deleted")
            }
            (Some(rule), Some(object)) => return self.judge(id, rule, object, &changes, mode),
        };
        let mut draft = Draft::without_verdict(subject, mode);
        if self.state.get(&id.subject).is_none() {
            draft.wake = self.forget(id, rule.and_then(|rule| rule.keeps_notes_for));
        }
        self.usage.set_verdict(id, false, None);
        draft
    }

    /// Drops the notes on a deleted subject once `patience` has passed. Until then, says when that is.
    fn forget(&mut self, id: &CaseId, patience: Option<Span>) -> Option<Time> {
        let mut memory = self.case(id).memory;
        let until = patience.filter(|_| !memory.notes.is_empty()).map(|patience| {
            let gone_at = memory.notes.entry(GONE_AT.into()).or_insert_with(|| self.now.to_string());
            gone_at.parse().unwrap_or(self.now) + patience
        });
        let until = until.filter(|until| *until > self.now);
        self.set_memory(id, if until.is_some() { memory } else { Memory::default() });
        until
    }

    fn judge(
        &mut self,
        id: &CaseId,
        rule: &'static RuleInfo,
        subject: Arc<Object>,
        changes: &[Transition],
        mode: Mode,
    ) -> Draft {
        let cx = Context::new(self.state, rule, &subject, changes);
        cx.remove_note(GONE_AT);
        // A rule changes nothing but its context, whose notes are dropped here.
        let Ok(verdict) = catch_unwind(AssertUnwindSafe(|| (rule.evaluate)(&cx, &subject))) else {
            let reads = cx.finish().reads;
            self.disable(rule, &subject, &reads);
            return Draft::without_verdict(Subject::OutOfSight, mode);
        };
        let applies = verdict.is_some();
        let Verdict { mut fault, mut plan } = verdict.unwrap_or_default();
        plan = plan.filter(|plan| !plan.targets(cx.state).chain([&*subject]).any(|object| cx.is_paused(object)));
        let crate::rules::framework::ContextOutput { mut reads, notes, wake } = cx.finish();
        if rule.is_for_any_kind() && !applies && notes.is_empty() && wake.is_none() && self.case(id).finding.is_none() {
            // Most objects are of no further interest, and tracking them would make each of their events cost a look.
            reads.queries.clear();
        }

        if reads.unreadable.is_empty() {
            let old = self.state.ledger.cases.get(id).map(|case| &case.memory).filter(|old| old.uid == subject.uid());
            let applied = old.and_then(|old| old.applied.clone());
            let uid = if notes.is_empty() && applied.is_none() { "" } else { subject.uid() };
            self.set_memory(id, Memory { uid: uid.into(), notes, applied });
        } else {
            (fault, plan) = (Some(unreadable(&reads)), None);
        }
        let plan = plan.map(|plan| {
            let change = plan.change_id(rule.name);
            (plan, change)
        });
        let unasked = |plan: &Plan| mode == Mode::Enforce && !plan.needs_approval && plan.impact != Impact::Routine;
        self.usage.set_verdict(id, applies, plan.as_ref().filter(|(plan, _)| unasked(plan)).map(|(_, change)| change));
        self.index.set_reads(id, &reads);
        Draft { subject: Subject::Judged(rule, subject), fault, plan, mode, reads, wake, escalation: None }
    }

    fn set_memory(&mut self, id: &CaseId, memory: Memory) {
        let old = self.state.ledger.cases.get(id).map(|case| &case.memory).filter(|old| !old.is_empty());
        if old.map_or(memory.is_empty(), |old| *old == memory) {
            return;
        }
        let mut case = self.case(id);
        case.memory = memory;
        self.put(id, case);
        // Other subjects of the rule may have read these notes.
        self.index.touch_readers_of(&id.subject, News::NewVersion);
    }
}

/// A rule for any kind judges too many objects to parse each.
fn is_terminating(rule: &RuleInfo, object: &Object) -> bool {
    (!rule.is_for_any_kind() || object.scan().deleted_at.is_some())
        && object.meta().is_ok_and(|meta| meta.is_terminating())
}

/// A rule that could not read all that it asked for proves nothing, and must not pass for healthy.
fn unreadable(reads: &Reads) -> Fault {
    let objects = join_limited(reads.unreadable.iter().map(|(key, error)| format!("{key}: {error}")), "; ");
    let advice = "A field has another type than its API defines. Check that the object was not edited or damaged.";
    Fault { severity: Some(Severity::Info), ..Fault::new("Unreadable", format!("cannot judge it: {objects}"), advice) }
}
