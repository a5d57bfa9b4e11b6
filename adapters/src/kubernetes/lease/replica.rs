//! What replicas tell each other through annotations of the Lease: the holder's handover, and its address.
//!
//! They are written by the same request that renews the Lease. So whoever takes the Lease over has read the last
//! handover that the old holder could have written.

use std::sync::Arc;
use std::time::Duration;

use driftlog_engine::Handover;
use serde_json::Value;
use tokio::sync::watch;

use crate::Peer;

const HANDOVER: &str = "driftlog/handover";
const ADDRESS: &str = "driftlog/address";
/// The annotations of one object may have 256 KiB together.
const MAX_HANDOVER_BYTES: usize = 200 << 10;

/// Connects one daemon's [`LeaseElector`](super::LeaseElector) with the rest of that daemon. Clones share everything.
#[derive(Debug, Clone, Default)]
pub struct Replica(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    offer: watch::Sender<Option<Offer>>,
    /// The number of the last offer that is on the Lease.
    published: watch::Sender<u64>,
    own_address: watch::Sender<Option<Peer>>,
    /// Set while another daemon holds the Lease, to its address if it has one.
    other_holder: watch::Sender<Option<Option<Peer>>>,
}

#[derive(Debug, Clone)]
struct Offer {
    number: u64,
    json: String,
    /// The last takeover that the store had recorded. After a later one, the offer lacks what was inherited.
    takeover: Option<String>,
}

impl Replica {
    /// Has the elector put this handover on the Lease. `takeover` is the last one that its store has recorded.
    pub fn offer(&self, handover: &Handover, takeover: Option<&str>) {
        let json = handover.to_json(MAX_HANDOVER_BYTES);
        self.0.offer.send_if_modified(|offer| {
            if offer.as_ref().is_some_and(|old| old.json == json && old.takeover.as_deref() == takeover) {
                return false;
            }
            let number = offer.as_ref().map_or(1, |old| old.number + 1);
            *offer = Some(Offer { number, json, takeover: takeover.map(String::from) });
            true
        });
    }

    /// The number of the latest offer. Each offer that differs from the one before has the next number.
    pub fn last_offer(&self) -> u64 {
        self.0.offer.borrow().as_ref().map_or(0, |offer| offer.number)
    }

    /// Whether this offer, or a later one, is on the Lease.
    pub fn has_published(&self, offer: u64) -> bool {
        *self.0.published.borrow() >= offer
    }

    /// Waits for at most `limit` until [`Replica::has_published`], and returns whether it has.
    pub async fn wait_until_published(&self, offer: u64, limit: Duration) -> bool {
        let mut published = self.0.published.subscribe();
        tokio::time::timeout(limit, published.wait_for(|published| *published >= offer)).await.is_ok()
    }

    /// Returns once there is an offer with a higher number than `offer`.
    pub async fn wait_for_offer_after(&self, offer: u64) {
        _ = self.0.offer.subscribe().wait_for(|it| it.as_ref().is_some_and(|it| it.number > offer)).await;
    }

    /// Sets where the other replicas reach this one while it holds the Lease.
    pub fn advertise(&self, address: Peer) {
        self.0.own_address.send_replace(Some(address));
    }

    /// Whether another daemon held the Lease when it was last read.
    pub fn is_standby(&self) -> bool {
        self.0.other_holder.borrow().is_some()
    }

    /// The address of the other daemon that holds the Lease, if there is one and it has given an address.
    pub fn holder(&self) -> Option<Peer> {
        self.0.other_holder.borrow().clone().flatten()
    }

    pub(super) fn on_held_by_other(&self, lease: &Value) {
        let address = lease["metadata"]["annotations"][ADDRESS].as_str().and_then(|it| serde_json::from_str(it).ok());
        self.0.other_holder.send_replace(Some(address));
    }

    /// Writes this daemon's address into a Lease that it claims, and its offer if that is current. Returns the number
    /// of the offer that it wrote.
    pub(super) fn annotate(&self, lease: &mut Value, takeover: Option<&String>) -> Option<u64> {
        let address = self.0.own_address.borrow().as_ref().and_then(|address| serde_json::to_string(address).ok());
        set_annotation(lease, ADDRESS, address);
        let offer = self.0.offer.borrow().clone().filter(|offer| offer.takeover.as_ref() == takeover)?;
        set_annotation(lease, HANDOVER, Some(offer.json));
        Some(offer.number)
    }

    pub(super) fn on_claimed(&self, offer: Option<u64>) {
        self.0.other_holder.send_replace(None);
        offer.into_iter().for_each(|offer| _ = self.0.published.send_replace(offer));
    }
}

/// The handover on a Lease, if it has one that this version can read.
pub(super) fn handover_on(lease: &Value) -> Option<Handover> {
    serde_json::from_str(lease["metadata"]["annotations"][HANDOVER].as_str()?).ok()
}

/// Removes what replicas have written, so that nobody takes it for the current holder's.
pub(super) fn remove_annotations(lease: &mut Value) {
    set_annotation(lease, HANDOVER, None);
    set_annotation(lease, ADDRESS, None);
}

fn set_annotation(lease: &mut Value, name: &str, value: Option<String>) {
    match value {
        Some(value) => lease["metadata"]["annotations"][name] = value.into(),
        None => _ = lease.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut).map(|it| it.remove(name)),
    }
}
