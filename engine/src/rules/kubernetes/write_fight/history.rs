//! One field's run of flips between two values, and when such a run is a fight.

use serde::{Deserialize, Serialize};

use super::edits::{Edit, Side};
use crate::rules::kubernetes::managers::is_person;
use crate::{Span, Time};

/// A fight is over after this long without a flip. Controllers back off, so it is longer than any pace below.
const QUIET_PERIOD: Span = Span::minutes(10);
/// The times in managedFields are cut to whole seconds.
const CLOCK_STEP: Span = Span::seconds(1);

/// So many flips in a row, each this soon after the one before, are a fight. The more a run looks like something that
/// happens by design, the quicker and the longer it must be.
struct Threshold {
    pace: Span,
    flips: u32,
}

/// Two programs that each write a value of their own. One of them may look only once a minute.
const TWO_VALUES: Threshold = Threshold { pace: Span::seconds(90), flips: 6 };
/// A person's tool, or a switch. A person who tries again, or a request and its answer, is slower than this.
const REQUESTS: Threshold = Threshold { pace: Span::seconds(15), flips: 6 };
/// One writer sets and one clears, as with a lock or a trigger, or it is not known that there are two.
/// Only a loop in which each write sets off the next is this quick for this long.
const SET_AND_CLEAR: Threshold = Threshold { pace: Span::seconds(3), flips: 20 };

#[derive(Serialize, Deserialize)]
pub(super) struct FlipHistory {
    pub path: String,
    /// The second is the one that holds now.
    sides: [Side; 2],
    pub flips: u32,
    pub first: Time,
    pub last: Time,
    /// The last flip brought a new number, so the next must restore the old one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_varied: bool,
}

impl FlipHistory {
    pub fn new(Edit { path, sides }: Edit, now: Time) -> FlipHistory {
        FlipHistory { path, sides, flips: 1, first: now, last: now, has_varied: false }
    }

    /// Counts an edit that promptly undoes the one before. Any other starts a new run.
    pub fn take(&mut self, edit: Edit, now: Time) {
        let [from, to] = &edit.sides;
        let is_restoring = self.sides[0].hash == to.hash;
        let is_undoing = self.sides[1].hash == from.hash && (is_restoring || self.is_recomputed(to));
        if !is_undoing || !self.is_fight() && !self.is_prompt(to, now) {
            *self = FlipHistory::new(edit, now);
            return;
        }
        let [_, mut to] = edit.sides;
        // The finding keeps the number that it opened with, so that it is not restated with each flip.
        if !is_restoring && self.is_fight() {
            to.shown.clone_from(&self.sides[0].shown);
        }
        self.sides.swap(0, 1);
        to.writer = to.writer.or(self.sides[1].writer.take());
        self.sides[1] = to;
        self.flips = (self.flips + 1).min(SET_AND_CLEAR.flips);
        self.last = now;
        self.has_varied = !is_restoring;
    }

    /// An autoscaler computes another number each time that its rival restores the old one. A count that one writer
    /// raises and another resets to zero is by design.
    fn is_recomputed(&self, to: &Side) -> bool {
        let is_amount = |side: &Side| side.writer.is_some() && side.shown.parse::<u64>().is_ok_and(|number| number > 0);
        !self.has_varied && self.sides[0].writer == to.writer && self.sides.iter().chain([to]).all(is_amount)
    }

    /// A watch that catches up brings hours of changes at once, so the server's own times must agree.
    fn is_prompt(&self, to: &Side, now: Time) -> bool {
        let pace = self.threshold().pace;
        // The first value may have stood for a long time before it was challenged.
        let round = self.sides[0].written_at.zip(to.written_at).filter(|_| self.flips > 1);
        now <= self.last + pace && round.is_none_or(|(before, again)| again <= before + pace + pace + CLOCK_STEP)
    }

    fn threshold(&self) -> Threshold {
        let is_request = |side: &Side| side.is_switch() || side.writer.as_deref().is_some_and(is_person);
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

    /// When it is forgotten, unless the field flips again.
    pub fn expires_at(&self) -> Time {
        self.last + if self.is_fight() { QUIET_PERIOD } else { TWO_VALUES.pace }
    }

    /// The same whichever side holds, so that the finding does not change with each flip.
    pub fn describe(&self) -> String {
        let mut sides = self.sides.each_ref().map(|side| match &side.writer {
            Some(writer) => format!("{} (by {writer})", side.shown),
            None => format!("{} (by an unknown writer)", side.shown),
        });
        sides.sort();
        format!("{} keeps flipping between {} and {}", self.path, sides[0], sides[1])
    }
}
