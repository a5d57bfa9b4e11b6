//! Recorded time, which is the time that each batch gets.
//!
//! It runs on the steady clock, so setting the wall clock cannot end a grace period early or make the log go back in
//! time. When it differs from the time of day, it is slewed: it runs a little fast or slow until the two agree.

use driftlog_adapters::ClockReading;
use driftlog_engine::{Span, Time};

/// If the machine's clock and the API server's are further apart than this, one of them is wrong.
const MAX_CLOCK_SKEW: Span = Span::minutes(1);
/// Smaller differences from the time of day are ignored, since the server's time is known only to a second.
const TOLERANCE: Span = Span::seconds(2);
/// While it is slewed, recorded time runs faster or slower by one part in this many.
const SLEW: i64 = 10;
/// While it is slewed, the clock is read at least this often, so that the recorded offset stays true.
const CORRECT_EVERY: Span = Span::seconds(1);

/// The source of recorded time. It never goes back and never jumps.
#[derive(Debug, Clone)]
pub struct RecordedClock {
    time: Time,
    /// The steady time at which recorded time was `time`.
    steady: Span,
    /// How many microseconds the time of day is ahead of recorded time. It is zero unless the clock is being slewed.
    offset: i64,
    /// Whose time of day was trusted at the last reading.
    reference: Reference,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Reference {
    Machine,
    Server,
}

impl RecordedClock {
    /// Starts at the time of day, but never before `last_recorded`, the time of the store's last batch.
    pub(super) fn start(last_recorded: Option<Time>, now: ClockReading) -> RecordedClock {
        let time_of_day = match (conflicting_server_time(now), last_recorded) {
            // Either clock could be right here. The earlier is safer, since it expires nothing too soon.
            (Some(server), Some(last)) if (last..server).contains(&now.wall) => now.wall,
            (Some(server), _) => server,
            (None, _) => now.wall,
        };
        let time = time_of_day.max(last_recorded.unwrap_or(Time::MIN));
        RecordedClock { time, steady: now.steady, offset: 0, reference: Reference::Machine }
    }

    /// Recorded time at the session's last step.
    pub fn now(&self) -> Time {
        self.time
    }

    /// Steady time at the session's last step.
    pub(super) fn steady(&self) -> Span {
        self.steady
    }

    /// Moves on by the steady time that has passed, give or take the slew, and returns the new time.
    pub(super) fn advance(&mut self, now: ClockReading) -> Time {
        let passed = Span::from_micros(now.steady.micros() - self.steady.micros());
        self.steady = self.steady.max(now.steady);
        self.time = self.time + passed;

        let target = self.time_of_day(now);
        if self.is_slewing() {
            let most = Span::from_micros(passed.micros() / SLEW);
            self.time = target.clamp(self.time - most, self.time + most);
            if self.time == target {
                tracing::info!("recorded time agrees with the clock again");
            }
        } else if distance(target, self.time) > TOLERANCE {
            log_slew(self.time, target);
        } else {
            return self.time;
        }
        self.offset = target.micros() - self.time.micros();
        self.time
    }

    fn is_slewing(&self) -> bool {
        self.offset != 0
    }

    /// The machine's time, unless the API server's contradicts it. The server stamps the objects, so it wins.
    fn time_of_day(&mut self, now: ClockReading) -> Time {
        let server = conflicting_server_time(now);
        match (self.reference, server) {
            (Reference::Machine, Some(server)) => {
                self.reference = Reference::Server;
                tracing::warn!(
                    "this machine's clock says {} and the API server's {}; recorded time follows the server's",
                    now.wall.whole_seconds(),
                    server.whole_seconds()
                );
            }
            (Reference::Server, None) => {
                self.reference = Reference::Machine;
                tracing::info!("this machine's clock agrees with the API server's again");
            }
            _ => {}
        }
        server.unwrap_or(now.wall)
    }

    /// The steady time at which recorded time will be `time`. During a slew that is an estimate.
    pub(super) fn steady_time_of(&self, time: Time) -> Span {
        after(self.steady, time - self.time)
    }

