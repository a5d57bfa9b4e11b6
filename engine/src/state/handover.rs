//! Makes the [`Handover`] that this store gives the other replicas, and takes in the one that it gets from them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Case, RECENT_WRITES};
use crate::record::handover::HandedCase;
use crate::record::silence::OrderedSilence;
use crate::{
    Answer, Attempt, CaseId, CommandState, Handover, Ledger, Outcome, Pause, Remedy, Span, StandingSilence, Time,
};

/// A daemon that has only just started may see a fault this long after it has taken over. It is the same fault still.
const SAME_FAULT_WITHIN: Span = Span::minutes(10);

/// The cases of the daemon from which this one last took the Lease over.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Inheritance {
    at: Time,
    #[serde(with = "super::ledger::pairs")]
    cases: BTreeMap<CaseId, HandedCase>,
}

impl Ledger {
    /// What another replica needs in order to take over from this store, whose id is `store`.
    pub fn handover(&self, store: &str) -> Handover {
        let now = self.time_of_day(self.time);
        let inherited = self.inheritance.iter().flat_map(|inheritance| inheritance.cases.keys());
        let ids = BTreeSet::from_iter(self.cases.keys().chain(inherited));
        let dismissals = self.expectations.iter().filter_map(|(topic, it)| Some((topic.id(), it.dismissal.clone()?)));
        Handover {
            store: store.into(),
            doubt: self.doubt(),
            pauses: self.pauses(now).cloned().collect(),
            silences: self.silences_to_hand_over(now),
            dismissals: dismissals.collect(),
            cases: ids.into_iter().filter_map(|id| self.case_to_hand_over(id)).collect(),
            writes: self.writes.iter().filter(|write| self.time - write.at < RECENT_WRITES).cloned().collect(),
        }
    }

    fn doubt(&self) -> Option<String> {
        if self.untrusted_takeover().or(self.untrusted_loss()).is_some() {
            return Some("the last holder was waiting for `driftlog resume --enforce` itself".into());
        }
        let half_done = self.remedies().find(|remedy| remedy.locks_its_targets())?;
        Some(format!("the last holder was in the middle of command {}: {}", half_done.id, half_done.summary))
    }

    /// The id of a finding means nothing in another store, so its silence goes as one of its rule and subject.
    fn silences_to_hand_over(&self, now: Time) -> Vec<OrderedSilence> {
        let of_findings = self.findings().filter_map(|finding| {
            let own = finding.silence.as_ref().filter(|silence| silence.standing.is_none())?;
            let silence = StandingSilence::of_subject(&finding.rule, &finding.subject.key, own);
            Some(OrderedSilence { silence, by: own.by.clone(), shared: true })
        });
        self.silences.iter().cloned().chain(of_findings).filter(|ordered| now < ordered.silence.end()).collect()
    }

    fn case_to_hand_over(&self, id: &CaseId) -> Option<HandedCase> {
        let empty = Case::default();
        let case = self.cases.get(id).unwrap_or(&empty);
        let began = case.finding.as_ref().map_or(self.time, |finding| finding.first_seen);
        let inherited = self.inherited_since(id, began);
        let approved_at = case.remedies.iter().filter_map(Remedy::approval).map(|review| review.at).max();

        let finding = case.finding.as_ref().map(|finding| &finding.id);
        let of_finding = case.remedies.iter().filter(|remedy| finding.is_some() && remedy.finding.as_ref() == finding);
        let own = of_finding.flat_map(|remedy| &remedy.commands[0].attempts);
        let all = inherited.into_iter().flat_map(|inherited| &inherited.attempts).chain(own);
        let counts =
            |attempt: &&Attempt| attempt.outcome() != Some(Outcome::Conflict) && Some(attempt.at) >= approved_at;
        let mut attempts = Vec::from_iter(all.filter(counts).map(without_texts));
        attempts.sort_by_key(|attempt| attempt.at);

        let old_caution = inherited.filter(|_| approved_at.is_none()).and_then(|inherited| inherited.caution.clone());
        let caution = case.remedies.iter().find_map(caution_about).or(old_caution);
        let applied = case.memory.applied.clone();
        let is_empty = applied.is_none() && attempts.is_empty() && caution.is_none();
        (!is_empty).then(|| HandedCase { case: id.clone(), uid: case.memory.uid.clone(), applied, attempts, caution })
    }

