//! Words for the alerts that were firing when a capture was taken.

use std::collections::{BTreeSet, HashMap};

use driftlog_engine::{Time, shortened};
use driftlog_replay::Alert;

use super::text::{age, count};

const MAX_SUMMARY_CHARS: usize = 200;

/// Keeps the order of the alerts, so each group starts with its worst instance, and the worst group is first.
pub fn group_by_name<'a>(alerts: &[&'a Alert]) -> Vec<Vec<&'a Alert>> {
    let mut groups: Vec<Vec<&Alert>> = Vec::new();
    let mut positions = HashMap::new();
    for &alert in alerts {
        let position = *positions.entry(&alert.name).or_insert(groups.len());
        if position == groups.len() {
            groups.push(Vec::new());
        }
        groups[position].push(alert);
    }
    groups
}

/// Returns a line such as `TargetDown (6 instances) in shop, since 2026-03-02T09:00:00Z (3h): Targets are down.`
pub fn describe(instances: &[&Alert], now: Time) -> String {
    let worst = instances[0];
    let mut line = worst.name.clone();

    let silenced = instances.iter().filter(|alert| alert.silenced).count();
    line += &match (instances.len(), silenced) {
        (1, 0) => String::new(),
        (1, _) => " (silenced)".into(),
        (all, 0) => format!(" ({})", count(all, "instance")),
        (all, _) => format!(" ({}, {silenced} silenced)", count(all, "instance")),
    };

    let namespaces: BTreeSet<&str> = instances.iter().filter_map(|alert| alert.namespace.as_deref()).collect();
    line += &match Vec::from_iter(namespaces)[..] {
        [] => String::new(),
        [only] => format!(" in {only}"),
        [first, second] => format!(" in {first} and {second}"),
        ref all => format!(" in {}", count(all.len(), "namespace")),
    };

    if let Some(since) = instances.iter().filter_map(|alert| alert.since).min() {
        line += &format!(", since {} ({})", since.whole_seconds(), age(now - since));
    }
    if let Some(summary) = &worst.summary {
        line += &format!(": {}", shortened(summary.trim(), MAX_SUMMARY_CHARS));
    }
    line
}
