//! What has been learned about each kind: a fold over the [`Lesson`]s in the log, bounded in size.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::record::lesson::{Observed, PastEvent, Precedent, Topic};
use crate::{Id, Kind, Lesson, Name, ObjectKey, Person, Span, Time};

/// Beyond these numbers, the expectation that has gone longest without a lesson is forgotten.
const MAX_EXPECTATIONS: usize = 4_000;
const MAX_FOR_RULE_AND_KIND: usize = 200;
/// How many of its latest precedents an expectation keeps, for findings to cite.
const MAX_PRECEDENTS: usize = 5;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Expectations(#[serde(with = "super::ledger::pairs")] BTreeMap<Topic, Expectation>);

/// The sum of the lessons on one topic.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Expectation {
    /// How often the controller has reacted since it last did not.
    pub met: u32,
    pub unmet: u32,
    pub broken: u32,
    /// The longest that any reaction took.
    pub slowest: Span,
    /// Oldest first.
    pub precedents: VecDeque<Precedent>,
    pub updated_at: Time,
    pub dismissal: Option<Dismissal>,
}

/// A person's order not to expect something.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Dismissal {
    pub at: Time,
    pub by: Person,
    pub reason: String,
}

impl Expectation {
    /// The precedents as evidence. The texts say what happened in the cause and in the effect of each.
    pub fn cite(&self, cause: &str, effect: &str) -> Vec<PastEvent> {
        let events = self.precedents.iter().flat_map(|it| [it.cause.cited(cause), it.effect.cited(effect)]);
        events.map(|event| PastEvent { is_precedent: true, ..event }).collect()
    }

    /// The longest reaction, rounded up to whole seconds for people.
    pub fn within(&self) -> Span {
        Span::seconds(self.slowest.micros() / 1_000_000 + 1)
    }
}

impl Expectations {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, topic: &Topic) -> Option<&Expectation> {
        self.0.get(topic)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Topic, &Expectation)> {
        self.0.iter()
    }

    /// All that one rule has learned about one kind.
    pub fn of_kind<'a>(
        &'a self,
        rule: &str,
        kind: &Kind,
    ) -> impl Iterator<Item = (&'a Topic, &'a Expectation)> + use<'a> {
        let first = Topic { rule: rule.into(), kind: kind.clone(), about: Name::default() };
        self.0.range(first.clone()..).take_while(move |(topic, _)| topic.rule == first.rule && topic.kind == first.kind)
    }

    /// The expectations that name no objects but those that `is_wanted` accepts. One with no precedents stands for its
    /// whole kind.
    pub fn only(&self, is_wanted: impl Fn(&ObjectKey) -> bool) -> Expectations {
        let mut kept = self.0.clone();
        kept.retain(|topic, expectation| {
            let mut named =
                expectation.precedents.iter().flat_map(|it| [&it.cause.object, &it.effect.object]).peekable();
            match named.peek() {
                Some(_) => named.all(&is_wanted),
                None => is_wanted(&ObjectKey::new(topic.kind.clone(), "", "")),
            }
        });
        Expectations(kept)
    }

    pub fn extend(&mut self, other: &Expectations) {
        self.0.extend(other.0.clone());
    }

    pub fn learn(&mut self, Lesson { topic, observed }: &Lesson, now: Time) {
        if !self.0.contains_key(topic) {
            self.make_room_for(topic);
        }
        let expectation = self.0.entry(topic.clone()).or_default();
        expectation.updated_at = now;
        match observed {
            Observed::Met(precedent) => {
                expectation.met = expectation.met.saturating_add(1);
                expectation.slowest = expectation.slowest.max(precedent.took());
                if expectation.precedents.len() == MAX_PRECEDENTS {
                    expectation.precedents.pop_front();
                }
                expectation.precedents.push_back(Precedent::clone(precedent));
            }
            Observed::Unmet => {
                expectation.met = 0;
                expectation.unmet = expectation.unmet.saturating_add(1);
                expectation.precedents.clear();
            }
            Observed::Broken => expectation.broken = expectation.broken.saturating_add(1),
        }
    }

    /// Sets or lifts the dismissal of the expectation with this id.
    pub fn set_dismissal(&mut self, id: &Id, dismissal: Option<Dismissal>) {
        if let Some((_, expectation)) = self.0.iter_mut().find(|(topic, _)| topic.id() == *id) {
            expectation.dismissal = dismissal;
        }
    }

    /// Makes these the only dismissed expectations. One that has not been learned is passed over.
    pub fn replace_dismissals(&mut self, dismissals: &[(Id, Dismissal)]) {
        let by_id = BTreeMap::from_iter(dismissals.iter().map(|(id, dismissal)| (id, dismissal)));
        for (topic, expectation) in &mut self.0 {
            expectation.dismissal = by_id.get(&topic.id()).copied().cloned();
        }
    }

    /// A dismissal is for good, so a dismissed expectation is never forgotten and does not count against the limits.
    fn make_room_for(&mut self, new: &Topic) {
        let can_go = |(_, expectation): &(&Topic, &Expectation)| expectation.dismissal.is_none();
        let mut crowd = Vec::from_iter(self.of_kind(&new.rule, &new.kind).filter(can_go));
        if crowd.len() < MAX_FOR_RULE_AND_KIND {
            if self.0.len() < MAX_EXPECTATIONS {
                return;
            }
            crowd = self.0.iter().filter(can_go).collect();
            if crowd.len() < MAX_EXPECTATIONS {
                return;
            }
        }
        if let Some((oldest, _)) = crowd.into_iter().min_by_key(|(_, expectation)| expectation.updated_at) {
            self.0.remove(&oldest.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn topic(kind: usize, field: usize) -> Topic {
        let kind = Kind::of("example.com/v1", &format!("Kind{kind}"));
        Topic { rule: "ignored-change".into(), kind, about: format!("spec.field{field}").into() }
    }

    fn learn_about(expectations: &mut Expectations, topics: impl Iterator<Item = Topic>) {
        for (time, topic) in (1..).zip(topics) {
            expectations.learn(&Lesson { topic, observed: Observed::Unmet }, Time::from_micros(time));
        }
    }

    #[test]
    fn a_kind_with_endless_fields_pushes_out_only_its_own_oldest_and_never_a_dismissed_one() {
        let mut expectations = Expectations::default();
        learn_about(&mut expectations, [topic(0, 0), topic(1, 0)].into_iter());
        let by = Person { name: "ada".into(), authenticated: false };
        expectations.set_dismissal(&topic(1, 0).id(), Some(Dismissal { at: Time::MIN, by, reason: String::new() }));

        learn_about(&mut expectations, (1..=1_000).map(|field| topic(1, field)));

        assert_eq!(expectations.iter().count(), 2 + MAX_FOR_RULE_AND_KIND);
        for (kept, is_kept) in [(topic(0, 0), true), (topic(1, 0), true), (topic(1, 1), false), (topic(1, 1_000), true)]
        {
            assert_eq!(expectations.get(&kept).is_some(), is_kept, "{kept:?}");
        }
    }

    #[test]
    fn endless_kinds_stay_within_the_limit() {
        let mut expectations = Expectations::default();
        learn_about(&mut expectations, (0..MAX_EXPECTATIONS + 10).map(|kind| topic(kind, 0)));

        assert_eq!(expectations.iter().count(), MAX_EXPECTATIONS);
        assert!(expectations.get(&topic(9, 0)).is_none());
        assert!(expectations.get(&topic(10, 0)).is_some());
    }
}
