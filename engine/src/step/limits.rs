//! The two guardrails that look across subjects: the breaker and the write budget.

use std::collections::BTreeSet;

use super::guards::{Guards, Passed, hold};
use crate::state::RECENT_WRITES;
use crate::{Guard, Hold, Impact, Remedy, Span, Time};

const MINUTE: Span = Span::minutes(1);

impl Guards<'_> {
    /// Pending findings and recent writes count too, or faults that open one by one would slip under the limit.
    pub(super) fn breaker(&self) -> Passed {
        if self.remedy.impact == Impact::Routine {
            return Ok(Some("skipped: it touches only driftlog's own fields".into()));
        }
        let tally = self.step.index.tally(&self.id.rule).filter(|_| self.remedy.approval().is_none());
        let Some(tally) = tally else { return Ok(Some("skipped: a person approved it".into())) };
        let recent = self.ledger().writes.iter().filter(|written| {
            written.case.rule == self.id.rule
                && written.impact != Impact::Routine
                && self.step.now - written.at < RECENT_WRITES
        });
        let written: BTreeSet<_> = recent.map(|written| &written.case.subject).collect();
        // Many subjects that want one and the same change make one write.
        let to_come = tally.wanted.iter().filter(|(subject, _)| !written.contains(subject));
        let changes = written.len() + to_come.map(|(_, change)| change).collect::<BTreeSet<_>>().len();
        let (limit, subjects) = (&self.limits().breaker, tally.subjects.len());
        let share = format!("the rule changes {changes} of its {subjects} subjects");
        if changes > limit.subjects && changes * 100 > subjects * limit.percent {
            return Err(hold(Guard::Breaker, format!("until a person approves it: {share} at once"), None));
        }
        Ok(Some(share))
    }

    /// The breaker stays open for a command, even when approvals of others bring the share down.
    pub(super) fn tripped(&self) -> Hold {
        let earlier = self.remedy.hold.clone().filter(|hold| hold.guard == Guard::Breaker);
        earlier.unwrap_or_else(|| hold(Guard::Breaker, "until a person approves it: the breaker tripped", None))
    }

    pub(super) fn place_in_queue(&self) -> Option<Hold> {
        self.remedy.hold.clone().filter(|_| self.is_queued(self.remedy) && !self.step.settings_changed)
    }

    fn is_queued(&self, remedy: &Remedy) -> bool {
        remedy.hold.as_ref().is_some_and(|hold| hold.guard == Guard::Budget && hold.until > Some(self.step.now))
    }

    pub(super) fn budget(&self) -> Passed {
        if let Some(hold) = self.place_in_queue() {
            return Err(hold);
        }
        let own = self.ledger().settings.rule(&self.id.rule).writes_per_minute;
        let for_rule = own.unwrap_or(self.limits().rule_writes_per_minute);
        let for_rule = self.spend("the rule's", for_rule, |rule| rule == self.id.rule)?;
        let for_daemon = self.spend("the daemon's", self.limits().writes_per_minute, |_| true)?;
        Ok(Some(format!("write {for_rule} and {for_daemon} this minute")))
    }

    /// Over budget, the command gets a time by its place in the rule's queue, so that a long queue is not
    /// woken, and recorded again, whenever one write expires.
    fn spend(&self, whose: &str, limit: usize, counts: impl Fn(&str) -> bool) -> Result<String, Hold> {
        let (now, limit) = (self.step.now, limit.max(1));
        let others = || self.ledger().remedies().filter(|other| other.id != self.remedy.id);
        let written =
            self.ledger().writes.iter().filter(|written| counts(&written.case.rule) && now - written.at < MINUTE);
        let about_to_write = others().filter(|other| counts(&other.rule) && other.reading_since.is_some());
        let spent: Vec<Time> = written.map(|written| written.at).chain(about_to_write.map(|_| now)).collect();
        let Some(surplus) = spent.len().checked_sub(limit) else {
            return Ok(format!("{} of {whose} {limit}", spent.len() + 1));
        };
        let had_its_turn =
            self.remedy.hold.as_ref().is_some_and(|hold| hold.guard == Guard::Budget) && !self.step.settings_changed;
        let queued = || others().filter(|other| other.rule == self.id.rule && self.is_queued(other)).count();
        let ahead = if had_its_turn { 0 } else { queued() };
        let until = spent[surplus + ahead % limit] + MINUTE.times(1 + (ahead / limit) as i64);
        Err(hold(Guard::Budget, format!("{whose} budget of {limit} writes a minute is spent"), Some(until)))
    }
}