    /// The steady time at which a clock that is being slewed should be read again.
    pub(super) fn next_correction(&self) -> Option<Span> {
        self.is_slewing().then(|| after(self.steady, CORRECT_EVERY))
    }

    /// The offset from the time of day, if it differs enough from the `recorded` one to be recorded too.
    pub(super) fn offset_to_replace(&self, recorded: i64) -> Option<i64> {
        let has_drifted = self.offset.abs_diff(recorded) > TOLERANCE.micros().unsigned_abs();
        let slew_has_ended = !self.is_slewing() && recorded != 0;
        (has_drifted || slew_has_ended).then_some(self.offset)
    }
}

/// The steady time that is `delay` after `start`.
pub(super) fn after(start: Span, delay: Span) -> Span {
    Span::from_micros(start.micros().saturating_add(delay.micros()))
}

/// The server's time, if it is too far from the machine's for both to be right.
fn conflicting_server_time(now: ClockReading) -> Option<Time> {
    now.server.filter(|server| distance(*server, now.wall) > MAX_CLOCK_SKEW)
}

fn distance(one: Time, other: Time) -> Span {
    one.max(other) - one.min(other)
}

fn log_slew(recorded: Time, time_of_day: Time) {
    let offset = distance(recorded.whole_seconds(), time_of_day.whole_seconds());
    let percent = 100 / SLEW;
    if recorded < time_of_day {
        tracing::warn!("recorded time is {offset} behind the clock; it runs {percent}% fast until they agree");
    } else {
        tracing::warn!("recorded time is {offset} ahead of the clock; it runs {percent}% slow until they agree");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const YEAR: i64 = 365 * 86_400;

    fn at(seconds: i64) -> Time {
        Time::from_micros(0) + Span::seconds(50 * YEAR + seconds)
    }

    /// The reading at `second` seconds into the run, with the machine and the server each wrong by so many seconds.
    fn reading(second: i64, machine: i64, server: i64) -> ClockReading {
        ClockReading::new(Span::seconds(second), at(second + machine), Some(at(second + server)))
    }

    #[test]
    fn a_step_of_both_clocks_is_made_up_for_at_a_tenth_of_the_time_that_passes() {
        for step in [-600, 600] {
            let mut clock = RecordedClock::start(None, reading(0, 0, 0));
            let times = Vec::from_iter((0..=6001).map(|second| clock.advance(reading(second, step, step))));
            assert_eq!(times[0], at(0));
            assert!(
                times.windows(2).all(|pair| (Span::millis(900)..=Span::millis(1100)).contains(&(pair[1] - pair[0])))
            );
            assert_eq!(times[6001], at(6001 + step));
        }
    }

    #[test]
    fn the_offset_gives_the_time_of_day_until_the_two_agree() {
        for step in [-600, 600] {
            let mut clock = RecordedClock::start(None, reading(0, 0, 0));
            for second in 1..=6002 {
                let recorded = clock.advance(reading(second, step, step));
                assert_eq!(recorded.micros() + clock.offset, at(second + step).micros());
            }
            assert_eq!(clock.offset, 0);
        }
    }

    #[test]
    fn a_step_of_the_machine_alone_is_ignored() {
        for step in [-YEAR, YEAR] {
            let mut clock = RecordedClock::start(None, reading(0, 0, 0));
            assert!((0..100).all(|second| clock.advance(reading(second, step, 0)) == at(second)));
        }
    }

    #[test]
    fn one_wrong_clock_at_the_start_moves_time_neither_ahead_nor_back() {
        let start =
            |last: Option<i64>, machine, server| RecordedClock::start(last.map(at), reading(0, machine, server)).time;
        for (machine, server) in [(YEAR, 0), (-YEAR, 0), (0, YEAR), (0, 30)] {
            assert_eq!(start(Some(-3600), machine, server), at(0), "{machine} {server}");
        }
        assert_eq!(start(Some(-3600), 0, -YEAR), at(-3600));
        assert_eq!(start(Some(3600), YEAR, 0), at(3600));
        assert_eq!([YEAR, -YEAR].map(|machine| start(None, machine, 0)), [at(0); 2]);
    }
}
