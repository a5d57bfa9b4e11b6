//! Filters the inputs that are not events.

use super::Visibility;
use super::ledger::{HIDDEN_LOSS, HIDDEN_WATCH_ERROR};
use crate::{Action, AuditedWrite, Bookmark, CoverageChange, Handover, Notice, ObjectKey, Order, Time};

impl Visibility {
    /// The notices to show in place of one that changes the status of watches. `None` for any other notice.
    pub(super) fn of_watch_notice(&self, notice: &Notice) -> Option<Vec<Notice>> {
        match notice {
            Notice::Started(_) | Notice::Stopped => Some(vec![notice.clone()]),
            Notice::Sight { scope, sight } => {
                let mut sight = sight.clone();
                if let CoverageChange::Forbidden { message } | CoverageChange::Lost { message } = &mut sight {
                    self.generalize(message, HIDDEN_WATCH_ERROR);
                }
                let parts = self.parts_of(scope).into_iter();
                Some(parts.map(|scope| Notice::Sight { scope, sight: sight.clone() }).collect())
            }
            Notice::Bookmark(bookmark) => {
                let parts = self.parts_of(&bookmark.scope).into_iter();
                Some(parts.map(|scope| Notice::Bookmark(Bookmark { scope, ..bookmark.clone() })).collect())
            }
            _ => None,
        }
    }

    pub(super) fn of_notice(&self, mut notice: Notice, time: Time) -> Option<Notice> {
        let is_visible = match &mut notice {
            Notice::ClockOffset { .. } | Notice::Expired(_) => true,
            Notice::Settings(settings) => return Some(Notice::Settings(self.of_settings(settings))),
            Notice::Lease(lease) => return Some(Notice::Lease(self.of_lease(lease.clone()))),
            Notice::Order(order) => return self.of_order(order.clone()).map(Notice::Order),
            Notice::Gap { reason } => {
                self.generalize(reason, "the recording was interrupted");
                true
            }
            Notice::RecordsLost { cause } => {
                self.generalize(cause, HIDDEN_LOSS);
                true
            }
            Notice::Handover { handover, .. } => {
                **handover = self.of_handover(handover);
                true
            }
            Notice::Wrote(write) => self.sees_write(write, time),
            Notice::Audited { write, time } => self.sees_write(write, *time),
            Notice::Lapsed { lease: key, .. } | Notice::Coalesced { object: key, .. } => self.sees(key, time),
            Notice::Authorization(_) | Notice::Continues(_) => self.covers_the_recording,
            _ => false,
        };
        is_visible.then_some(notice)
    }

    /// A review of a remedy and the silence of one finding are seen in that remedy and that finding.
    fn of_order(&self, mut order: Order) -> Option<Order> {
        match &mut order.action {
            _ if self.covers_the_recording => {}
            Action::Pause { .. } | Action::Resume { .. } => {}
            Action::SilenceAll { silence } if self.sees_silence(silence) => {}
            Action::Unsilence { .. } => {
                order.by.name = "someone".into();
                order.reason.clear();
            }
            // Of the two things that a person can accept, only the cause of a loss has been replaced.
            Action::Trust { takeover } if !takeover.starts_with("from store") => *takeover = HIDDEN_LOSS.into(),
            Action::Trust { .. } => {}
            _ => return None,
        }
        Some(order)
    }

    fn of_handover(&self, handover: &Handover) -> Handover {
        let mut visible = handover.clone().orders_only();
        visible.silences.retain(|ordered| self.sees_silence(&ordered.silence));
        visible.dismissals.retain(|_| self.covers_the_recording);
        visible.doubt.clone_from(&handover.doubt);
        visible.doubt.iter_mut().for_each(|doubt| self.generalize(doubt, "the handover was not complete"));
        visible
    }

    fn sees_write(&self, write: &AuditedWrite, time: Time) -> bool {
        let in_namespace = self.namespaces.get(&write.namespace).into_iter().flat_map(|visible| &visible.kinds);
        let mut kinds = self.everywhere.iter().chain(in_namespace).filter(|kind| write.is_to_kind(kind));
        kinds.any(|kind| self.sees(&ObjectKey::new(kind.clone(), &write.namespace, &write.name), time))
    }
}
