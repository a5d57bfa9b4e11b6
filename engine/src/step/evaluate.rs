//! Runs one rule on one subject, and saves the notes that the rule keeps.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::decider::Decider;
use super::resolutions;
use crate::guardrails::disabled::is_disabled;
use crate::reads::Reads;
use crate::rules::framework::{Context, ContextOutput, Fault, Plan, Signals, Verdict, join_limited};
use crate::{CaseId, Id, Impact, Memory, Mode, Object, ObjectRef, RuleInfo, Span, Time};

/// The note that says when a subject was deleted, if its other notes are kept beyond that.
const DELETED_AT_NOTE: &str = "gone-at";

/// The result of evaluating a case. The later stages add to it and turn it into decisions.
pub(super) struct Evaluation {
    pub subject: Subject,
    pub fault: Option<Fault>,
    pub proposal: Option<Proposal>,
    /// The rule's mode for this subject.
    pub mode: Mode,
    /// What the case depends on, which is also its evidence.
    pub reads: Reads,
    /// When to evaluate the case again, even if nothing changes.
    pub wake: Option<Time>,
    /// What a person must do before a remedy can reach its goal.
    pub escalation: Option<String>,
}

pub(super) enum Subject {
    /// The rule has run on this object.
    Evaluated(&'static RuleInfo, Arc<Object>),
    /// This is the subject of a remedy whose goal is overdue, and the proposal is the recovery from that.
    Recovering(ObjectRef),
    /// There is nothing to evaluate. The text says why, and becomes the finding's resolution.
    Gone(&'static str),
    /// The rule cannot run, because a watch that it needs is down or it has panicked. The case stays as it is.
    Suspended,
}

/// A rule's plan, with the id of the change that it makes.
pub(super) struct Proposal {
    pub plan: Plan,
    pub change: Id,
}

impl Subject {
    pub fn was_evaluated(&self) -> bool {
        matches!(self, Subject::Evaluated(..))
    }

    pub fn is_gone(&self) -> bool {
        matches!(self, Subject::Gone(_))
    }

    /// The subject of the remedy that would be proposed.
    pub fn reference(&self) -> Option<ObjectRef> {
        match self {
            Subject::Evaluated(_, object) => Some(object.reference()),
            Subject::Recovering(reference) => Some(reference.clone()),
            Subject::Gone(_) | Subject::Suspended => None,
        }
    }
}

impl Proposal {
    pub fn new(rule: &RuleInfo, plan: Plan) -> Proposal {
        Proposal { change: plan.change_id(rule.name), plan }
    }

    /// The breaker counts the changes that would be made with no person asked, except for routine ones.
    fn counts_for_breaker(&self, mode: Mode) -> bool {
        mode == Mode::Enforce && !self.plan.needs_approval && self.plan.impact != Impact::Routine
    }
}

impl Evaluation {
    fn without_verdict(subject: Subject, mode: Mode) -> Evaluation {
        Evaluation { subject, fault: None, proposal: None, mode, reads: Reads::default(), wake: None, escalation: None }
    }

    /// Has the case evaluated again at `time` or earlier.
    pub fn wake_at(&mut self, time: Time) {
        self.wake = Some(self.wake.map_or(time, |earlier| earlier.min(time)));
    }
}

impl Decider<'_> {
    pub fn evaluate(&mut self, id: &CaseId) -> Evaluation {
        let signals = self.scheduler.take_signals(id);
        let settings = &self.state.ledger.settings;
        let object = self.state.get(&id.subject).map(|version| version.object.clone());
        let is_deleted = object.is_none();
        let mode = match &object {
            Some(object) => settings.mode_for(&id.rule, object),
            None => settings.mode_of(&id.rule),
        };
        let rule = settings.rule_named(&id.rule).filter(|_| mode != Mode::Off);

        let subject = self.classify_subject(id, rule, object);
        if let Subject::Evaluated(rule, object) = subject {
            return self.run_rule(id, rule, object, &signals, mode);
        }

        let mut evaluation = Evaluation::without_verdict(subject, mode);
        if is_deleted {
            evaluation.wake = self.expire_notes(id, rule.and_then(|rule| rule.keeps_notes_for));
        }
        self.counters.breaker.set_verdict(id, false, None);
        evaluation
    }

    /// Decides whether the rule is to run on the subject, and if not, why.
    fn classify_subject(&self, id: &CaseId, rule: Option<&'static RuleInfo>, object: Option<Arc<Object>>) -> Subject {
        let ledger = &self.state.ledger;
        let Some(rule) = rule else { return Subject::Gone("the rule was turned off") };
        let is_suspended = is_disabled(ledger, rule.name)
            || rule.needs.iter().any(|need| ledger.is_stale(need))
            || rule.is_for_any_kind() && ledger.is_watch_down_for(&id.subject);
        if is_suspended {
            return Subject::Suspended;
        }
        // A custom rule can be edited to have subjects of another kind.
        if rule.program.is_some_and(|program| !program.has_subjects_of(&id.subject.kind)) {
            return Subject::Gone("the rule was changed");
        }
        let Some(object) = object else { return Subject::Gone(resolutions::DELETED) };
        if !rule.evaluates_terminating && is_terminating(&object) {
            return Subject::Gone(resolutions::BEING_DELETED);
        }
        Subject::Evaluated(rule, object)
    }

    fn run_rule(
        &mut self,
        id: &CaseId,
        rule: &'static RuleInfo,
        subject: Arc<Object>,
        signals: &Signals,
        mode: Mode,
    ) -> Evaluation {
        let cx = Context::new(self.state, rule, &subject, signals, &self.overlaps.backlogs, &self.parsed);
        cx.remove_note(DELETED_AT_NOTE);
        // Catching a panic is safe because a rule can change nothing but its context, whose notes are then dropped.
        let Ok(verdict) = catch_unwind(AssertUnwindSafe(|| (rule.evaluate)(&cx, &subject))) else {
            let reads = cx.finish().reads;
            self.disable_rule(rule, &subject, &reads);
            return Evaluation::without_verdict(Subject::Suspended, mode);
        };
        let applies = verdict.is_some();
        let Verdict { mut fault, mut plan } = verdict.unwrap_or_default();
        plan = plan.filter(|plan| !plan.targets(cx.state).chain([&*subject]).any(|object| cx.is_paused(object)));
        let ContextOutput { mut reads, notes, lessons, wake } = cx.finish();

        // An object outside the recorded namespaces looks absent. No write may rest on that, and a fault stands only
        // if the rule has asked whether that kind was listed, and so knew that it was not.
        let outside = reads.queries.iter().filter(|query| self.state.ledger.is_outside_namespaces(query));
        let unseen_kinds = Vec::from_iter(outside.map(|query| query.kind.clone()));
        plan = plan.filter(|_| unseen_kinds.is_empty());
        fault = fault.filter(|_| unseen_kinds.iter().all(|kind| reads.lacking.contains(kind)));
        reads.lacking.extend(unseen_kinds);

        let case = self.state.ledger.cases.get(id);
        let has_finding = case.is_some_and(|case| case.finding.is_some());
        if rule.is_for_any_kind() && !applies && notes.is_empty() && wake.is_none() && !has_finding {
            // The prefilter will pick this object again if it needs to. Tracking it would evaluate it on every event.
            reads.queries.clear();
        }

        self.scheduler.set_reads(id, &reads);
        if reads.unreadable.is_empty() {
            let old = case.map(|case| &case.memory).filter(|old| old.uid == subject.uid());
            let applied = old.and_then(|old| old.applied.clone());
            self.save_memory(id, Memory { uid: subject.uid().into(), notes, applied });
            lessons.iter().for_each(|lesson| self.state.ledger.expectations.learn(lesson, self.now));
            self.lessons.extend(lessons);
        } else {
            fault = Some(unreadable_fault(&reads));
            plan = None;
        }

        let proposal = plan.map(|plan| Proposal::new(rule, plan));
        let counted = proposal.as_ref().filter(|proposal| proposal.counts_for_breaker(mode));
        self.counters.breaker.set_verdict(id, applies, counted.map(|proposal| &proposal.change));
        Evaluation { subject: Subject::Evaluated(rule, subject), fault, proposal, mode, reads, wake, escalation: None }
    }

    /// Drops the notes on a deleted subject once `keep_for` has passed. Until then, it returns when that will be.
    fn expire_notes(&mut self, id: &CaseId, keep_for: Option<Span>) -> Option<Time> {
        let mut memory = self.load_case(id).memory;
        if let Some(keep_for) = keep_for
            && !memory.notes.is_empty()
        {
            let deleted_at = memory.notes.entry(DELETED_AT_NOTE.into()).or_insert_with(|| self.now.to_string());
            let expires_at = deleted_at.parse().unwrap_or(self.now) + keep_for;
            if self.now < expires_at {
                self.save_memory(id, memory);
                return Some(expires_at);
            }
        }
        self.save_memory(id, Memory::default());
        None
    }

    fn save_memory(&mut self, id: &CaseId, memory: Memory) {
        let old = self.state.ledger.cases.get(id).map(|case| &case.memory).filter(|old| !old.is_empty());
        if old.map_or(memory.is_empty(), |old| *old == memory) {
            return;
        }
        let mut case = self.load_case(id);
        case.memory = memory;
        self.save_case(id, case);
        self.scheduler.notes_changed(id);
    }
}

fn is_terminating(object: &Object) -> bool {
    // Parsed metadata stays in memory with its object, so it is parsed only if the scan has found a deletion.
    object.scan().deleted_at.is_some() && object.meta().is_ok_and(|meta| meta.is_terminating())
}

/// A rule that could not parse an object which it read has proved nothing, so its subject must not pass as healthy.
fn unreadable_fault(reads: &Reads) -> Fault {
    let objects = join_limited(reads.unreadable.iter().map(|(key, error)| format!("{key}: {error}")), "; ");
    let advice = "A field has another type than its API defines. Check that the object was not edited or damaged.";
    Fault::new("Unreadable", format!("cannot judge it: {objects}"), advice).informational()
}
