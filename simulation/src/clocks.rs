//! True time, and the clocks that the daemon reads instead of it.

use driftlog_adapters::ClockReading;
use driftlog_engine::{Span, Time};

/// Every run starts at 2026-03-02T09:00:00Z.
const START_MICROS: i64 = 1_772_442_000_000_000;

pub struct Clocks {
    started_at: Time,
    /// True time. The API server's clock always shows it.
    pub now: Time,
    /// How many microseconds the machine's wall clock is ahead of true time. Negative if it is behind.
    pub skew: i64,
    /// How long the machine has been suspended in all. Its steady clock does not count that time.
    pub suspended: Span,
    /// Whether the API server's answers have a `Date` header, against which the daemon checks the wall clock.
    pub has_server_date: bool,
}

impl Clocks {
    pub fn new(has_server_date: bool) -> Clocks {
        let now = Time::from_micros(START_MICROS);
        Clocks { started_at: now, now, skew: 0, suspended: Span::ZERO, has_server_date }
    }

    /// What the daemon sees.
    pub fn read(&self) -> ClockReading {
        let steady = self.now - (self.started_at + self.suspended);
        ClockReading::new(steady, self.wall(), Some(self.now).filter(|_| self.has_server_date))
    }

    /// What a machine with correct clocks sees.
    pub fn read_correct(&self) -> ClockReading {
        ClockReading::new(self.now - self.started_at, self.now, Some(self.now))
    }

    pub fn wall(&self) -> Time {
        Time::from_micros(self.now.micros() + self.skew)
    }

    /// The true time at which the daemon's steady clock will show `steady`.
    pub fn true_time_of(&self, steady: Span) -> Time {
        self.started_at + self.suspended + steady
    }
}
