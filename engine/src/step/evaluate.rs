//! Runs one rule on one subject.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::Step;
use super::panics::is_disabled;
use crate::reader::Reads;
use crate::rule::{Context, Fault, Plan, Verdict, listing};
use crate::{CaseId, Id, Impact, Memory, Mode, Object, RuleInfo, Severity, Time, rule_named};

/// What one evaluation concluded, on its way to becoming decisions.
pub(super) struct Draft {
    pub subject: Subject,
    pub fault: Option<Fault>,
    /// The plan, and the id of its change.
    pub plan: Option<(Plan, Id)>,
    pub mode: Mode,
    pub reads: Reads,
    pub wake: Option<Time>,
}

pub(super) enum Subject {
    Judged(&'static RuleInfo, Arc<Object>),
    /// There is nothing to judge, for this reason.
    Gone(&'static str),
    /// A watch that the rule needs is down, or the rule has panicked, so all that was concluded stays as it is.
    OutOfSight,
}

impl Draft {
    fn without_verdict(subject: Subject, mode: Mode) -> Draft {
        Draft { subject, fault: None, plan: None, mode, reads: Reads::default(), wake: None }
    }

    pub fn wake_at(&mut self, time: Time) {
        self.wake = Some(self.wake.map_or(time, |earlier| earlier.min(time)));
    }
}

impl Step<'_> {
    pub(super) fn evaluate(&mut self, id: &CaseId) -> Draft {
        let ledger = &self.state.ledger;
        let object = self.state.get(&id.subject).map(|version| version.object.clone());
        let settings = &ledger.settings;
        let mode = object.as_ref().map_or(settings.mode_of(&id.rule), |object| settings.mode_for(&id.rule, object));
        let subject = match (rule_named(&id.rule).filter(|_| mode != Mode::Off), object) {
            (None, _) => Subject::Gone("the rule was turned off"),
            (Some(rule), _) if is_disabled(ledger, rule.name) => Subject::OutOfSight,
            (Some(rule), _) if rule.needs.iter().any(|need| ledger.is_stale(need)) => Subject::OutOfSight,
            (_, None) => Subject::Gone("the subject was deleted"),
            (_, Some(object)) if object.meta().is_ok_and(|meta| meta.is_terminating()) => {
                Subject::Gone("the subject is being deleted")
            }
            (Some(rule), Some(object)) => return self.judge(id, rule, object, mode),
        };
        if self.state.get(&id.subject).is_none() {
            self.set_memory(id, Memory::default());
        }
        self.index.count(id, false, None);
        Draft::without_verdict(subject, mode)
    }

    fn judge(&mut self, id: &CaseId, rule: &'static RuleInfo, subject: Arc<Object>, mode: Mode) -> Draft {
        let cx = Context::new(self.state, rule, &subject);
        // A rule changes nothing but its context, whose notes are dropped here.
        let Ok(verdict) = catch_unwind(AssertUnwindSafe(|| (rule.evaluate)(&cx, &subject))) else {
            let (reads, ..) = cx.finish();
            self.disable(rule, &subject, &reads);
            return Draft::without_verdict(Subject::OutOfSight, mode);
        };
        let applies = verdict.is_some();
        let Verdict { mut fault, mut plan } = verdict.unwrap_or_default();
        plan = plan.filter(|plan| {
            let targets = plan.steps.iter().filter_map(|step| cx.state.get(&step.target.key));
            !targets.map(|version| &*version.object).chain([&*subject]).any(|object| cx.is_hands_off(object))
        });
        let (reads, notes, wake) = cx.finish();

        if reads.unreadable.is_empty() {
            let old = self.state.ledger.cases.get(id).map(|case| &case.memory).filter(|old| old.uid == subject.uid());
            let applied = old.and_then(|old| old.applied.clone());
            self.set_memory(id, Memory { uid: subject.uid().into(), notes, applied });
        } else {
            (fault, plan) = (Some(unreadable(&reads)), None);
        }
        let plan = plan.map(|plan| {
            let change = plan.change(rule.name);
            (plan, change)
        });
        let unasked = |plan: &Plan| mode == Mode::Enforce && !plan.needs_approval && plan.impact != Impact::Routine;
        self.index.count(id, applies, plan.as_ref().filter(|(plan, _)| unasked(plan)).map(|(_, change)| change));
        self.index.set_queries(id, &reads.queries);
        Draft { subject: Subject::Judged(rule, subject), fault, plan, mode, reads, wake }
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
        self.index.touch_readers_of(&id.subject);
    }
}

/// A rule that could not read all that it asked for proves nothing, and must not pass for healthy.
fn unreadable(reads: &Reads) -> Fault {
    let objects = listing(reads.unreadable.iter().map(|(key, error)| format!("{key}: {error}")), "; ");
    let advice = "A field has another type than its API defines. Check that the object was not edited or damaged.";
    Fault { severity: Some(Severity::Info), ..Fault::new("Unreadable", format!("cannot judge it: {objects}"), advice) }
}
