//! Which Leases have lapsed.
//!
//! The daemon does not record a version of a Lease that only renews it, so the recorded `renewTime` of a healthy Lease
//! can be days old. It records a [`Notice::Lapsed`](crate::Notice::Lapsed) when the renewals stop.

use crate::object::typed::projection;
use crate::{Event, Kind, KindName, Ledger, Name, Object, Settings, Span, State, Time, needs};

projection! {
    struct LeaseFields as ("coordination.k8s.io", "v1", "Lease") {
        spec: LeaseSpec,
    }

    struct LeaseSpec {
        holder_identity: Name,
        lease_duration_seconds: i32,
        renew_time: Option<Time>,
    }
}

impl Kind {
    /// The kind of a Lease.
    pub const LEASE: Kind = Kind::fixed("coordination.k8s.io", "Lease");
}

impl Object {
    /// When this version of a Lease was renewed, by its holder's clock, and for how long.
    ///
    /// It is `None` for another kind, and for a Lease that cannot lapse because it has no holder or no duration.
    pub fn lease_term(&self) -> Option<(Time, Span)> {
        if self.key().kind != Kind::LEASE {
            return None;
        }
        let spec = &self.project::<LeaseFields>().ok()?.spec;
        let is_held = !spec.holder_identity.is_empty() && spec.lease_duration_seconds > 0;
        is_held.then_some((spec.renew_time?, Span::seconds(spec.lease_duration_seconds.into())))
    }

    fn lease_expiry(&self) -> Option<Time> {
        self.lease_term().map(|(renewed, duration)| renewed + duration)
    }
}

impl State {
    /// When this Lease ran out, if the daemon has seen its holder stop renewing it.
    ///
    /// Use this instead of comparing `renewTime` with the clock. The answer does not change while the watch of Leases
    /// is down, and it is `None` for a capture, in which no daemon watched the renewals.
    pub fn lease_lapsed_since(&self, lease: &Object) -> Option<Time> {
        let since = *self.ledger.lapsed.get(lease.key())?;
        (lease.lease_expiry() == Some(since)).then_some(since)
    }
}

impl Ledger {
    /// A lapse ends when the Lease is renewed, released or deleted. It outlasts other changes, such as a new label.
    pub(super) fn end_lapse(&mut self, Event { change, object, .. }: &Event) {
        if let Some(since) = self.lapsed.get(object.key())
            && (change.removes() || object.lease_expiry() != Some(*since))
        {
            self.lapsed.remove(object.key());
        }
    }
}

impl Settings {
    /// Whether a daemon leaves out the versions that only renew a Lease. It does unless `watch` has Leases by name, or
    /// a rule reads them.
    pub fn omits_lease_renewals(&self) -> bool {
        !self.watch.iter().any(|name| KindName::new(name).fits(&Kind::LEASE))
            && !needs(self).any(|need| need.kind == Kind::LEASE)
    }
}
