//! What the daemon that holds the Lease tells the other replicas, so that one of them can go on where it stops.

use serde::{Deserialize, Serialize};

use super::silence::OrderedSilence;
use crate::state::{Dismissal, RecentWrite};
use crate::{Applied, Attempt, CaseId, Id, Name, Pause};

/// The orders in force in one store, and what its guardrails count. [`Ledger::handover`](crate::Ledger::handover)
/// makes one.
///
/// Replicas of different versions exchange these. One with a field that its reader does not know cannot be read, so
/// the reader does not trust what it would understand only in part.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Handover {
    pub(crate) store: String,
    /// Why this is not enough to go on without approval, if it is not.
    pub(crate) doubt: Option<String>,
    pub(crate) pauses: Vec<Pause>,
    pub(crate) silences: Vec<OrderedSilence>,
    pub(crate) dismissals: Vec<(Id, Dismissal)>,
    pub(crate) cases: Vec<HandedCase>,
    pub(crate) writes: Vec<RecentWrite>,
}

impl Handover {
    /// The id of the store that it comes from.
    pub fn store(&self) -> &str {
        &self.store
    }

    /// Why the daemon that takes over must ask for approval all the same, if it must.
    pub fn doubt(&self) -> Option<&str> {
        self.doubt.as_deref()
    }

    /// The part that a standby needs before it takes over. It changes only when a person gives an order.
    pub fn orders_only(self) -> Handover {
        Handover { doubt: None, cases: Vec::new(), writes: Vec::new(), ..self }
    }

    /// Its JSON, in at most `max_bytes`. Whatever has to be left out for that becomes a doubt.
    pub fn to_json(&self, max_bytes: usize) -> String {
        let encode = |handover: &Handover| serde_json::to_string(handover).unwrap_or_default();
        let mut json = encode(self);
        if json.len() <= max_bytes {
            return json;
        }
        // The silences of single findings come last in their list, so they go before the standing ones do.
        let mut less = Handover { doubt: Some("there was too much to hand over".into()), ..self.clone().orders_only() };
        loop {
            json = encode(&less);
            match (less.silences.len(), less.dismissals.len(), less.pauses.len()) {
                _ if json.len() <= max_bytes => return json,
                (0, 0, 0) => return json,
                (0, 0, pauses) => less.pauses.truncate(pauses / 2),
                (0, dismissals, _) => less.dismissals.truncate(dismissals / 2),
                (silences, ..) => less.silences.truncate(silences * 3 / 4),
            }
        }
    }
}

/// What the guardrails know of one rule on one subject. Findings and remedies have other ids in each store.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct HandedCase {
    pub case: CaseId,
    /// The uid of the subject.
    pub uid: Name,
    /// The last patch, and how often it was undone.
    pub applied: Option<Applied>,
    /// The attempts that count against the limit of the open finding, oldest first.
    pub attempts: Vec<Attempt>,
    /// Why a person must approve this case's remedy, if one must.
    pub caution: Option<String>,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_does_not_fit_becomes_a_doubt_and_the_first_silences_stay() {
        let by = json!({"name": "ada", "authenticated": true});
        let silence = |number: u32| json!({"silence": {"name": format!("n{number}")}, "by": by, "shared": true});
        let silences = serde_json::from_value((0..1000).map(silence).collect()).unwrap();
        let whole = Handover { silences, ..Handover::default() };
        let within = |bytes| serde_json::from_str::<Handover>(&whole.to_json(bytes)).unwrap();

        assert_eq!(within(1 << 20), whole);
        let less = within(10_000);
        assert!(less.doubt.is_some() && less.silences.len() > 50 && whole.silences.starts_with(&less.silences));
        assert!(whole.to_json(10_000).len() <= 10_000);
    }
}
