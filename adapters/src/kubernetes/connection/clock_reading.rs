//! The time as plain data, so that code which is given it can also run on a simulated clock.

use std::sync::LazyLock;
use std::time::Instant;

use driftlog_engine::{Span, Time};

use crate::Connection;

/// The moment from which the steady clock counts.
static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);

/// What the daemon's three clocks say at one moment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClockReading {
    /// A monotonic clock with an arbitrary start. Nobody can set it, but it stands still while the machine sleeps.
    pub steady: Span,
    /// This machine's time of day, which can be wrong and can jump.
    pub wall: Time,
    /// The API server's time of day, to about a second, once a reply has carried it.
    pub server: Option<Time>,
}

impl ClockReading {
    /// A reading of simulated clocks.
    pub fn new(steady: Span, wall: Time, server: Option<Time>) -> ClockReading {
        ClockReading { steady, wall, server }
    }

    /// Reads this machine's two clocks. [`Connection::read_clocks`] adds the API server's.
    pub fn local() -> ClockReading {
        let steady = Span::from_micros(ORIGIN.elapsed().as_micros().try_into().unwrap_or(i64::MAX));
        let wall = Time::from_micros(jiff::Timestamp::now().as_microsecond());
        ClockReading::new(steady, wall, None)
    }
}

impl Connection {
    /// Reads this machine's clocks, and works out the API server's time from its last reply. It sends no request.
    pub fn read_clocks(&self) -> ClockReading {
        ClockReading { server: self.server_time(), ..ClockReading::local() }
    }
}
