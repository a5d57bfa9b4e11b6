//! Lets the events of a busy cluster gather for a moment, so that they are handled as one batch. Their order is kept.
//!
//! Waking the session for one event takes several times the processor time that the event itself does.

use std::time::{Duration, Instant};

/// A cluster is busy for [`BUSY_FOR`] after so many events have come within that time.
const BUSY_EVENTS: u32 = 100;
const BUSY_FOR: Duration = Duration::from_secs(1);
/// After a shorter wait, events were queued already or come very fast, so a pause would only add to a backlog.
const MIN_WAIT: Duration = Duration::from_millis(1);
const PAUSE: Duration = Duration::from_millis(25);

pub(super) struct Gathering {
    counted_since: Instant,
    events: u32,
    busy_until: Instant,
}

impl Gathering {
    pub fn new(now: Instant) -> Gathering {
        Gathering { counted_since: now, events: 0, busy_until: now }
    }

    pub fn count_event(&mut self, now: Instant) {
        self.events += 1;
        let is_too_slow = now - self.counted_since > BUSY_FOR;
        if is_too_slow || self.events == BUSY_EVENTS {
            let busy_until = if is_too_slow { now } else { now + BUSY_FOR };
            *self = Gathering { busy_until, ..Gathering::new(now) };
        }
    }

    /// How long to wait for more events, given when the wait for the first one began and ended.
    pub fn pause_after_wait(&self, began: Instant, ended: Instant) -> Option<Duration> {
        (ended < self.busy_until && ended - began >= MIN_WAIT).then_some(PAUSE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a wait of `wait_micros` is followed by a pause, after 300 events at this interval.
    fn pauses(interval_millis: u64, wait_micros: u64) -> bool {
        let mut now = Instant::now();
        let mut gathering = Gathering::new(now);
        for _ in 0..300 {
            now += Duration::from_millis(interval_millis);
            gathering.count_event(now);
        }
        gathering.pause_after_wait(now, now + Duration::from_micros(wait_micros)).is_some()
    }

    #[test]
    fn only_a_busy_session_without_a_backlog_pauses() {
        assert!(pauses(5, 5_000));
        assert!(!pauses(20, 20_000), "it is not busy");
        assert!(!pauses(5, 100), "it has a backlog");
        assert!(!pauses(5, 2_000_000), "it has become quiet");
    }
}
