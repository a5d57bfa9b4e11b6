//! Disables a rule that panics, until the next start or change of settings. The other rules go on.

#[cfg(test)]
pub(crate) mod tests;

use super::decider::Decider;
use super::findings::new_finding;
use crate::guardrails::disabled::{RULE_KIND, panic_case};
use crate::reads::Reads;
use crate::{CaseId, Finding, FindingState, Id, Name, Object, ObjectRef, RuleInfo, Severity};

impl Decider<'_> {
    /// Opens the finding that disables the rule. It leaves out the panic's own message, which can differ between
    /// compilers and would make `verify` fail.
    pub fn disable_rule(&mut self, rule: &RuleInfo, subject: &Object, reads: &Reads) {
        let id = panic_case(rule.name);
        let rule_as_subject = ObjectRef {
            key: id.subject.clone(),
            api_version: RULE_KIND.api_version("v1"),
            uid: Name::default(),
            resource_version: Name::default(),
        };
        let mut case = self.load_case(&id);
        case.finding = Some(Box::new(Finding {
            id: Id::of([rule.name, &id.subject.to_string(), &self.now.to_string()]),
            state: FindingState::Open,
            severity: Severity::Critical,
            reason: "RulePanicked".into(),
            message: format!("the rule panicked on {}, so it is disabled: it finds and sends nothing", subject.key()),
            advice: "This is a bug in driftlog; the panic's own message went to stderr. \
                     A restart or a change of configuration tries the rule again."
                .into(),
            opened_at: Some(self.now),
            evidence: reads.evidence(self.state),
            ..new_finding(&id, rule_as_subject, self.now)
        }));
        self.save_case(&id, case);

        // This discards what the rule has concluded about other subjects in this batch.
        self.scheduler.mark_rule_dirty(self.state, rule);
    }

    /// Resolves the finding of every disabled rule, which lets it run again.
    pub fn enable_rules(&mut self) {
        let ids = self.state.ledger.cases.keys().filter(|id| id.subject.kind == RULE_KIND);
        for id in ids.cloned().collect::<Vec<CaseId>>() {
            let mut case = self.load_case(&id);
            self.end_finding(&id, &mut case, "the rule is tried again", None);
            self.save_case(&id, case);
        }
    }
}
