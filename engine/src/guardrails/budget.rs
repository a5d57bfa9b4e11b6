//! The write budget: the most writes in a minute, for each rule and for the daemon as a whole.
//!
//! A command that is over budget gets a time for its turn from its position in its rule's queue. A long queue is
//! therefore not evaluated, and recorded again, each time one write becomes more than a minute old.

use std::collections::{BTreeSet, VecDeque};

use foldhash::HashMap;

use super::{GuardResult, PendingWrite, hold_until};
use crate::state::RecentWrite;
use crate::{Guard, Hold, Id, Name, Remedy, Span, Time};

const MINUTE: Span = Span::minutes(1);

pub(super) fn check(write: &PendingWrite) -> GuardResult {
    if let Some(hold) = current_hold(write) {
        return Err(hold);
    }
    let counters = &write.counters.budget;
    let unused = RuleUsage::default();
    let rule = counters.rules.get(&write.id.rule).unwrap_or(&unused);
    let own_limit = write.ledger().settings.rule(&write.id.rule).writes_per_minute;
    let rule_limit = own_limit.unwrap_or(write.limits().rule_writes_per_minute);

    let of_rule = check_limit(write, "the rule's", rule_limit, &rule.usage, rule.queued)?;
    let of_daemon = check_limit(write, "the daemon's", write.limits().writes_per_minute, &counters.total, rule.queued)?;
    Ok(Some(format!("write {of_rule} and {of_daemon} this minute")))
}

/// Checks one of the two limits. `queued` is the length of the rule's queue.
fn check_limit(write: &PendingWrite, whose: &str, limit: usize, usage: &Usage, queued: usize) -> Result<String, Hold> {
    let limit = limit.max(1);

    // The counters include this remedy as the ledger has it, and it must not be counted against itself.
    let case = write.ledger().cases.get(write.id);
    let stored = case.and_then(|case| case.remedies.iter().find(|remedy| remedy.id == write.remedy.id));
    let is_reserved = stored.is_some_and(has_reservation);
    let is_queued = stored.and_then(turn_of) > Some(write.now());

    let spent = usage.written.len() + usage.reserved - usize::from(is_reserved);
    let Some(excess) = spent.checked_sub(limit) else {
        return Ok(format!("{} of {whose} {limit}", spent + 1));
    };

    // A command whose turn has already come goes to the front. So does a later step, since a half-done remedy can do
    // harm while it waits.
    let joins_at_back = write.is_first_step() && turn_of(write.remedy).is_none();
    let ahead = if joins_at_back { queued - usize::from(is_queued) } else { 0 };
    // It may go one minute after `blocking_write`, plus one minute for every `limit` writes queued ahead of it.
    let blocking_write = usage.written.get(excess + ahead % limit).copied().unwrap_or(write.now());
    let turn = blocking_write + MINUTE.times(1 + (ahead / limit) as i64);
    Err(hold_until(Guard::Budget, format!("{whose} budget of {limit} writes a minute is spent"), turn))
}

/// The hold of a command that is in the queue and whose turn has not come.
pub(super) fn current_hold(write: &PendingWrite) -> Option<Hold> {
    if turn_of(write.remedy) > Some(write.now()) { write.remedy.hold.clone() } else { None }
}

/// When a remedy's turn comes, if the budget holds it.
pub(crate) fn turn_of(remedy: &Remedy) -> Option<Time> {
    remedy.hold.as_ref().filter(|hold| hold.guard == Guard::Budget)?.until
}

/// Whether a remedy has passed the budget and waits for its fresh read. A remedy also reads to learn what became of a
/// write that got no answer, but that write is already counted.
fn has_reservation(remedy: &Remedy) -> bool {
    remedy.reading_since.is_some() && !remedy.is_in_flight()
}

/// How much of each budget is used. No decision may depend on the order of the hash map.
#[derive(Default)]
pub(crate) struct BudgetCounters {
    total: Usage,
    rules: HashMap<Name, RuleUsage>,
    /// The writes of the last minute, oldest first.
    recent_writes: VecDeque<RecentWrite>,
    /// The remedies whose turn has not come, in the order of their turns.
    queue: BTreeSet<Turn>,
}

#[derive(Default)]
struct Usage {
    /// The times of the last minute's writes, oldest first.
    written: VecDeque<Time>,
    /// How many commands have passed the budget and wait for their fresh read.
    reserved: usize,
}

#[derive(Default)]
struct RuleUsage {
    usage: Usage,
    /// How many entries of the queue are this rule's.
    queued: usize,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    at: Time,
    remedy: Id,
    rule: Name,
}

impl Turn {
    fn of(remedy: &Remedy) -> Option<Turn> {
        Some(Turn { at: turn_of(remedy)?, remedy: remedy.id.clone(), rule: remedy.rule.clone() })
    }
}

impl BudgetCounters {
    fn rule(&mut self, rule: &Name) -> &mut RuleUsage {
        self.rules.entry(rule.clone()).or_default()
    }

    pub(super) fn add_write(&mut self, written: &RecentWrite) {
        self.recent_writes.push_back(written.clone());
        self.total.written.push_back(written.at);
        self.rule(&written.case.rule).usage.written.push_back(written.at);
    }

    pub(super) fn replace_remedies(&mut self, old: &[Remedy], new: &[Remedy], now: Time) {
        for remedy in old {
            if has_reservation(remedy) {
                self.total.reserved -= 1;
                self.rule(&remedy.rule).usage.reserved -= 1;
            }
            if let Some(turn) = Turn::of(remedy)
                && self.queue.remove(&turn)
            {
                self.rule(&remedy.rule).queued -= 1;
            }
        }

        for remedy in new {
            if has_reservation(remedy) {
                self.total.reserved += 1;
                self.rule(&remedy.rule).usage.reserved += 1;
            }
            if let Some(turn) = Turn::of(remedy)
                && now < turn.at
                && self.queue.insert(turn)
            {
                self.rule(&remedy.rule).queued += 1;
            }
        }
    }

    /// Stops counting the writes that are a minute old at `now`.
    pub(super) fn forget_writes(&mut self, now: Time) {
        while let Some(written) = self.recent_writes.pop_front_if(|written| now - written.at >= MINUTE) {
            self.total.written.pop_front();
            self.rule(&written.case.rule).usage.written.pop_front();
        }
    }

    pub(super) fn advance_to(&mut self, now: Time) {
        self.forget_writes(now);
        while self.queue.first().is_some_and(|turn| turn.at <= now)
            && let Some(turn) = self.queue.pop_first()
        {
            self.rule(&turn.rule).queued -= 1;
        }
    }
}
