//! Prints what is failing, with one paragraph for each workload.

use driftlog_engine::{Health, ObjectKey, Symptom, Time, UnhealthyResource};

use super::{Screen, Tone, changes};
use crate::render::changes::Length;
use crate::render::text::age;

/// How many of an owner's distinct symptoms, and of a rollout's changes, are printed. The JSON output has them all.
const MAX_LISTED: usize = 8;
const MAX_MESSAGE_CHARS: usize = 600;

pub fn print(screen: &mut Screen, health: &Health, now: Time) {
    let checked: Vec<String> = health.checked.iter().map(|(kind, count)| format!("{kind} {count}")).collect();
    match (health.ailments.len(), checked.is_empty()) {
        (_, true) => {
            return screen.heading("Health: unknown, since there are no nodes, workloads or cluster operators");
        }
        (0, _) if !health.unseen.is_empty() => {
            screen.heading("Health: incomplete, since some kinds could not be listed; the rest shows no failure");
        }
        (0, _) => screen.heading("Health: nothing is failing"),
        (failing, _) => screen.heading(format_args!("Health: {failing} failing, oldest first")),
    }
    for resource in &health.ailments {
        print_resource(screen, resource, now);
    }
    screen.field("Checked", checked.join(", "));
    if !health.unseen.is_empty() {
        screen.field("Not checked", unlisted_scopes(health));
    }
}

/// The scopes that could not be listed, such as `Node, Pod in shop`.
pub fn unlisted_scopes(health: &Health) -> String {
    let mut scopes: Vec<String> = health.unseen.iter().take(MAX_LISTED).map(ToString::to_string).collect();
    if health.unseen.len() > MAX_LISTED {
        scopes.push(format!("and {} more", health.unseen.len() - MAX_LISTED));
    }
    scopes.join(", ")
}

fn print_resource(screen: &mut Screen, resource: &UnhealthyResource, now: Time) {
    let since = resource.since.map(|since| format!(", since {} ({})", since.whole_seconds(), age(now - since)));
    screen.hanging("", Tone::Bad, format_args!("{}{}", resource.owner, since.unwrap_or_default()));
    let groups = group_alike(&resource.symptoms);
    for ((object, symptom), others) in groups.iter().take(MAX_LISTED) {
        let whose = match others {
            _ if *object == resource.owner => String::new(),
            0 => format!("{} {}: ", object.kind.name, object.name),
            _ => format!("{} {} and {others} more: ", object.kind.name, object.name),
        };
        screen.indented(4, format_args!("{whose}{}", describe(symptom)));
    }
    print_count_of_omitted(screen, groups.len());
    if let Some(rollout) = resource.rollout.as_ref().filter(|rollout| !rollout.changes.is_empty()) {
        screen.indented(4, format_args!("Revision {} differs from revision {}:", rollout.revision, rollout.previous));
        changes::print(screen, 6, &rollout.changes[..rollout.changes.len().min(MAX_LISTED)], Length::Brief);
        print_count_of_omitted(screen, rollout.changes.len());
    }
}

fn print_count_of_omitted(screen: &mut Screen, total: usize) {
    if total > MAX_LISTED {
        screen.indented(4, format_args!("and {} more; -o json has them all", total - MAX_LISTED));
    }
}

/// Twenty pods that fail the same way are one line: the first of them, and how many others.
fn group_alike(symptoms: &[(ObjectKey, Symptom)]) -> Vec<(&(ObjectKey, Symptom), usize)> {
    let mut groups: Vec<(&(ObjectKey, Symptom), usize)> = Vec::new();
    for found @ (object, symptom) in symptoms {
        let is_like = |(other, known): &(ObjectKey, Symptom)| {
            other != object
                && other.kind == object.kind
                && known.state == symptom.state
                && known.reason == symptom.reason
        };
        match groups.iter_mut().find(|(first, _)| is_like(first)) {
            Some((_, others)) => *others += 1,
            None => groups.push((found, 0)),
        }
    }
    groups
}

fn describe(symptom: &Symptom) -> String {
    let mut text = symptom.state.clone();
    if !symptom.reason.is_empty() {
        text += &format!(" ({})", symptom.reason);
    }
    if !symptom.message.is_empty() {
        let message: String = symptom.message.chars().take(MAX_MESSAGE_CHARS).collect();
        text += &format!(": {}{}", message.trim(), if message.len() < symptom.message.len() { "…" } else { "" });
    }
    text
}
