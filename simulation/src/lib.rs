//! The real engine, recorder and store on a seeded clock, disk and cluster. `docs/reliability.md` describes it.
//!
//! ```text
//! chaos, people ─▶ cluster ─▶ watches ─▶ daemon (Recorder) ─▶ disk
//!                     ▲──────── network ◀───┘        all of them ─▶ check
//! ```

mod api_server;
mod chaos;
mod check;
mod daemon;
mod disk;
mod network;
mod people;
mod random;
#[cfg(test)]
mod regressions;
mod scenarios;
mod watch;
mod world;

use std::collections::BTreeMap;
use std::fmt;
use std::panic::catch_unwind;

pub use api_server::ApiServer;

/// How often each fault and outcome occurred.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Tally(pub BTreeMap<&'static str, u64>);

impl Tally {
    fn count(&mut self, what: &'static str) {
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
