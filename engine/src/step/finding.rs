//! A finding's life: pending, open, resolved.

use std::sync::Arc;

use super::Step;
use super::evaluate::{Draft, Subject};
use crate::rules::framework::Fault;
use crate::state::Case;
use crate::{CaseId, Decision, Evidence, Finding, FindingState, Id, ObjectRef, Severity, Time};

impl Step<'_> {
    pub(super) fn update_finding(&mut self, id: &CaseId, case: &mut Case, draft: &mut Draft) {
        let (rule, subject) = match &draft.subject {
            Subject::Judged(rule, subject) => (*rule, subject.clone()),
            Subject::Gone(why) => return self.end_finding(id, case, why, None),
            Subject::Remedied(_) | Subject::OutOfSight => return,
        };
        if case.finding.as_ref().is_some_and(|finding| finding.subject.uid != subject.uid()) {
            self.end_finding(id, case, "the subject was replaced", None);
        }
        let Some(fault) = draft.fault.take() else {
            let evidence = case.finding.is_some().then(|| draft.reads.evidence(self.state));
            return self.end_finding(id, case, "the fault cleared", evidence);
        };

        let now = self.now;
        let severity = fault.severity.unwrap_or(rule.severity);
        let finding = case.finding.get_or_insert_with(|| pending(id, subject.reference(), now));
        let mut changed = restate(finding, &fault, severity);

        if finding.state == FindingState::Pending {
            let grace = self.state.ledger.settings.grace_of(rule);
            // Earlier than now only if no timer could fire: the daemon or a watch was down.
            let opened_at = (finding.since + grace).min(now);
            finding.since = finding.since.min(fault.since.unwrap_or(now));
            let due = finding.since + fault.grace.unwrap_or(grace);
            if due <= now {
                let opened_at = opened_at.max(finding.first_seen);
                (finding.state, finding.opened_at, changed) = (FindingState::Open, Some(opened_at), true);
            } else {
                draft.wake_at(due);
            }
        }
        if changed {
            (finding.subject, finding.evidence) = (subject.reference(), draft.reads.evidence(self.state));
        }
    }

    /// Makes the case's finding an open and critical one about a remedy that fell short.
    pub(super) fn escalate_finding(
        &self,
        id: &CaseId,
        case: &mut Case,
        subject: &ObjectRef,
        fault: &Fault,
        draft: &Draft,
    ) {
        let finding = case.finding.get_or_insert_with(|| pending(id, subject.clone(), self.now));
        if finding.reason != fault.reason {
            // Whoever silenced the fault did not know of this.
            finding.silence = None;
        }
        if restate(finding, fault, Severity::Critical) {
            finding.evidence = draft.reads.evidence(self.state);
        }
        finding.state = FindingState::Open;
        finding.opened_at.get_or_insert(self.now);
    }

    pub(super) fn end_finding(&mut self, id: &CaseId, case: &mut Case, why: &str, evidence: Option<Arc<Evidence>>) {
        let Some(finding) = case.finding.take() else { return };
        let decision = if finding.state == FindingState::Pending {
            Decision::Dropped { case: id.clone(), finding: finding.id }
        } else {
            Decision::Finding(Box::new(Finding {
                state: FindingState::Resolved,
                resolved_at: Some(self.now),
                resolution: Some(why.into()),
                escalation: None,
                evidence: evidence.unwrap_or(finding.evidence),
                ..finding
            }))
        };
        self.changes_of(id).ended.push(decision);
    }
}

/// A finding that says nothing yet.
fn pending(id: &CaseId, subject: ObjectRef, now: Time) -> Finding {
    Finding {
        id: Id::of([id.rule.as_str(), &id.subject.to_string(), &subject.uid, &now.to_string()]),
        rule: id.rule.clone(),
        subject,
        state: FindingState::Pending,
        severity: Severity::Info,
        reason: Default::default(),
        message: String::new(),
        advice: String::new(),
        since: now,
        first_seen: now,
        opened_at: None,
        resolved_at: None,
        resolution: None,
        escalation: None,
        silence: None,
        evidence: Arc::default(),
    }
}

/// Gives the finding the fault's words. Returns whether they are new.
fn restate(finding: &mut Finding, fault: &Fault, severity: Severity) -> bool {
    let is_new = (finding.severity, &finding.reason, &finding.message, &finding.advice)
        != (severity, &fault.reason, &fault.message, &fault.advice);
    finding.severity = severity;
    finding.reason.clone_from(&fault.reason);
    finding.message.clone_from(&fault.message);
    finding.advice.clone_from(&fault.advice);
    is_new
}
