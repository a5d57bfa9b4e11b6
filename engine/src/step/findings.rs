//! The life cycle of a finding: pending during its grace period, then open, then resolved.

use std::sync::Arc;

use super::decider::Decider;
use super::evaluate::{Evaluation, Subject};
use super::{REMEDY_UNFINISHED, resolutions};
use crate::rules::framework::Fault;
use crate::state::Case;
use crate::{CaseId, Decision, Evidence, Finding, FindingState, Id, ObjectRef, Severity, Time};

impl Decider<'_> {
    /// Begins, changes, opens or ends the case's finding, according to the rule's verdict.
    pub fn update_finding(&mut self, id: &CaseId, case: &mut Case, evaluation: &mut Evaluation) {
        let (rule, subject) = match &evaluation.subject {
            Subject::Evaluated(rule, subject) => (*rule, subject.clone()),
            Subject::Gone(why) => return self.end_finding(id, case, why, None),
            Subject::Recovering(_) | Subject::Suspended => return,
        };
        if case.finding.as_ref().is_some_and(|finding| finding.subject.uid != subject.uid()) {
            self.end_finding(id, case, resolutions::REPLACED, None);
        }
        let Some(fault) = evaluation.fault.take() else {
            if let Some(finding) = &case.finding {
                let mut evidence = evaluation.reads.evidence(self.state);
                // The rule has dropped its notes by now, and `explain` must still say what the finding rested on.
                Arc::make_mut(&mut evidence).history.clone_from(&finding.evidence.history);
                self.end_finding(id, case, resolutions::CLEARED, Some(evidence));
            }
            return;
        };

        let now = self.now;
        let finding = case.finding.get_or_insert_with(|| new_finding(id, subject.reference(), now).into());
        let configured = self.state.ledger.settings.rule(rule.name).severity;
        let mut has_changed = describe_fault(finding, &fault, configured.or(fault.severity).unwrap_or(rule.severity));

        if finding.state == FindingState::Pending {
            let grace = self.state.ledger.settings.grace_of(rule);
            // This is before now only if the timer could not fire, because the daemon or a watch was down.
            let opened_at = (finding.since + grace).min(now).max(finding.first_seen);
            finding.since = finding.since.min(fault.since.unwrap_or(now));
            let due = finding.since + fault.grace.unwrap_or(grace);
            if due <= now {
                finding.state = FindingState::Open;
                finding.opened_at = Some(opened_at);
                has_changed = true;
            } else {
                evaluation.wake_at(due);
            }
        }

        if has_changed {
            finding.subject = subject.reference();
            finding.evidence = evaluation.reads.evidence(self.state);
        }
    }

    /// Makes the case's finding an open and critical one, for a remedy that has not reached its goal.
    pub fn escalate_finding(
        &self,
        id: &CaseId,
        case: &mut Case,
        subject: &ObjectRef,
        fault: &Fault,
        evaluation: &Evaluation,
    ) {
        let finding = case.finding.get_or_insert_with(|| new_finding(id, subject.clone(), self.now).into());
        if finding.reason != fault.reason {
            // Whoever silenced the original fault did not know of this one.
            finding.silence = None;
        }
        if describe_fault(finding, fault, Severity::Critical) {
            finding.evidence = evaluation.reads.evidence(self.state);
        }
        finding.state = FindingState::Open;
        finding.opened_at.get_or_insert(self.now);
    }

    /// Resolves the case's finding, or drops it if it never opened. Without new `evidence` it keeps what it has.
    pub fn end_finding(&mut self, id: &CaseId, case: &mut Case, why: &str, evidence: Option<Arc<Evidence>>) {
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
                ..*finding
            }))
        };
        self.track_changes(id).ended_findings.push(decision);
    }

    /// Removes a silence that has ended, applies the standing silences, and sets a timer for the end of the one in
    /// force.
    pub fn update_silence(&self, case: &mut Case, evaluation: &mut Evaluation) {
        let Some(finding) = &mut case.finding else { return };
        let ledger = &self.state.ledger;
        finding
            .silence
            .take_if(|silence| silence.standing.is_some() || ledger.recorded_time(silence.until) <= self.now);
        // Whoever silenced a kind of fault did not mean a remedy that driftlog has left half done.
        if finding.silence.is_none() && finding.reason != REMEDY_UNFINISHED {
            let subject = self.state.get(&finding.subject.key).map(|version| &*version.object);
            finding.silence = ledger.standing_silence_of(finding, subject);
        }
        if let Some(silence) = finding.silence.as_ref().filter(|silence| silence.until < Time::MAX) {
            evaluation.wake_at(ledger.recorded_time(silence.until));
        }
    }
}

/// A pending finding with no reason or message yet.
pub(super) fn new_finding(id: &CaseId, subject: ObjectRef, now: Time) -> Finding {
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

/// Copies the fault's texts and the severity into the finding. Returns whether that changed it.
fn describe_fault(finding: &mut Finding, fault: &Fault, severity: Severity) -> bool {
    let is_same = finding.severity == severity
        && finding.reason == fault.reason
        && finding.message == fault.message
        && finding.advice == fault.advice;
    finding.severity = severity;
    finding.reason.clone_from(&fault.reason);
    finding.message.clone_from(&fault.message);
    finding.advice.clone_from(&fault.advice);
    !is_same
}
