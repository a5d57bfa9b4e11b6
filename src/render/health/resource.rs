//! Describes one unhealthy workload or object.

use std::collections::BTreeMap;

use driftlog_engine::{ObjectKey, Symptom, Time, UnhealthyResource, WarningEvent, shortened};

use super::{Failure, names};
use crate::render::text::age;

/// How many of a resource's distinct symptoms, and of its Events, are described. The JSON output has more.
const MAX_SYMPTOMS: usize = 5;
const MAX_EVENTS: usize = 3;
const MAX_MESSAGE_CHARS: usize = 600;
const MAX_BRIEF_CHARS: usize = 160;

pub fn title(resource: &UnhealthyResource, now: Time) -> String {
    let since = resource.since.map(|since| format!(", since {} ({})", since.whole_seconds(), age(now - since)));
    format!("{}{}", resource.owner, since.unwrap_or_default())
}

/// The title with the first symptom.
pub fn one_line(resource: &UnhealthyResource, now: Time) -> String {
    let symptom = resource.symptoms.first().map(|(_, symptom)| describe(symptom, MAX_BRIEF_CHARS));
    format!("{}: {}", title(resource, now), symptom.unwrap_or_default())
}

/// The lines under a failure's title.
pub fn details(failure: &Failure, now: Time) -> Vec<String> {
    let resource = failure.resource;
    let whose = |object: &ObjectKey, others: usize| match others {
        _ if object.name == resource.owner.name && object.kind.name == resource.owner.kind.name && others == 0 => {
            String::new()
        }
        0 => format!("{} {}: ", object.kind.name, object.name),
        _ => format!("{} {} and {others} more: ", object.kind.name, object.name),
    };

    let mut lines = Vec::new();
    let groups = group_alike(&resource.symptoms);
    let mut messages = Vec::new();
    for ((object, symptom), others) in groups.iter().take(MAX_SYMPTOMS) {
        // A phase and a condition often have the same long message.
        let max_chars = if messages.contains(&&symptom.message) { 0 } else { MAX_MESSAGE_CHARS };
        messages.push(&symptom.message);
        lines.push(format!("{}{}", whose(object, *others), describe(symptom, max_chars)));
    }
    if groups.len() > MAX_SYMPTOMS {
        lines.push(format!("and {} more in -o json", groups.len() - MAX_SYMPTOMS));
    }

    let mut reasons = Vec::new();
    for event in &resource.events {
        if reasons.len() < MAX_EVENTS && !reasons.contains(&&event.reason) {
            reasons.push(&event.reason);
            lines.push(format!("{}{}", whose(&event.object, 0), describe_event(event, now)));
        }
    }
    if !failure.alike.is_empty() {
        lines.push(format!("Failing in the same way: {}", names(failure.alike.iter().map(|key| key.path()))));
    }
    if !failure.affected.is_empty() {
        lines.push(format!("Failing with the node: {}", names(failure.affected.iter().map(ToString::to_string))));
    }
    lines
}

/// Twenty pods that fail the same way are one line: the first of them, and how many others.
fn group_alike(symptoms: &[(ObjectKey, Symptom)]) -> Vec<(&(ObjectKey, Symptom), usize)> {
    let mut groups: Vec<(&(ObjectKey, Symptom), usize)> = Vec::new();
    let mut index_by_words = BTreeMap::new();
    for found @ (object, symptom) in symptoms {
        let index = *index_by_words.entry((&object.kind, &symptom.state, &symptom.reason)).or_insert(groups.len());
        match groups.get_mut(index) {
            Some(((first, _), others)) if first != object => *others += 1,
            _ => groups.push((found, 0)),
        }
    }
    groups
}

fn describe(symptom: &Symptom, max_chars: usize) -> String {
    let mut text = shortened(&symptom.state, MAX_BRIEF_CHARS);
    if !symptom.reason.is_empty() {
        text += &format!(" ({})", shortened(&symptom.reason, MAX_BRIEF_CHARS));
    }
    if !symptom.message.is_empty() && max_chars > 0 {
        text += &format!(": {}", shortened(&symptom.message, max_chars));
    }
    text
}

fn describe_event(event: &WarningEvent, now: Time) -> String {
    let times = (event.count > 1).then(|| format!("{} times", event.count));
    let last = event.last_seen.map(|time| format!("{} ago", age(now - time)));
    let when = Vec::from_iter(times.into_iter().chain(last)).join(", last ");
    let when = if when.is_empty() { when } else { format!(" ({when})") };
    format!("Event {}{when}: {}", event.reason, shortened(&event.message, MAX_MESSAGE_CHARS))
}
