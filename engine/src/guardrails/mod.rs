//! The guardrails that every write must pass, one to a file.
//!
//! They apply to all rules alike and depend only on recorded state, so a restart resets none of them. A guardrail
//! either lets a command pass, with a reason that the attempt records, or returns a [`Hold`] that says why it must
//! wait. The log records those texts, so rewording one needs a new engine version.
//!
//! Before a command is sent it goes through, in this order:
//!
//! 1. [`step_order`], if it is a later step of its remedy;
//! 2. the list in [`check`];
//! 3. [`fresh_read`], if it is the first step.

mod approval;
mod attempts;
mod backoff;
pub(crate) mod breaker;
pub(crate) mod budget;
pub(crate) mod busy;
pub(crate) mod disabled;
pub(crate) mod fight;
pub(crate) mod fresh_read;
mod lease;
pub(crate) mod maintenance_window;
mod mode;
mod pause;
mod readiness;
mod sendable;
mod silence;
pub(crate) mod step_order;
mod upgrade;
pub(crate) mod watches;

use breaker::BreakerCounters;
use budget::BudgetCounters;
use busy::TargetIndex;

use crate::record::handover::HandedCase;
use crate::rules::framework::Wait;
use crate::state::{Case, RecentWrite};
use crate::{CaseId, Check, Command, Guard, Guardrails, Hold, Impact, Ledger, Mode, Remedy, State, Time};

/// Runs the guardrails in order. Returns their reasons, or the hold of the first one that stops the write.
///
/// The breaker and the budget come last. They depend on other subjects, so they may only be asked about a command that
/// nothing else holds.
pub(crate) fn check(write: &PendingWrite) -> Result<Vec<Check>, Hold> {
    use AppliesTo::{EveryStep, FirstStep};

    let mut checks = Vec::new();
    let mut run = |guard: Guard, applies_to: AppliesTo, test: fn(&PendingWrite) -> GuardResult| {
        if (applies_to == EveryStep || write.is_first_step())
            && let Some(verdict) = test(write)?
        {
            checks.push(Check { guard, verdict });
        }
        Ok(())
    };

    run(Guard::Mode, EveryStep, mode::check)?;
    run(Guard::Unsendable, FirstStep, sendable::check)?;
    run(Guard::Fight, FirstStep, fight::check)?;
    run(Guard::Attempts, EveryStep, attempts::check)?;
    run(Guard::Silence, FirstStep, silence::check)?;
    run(Guard::Lease, EveryStep, lease::check)?;
    run(Guard::Approval, FirstStep, approval::check)?;
    run(Guard::Pause, EveryStep, pause::check)?;
    run(Guard::Busy, FirstStep, busy::check)?;
    run(Guard::Sight, EveryStep, watches::check)?;
    run(Guard::Readiness, FirstStep, readiness::check)?;
    run(Guard::Upgrade, FirstStep, upgrade::check)?;
    run(Guard::Window, FirstStep, maintenance_window::check)?;
    run(Guard::Backoff, EveryStep, backoff::check)?;
    run(Guard::FreshRead, FirstStep, keep_waiting)?;
    run(Guard::Breaker, FirstStep, breaker::check)?;
    run(Guard::Budget, EveryStep, budget::check)?;
    Ok(checks)
}

/// A half-done remedy can do harm, so most guardrails only decide whether a remedy may begin.
#[derive(PartialEq)]
enum AppliesTo {
    FirstStep,
    EveryStep,
}

/// A verdict for the record, `None` if the guardrail has nothing to say about this command, or a hold.
type GuardResult = Result<Option<String>, Hold>;

/// A command that waits for a fresh read or for its turn in the budget has passed the breaker, and keeps its hold.
fn keep_waiting(write: &PendingWrite) -> GuardResult {
    match fresh_read::current_hold(write.remedy, write.now()).or_else(|| budget::current_hold(write)) {
        Some(hold) => Err(hold),
        None => Ok(None),
    }
}

/// The command that is next in its remedy, with all that the guardrails may look at.
pub(crate) struct PendingWrite<'a> {
    pub state: &'a State,
    pub counters: &'a Counters,
    pub id: &'a CaseId,
    pub case: &'a Case,
    pub remedy: &'a Remedy,
    /// The command's index in the remedy.
    pub step: usize,
    /// The rule's mode for this subject.
    pub mode: Mode,
    /// Why the rule does not want the remedy to begin yet.
    pub wait: Option<&'a Wait>,
}

impl PendingWrite<'_> {
    fn now(&self) -> Time {
        self.state.time()
    }

    /// People set windows and pauses in wall-clock time, which can differ from recorded time.
    fn time_of_day(&self) -> Time {
        self.ledger().time_of_day(self.now())
    }

    fn ledger(&self) -> &Ledger {
        &self.state.ledger
    }

    fn limits(&self) -> &Guardrails {
        &self.ledger().settings.guardrails
    }

    fn command(&self) -> &Command {
        &self.remedy.commands[self.step]
    }

    fn is_first_step(&self) -> bool {
        self.step == 0
    }

    fn is_disruptive(&self) -> bool {
        self.remedy.impact == Impact::Disruptive
    }

    /// What the last holder of the Lease knew of this fault.
    fn inherited(&self) -> Option<&HandedCase> {
        self.ledger().inherited(self.id, self.case, self.remedy)
    }

    fn approved_at(&self) -> Option<Time> {
        self.remedy.approval().map(|review| review.at)
    }
}

/// What the guardrails that look across subjects keep up to date, so that none of them scans the other commands.
/// All of it is derived from the ledger and the rules' latest verdicts, and none of it is stored.
#[derive(Default)]
pub(crate) struct Counters {
    pub breaker: BreakerCounters,
    pub budget: BudgetCounters,
    pub targets: TargetIndex,
}

impl Counters {
    pub fn new(ledger: &Ledger) -> Counters {
        let mut counters = Counters::default();
        for written in &ledger.writes {
            counters.add_write(written);
        }
        for (id, case) in &ledger.cases {
            counters.replace_remedies(id, &[], &case.remedies, ledger.time);
        }
        counters
    }

    pub fn add_write(&mut self, written: &RecentWrite) {
        self.breaker.add_write(written);
        self.budget.add_write(written);
    }

    /// Counts the ledger's recent writes anew, after those of another daemon were added to them.
    pub fn recount_writes(&mut self, ledger: &Ledger) {
        self.breaker.advance_to(Time::MAX);
        self.budget.forget_writes(Time::MAX);
        ledger.writes.iter().for_each(|written| self.add_write(written));
        self.advance_to(ledger.time);
    }

    /// Follows a change to the remedies of one case.
    pub fn replace_remedies(&mut self, id: &CaseId, old: &[Remedy], new: &[Remedy], now: Time) {
        self.budget.replace_remedies(old, new, now);
        self.targets.replace_remedies(id, old, new);
    }

    /// Stops counting what has become too old.
    pub fn advance_to(&mut self, now: Time) {
        self.breaker.advance_to(now);
        self.budget.advance_to(now);
    }
}

/// A hold with no deadline. Its message says what ends it.
fn hold(guard: Guard, message: impl Into<String>) -> Hold {
    Hold { guard, message: message.into(), until: None }
}

fn hold_until(guard: Guard, message: impl Into<String>, until: Time) -> Hold {
    Hold { until: Some(until), ..hold(guard, message) }
}

/// The reason that a person gave, ready to be appended to a message.
fn reason_suffix(reason: &str) -> String {
    if reason.is_empty() { String::new() } else { format!(": {reason}") }
}
