//! The last check before a write leaves: does the daemon still hold the Lease, has anyone just paused the rule, and do
//! the other replicas know of the attempt?
//!
//! The engine checks the first two when it decides to write, but its knowledge can be old by the time the write leaves.
//! The batch may have taken a minute, or the process may have been frozen. Nothing here waits for the session's thread.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use driftlog_adapters::{ClockReading, LeaseDeadline, Replica};
use driftlog_engine::{Answer, Name, Outcome, WriteRequest};

/// How long a write waits for the Lease to tell of it.
const HANDOVER_TIMEOUT: Duration = Duration::from_secs(10);

/// A write that the engine has decided on, with all that is needed to check it as it leaves.
#[derive(Debug)]
pub struct PendingWrite {
    request: WriteRequest,
    lease: Option<LeaseDeadline>,
    pauses: PendingPauses,
    /// For a replica, the number of the first handover that has this attempt.
    handover: Option<(Replica, u64)>,
    /// How many pauses had been ordered when the engine decided on it.
    earlier_pauses: u64,
}

impl PendingWrite {
    pub(super) fn new(
        request: WriteRequest,
        lease: Option<LeaseDeadline>,
        pauses: PendingPauses,
        replica: Option<Replica>,
    ) -> PendingWrite {
        let handover = replica.map(|replica| (replica.clone(), replica.last_offer()));
        PendingWrite { request, lease, earlier_pauses: pauses.count(), pauses, handover }
    }

    /// Waits a while for the Lease to tell the other replicas of this attempt. Without replicas it returns at once.
    pub async fn wait_for_handover(&self) {
        if let Some((replica, offer)) = &self.handover {
            replica.wait_until_published(*offer, HANDOVER_TIMEOUT).await;
        }
    }

    /// What to send.
    pub fn request(&self) -> &WriteRequest {
        &self.request
    }

    /// Call this right before sending. If it returns an answer, send nothing and give the session that answer.
    pub fn refusal(&self, now: ClockReading) -> Option<Answer> {
        // While a write waits for the handover, a pause can be ordered and recorded, and so be pending no longer.
        let was_overtaken = self.handover.is_some() && self.pauses.count() > self.earlier_pauses;
        let message = if self.lease.as_ref().is_some_and(|lease| !lease.allows_a_write_at(now)) {
            "not sent: the Lease was about to lapse"
        } else if self.pauses.covers(&self.request.case.rule) || was_overtaken {
            "not sent: a person had just paused the rule"
        } else if self.handover.as_ref().is_some_and(|(replica, offer)| !replica.has_published(*offer)) {
            "not sent: the other replicas could not be told of it"
        } else {
            return None;
        };
        Some(Answer::new(Outcome::Conflict, None, message))
    }
}

/// The pauses that people have ordered and the log does not have yet. All clones share one list.
#[derive(Debug, Clone, Default)]
pub struct PendingPauses {
    /// The rule of each pause. `None` stands for every rule.
    rules: Arc<Mutex<Vec<Option<Name>>>>,
    /// How many there have been.
    count: Arc<AtomicU64>,
}

impl PendingPauses {
    /// Refuses the writes of one rule, or of every rule, from now until the guard is dropped. Drop it once the session
    /// has replied that the pause is recorded.
    pub fn hold(&self, rule: Option<Name>) -> PauseGuard {
        self.lock().push(rule.clone());
        self.count.fetch_add(1, Ordering::SeqCst);
        PauseGuard { pauses: self.clone(), rule }
    }

    fn count(&self) -> u64 {
        self.count.load(Ordering::SeqCst)
    }

    pub(crate) fn covers(&self, rule: &str) -> bool {
        self.lock().iter().any(|paused| paused.as_ref().is_none_or(|paused| paused == rule))
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Option<Name>>> {
        self.rules.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Keeps one pause in [`PendingPauses`] until it is dropped.
#[derive(Debug)]
#[must_use = "the pause ends when this is dropped"]
pub struct PauseGuard {
    pauses: PendingPauses,
    rule: Option<Name>,
}

impl Drop for PauseGuard {
    fn drop(&mut self) {
        let mut rules = self.pauses.lock();
        if let Some(index) = rules.iter().position(|rule| *rule == self.rule) {
            rules.swap_remove(index);
        }
    }
}
