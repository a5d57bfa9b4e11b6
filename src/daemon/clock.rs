//! Recorded time: the wall clock at the start, and from there a clock that nobody can set.

use std::time::Instant;

use driftlog_engine::{Span, Time};

#[derive(Clone, Copy)]
pub struct Clock {
    start: Time,
    started: Instant,
}

impl Clock {
    /// Never before `recorded`, the time of the store's last batch.
    pub fn start(recorded: Time) -> Clock {
        let wall = crate::when::now();
        if recorded > wall + Span::seconds(1) {
            tracing::warn!(
                "the clock says {wall}, before the last record at {recorded}; time goes on from that record"
            );
        }
        Clock { start: wall.max(recorded), started: Instant::now() }
    }

    pub fn now(self) -> Time {
        self.start + Span::from_micros(self.started.elapsed().as_micros().try_into().unwrap_or(i64::MAX))
    }
}
