//! Records only two versions in each interval of an object that keeps changing, and counts the others.

use std::collections::BTreeMap;

use driftlog_engine::{Change, Event, Input, Notice, ObjectKey, Settings, Span};

use crate::session::clock::after;

/// An object has this many versions recorded before any waits. That is more than the life of a Pod takes, and more
/// than the rule `write-fight` needs to find a fight.
const BURST: u64 = 32;
/// One version is the newest at the end of an interval, and the other is the one that follows it. The pair shows what a
/// single write changes, and a field that flips cannot look constant in it.
const VERSIONS_PER_INTERVAL: u64 = 2;

pub(super) struct Coalescer {
    /// Zero if coalescing is turned off.
    interval: Span,
    interval_end: Span,
    /// How much of its burst each object has used. An object that has used none has no entry.
    used: BTreeMap<ObjectKey, u64>,
    waiting: BTreeMap<ObjectKey, Waiting>,
}

struct Waiting {
    newest: Event,
    /// The number of versions since the last recorded one, including `newest`.
    versions: u64,
}

impl Coalescer {
    pub fn new(settings: &Settings, now: Span) -> Coalescer {
        let interval = settings.retention.clone().unwrap_or_default().coalescing_interval();
        Coalescer { interval, interval_end: after(now, interval), used: BTreeMap::new(), waiting: BTreeMap::new() }
    }

    pub fn has_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn interval_end(&self) -> Span {
        self.interval_end
    }

    /// Adds the event to the batch, unless it `may_wait` and its object has used its burst.
    pub fn append(&mut self, event: Event, may_wait: bool, batch: &mut Vec<Input>) {
        let key = event.object.key().clone();
        let left_out = self.waiting.remove(&key).map_or(0, |waiting| waiting.versions);
        if event.change != Change::Modified || self.interval == Span::ZERO {
            self.used.remove(&key);
            return record(event, left_out, batch);
        }

        let used = self.used.entry(key.clone()).or_default();
        if may_wait && *used >= BURST {
            self.waiting.insert(key, Waiting { newest: event, versions: left_out + 1 });
        } else {
            *used = BURST.min(*used + 1);
            record(event, left_out, batch);
        }
    }

    pub fn end_interval_if_due(&mut self, now: Span, batch: &mut Vec<Input>) {
        if now < self.interval_end || self.interval == Span::ZERO {
            return;
        }
        let intervals = 1 + (now.micros() - self.interval_end.micros()) / self.interval.micros();
        self.interval_end = after(now, self.interval);
        self.used.retain(|key, used| {
            let released = u64::from(self.waiting.contains_key(key));
            *used = (*used + released).saturating_sub(VERSIONS_PER_INTERVAL * intervals.unsigned_abs());
            *used > 0
        });
        self.release(|_| true, batch);
    }

    /// Adds the newest version of each waiting object that `is_wanted` accepts to the batch.
    pub fn release(&mut self, is_wanted: impl Fn(&ObjectKey) -> bool, batch: &mut Vec<Input>) {
        for (_, Waiting { newest, versions }) in self.waiting.extract_if(.., |key, _| is_wanted(key)) {
            record(newest, versions - 1, batch);
        }
    }
}

fn record(event: Event, left_out: u64, batch: &mut Vec<Input>) {
    if left_out > 0 {
        batch.push(Notice::Coalesced { object: event.object.key().clone(), versions: left_out }.into());
    }
    batch.push(event.into());
}
