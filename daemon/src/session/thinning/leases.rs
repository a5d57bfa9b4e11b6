//! Leaves out the versions that only renew a Lease, and records when the renewals stop.
//!
//! A Lease has lapsed if its watch has worked for the Lease's whole duration without bringing a renewal, or if its next
//! version was written after it had run out. Neither test compares the holder's clock with this machine's.

use std::collections::BTreeMap;
use std::sync::Arc;

use driftlog_adapters::Observation;
use driftlog_engine::{Change, Event, Input, Kind, Name, Notice, Object, ObjectKey, Scope, Settings, Span, State};
use serde_json::Value;

use crate::session::clock::after;

/// A watch that was held up has this long to deliver its backlog.
const CATCH_UP: Span = Span::seconds(5);

pub(super) struct LeaseFilter {
    omits_renewals: bool,
    leases: BTreeMap<ObjectKey, TrackedLease>,
    /// The running watches of Leases, by their namespace.
    watches: BTreeMap<Option<Name>, Watch>,
}

struct TrackedLease {
    newest: Arc<Object>,
    is_recorded: bool,
    has_lapsed: bool,
    /// The steady time at which the last renewal arrived.
    renewed_at: Span,
}

/// Silence proves nothing: the connection may be dead, or this process may have been frozen. So a watch counts as
/// complete up to one delivery only when another follows it at least [`CATCH_UP`] later.
struct Watch {
    since: Span,
    has_delivered: bool,
    /// The delivery that the next one will confirm.
    unconfirmed: Span,
    complete_until: Span,
}

impl LeaseFilter {
    pub fn new(settings: &Settings, state: &State, now: Span) -> LeaseFilter {
        let omits_renewals = settings.omits_lease_renewals();
        let mut filter = LeaseFilter { omits_renewals, leases: BTreeMap::new(), watches: BTreeMap::new() };
        filter.start_from_recorded(&Scope::new(Kind::LEASE, None), state, now);
        filter
    }

    fn start_from_recorded(&mut self, scope: &Scope, state: &State, now: Span) {
        for version in state.select(&scope.into()) {
            let newest = version.object.clone();
            let has_lapsed = state.lease_lapsed_since(&newest).is_some();
            let key = newest.key().clone();
            self.leases.insert(key, TrackedLease { newest, is_recorded: true, has_lapsed, renewed_at: now });
        }
    }

    pub fn apply_settings(&mut self, settings: &Settings, batch: &mut Vec<Input>) {
        self.omits_renewals = settings.omits_lease_renewals();
        if !self.omits_renewals {
            self.leases.values_mut().for_each(|lease| lease.record(batch));
        }
    }

    /// Follows the watches of Leases. Call it before [`LeaseFilter::append`] gets the observation's events.
    pub fn observe(&mut self, observation: &Observation, state: &State, now: Span) {
        let new_watch = Watch { since: now, has_delivered: false, unconfirmed: now, complete_until: now };
        match observation {
            Observation::Listed { scope, .. } if scope.kind == Kind::LEASE => {
                // A list yields its differences from the recorded versions.
                self.start_from_recorded(scope, state, now);
                self.watches.insert(scope.namespace.clone(), new_watch);
            }
            Observation::Resumed { scope, .. } if scope.kind == Kind::LEASE => {
                self.watches.insert(scope.namespace.clone(), new_watch);
            }
            Observation::Sight { scope, .. } if scope.kind == Kind::LEASE => {
                self.watches.remove(&scope.namespace);
            }
            Observation::Bookmark(bookmark) if bookmark.scope.kind == Kind::LEASE => {
                self.note_delivery(bookmark.scope.namespace.clone());
            }
            Observation::Event(event) if event.object.key().kind == Kind::LEASE => {
                self.note_delivery(None);
                self.note_delivery(Some(event.object.key().namespace.clone()));
            }
            _ => {}
        }
    }

    fn note_delivery(&mut self, namespace: Option<Name>) {
        if let Some(watch) = self.watches.get_mut(&namespace) {
            watch.has_delivered = true;
        }
    }

    /// Adds the event of a Lease to the batch, unless it is a renewal to leave out.
    pub fn append(&mut self, event: Event, is_from_list: bool, now: Span, batch: &mut Vec<Input>) {
        let key = event.object.key().clone();
        let previous = self.leases.remove(&key);
        if event.change.removes() {
            return batch.push(event.into());
        }

        let mut lease =
            TrackedLease { newest: event.object.clone(), is_recorded: true, has_lapsed: false, renewed_at: now };
        if let Some(mut previous) = previous {
            if previous.newest.lease_term() == lease.newest.lease_term() {
                lease.has_lapsed = previous.has_lapsed;
                lease.renewed_at = previous.renewed_at;
            } else if !is_from_list && ran_out_before(&previous.newest, &lease.newest) {
                // A list does not count, because it hides the renewals between the two versions.
                previous.lapse(batch);
            }
            let is_omitted =
                self.omits_renewals && !previous.has_lapsed && only_renews(&previous.newest, &lease.newest);
            lease.is_recorded = !is_omitted;
        }
        if lease.is_recorded {
            batch.push(event.into());
        }
        self.leases.insert(key, lease);
    }

    /// Records the lapse of each Lease whose renewal is overdue. Call it only when no event is queued.
    pub fn find_lapses(&mut self, now: Span, batch: &mut Vec<Input>) {
        let mut has_advanced = false;
        for watch in self.watches.values_mut() {
            if std::mem::take(&mut watch.has_delivered) && after(watch.unconfirmed, CATCH_UP) <= now {
                watch.complete_until = std::mem::replace(&mut watch.unconfirmed, now);
                has_advanced = true;
            }
        }
        if !has_advanced {
            return;
        }

        for (key, lease) in &mut self.leases {
            let watch = self.watches.get(&None).or_else(|| self.watches.get(&Some(key.namespace.clone())));
            if let (Some(watch), Some((_, duration))) = (watch, lease.newest.lease_term())
                && after(lease.renewed_at.max(watch.since), duration) < watch.complete_until
            {
                lease.lapse(batch);
            }
        }
    }
}

impl TrackedLease {
    fn record(&mut self, batch: &mut Vec<Input>) {
        if !std::mem::replace(&mut self.is_recorded, true) {
            batch.push(Event::new(Change::Modified, self.newest.clone()).into());
        }
    }

    /// Records the last renewal, and that it has run out.
    fn lapse(&mut self, batch: &mut Vec<Input>) {
        if let Some((renewed, duration)) = self.newest.lease_term().filter(|_| !self.has_lapsed) {
            self.record(batch);
            self.has_lapsed = true;
            batch.push(Notice::Lapsed { lease: self.newest.key().clone(), since: renewed + duration }.into());
        }
    }
}

fn ran_out_before(previous: &Object, next: &Object) -> bool {
    let terms = previous.lease_term().zip(next.lease_term());
    terms.is_some_and(|((renewed, duration), (next_renewed, _))| renewed + duration < next_renewed)
}

/// Whether two versions differ only in what each renewal changes. A Lease that cannot lapse has no such versions, since
/// nothing would show that its renewals had stopped.
fn only_renews(previous: &Object, next: &Object) -> bool {
    let without_renewal = |lease: &Object| {
        lease.lease_term()?;
        let mut value = lease.plain_value().ok()?;
        for (parent, field) in [("metadata", "resourceVersion"), ("metadata", "generation"), ("spec", "renewTime")] {
            value.get_mut(parent).and_then(Value::as_object_mut)?.remove(field);
        }
        Some(value)
    };
    without_renewal(previous).is_some_and(|previous| Some(previous) == without_renewal(next))
}
