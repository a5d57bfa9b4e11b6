//! Counts how often one field has flipped between two values, and decides when that is a fight.

use serde::{Deserialize, Serialize};

use super::edits::{Edit, Side};
use crate::is_manual_tool;
use crate::{Span, Time};

/// A fight is over after this long without a flip. Controllers back off, so it is longer than any interval below.
const QUIET_PERIOD: Span = Span::minutes(10);
/// The times in managedFields are cut to whole seconds.
const CLOCK_STEP: Span = Span::seconds(1);

/// A fight is this many `flips` in a row, each within `interval` of the one before. The more a pattern resembles
/// something that happens by design, the faster and the longer it must be.
struct Threshold {
    interval: Span,
    flips: u32,
}

/// For two programs that each write their own value. One of them may reconcile only once a minute.
const TWO_VALUES: Threshold = Threshold { interval: Span::seconds(90), flips: 6 };
/// For a boolean, or when one writer is a person's tool. A person who tries again is slower than this, and so is a flag
/// that one side sets as a request and the other resets.
const REQUESTS: Threshold = Threshold { interval: Span::seconds(15), flips: 6 };
/// For a field that one writer sets and another clears, as with a lock, or when a writer is unknown. Only a loop in
/// which each write triggers the next is this fast for this long.
const SET_AND_CLEAR: Threshold = Threshold { interval: Span::seconds(3), flips: 20 };

/// The latest run of flips of one field. The log records this in a note, so its field names must stay.
#[derive(Serialize, Deserialize)]
pub(super) struct FlipHistory {
    pub path: String,
    /// The earlier value, then the current one.
    sides: [Side; 2],
    pub flips: u32,
    /// The times of the first flip and of the last.
    pub first: Time,
    pub last: Time,
    /// The last flip wrote a recomputed number, so the next one counts only if it restores the old value exactly.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_varied: bool,
}

impl FlipHistory {
    pub fn new(Edit { path, sides }: Edit, now: Time) -> FlipHistory {
        FlipHistory { path, sides, flips: 1, first: now, last: now, has_varied: false }
    }

    /// Counts an edit that undoes the one before soon enough. Any other edit starts a new run.
    pub fn record(&mut self, edit: Edit, now: Time) {
        let [from, to] = &edit.sides;
        let is_restoring = self.sides[0].hash == to.hash;
        let is_undoing = self.sides[1].hash == from.hash && (is_restoring || self.is_recomputed(to));
        if !is_undoing || !self.is_fight() && !self.is_soon_enough(to, now) {
            *self = FlipHistory::new(edit, now);
            return;
        }

        let [_, mut to] = edit.sides;
        // The finding keeps the number that it opened with, so that it is not recorded again with each flip.
        if !is_restoring && self.is_fight() {
            to.shown.clone_from(&self.sides[0].shown);
        }
        self.sides.swap(0, 1);
        to.writer = to.writer.or(self.sides[1].writer.take());
        self.sides[1] = to;
        // The count stops at the highest threshold, beyond which it would tell nothing.
        self.flips = (self.flips + 1).min(SET_AND_CLEAR.flips);
        self.last = now;
        self.has_varied = !is_restoring;
    }

    /// Whether the same writer as before wrote another positive number. An autoscaler does that each time its rival
    /// restores the old one. Zero is left out, since one writer often raises a counter that another resets.
    fn is_recomputed(&self, to: &Side) -> bool {
        let is_amount = |side: &Side| side.writer.is_some() && side.shown.parse::<u64>().is_ok_and(|number| number > 0);
        !self.has_varied && self.sides[0].writer == to.writer && self.sides.iter().chain([to]).all(is_amount)
    }

    /// A watch that catches up delivers hours of changes at once, so the times in managedFields must be close too.
    fn is_soon_enough(&self, to: &Side, now: Time) -> bool {
        let interval = self.threshold().interval;
        // The first value may have been written long before the run began, so its time is not compared.
        let round_trip = self.sides[0].written_at.zip(to.written_at).filter(|_| self.flips > 1);
        now <= self.last + interval
            && round_trip.is_none_or(|(before, again)| again <= before + interval + interval + CLOCK_STEP)
    }

    fn threshold(&self) -> Threshold {
        let is_request = |side: &Side| side.is_switch() || side.writer.as_deref().is_some_and(is_manual_tool);
        if self.sides.iter().any(|side| side.is_cleared || side.writer.is_none()) {
            SET_AND_CLEAR
        } else if self.sides.iter().any(is_request) {
            REQUESTS
        } else {
            TWO_VALUES
        }
    }

    pub fn is_fight(&self) -> bool {
        let [one, other] = &self.sides;
        self.flips >= self.threshold().flips && (one.writer.is_none() || one.writer != other.writer)
    }

    /// When this history is dropped, unless the field flips again.
    pub fn expires_at(&self) -> Time {
        self.last + if self.is_fight() { QUIET_PERIOD } else { TWO_VALUES.interval }
    }

    /// The text is the same whichever value is current, so that the finding does not change with each flip.
    pub fn describe(&self) -> String {
        let mut sides = self.sides.each_ref().map(|side| match &side.writer {
            Some(writer) => format!("{} (by {writer})", side.shown),
            None => format!("{} (by an unknown writer)", side.shown),
        });
        sides.sort();
        format!("{} keeps flipping between {} and {}", self.path, sides[0], sides[1])
    }
}
