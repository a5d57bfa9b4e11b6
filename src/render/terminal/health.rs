//! The health summary, for people.

use driftlog_engine::{ObjectKey, Time};
use driftlog_replay::{Ailment, Health, Symptom};

use super::changes::{self, Length};
use super::{Screen, Tone, age};

/// Of one owner's distinct symptoms, and of a rollout's changes. JSON has them all.
const MOST_LISTED: usize = 8;
const LONGEST_MESSAGE: usize = 600;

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
    health.ailments.iter().for_each(|ailment| print_ailment(screen, ailment, now));
    screen.field("Checked", checked.join(", "));
    if !health.unseen.is_empty() {
        screen.field("Not checked", unseen(health));
    }
}

/// The scopes that could not be listed, such as `Node, Pod in shop`.
pub fn unseen(health: &Health) -> String {
    let mut scopes: Vec<String> = health.unseen.iter().take(MOST_LISTED).map(ToString::to_string).collect();
    if health.unseen.len() > MOST_LISTED {
        scopes.push(format!("and {} more", health.unseen.len() - MOST_LISTED));
    }
    scopes.join(", ")
}

fn print_ailment(screen: &mut Screen, ailment: &Ailment, now: Time) {
    let since = ailment.since.map(|since| format!(", since {} ({})", since.whole_seconds(), age(now - since)));
    screen.hanging("", Tone::Bad, format_args!("{}{}", ailment.owner, since.unwrap_or_default()));
    let groups = alike(&ailment.symptoms);
    for ((object, symptom), others) in groups.iter().take(MOST_LISTED) {
        let whose = match others {
            _ if *object == ailment.owner => String::new(),
            0 => format!("{} {}: ", object.kind.name, object.name),
            _ => format!("{} {} and {others} more: ", object.kind.name, object.name),
        };
        screen.indented(4, format_args!("{whose}{}", words(symptom)));
    }
    print_rest(screen, groups.len());
    if let Some(rollout) = ailment.rollout.as_ref().filter(|rollout| !rollout.changes.is_empty()) {
        screen.indented(4, format_args!("Revision {} differs from revision {}:", rollout.revision, rollout.previous));
        changes::print(screen, 6, &rollout.changes[..rollout.changes.len().min(MOST_LISTED)], Length::Brief);
        print_rest(screen, rollout.changes.len());
    }
}

fn print_rest(screen: &mut Screen, all: usize) {
    if all > MOST_LISTED {
        screen.indented(4, format_args!("and {} more; -o json has them all", all - MOST_LISTED));
    }
}

/// Twenty pods that fail the same way are one line: the first of them, and how many others.
fn alike(symptoms: &[(ObjectKey, Symptom)]) -> Vec<(&(ObjectKey, Symptom), usize)> {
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

fn words(symptom: &Symptom) -> String {
    let mut text = symptom.state.clone();
    if !symptom.reason.is_empty() {
        text += &format!(" ({})", symptom.reason);
    }
    if !symptom.message.is_empty() {
        let message: String = symptom.message.chars().take(LONGEST_MESSAGE).collect();
        text += &format!(": {}{}", message.trim(), if message.len() < symptom.message.len() { "…" } else { "" });
    }
    text
}
