//! Gathers what a resumed watch has missed, so that the rules see the present and not each state on the way to it.

use std::time::Duration;

use driftlog_engine::Event;
use tokio::time::Instant;

/// A watch never says that it has caught up. Where no list shows it, this much silence is taken to mean so.
const QUIET: Duration = Duration::from_millis(250);
/// A busy kind is never quiet.
const LONGEST: Duration = Duration::from_secs(5);
const MAX_BYTES: usize = 16 << 20;

pub(super) struct CatchUp {
    events: Vec<Event>,
    bytes: usize,
    began: Instant,
}

impl CatchUp {
    pub fn begin() -> CatchUp {
        CatchUp { events: Vec::new(), bytes: 0, began: Instant::now() }
    }

    /// How long to wait for one more event; `None` once the time is up.
    pub fn patience(&self) -> Option<Duration> {
        (self.began.elapsed() < LONGEST).then_some(QUIET)
    }

    /// Returns the earlier events if they have to make room.
    pub fn push(&mut self, event: Event) -> Vec<Event> {
        let overflow = if self.bytes > MAX_BYTES { self.take() } else { Vec::new() };
        self.bytes += event.object.json().len();
        self.events.push(event);
        overflow
    }

    pub fn take(&mut self) -> Vec<Event> {
        self.bytes = 0;
        std::mem::take(&mut self.events)
    }
}
