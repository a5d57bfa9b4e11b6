//! The time until which the holder of the Lease may begin a write.

use std::sync::{Arc, Mutex, PoisonError};

use crate::ClockReading;

/// The time until which a write may begin. The elector moves it at each renewal, and all clones see that.
#[derive(Debug, Clone, Default)]
pub struct LeaseDeadline(Arc<Mutex<Option<ClockReading>>>);

impl LeaseDeadline {
    /// Whether a write may begin now, by this machine's clocks.
    pub fn allows_a_write(&self) -> bool {
        self.allows_a_write_at(ClockReading::local())
    }

    /// Whether a write may begin at `now`. The steady clock and the wall clock must both be before the deadline,
    /// because the first stands still while the machine sleeps and the second can be set back.
    pub fn allows_a_write_at(&self, now: ClockReading) -> bool {
        let deadline = *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        deadline.is_some_and(|deadline| now.steady < deadline.steady && now.wall < deadline.wall)
    }

    pub(super) fn set(&self, deadline: Option<ClockReading>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = deadline;
    }
}
