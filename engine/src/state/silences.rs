//! Finds the standing silences that are in force, and the one that covers a finding.

use crate::record::silence::OrderedSilence;
use crate::{Finding, Ledger, Object, Person, Silence, StandingSilence, Time};

impl Ledger {
    /// The standing silences that are in force at the wall-clock time `now`. Each comes with the person who ordered it,
    /// or with `None` if it is in the configuration.
    pub fn silences(&self, now: Time) -> impl Iterator<Item = (&StandingSilence, Option<&Person>)> {
        let ordered = self.silences.iter().map(|ordered| (&ordered.silence, Some(&ordered.by)));
        let configured = self.settings.silences.iter().map(|silence| (silence, None));
        ordered.chain(configured).filter(move |(silence, _)| now < silence.end())
    }

    /// Of the standing silences that match a finding, the one that lasts longest.
    pub(crate) fn standing_silence_of(&self, finding: &Finding, subject: Option<&Object>) -> Option<Silence> {
        let in_force = self.silences(self.time_of_day(self.time));
        let matching = in_force.filter(|(silence, _)| silence.matches(&finding.rule, &finding.subject.key, subject));
        let (silence, by) = matching.max_by_key(|(silence, _)| silence.end())?;
        Some(Silence {
            until: silence.end(),
            by: by.cloned().unwrap_or_else(|| Person { name: "the configuration".into(), authenticated: false }),
            reason: silence.reason.clone(),
            standing: Some(silence.id()),
            configured: by.is_none(),
        })
    }

    /// Adds a silence in place of any with the same conditions, and forgets those that have ended.
    pub(super) fn add_silence(&mut self, added: OrderedSilence) {
        let now = self.time_of_day(self.time);
        let id = added.silence.id();
        self.silences.retain(|old| now < old.silence.end() && old.silence.id() != id);
        self.silences.push(added);
    }
}
