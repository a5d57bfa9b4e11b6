//! Checks with the API server that a rule's evidence is current before its remedy begins.
//!
//! A write's precondition covers only its target, and a watch never says that it has caught up. So the engine asks the
//! server which versions the other objects have now, and waits until the watch has delivered those.
//!
//! The response is compared with the state and never merged into it. The watch stays the only source of objects, so an
//! object can never go back to an older version.

use std::collections::{BTreeMap, BTreeSet};

use super::{hold, hold_until};
use crate::object::compare_versions;
use crate::reads::Reads;
use crate::rules::framework::count_of;
use crate::{
    CaseId, Check, Decision, Guard, Hold, Id, Listing, ObjectKey, Query, ReadRequest, ReadResponse, Remedy, Span,
    State, Time,
};

/// A response that took longer than this says too little about the present.
const MAX_RESPONSE_AGE: Span = Span::seconds(30);
const FIRST_RETRY_DELAY: Span = Span::millis(100);
const MAX_RETRY_DELAY: Span = Span::minutes(1);

/// Asks for fresh reads and checks their responses, during one batch.
pub(crate) struct FreshReads<'a> {
    pub state: &'a State,
    /// The responses that came in this batch, by remedy. Each is used once.
    pub responses: &'a mut BTreeMap<Id, ReadResponse>,
    /// Where a new request is added.
    pub requests: &'a mut Vec<Decision>,
}

impl FreshReads<'_> {
    /// Passes once everything that the rule read is known to be current.
    pub fn confirm_evidence(&mut self, id: &CaseId, remedy: &mut Remedy, reads: &Reads) -> Result<Check, Hold> {
        let queries = reads.essential_queries();
        if self.is_precondition_enough(remedy, &queries) {
            let verdict = "not needed: the rule read only the target, which the precondition guards".into();
            return Ok(Check { guard: Guard::FreshRead, verdict });
        }
        let verdict = format!("the server confirmed the evidence in {}", count_of(queries.len(), "read"));
        self.confirm(id, remedy, queries)?;
        Ok(Check { guard: Guard::FreshRead, verdict })
    }

    /// It is if the rule read nothing but the target, and there is no sign that the watch is behind.
    fn is_precondition_enough(&self, remedy: &Remedy, queries: &[Query]) -> bool {
        let first = &remedy.commands[0];
        let target = &first.target.key;
        let mut watches = self.state.ledger.covering(&target.kind, Some(&target.namespace));
        let may_be_behind = watches.any(|watch| watch.resumed && watch.may_be_catching_up(self.state.time()));
        queries == [Query::one(target)] && first.attempts.is_empty() && remedy.rereads == 0 && !may_be_behind
    }

    /// Passes if this batch brought a response to `queries` and the state has caught up with it. Otherwise it holds the
    /// remedy, and sends a request unless one is outstanding.
    pub fn confirm(&mut self, id: &CaseId, remedy: &mut Remedy, queries: Vec<Query>) -> Result<(), Hold> {
        let now = self.state.time();
        if let Some(hold) = current_hold(remedy, now) {
            return Err(hold);
        }
        let Some(response) = self.responses.remove(&remedy.id) else {
            remedy.reading_since = Some(now);
            let request = ReadRequest { case: id.clone(), remedy: remedy.id.clone(), at: now, queries };
            self.requests.push(Decision::Read(request));
            return Err(awaiting_response());
        };

        check_response(self.state, &response, &queries).map_err(|problem| {
            let delay = FIRST_RETRY_DELAY.doubled(remedy.rereads).min(MAX_RETRY_DELAY);
            remedy.rereads += 1;
            hold_until(Guard::FreshRead, problem, now + delay)
        })
    }
}

/// The hold of a remedy that waits for a response, or for the time to ask again.
pub(super) fn current_hold(remedy: &Remedy, now: Time) -> Option<Hold> {
    if remedy.reading_since.is_some() {
        return Some(awaiting_response());
    }
    remedy.hold.as_ref().filter(|hold| hold.guard == Guard::FreshRead && hold.until > Some(now)).cloned()
}

fn awaiting_response() -> Hold {
    hold(Guard::FreshRead, "until the server has confirmed the evidence")
}

/// The error says why the response does not confirm the state.
fn check_response(state: &State, response: &ReadResponse, queries: &[Query]) -> Result<(), String> {
    let listings =
        response.listings.as_ref().map_err(|error| format!("the evidence could not be read afresh: {error}"))?;
    if state.time() - response.asked_at > MAX_RESPONSE_AGE {
        return Err("the server answered too late".into());
    }
    for query in queries {
        let Some(listing) = listings.iter().find(|listing| listing.query == *query) else {
            return Err(format!("the rule now also reads {query}"));
        };
        if !has_caught_up(state, listing) {
            return Err(format!("the watch is behind on {query}"));
        }
    }
    Ok(())
}

/// Whether the state is at least as new as the listing, for every object that its query matches.
fn has_caught_up(state: &State, listing: &Listing) -> bool {
    let query = &listing.query;
    let mut watches = state.ledger.covering(&query.kind, query.namespace.as_deref());
    let watch_is_past =
        watches.any(|watch| compare_versions(&watch.cursor, &listing.version).is_some_and(|order| order.is_ge()));

    let mut listed = BTreeSet::new();
    let mut has_all = true;
    for item in &listing.items {
        let key = ObjectKey::new(query.kind.clone(), &item.namespace, &item.name);
        has_all &= state.get(&key).is_some_and(|version| version.object.is_at_least(&item.resource_version));
        listed.insert(key);
    }
    let has_no_others = || state.select(query).iter().all(|version| listed.contains(version.object.key()));
    watch_is_past || has_all && has_no_others()
}
