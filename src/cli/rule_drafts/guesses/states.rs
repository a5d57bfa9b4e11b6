//! Guesses from how the objects were when the finding opened.

use std::cmp::Ordering;

use serde_json::Value;

use super::{Guess, Party};
use crate::cli::rule_drafts::cel;
use crate::cli::rule_drafts::fields::Field;
use crate::cli::rule_drafts::incident::{Incident, Objects};
use crate::cli::rule_drafts::relations::{Lookup, Relation};
use crate::cli::rule_drafts::rule_text::without_placeholders;

pub fn deletion(parties: &[Party]) -> Vec<Guess> {
    let subject = parties.first().filter(|subject| subject.object.deleted_at().is_some());
    let message = "its deletion waits for the finalizers {{ object.metadata.?finalizers.orValue([]) }}";
    Vec::from_iter(subject.map(|_| Guess::general("has(object.metadata.deletionTimestamp)".into(), message.into())))
}

/// A related object existed earlier or exists later, and does not now.
pub fn lost_objects(incident: &Incident, relations: &[Relation]) -> Vec<Guess> {
    let existing = incident.objects_at(incident.open_at);
    let is_lost = |relation: &&Relation| !relation.members.is_empty() && size_of(relation, &existing) == 0;
    relations.iter().filter(is_lost).map(is_missing).collect()
}

/// A child never existed. A rule also looks for things that are rightly absent, such as a policy, so only an object
/// that is owned by the subject or is named after it counts.
pub fn absent_children(incident: &Incident, relations: &[Relation]) -> Vec<Guess> {
    let is_child = |relation: &&Relation| match &relation.lookup {
        Lookup::Name(name) => name.contains(incident.subject().name.as_str()),
        lookup => matches!(lookup, Lookup::Owned(_)),
    };
    relations.iter().filter(|relation| relation.members.is_empty()).filter(is_child).map(is_missing).collect()
}

fn is_missing(relation: &Relation) -> Guess {
    let name = &relation.name;
    let when = if relation.is_list() { format!("size({name}) == 0") } else { format!("{name} == null") };
    Guess::general(when, format!("its {} is missing", relation.kind.name))
}

/// A list has another size than just before the fault, or than once the fault has cleared.
pub fn other_sizes(incident: &Incident, relations: &[Relation]) -> Vec<Guess> {
    let at_fault = incident.objects_at(incident.open_at);
    let before = incident.just_before();
    let healthy =
        Vec::from_iter([before, incident.resolved_at].into_iter().flatten().map(|it| incident.objects_at(it)));

    let mut guesses = Vec::new();
    for relation in relations.iter().filter(|relation| relation.is_list()) {
        let name = &relation.name;
        for size in healthy.iter().map(|objects| size_of(relation, objects)) {
            let shortage = format!("it has {{{{ size({name}) }}}} of its {size} {}", relation.kind.plural());
            guesses.extend(match size_of(relation, &at_fault).cmp(&size) {
                Ordering::Less => Some(Guess::general(format!("size({name}) < {size}"), shortage)),
                Ordering::Greater => Some(Guess::literal(format!("size({name}) > {size}"))),
                Ordering::Equal => None,
            });
        }
    }
    guesses
}

fn size_of(relation: &Relation, objects: &Objects) -> usize {
    let existing = relation.members.iter().filter_map(|key| objects.get(key));
    existing.filter(|object| relation.lookup.selects(object)).count()
}

/// A field of the subject's spec differs from the field with the same path in its status.
pub fn status_differs(parties: &[Party]) -> Vec<Guess> {
    let Some(subject) = parties.first() else { return Vec::new() };
    let guess = |(field, wanted): (&Field, &Value)| {
        let mirror = field.in_status()?;
        let actual = subject.values.get(&mirror).filter(|actual| *actual != wanted)?;
        let when = format!("{} != {}", mirror.read("object", actual), field.read("object", wanted));
        Some(Guess::general(when, without_placeholders(&format!("{mirror} differs from {field}"))))
    };
    subject.values.iter().filter_map(guess).collect()
}

/// The subject says that it is ready, and a related object is not healthy.
pub fn ready_before_parts(parties: &[Party], relations: &[Relation]) -> Vec<Guess> {
    let Some(subject) = parties.first() else { return Vec::new() };
    let is_true = |name: &&str| subject.object.condition(name).is_some_and(|it| it["status"] == "True");
    let Some(condition) = ["Available", "Ready"].into_iter().find(is_true) else { return Vec::new() };

    let says_ready =
        format!("object.?status.?conditions.orValue([]).exists(it, it.type == '{condition}' && it.status == 'True')");
    let guess = |relation: &Relation| {
        let when = format!("{says_ready} && {}", any_with_health(relation, "!= 'healthy'"));
        Guess::general(when, format!("it says {condition}, but a related {} is not healthy", relation.kind.name))
    };
    let has_status = |relation: &&Relation| {
        let mut members = parties.iter().filter(|party| party.relation.is_some_and(|own| own.name == relation.name));
        members.any(|party| party.values.keys().any(|field| field.is_in("status")))
    };
    relations.iter().filter(has_status).map(guess).collect()
}

pub fn generation_behind() -> Vec<Guess> {
    let when =
        "has(object.?status.observedGeneration) && object.status.observedGeneration < object.metadata.generation";
    vec![Guess::general(
        when.into(),
        "its controller has not answered generation {{ object.metadata.generation }}".into(),
    )]
}

/// The subject has no status. If the rule has read objects of other kinds, the fault is more likely to lie in those.
pub fn no_status(incident: &Incident, relations: &[Relation]) -> Vec<Guess> {
    let is_about_subject = relations.iter().all(|it| it.members.is_empty() || it.kind == incident.subject().kind);
    let when = "has(object.spec) && size(object.?status.orValue({})) == 0";
    Vec::from_iter(is_about_subject.then(|| Guess::general(when.into(), "it has no status".into())))
}

pub fn unhealthy(relations: &[Relation]) -> Vec<Guess> {
    const IS_UNWELL: &str = "in ['failing', 'progressing']";
    let of_subject = Guess::general(
        format!("health(object).status {IS_UNWELL}"),
        "it is {{ health(object).status }}: {{ health(object).state }} {{ health(object).message }}".into(),
    );
    let of_relation = |relation: &Relation| {
        Guess::general(any_with_health(relation, IS_UNWELL), format!("a related {} is not healthy", relation.kind.name))
    };
    [of_subject].into_iter().chain(relations.iter().map(of_relation)).collect()
}

fn any_with_health(relation: &Relation, test: &str) -> String {
    let name = &relation.name;
    if relation.is_list() {
        format!("{name}.exists(item, health(item).status {test})")
    } else {
        format!("health({name}).status {test}")
    }
}

/// The subject reports the phase that it did. This is all that a snapshot may offer.
pub fn reported(parties: &[Party]) -> Vec<Guess> {
    let values = parties.first().into_iter().flat_map(|subject| &subject.values);
    let phases = values.filter(|(field, _)| field.is_in("status") && field.is_named("phase"));
    phases
        .map(|(field, value)| Guess::literal(format!("{} == {}", field.read("object", value), cel::literal(value))))
        .collect()
}
