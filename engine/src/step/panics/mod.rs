//! A rule that panics is disabled until the next start or change of settings.
//!
//! The finding that says so is all the state there is, so a checkpoint and a replay need nothing more. Its subject is
//! the rule itself, which leaves the rule's own findings, and the attempts that they count, as they were.

#[cfg(test)]
pub(crate) mod tests;

use super::Step;
use crate::reads::Reads;
use crate::{CaseId, Finding, FindingState, Id, Kind, Ledger, Object, ObjectKey, ObjectRef, RuleInfo, Severity};

const RULE: Kind = Kind::fixed("driftlog", "Rule");

fn case_of(rule: &str) -> CaseId {
    CaseId::new(rule, &ObjectKey::new(RULE, "", rule))
}

pub(super) fn is_disabled(ledger: &Ledger, rule: &str) -> bool {
    ledger.cases.contains_key(&case_of(rule))
}

impl Step<'_> {
    /// The panic's own words are left out: they can differ between compilers, and `verify` compares messages.
    pub(super) fn disable(&mut self, rule: &RuleInfo, subject: &Object, reads: &Reads) {
        let (id, now) = (case_of(rule.name), self.now);
        let mut case = self.case(&id);
        case.finding = Some(Finding {
            id: Id::of([rule.name, &id.subject.to_string(), &now.to_string()]),
            rule: id.rule.clone(),
            subject: ObjectRef {
                key: id.subject.clone(),
                api_version: RULE.api_version("v1"),
                uid: Default::default(),
                resource_version: Default::default(),
            },
            state: FindingState::Open,
            severity: Severity::Critical,
            reason: "RulePanicked".into(),
            message: format!("the rule panicked on {}, so it is disabled: it finds and sends nothing", subject.key()),
            advice: "This is a bug in driftlog; the panic's own message went to stderr. \
                     A restart or a change of configuration tries the rule again."
                .into(),
            since: now,
            first_seen: now,
            opened_at: Some(now),
            resolved_at: None,
            resolution: None,
            escalation: None,
            silence: None,
            evidence: reads.evidence(self.state),
        });
        self.put(&id, case);
        // What the rule has concluded about other subjects in this step must not be acted on.
        self.index.touch_rule(self.state, rule);
    }

    pub(super) fn enable_rules(&mut self) {
        let disabled = self.state.ledger.cases.keys().filter(|id| id.subject.kind == RULE);
        for id in disabled.cloned().collect::<Vec<_>>() {
            let mut case = self.case(&id);
            self.end_finding(&id, &mut case, "the rule is tried again", None);
            self.put(&id, case);
        }
    }
}
