//! Recorded time. It runs on a clock that nobody can set, and is slewed, never stepped, towards the time of day.

use std::time::Instant;

use driftlog_adapters::Connection;
use driftlog_engine::{Span, Time};

use crate::render::terminal::age;

/// Further apart than this, the machine's clock or the API server's is wrong.
const AGREEMENT: Span = Span::minutes(1);
/// The server's time is known only to a second.
const TOLERANCE: Span = Span::seconds(2);
/// While it is slewed, time runs faster or slower by one part in this many.
const SLEW: i64 = 10;

pub struct Clock {
    connection: Connection,
    began: Instant,
    course: Course,
}

impl Clock {
    /// Never before `recorded`, the time of the store's last batch.
    pub fn start(recorded: Option<Time>, connection: Connection) -> Clock {
        let began = Instant::now();
        Clock { course: Course::start(recorded, Reading::take(began, &connection)), connection, began }
    }

    pub fn now(&mut self) -> Time {
        self.course.advance(Reading::take(self.began, &self.connection))
    }

    /// How far the time of day was ahead of recorded time when that was last read, in microseconds. It is zero
    /// unless recorded time is being slewed.
    pub fn offset(&self) -> i64 {
        self.course.offset
    }

    /// The offset, if it is worth recording in place of `recorded`.
    pub fn offset_unless(&self, recorded: i64) -> Option<i64> {
        let offset = self.offset();
        (offset.abs_diff(recorded) > TOLERANCE.micros().unsigned_abs() || offset == 0 && recorded != 0)
            .then_some(offset)
    }
}

/// What the three clocks say at one moment.
#[derive(Clone, Copy)]
struct Reading {
    steady: Span,
    machine: Time,
    server: Option<Time>,
}

impl Reading {
    fn take(began: Instant, connection: &Connection) -> Reading {
        let steady = Span::from_micros(began.elapsed().as_micros().try_into().unwrap_or(i64::MAX));
        Reading { steady, machine: crate::cli::time_arg::now(), server: connection.server_time() }
    }

    /// The server's time, if it contradicts the machine's. It stamps the objects, so it is the one to follow.
    fn dissent(self) -> Option<Time> {
        self.server.filter(|server| distance(*server, self.machine) > AGREEMENT)
    }
}

struct Course {
    time: Time,
    steady: Span,
    is_slewing: bool,
    follows_server: bool,
    offset: i64,
}

impl Course {
    fn start(recorded: Option<Time>, reading: Reading) -> Course {
        // Of two clocks that could both be right, the earlier expires nothing too soon.
        let could_be_right = |server: &Time| recorded.is_some_and(|last| (last..*server).contains(&reading.machine));
        let time = reading.dissent().filter(|server| !could_be_right(server)).unwrap_or(reading.machine);
        let time = time.max(recorded.unwrap_or(Time::MIN));
        Course { time, steady: reading.steady, is_slewing: false, follows_server: false, offset: 0 }
    }

    fn advance(&mut self, reading: Reading) -> Time {
        let passed = reading.steady.micros() - std::mem::replace(&mut self.steady, reading.steady).micros();
        self.time = self.time + Span::from_micros(passed);
        let target = self.target(reading);
        if self.is_slewing {
            let most = Span::from_micros(passed / SLEW);
            self.time = target.clamp(self.time - most, self.time + most);
            if self.time == target {
                self.is_slewing = false;
                tracing::info!("recorded time agrees with the clock again");
            }
        } else if distance(target, self.time) > TOLERANCE {
            self.is_slewing = true;
            let (side, pace) = if self.time < target { ("behind", "fast") } else { ("ahead of", "slow") };
            let (offset, percent) = (age(distance(target, self.time)), 100 / SLEW);
            tracing::warn!("recorded time is {offset} {side} the clock; it runs {percent}% {pace} until they agree");
        }
        self.offset = if self.is_slewing { target.micros() - self.time.micros() } else { 0 };
        self.time
    }

    fn target(&mut self, reading: Reading) -> Time {
        let dissent = reading.dissent();
        match (std::mem::replace(&mut self.follows_server, dissent.is_some()), dissent) {
            (false, Some(server)) => tracing::warn!(
                "this machine's clock says {} and the API server's {}; recorded time follows the server's",
                reading.machine.whole_seconds(),
                server.whole_seconds()
            ),
            (true, None) => tracing::info!("this machine's clock agrees with the API server's again"),
            _ => {}
        }
        dissent.unwrap_or(reading.machine)
    }
}

fn distance(one: Time, other: Time) -> Span {
    one.max(other) - one.min(other)
}

#[cfg(test)]
mod tests {
    use super::*;

    const YEAR: i64 = 365 * 86_400;

    fn at(seconds: i64) -> Time {
        Time::from_micros(0) + Span::seconds(50 * YEAR + seconds)
    }

    /// `second` seconds into the run, with each clock wrong by so many.
    fn reading(second: i64, machine: i64, server: i64) -> Reading {
        Reading { steady: Span::seconds(second), machine: at(second + machine), server: Some(at(second + server)) }
    }

    #[test]
    fn a_step_of_both_clocks_is_made_up_for_at_a_tenth_of_the_time_that_passes() {
        for step in [-600, 600] {
            let mut course = Course::start(None, reading(0, 0, 0));
            let times = Vec::from_iter((0..=6001).map(|second| course.advance(reading(second, step, step))));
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
            let mut course = Course::start(None, reading(0, 0, 0));
            for second in 1..=6002 {
                let recorded = course.advance(reading(second, step, step));
                assert_eq!(recorded.micros() + course.offset, at(second + step).micros());
            }
            assert_eq!(course.offset, 0);
        }
    }

    #[test]
    fn a_step_of_the_machine_alone_is_ignored() {
        for step in [-YEAR, YEAR] {
            let mut course = Course::start(None, reading(0, 0, 0));
            assert!((0..100).all(|second| course.advance(reading(second, step, 0)) == at(second)));
        }
    }

    #[test]
    fn one_wrong_clock_at_the_start_moves_time_neither_ahead_nor_back() {
        let start = |last: Option<i64>, machine, server| Course::start(last.map(at), reading(0, machine, server)).time;
        for (machine, server) in [(YEAR, 0), (-YEAR, 0), (0, YEAR), (0, 30)] {
            assert_eq!(start(Some(-3600), machine, server), at(0), "{machine} {server}");
        }
        assert_eq!(start(Some(-3600), 0, -YEAR), at(-3600));
        assert_eq!(start(Some(3600), YEAR, 0), at(3600));
        assert_eq!([YEAR, -YEAR].map(|machine| start(None, machine, 0)), [at(0); 2]);
    }
}
