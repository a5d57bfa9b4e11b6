//! Guesses conditions that could describe a fault. A guess may be wrong, since each is tried on the incident.

mod changes;
mod states;

use std::collections::BTreeMap;

use driftlog_engine::{Finding, Object, Time};
use serde_json::Value;

use super::fields::{Field, values_of};
use super::incident::Incident;
use super::relations::Relation;

/// How many guesses of one sort are tried.
const MAX_OF_A_SORT: usize = 20;

pub struct Guess {
    pub when: String,
    /// A template for the rule's message. Without one, the finding's own message is used.
    pub message: Option<String>,
    pub fix: Option<Fix>,
    pub generality: Generality,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Generality {
    /// It describes a sort of fault.
    General,
    /// It repeats a value of this one incident.
    Literal,
    /// It is always true.
    Placeholder,
}

pub struct Fix {
    pub summary: String,
    /// The entry of `related` to patch, with the expression that picks its item if it is a list.
    pub target: Option<(String, Option<String>)>,
    pub is_to_status: bool,
    pub patch: String,
}

impl Guess {
    fn general(when: String, message: String) -> Guess {
        Guess { when, message: Some(message), fix: None, generality: Generality::General }
    }

    fn literal(when: String) -> Guess {
        Guess { when, message: None, fix: None, generality: Generality::Literal }
    }
}

/// The subject or a related object, as it was when the finding opened.
struct Party<'a> {
    object: &'a Object,
    /// `None` for the subject.
    relation: Option<&'a Relation>,
    values: BTreeMap<Field, Value>,
}

impl Party<'_> {
    /// The name under which an expression reads it. An item of a list must be read inside [`Party::test`].
    fn variable(&self) -> &str {
        match self.relation {
            None => "object",
            Some(relation) if relation.is_list() => "item",
            Some(relation) => &relation.name,
        }
    }

    /// Whether a condition holds for this object, or for any item of its list.
    fn test(&self, condition: &str) -> String {
        match self.relation {
            None => condition.into(),
            Some(relation) if relation.is_list() => format!("{}.exists(item, {condition})", relation.name),
            Some(relation) => format!("{} != null && {condition}", relation.name),
        }
    }

    fn is_in_list(&self) -> bool {
        self.relation.is_some_and(Relation::is_list)
    }
}

/// The latest change of one field before the finding opened.
struct FieldChange<'a> {
    party: &'a Party<'a>,
    field: Field,
    /// Null if the field was absent.
    from: Value,
    /// Null if the field was removed.
    to: Value,
    /// The time of each change of the field.
    times: Vec<Time>,
}

impl FieldChange<'_> {
    /// Whether the finding's message speaks of this field of the subject, or of the list that holds it.
    fn is_named_in(&self, finding: &Finding) -> bool {
        self.party.relation.is_none() && finding.message.contains(self.field.tracked("").trim_start_matches('.'))
    }
}

/// The guesses, with those first that say most about a fault.
pub fn about(incident: &Incident, relations: &[Relation]) -> Vec<Guess> {
    let parties = parties_of(incident, relations);
    let mut changes = Vec::from_iter(parties.iter().flat_map(|party| changes_of(party, incident)));
    let distance = |time: &Time| (*time - incident.began_at).micros().abs();
    changes.sort_by_key(|change| {
        (!change.is_named_in(&incident.finding), change.times.last().map(distance), change.field.is_in("status"))
    });

    let sorts = [
        states::deletion(&parties),
        changes::values_left_behind(&changes, &parties),
        states::lost_objects(incident, relations),
        changes::older_than_configuration(&changes, relations),
        changes::rewrites(&changes, incident),
        changes::without_effect(&changes, &parties),
        states::ready_before_parts(&parties, relations),
        states::status_differs(&parties),
        states::generation_behind(),
        states::absent_children(incident, relations),
        states::no_status(incident, relations),
        states::unhealthy(relations),
        states::other_sizes(incident, relations),
        changes::new_values(&changes, incident),
        states::reported(&parties),
    ];
    let mut guesses: Vec<Guess> = Vec::new();
    for sort in sorts {
        let limit = guesses.len() + MAX_OF_A_SORT;
        for guess in sort {
            if guesses.len() < limit && guesses.iter().all(|other| other.when != guess.when) {
                guesses.push(guess);
            }
        }
    }
    guesses.push(Guess { generality: Generality::Placeholder, ..Guess::literal("true".into()) });
    guesses
}

/// The subject comes first.
fn parties_of<'a>(incident: &'a Incident, relations: &'a [Relation]) -> Vec<Party<'a>> {
    let objects = incident.objects_at(incident.open_at);
    let related = relations.iter().flat_map(|relation| relation.members.iter().map(move |key| (key, Some(relation))));
    let others = related.filter(|(key, _)| *key != incident.subject());
    let parties = [(incident.subject(), None)].into_iter().chain(others).filter_map(|(key, relation)| {
        let object = *objects.get(key).filter(|object| relation.is_none_or(|it| it.lookup.selects(object)))?;
        Some(Party { object, relation, values: values_of(object) })
    });
    parties.collect()
}

fn changes_of<'a>(party: &'a Party<'a>, incident: &Incident) -> Vec<FieldChange<'a>> {
    let is_party = |object: &Object| object.key() == party.object.key() && object.uid() == party.object.uid();
    let mut versions = incident.events_until(incident.open_at).filter(|event| is_party(&event.object));
    let mut before = versions.next().map(|first| values_of(&first.object)).unwrap_or_default();

    let mut changes: BTreeMap<Field, FieldChange> = BTreeMap::new();
    for version in versions {
        let after = values_of(&version.object);
        let removed = before.keys().filter(|field| !after.contains_key(field));
        for field in after.keys().filter(|field| before.get(field) != after.get(field)).chain(removed) {
            let mut times = changes.remove(field).map(|earlier| earlier.times).unwrap_or_default();
            times.push(version.time);
            let from = before.get(field).cloned().unwrap_or_default();
            let to = after.get(field).cloned().unwrap_or_default();
            changes.insert(field.clone(), FieldChange { party, field: field.clone(), from, to, times });
        }
        before = after;
    }
    changes.into_values().collect()
}
