//! What the watches observe, and the limit on how much of it may wait for the engine.

use std::sync::Arc;

use driftlog_engine::{Bookmark, CoverageChange, Event, Name, Object, Scope};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// The objects in all waiting deliveries take at most this much. A larger list is delivered when nothing else waits.
const MAX_WAITING_BYTES: usize = 32 << 20;
/// No more deliveries than this exist at once, so a channel of this size never blocks.
pub const MAX_DELIVERIES: usize = 4096;
/// Each delivery counts as at least this size, which is what limits their number.
const MIN_DELIVERY_BYTES: usize = MAX_WAITING_BYTES / MAX_DELIVERIES;

/// One report from a list or a watch. Its objects and messages are redacted already.
#[derive(Debug)]
#[non_exhaustive]
pub enum Observation {
    /// A complete list of a scope.
    Listed {
        /// What was listed.
        scope: Scope,
        /// The API version that the objects are in.
        api_version: Name,
        /// The list's resourceVersion, from which the watch goes on.
        version: Name,
        /// Every object that the scope held at that version.
        objects: Vec<Arc<Object>>,
    },
    /// An object was added, changed or deleted.
    Event(Event),
    /// A watch has reached a new position, and has no change to report.
    Bookmark(Bookmark),
    /// Part of the backlog of a watch that is still catching up, and so still counts as down.
    Missed {
        /// The events, in order. They do not move the cursor of a scope that is down.
        events: Vec<Event>,
        /// The position after them. Record it in the same batch, or the events would come again after a crash.
        bookmark: Bookmark,
    },
    /// A watch goes on from its cursor.
    Resumed {
        /// What is watched again.
        scope: Scope,
        /// What happened meanwhile. Record it in one batch: a later event may fix a fault that an earlier one shows.
        missed: Vec<Event>,
    },
    /// A scope is not being watched.
    Sight {
        /// Which scope.
        scope: Scope,
        /// Why not: `NotInstalled`, `Forbidden`, `Lost` or `Unwatched`.
        sight: CoverageChange,
    },
    /// Every scope of the first plan has made its first report.
    Surveyed,
    /// The API server's address leads to another cluster than the recorded one. None of its objects is delivered.
    OtherCluster {
        /// The uid of the other cluster's `kube-system` namespace.
        uid: String,
    },
}

impl Observation {
    /// The size of its objects as JSON.
    pub fn bytes(&self) -> usize {
        match self {
            Observation::Listed { objects, .. } => objects.iter().map(|object| object.size()).sum(),
            Observation::Resumed { missed, .. } | Observation::Missed { events: missed, .. } => {
                missed.iter().map(|event| event.object.size()).sum()
            }
            Observation::Event(event) => event.object.size(),
            _ => 0,
        }
    }
}

/// An observation that counts against the limit on waiting observations until it is dropped.
#[derive(Debug)]
pub struct Delivery {
    /// What was observed.
    pub observation: Observation,
    _permit: OwnedSemaphorePermit,
}

/// Delivers observations, and makes the watches wait while too many have not been taken yet.
pub(crate) struct DeliveryQueue {
    free_bytes: Arc<Semaphore>,
    deliver: Box<dyn Fn(Delivery) + Send + Sync>,
}

impl DeliveryQueue {
    pub fn new(deliver: impl Fn(Delivery) + Send + Sync + 'static) -> DeliveryQueue {
        DeliveryQueue { free_bytes: Arc::new(Semaphore::new(MAX_WAITING_BYTES)), deliver: Box::new(deliver) }
    }

    pub async fn send(&self, observation: Observation) {
        let bytes = observation.bytes().clamp(MIN_DELIVERY_BYTES, MAX_WAITING_BYTES) as u32;
        // This fails only for a closed semaphore, and nothing closes it.
        if let Ok(permit) = self.free_bytes.clone().acquire_many_owned(bytes).await {
            (self.deliver)(Delivery { observation, _permit: permit });
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test]
    async fn a_sender_waits_until_a_delivery_is_dropped() {
        let (sender, deliveries) = std::sync::mpsc::sync_channel(MAX_DELIVERIES);
        let queue = DeliveryQueue::new(move |delivery| sender.try_send(delivery).unwrap());
        let send = || queue.send(Observation::OtherCluster { uid: String::new() });
        for _ in 0..MAX_DELIVERIES {
            send().await;
        }
        assert!(tokio::time::timeout(Duration::from_millis(1), send()).await.is_err());
        drop(deliveries.recv());
        assert!(tokio::time::timeout(Duration::from_secs(5), send()).await.is_ok());
    }
}
