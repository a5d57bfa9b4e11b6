//! Runs driftlog's real daemon session, engine and store on a seeded clock, disk and cluster, and checks the result.
//!
//! A seed decides every fault and every delay, so a run can be repeated exactly. `docs/simulation.md` lists the faults
//! and the checkers.
//!
//! ```
//! let passed = driftlog_simulation::run(7, false).unwrap_or_else(|failure| panic!("{failure}"));
//! assert_eq!(passed.tally.0["phase: faults end"], 1);
//!
//! // The same seed writes the same log, byte for byte.
//! assert_eq!(driftlog_simulation::run(7, false).unwrap().head, passed.head);
//! ```
//!
//! ```text
//! chaos, scenarios ─▶ ApiServer ─▶ watches ─▶ process (Session) ─▶ disk
//!                         ▲                    │   ▲
//!                         └── network, lease ◀─┘   └── people, config         all of them ─▶ check
//! ```
//!
//! The crate also has the two other users of its fake cluster: [`demo`] plays `driftlog demo`, and the engine's test
//! cases use [`ApiServer`] directly.

#![deny(missing_docs)]

mod api_server;
mod chaos;
mod check;
mod clocks;
mod config;
pub mod demo;
mod disk;
mod lease;
mod network;
mod people;
mod process;
mod random;
#[cfg(test)]
mod regressions;
mod scenarios;
mod watches;
mod world;

use std::collections::BTreeMap;
use std::fmt;
use std::panic::catch_unwind;

pub use api_server::ApiServer;

/// How often each fault and outcome occurred, by a label such as `crash: power cut`.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Tally(pub BTreeMap<&'static str, u64>);

impl Tally {
    fn count(&mut self, label: &'static str) {
        *self.0.entry(label).or_default() += 1;
    }

    /// Adds the counts of another run to these.
    pub fn add(&mut self, other: &Tally) {
        for (label, count) in &other.0 {
            *self.0.entry(label).or_default() += count;
        }
    }
}

/// A run in which every check held.
#[derive(Debug, PartialEq, Eq)]
pub struct Passed {
    /// What occurred in the run.
    pub tally: Tally,
    /// The head of the log, which is a hash over every byte that was recorded.
    pub head: String,
}

/// A run in which a check failed. Its `Display` names the checker, and gives the command that repeats the run.
#[derive(Debug)]
pub struct Failure {
    seed: u64,
    violation: check::Violation,
}

impl Failure {
    /// The name of the checker that failed, such as `durable-intent`.
    pub fn checker(&self) -> &'static str {
        self.violation.checker
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Failure { seed, violation: check::Violation { checker, message } } = self;
        writeln!(f, "seed {seed} fails {checker}: {message}")?;
        write!(f, "  replay it with: cargo run -p driftlog-simulation -- {seed} --trace")
    }
}

/// Simulates one seed: some minutes of faults, and then as long as the daemon needs to put things right.
///
/// With `trace`, every fault, input and decision is printed to standard error.
pub fn run(seed: u64, trace: bool) -> Result<Passed, Failure> {
    let outcome = catch_unwind(|| world::World::new(seed, trace).run());
    let outcome = outcome.unwrap_or_else(|_| check::fail("no-panic", "the panic's message is above"));
    outcome.map_err(|violation| Failure { seed, violation })
}
