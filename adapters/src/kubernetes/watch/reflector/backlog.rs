//! Collects the events that a resumed watch has missed, to deliver them in one batch. The rules then see the present
//! state, and do not act on a fault that a later event has already fixed.

use std::time::Duration;

use driftlog_engine::Event;
use tokio::time::Instant;

/// A watch never says that it has caught up. Unless a list shows that it has, this much silence is taken to mean so.
pub(super) const CAUGHT_UP_AFTER_SILENCE: Duration = Duration::from_millis(250);
/// A busy kind is never silent, so collecting ends after this long in any case.
const MAX_DURATION: Duration = Duration::from_secs(5);
const MAX_BYTES: usize = 16 << 20;

pub(super) struct Backlog {
    events: Vec<Event>,
    bytes: usize,
    began: Instant,
}

impl Backlog {
    pub fn begin() -> Backlog {
        Backlog { events: Vec::new(), bytes: 0, began: Instant::now() }
    }

    pub fn is_out_of_time(&self) -> bool {
        self.began.elapsed() >= MAX_DURATION
    }

    /// Adds an event. If the earlier ones take too much memory, returns them for the caller to deliver first.
    pub fn push(&mut self, event: Event) -> Vec<Event> {
        let overflow = if self.bytes > MAX_BYTES { self.take() } else { Vec::new() };
        self.bytes += event.object.size();
        self.events.push(event);
        overflow
    }

    pub fn take(&mut self) -> Vec<Event> {
        self.bytes = 0;
        std::mem::take(&mut self.events)
    }
}
