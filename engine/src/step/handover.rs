//! Applies to the cases what the holder of the Lease has handed over.

use super::decider::Decider;
use crate::rules::general;
use crate::{Handover, Memory};

impl Decider<'_> {
    /// The ledger has the orders, the attempts and the recent writes already.
    pub fn handle_handover(&mut self, handover: &Handover) {
        for handed in &handover.cases {
            let Some(applied) = &handed.applied else { continue };
            let mut case = self.load_case(&handed.case);
            let subject = self.state.get(&handed.case.subject);
            if subject.is_some_and(|subject| subject.object.uid() != handed.uid) {
                continue;
            }
            if case.memory.uid != handed.uid {
                case.memory = Memory { uid: handed.uid.clone(), ..Memory::default() };
            }
            case.memory.applied = Some(applied.clone());
            self.save_case(&handed.case, case);
            self.scheduler.mark_dirty(&handed.case);
        }
        self.counters.recount_writes(&self.state.ledger);

        self.mark_dirty_where(|case| case.finding.is_some() || !case.remedies.is_empty());
        general::RULES.iter().for_each(|rule| self.scheduler.mark_rule_dirty(self.state, rule));
    }
}
