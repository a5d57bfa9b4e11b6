//! Describes one unhealthy workload or object.

use std::collections::{BTreeMap, BTreeSet};

use driftlog_engine::{ObjectKey, Symptom, Time, UnhealthyResource, WarningEvent, shortened};

use super::{Failure, names};
use crate::render::text::age;
use crate::render::why;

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
    let mut lines = symptom_lines(&resource.owner, &resource.symptoms);
    lines.extend(event_lines(&resource.owner, &resource.events, now));
    if !failure.alike.is_empty() {
        lines.push(format!("Failing in the same way: {}", names(failure.alike.iter().map(|key| key.path()))));
    }
    if !failure.affected.is_empty() {
        lines.push(format!("Failing with the node: {}", names(failure.affected.iter().map(ToString::to_string))));
    }
    lines.extend(failure.likely_cause.map(why::likely_cause));
    lines
}

pub fn symptom_lines(owner: &ObjectKey, symptoms: &[(ObjectKey, Symptom)]) -> Vec<String> {
    let mut lines = Vec::new();
    let groups = group_alike(symptoms);
    let mut messages = Vec::new();
    for ((object, symptom), others) in groups.iter().take(MAX_SYMPTOMS) {
        // A phase and a condition often have the same long message.
        let max_chars = if messages.contains(&&symptom.message) { 0 } else { MAX_MESSAGE_CHARS };
        messages.push(&symptom.message);
        lines.push(format!("{}{}", whose(owner, object, *others), describe(symptom, max_chars)));
    }
    if groups.len() > MAX_SYMPTOMS {
        lines.push(format!("and {} more in -o json", groups.len() - MAX_SYMPTOMS));
    }
    lines
}

/// One line for each of the first few reasons.
pub fn event_lines(owner: &ObjectKey, events: &[WarningEvent], now: Time) -> Vec<String> {
    let mut reasons = BTreeSet::new();
    let distinct = events.iter().filter(|event| reasons.insert(&event.reason)).take(MAX_EVENTS);
    distinct.map(|event| format!("{}{}", whose(owner, &event.object, 0), describe_event(event, now))).collect()
}

/// The start of a line about an object and some others like it. It is empty for the owner alone.
fn whose(owner: &ObjectKey, object: &ObjectKey, others: usize) -> String {
    match others {
        0 if object.name == owner.name && object.kind.name == owner.kind.name => String::new(),
        0 => format!("{} {}: ", object.kind.name, object.name),
        _ => format!("{} {} and {others} more: ", object.kind.name, object.name),
    }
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

pub fn describe(symptom: &Symptom, max_chars: usize) -> String {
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
