//! Applies to the cases that another replica holds the Lease, and what it has handed over.

use super::decider::Decider;
use crate::rules::general;
use crate::{Handover, Memory, Remedy};

impl Decider<'_> {
    /// An approval lapses, because the holder may reject or send the same change before this daemon takes over again.
    pub fn became_standby(&mut self) {
        let has_not_begun = |remedy: &&Remedy| {
            let is_unsent = !remedy.state().is_final() && !remedy.is_in_flight() && !remedy.locks_its_targets();
            is_unsent && remedy.approval().is_some()
        };
        let approved = Vec::from_iter(self.state.ledger.remedies().filter(has_not_begun).map(|it| it.id.clone()));
        for id in approved {
            self.edit_remedy(&id, |_, _, remedy| remedy.review = None);
        }
        self.mark_remedies_dirty();
    }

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
