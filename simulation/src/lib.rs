//! The real engine, recorder and store on a seeded clock, disk and cluster. `docs/reliability.md` describes it.
//!
//! ```text
//! chaos, people ─▶ cluster ─▶ watches ─▶ daemon (Recorder) ─▶ disk
//!                     ▲──────── network ◀───┘        all of them ─▶ check
//! ```

mod chaos;
mod check;
mod cluster;
mod daemon;
mod disk;
mod network;
mod people;
#[cfg(test)]
mod regressions;
mod watch;
mod world;

use std::collections::BTreeMap;
use std::fmt;
use std::panic::catch_unwind;

/// How often each fault and outcome occurred.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Tally(pub BTreeMap<&'static str, u64>);

impl Tally {
    fn note(&mut self, what: &'static str) {
        *self.0.entry(what).or_default() += 1;
    }

    pub fn add(&mut self, other: &Tally) {
        other.0.iter().for_each(|(what, count)| *self.0.entry(what).or_default() += count);
    }
}

/// A run in which every check held.
#[derive(Debug, PartialEq, Eq)]
pub struct Passed {
    pub tally: Tally,
    /// The head of the log, which covers every byte that was recorded.
    pub head: String,
}

#[derive(Debug)]
pub struct Failure {
    seed: u64,
    violation: check::Violation,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Failure { seed, violation: check::Violation { checker, message } } = self;
        writeln!(f, "seed {seed} fails {checker}: {message}")?;
        write!(f, "  replay it with: cargo run -p driftlog-simulation -- {seed} --trace")
    }
}

/// With `trace`, all that happens is printed to stderr.
pub fn run(seed: u64, trace: bool) -> Result<Passed, Failure> {
    let outcome = catch_unwind(|| world::World::new(seed, trace).run());
    let outcome = outcome.unwrap_or_else(|_| check::fail("no-panic", "the panic's message is above"));
    outcome.map_err(|violation| Failure { seed, violation })
}

trait Dice {
    fn one_in(&mut self, count: u32) -> bool;
    fn pick<T: Clone>(&mut self, items: &[T]) -> T;
    fn millis(&mut self, range: std::ops::Range<i64>) -> driftlog_engine::Span;
}

impl Dice for fastrand::Rng {
    fn one_in(&mut self, count: u32) -> bool {
        self.u32(..count) == 0
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.u32(..items.len() as u32) as usize].clone()
    }

    fn millis(&mut self, range: std::ops::Range<i64>) -> driftlog_engine::Span {
        driftlog_engine::Span::millis(self.i64(range))
    }
}
