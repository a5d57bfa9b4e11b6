//! No write on stale sight. A precondition guards only the target, and a watch never says that it has caught
//! up, so the server is asked which versions the evidence has now.
//!
//! The answer is compared with the state rather than merged into it: the watch stays the one source of
//! objects, and can never move one backwards.

use std::collections::BTreeSet;

use super::Step;
use super::evaluate::Draft;
use super::guards::hold;
use crate::object::compare_versions;
use crate::rules::framework::count_of;
use crate::{
    CaseId, Check, Decision, Guard, Hold, Listing, ObjectKey, Query, ReadRequest, Reading, Remedy, Span, State,
};

/// An answer that took longer says little about the present.
const MAX_READING_AGE: Span = Span::seconds(30);
const FIRST_REREAD: Span = Span::millis(100);
const SLOWEST_REREAD: Span = Span::minutes(1);

impl Step<'_> {
    /// Passes once all that the rule read is known to be current.
    pub(super) fn confirm_evidence(&mut self, id: &CaseId, remedy: &mut Remedy, draft: &Draft) -> Result<Check, Hold> {
        let queries = draft.reads.essential_queries();
        let first = &remedy.commands[0];
        let target = &first.target.key;
        let may_be_replaying = self
            .state
            .ledger
            .covering(&target.kind, Some(&target.namespace))
            .any(|coverage| coverage.resumed && coverage.may_be_catching_up(self.now));
        let verdict =
            if queries == [Query::one(target)] && first.attempts.is_empty() && !may_be_replaying && remedy.rereads == 0
            {
                "not needed: the rule read only the target, which the precondition guards".into()
            } else {
                let verdict = format!("the server confirmed the evidence in {}", count_of(queries.len(), "read"));
                self.read_afresh(id, remedy, queries)?;
                verdict
            };
        Ok(Check { guard: Guard::FreshRead, verdict })
    }

    /// Passes if this batch has brought an answer to `queries` that the state has caught up with. Otherwise asks.
    pub(super) fn read_afresh(&mut self, id: &CaseId, remedy: &mut Remedy, queries: Vec<Query>) -> Result<(), Hold> {
        if let Some(hold) = self.waits_to_read(remedy) {
            return Err(hold);
        }
        let Some(reading) = self.readings.remove(&remedy.id) else {
            remedy.reading_since = Some(self.now);
            let request = ReadRequest { case: id.clone(), remedy: remedy.id.clone(), at: self.now, queries };
            self.requests.push(Decision::Read(request));
            return Err(awaiting_answer());
        };
        let Some(doubt) = self.doubt(&reading, &queries) else { return Ok(()) };
        let pause = FIRST_REREAD.doubled(remedy.rereads).min(SLOWEST_REREAD);
        remedy.rereads += 1;
        Err(hold(Guard::FreshRead, doubt, Some(self.now + pause)))
    }

    /// The hold of a remedy that awaits an answer, or the time to ask again.
    pub(super) fn waits_to_read(&self, remedy: &Remedy) -> Option<Hold> {
        let pausing = |hold: &Hold| hold.guard == Guard::FreshRead && hold.until.is_some_and(|until| self.now < until);
        if remedy.reading_since.is_some() { Some(awaiting_answer()) } else { remedy.hold.clone().filter(pausing) }
    }

    fn doubt(&self, reading: &Reading, queries: &[Query]) -> Option<String> {
        let listings = match &reading.listings {
            Err(error) => return Some(format!("the evidence could not be read afresh: {error}")),
            Ok(_) if self.now - reading.asked_at > MAX_READING_AGE => {
                return Some("the server answered too late".into());
            }
            Ok(listings) => listings,
        };
        queries.iter().find_map(|query| match listings.iter().find(|listing| listing.query == *query) {
            None => Some(format!("the rule now also reads {query}")),
            Some(listing) if !has_caught_up(self.state, listing) => Some(format!("the watch is behind on {query}")),
            Some(_) => None,
        })
    }
}

fn awaiting_answer() -> Hold {
    hold(Guard::FreshRead, "until the server has confirmed the evidence", None)
}

/// Whether the state is at least as new as the listing, for all that the query matches.
fn has_caught_up(state: &State, listing: &Listing) -> bool {
    let query = &listing.query;
    let watch_is_past = state
        .ledger
        .covering(&query.kind, query.namespace.as_deref())
        .any(|coverage| compare_versions(&coverage.cursor, &listing.version).is_some_and(|order| order.is_ge()));
    let keys: Vec<ObjectKey> =
        listing.items.iter().map(|item| ObjectKey::new(query.kind.clone(), &item.namespace, &item.name)).collect();
    let has_all = keys
        .iter()
        .zip(&listing.items)
        .all(|(key, item)| state.get(key).is_some_and(|version| version.object.is_at_least(&item.resource_version)));
    let listed: BTreeSet<&ObjectKey> = keys.iter().collect();
    watch_is_past || has_all && state.select(query).iter().all(|version| listed.contains(version.object.key()))
}
