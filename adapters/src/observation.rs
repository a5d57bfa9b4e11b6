//! What the watches see, and the bound on how much of it may wait for the engine.

use std::sync::Arc;

use driftlog_engine::{Bookmark, Event, Name, Object, Scope, Sight};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// The objects in waiting deliveries weigh at most this, except that a larger list travels alone.
const MAX_WAITING_BYTES: usize = 32 << 20;
/// No more deliveries than this exist at once, so a channel of this size never blocks.
pub const MAX_DELIVERIES: usize = 4096;
const LEAST_WEIGHT: usize = MAX_WAITING_BYTES / MAX_DELIVERIES;

#[derive(Debug)]
#[non_exhaustive]
pub enum Observation {
    /// All that the scope held at `version`.
    Listed {
        scope: Scope,
        api_version: Name,
        version: Name,
        objects: Vec<Arc<Object>>,
    },
    Event(Event),
    Bookmark(Bookmark),
    /// Events of a scope that still counts as down, where they move no cursor. Recorded apart from `bookmark`, they
    /// would come again after a crash.
    Missed {
        events: Vec<Event>,
        bookmark: Bookmark,
    },
    /// The watch goes on from its cursor. `missed` belongs in one batch: a fault in it may be mended further on.
    Resumed {
        scope: Scope,
        missed: Vec<Event>,
    },
    /// `NotInstalled`, `Forbidden`, `Lost` or `Unwatched`.
    Sight {
        scope: Scope,
        sight: Sight,
    },
    /// Every scope of the first plan has made its first report.
    Surveyed,
    /// The address now leads to another cluster. Nothing of that one is delivered.
    OtherCluster {
        uid: String,
    },
}

impl Observation {
    /// The JSON of its objects.
    pub fn bytes(&self) -> usize {
        match self {
            Observation::Listed { objects, .. } => objects.iter().map(|object| object.json().len()).sum(),
            Observation::Resumed { missed, .. } | Observation::Missed { events: missed, .. } => {
                missed.iter().map(|event| event.object.json().len()).sum()
            }
            Observation::Event(event) => event.object.json().len(),
            _ => 0,
        }
    }
}

/// An observation that counts against the bound until it is dropped.
#[derive(Debug)]
pub struct Delivery {
    pub observation: Observation,
    _permit: OwnedSemaphorePermit,
}

/// Hands on observations, and makes the watches wait while too many are outstanding.
pub(crate) struct Outlet {
    room: Arc<Semaphore>,
    deliver: Box<dyn Fn(Delivery) + Send + Sync>,
}

impl Outlet {
    pub fn new(deliver: impl Fn(Delivery) + Send + Sync + 'static) -> Outlet {
        Outlet { room: Arc::new(Semaphore::new(MAX_WAITING_BYTES)), deliver: Box::new(deliver) }
    }

    pub async fn send(&self, observation: Observation) {
        let weight = observation.bytes().clamp(LEAST_WEIGHT, MAX_WAITING_BYTES) as u32;
        // This fails only for a closed semaphore, and nothing closes it.
        if let Ok(permit) = self.room.clone().acquire_many_owned(weight).await {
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
        let outlet = Outlet::new(move |delivery| sender.try_send(delivery).unwrap());
        let send = || outlet.send(Observation::OtherCluster { uid: String::new() });
        for _ in 0..MAX_DELIVERIES {
            send().await;
        }
        assert!(tokio::time::timeout(Duration::from_millis(1), send()).await.is_err());
        drop(deliveries.recv());
        assert!(tokio::time::timeout(Duration::from_secs(5), send()).await.is_ok());
    }
}