    /// What the last holder of the Lease knew of the fault that this remedy is for.
    pub(crate) fn inherited(&self, id: &CaseId, case: &Case, remedy: &Remedy) -> Option<&HandedCase> {
        let finding = case.finding.as_ref().filter(|_| remedy.finding.is_some());
        self.inherited_since(id, finding.map_or(remedy.decided_at, |finding| finding.first_seen))
    }

    fn inherited_since(&self, id: &CaseId, began: Time) -> Option<&HandedCase> {
        self.inheritance.as_ref().filter(|inheritance| began <= inheritance.at + SAME_FAULT_WITHIN)?.cases.get(id)
    }

    /// Whether the other replicas learn of the orders that this store records.
    pub(super) fn shares_orders(&self) -> bool {
        self.lease().is_some_and(|lease| lease.is_replica && lease.obstacle.is_none())
    }

    pub(super) fn mark_orders_shared(&mut self) {
        self.pauses.iter_mut().for_each(|pause| pause.shared = true);
        self.silences.iter_mut().for_each(|silence| silence.shared = true);
    }

    /// The holder's orders replace those that it knew of. An order that it was never told of stays.
    pub(super) fn apply_handover(&mut self, handover: &Handover, takeover: Option<&String>) {
        self.pauses.retain(|pause| !pause.shared);
        self.pauses.extend(handover.pauses.iter().map(|pause| Pause { shared: true, ..pause.clone() }));
        self.silences.retain(|silence| !silence.shared);
        self.silences.extend(handover.silences.iter().map(|it| OrderedSilence { shared: true, ..it.clone() }));
        self.expectations.replace_dismissals(&handover.dismissals);

        let Some(takeover) = takeover else { return };
        if handover.doubt.is_none() {
            self.trusted = Some(takeover.clone());
        }
        let cases = handover.cases.iter().map(|case| (case.case.clone(), case.clone())).collect();
        self.inheritance = Some(Inheritance { at: self.time, cases });

        // The list holds this store's own writes too, if it has held the Lease before.
        let last_known = self.writes.back().map(|write| write.at);
        for write in handover.writes.iter().filter(|write| Some(write.at) > last_known) {
            self.writes.push_back(super::RecentWrite { at: write.at.min(self.time), ..write.clone() });
        }
    }
}

/// Why the daemon that takes over must not send this remedy's case on its own, if it must not.
fn caution_about(remedy: &Remedy) -> Option<String> {
    let rejection = remedy.review.as_ref().filter(|review| !review.approved);
    if let Some(rejection) = rejection.filter(|_| remedy.state() == CommandState::Rejected) {
        Some(format!("{} rejected it on the last holder of the Lease", rejection.by))
    } else if remedy.is_in_flight() || remedy.awaits_goal() {
        Some("the last holder of the Lease may have sent it".into())
    } else if remedy.tripped && remedy.approval().is_none() && !remedy.state().is_final() {
        Some("the breaker tripped on the last holder of the Lease".into())
    } else {
        None
    }
}

/// The Lease has little room, and more readers than the store. An attempt goes there without its texts.
fn without_texts(attempt: &Attempt) -> Attempt {
    let outcome = attempt.outcome().unwrap_or(Outcome::Unknown);
    let answer = Answer::new(outcome, None, format!("{outcome}, on the last holder of the Lease"));
    Attempt { checks: Vec::new(), answer: Some(answer), took_effect: None, ..attempt.clone() }
}
