//! Prints the alerts that were firing when a capture was taken, with one line for each alert name.

use std::collections::{BTreeSet, HashMap};

use driftlog_engine::{Time, shortened};
use driftlog_replay::{Alert, ReplayResult};

use super::Screen;
use crate::render::text::{age, count};

/// How many alert names are printed. The JSON output has them all.
const MAX_LISTED: usize = 5;
const MAX_SUMMARY_CHARS: usize = 200;
/// A severity is free text, and must fit the column of a field's label.
const MAX_SEVERITY_CHARS: usize = 10;

/// Prints nothing if the recording has no file of alerts.
pub fn print(screen: &mut Screen, result: &ReplayResult, namespace: Option<&str>) {
    let Some(snapshot) = result.alerts() else { return };
    let firing: Vec<&Alert> = snapshot.in_namespace(namespace).collect();
    let place = namespace.map(|namespace| format!(" in {namespace}")).unwrap_or_default();
    let time = snapshot.time.whole_seconds();

    screen.blank();
    screen.heading(match (firing.len(), snapshot.is_complete) {
        (0, true) => format!("Alerts: none firing{place} as of {time}"),
        (0, false) => "Alerts: unknown, since the capture has no readable list of them".into(),
        (all, true) => format!("Alerts: {all} firing{place} as of {time}, worst first"),
        (all, false) => format!("Alerts: at least {all} firing{place} as of {time}; the capture's list is incomplete"),
    });

    let groups = group_by_name(&firing);
    for instances in groups.iter().take(MAX_LISTED) {
        let severity = instances[0].severity.as_deref().unwrap_or("-");
        screen.field(&shortened(severity, MAX_SEVERITY_CHARS), describe(instances, snapshot.time));
    }
    if groups.len() > MAX_LISTED {
        screen.field("", format_args!("and {} more; -o json has them all", groups.len() - MAX_LISTED));
    }
}

/// Keeps the order of the alerts, so each group starts with its worst instance, and the worst group is first.
fn group_by_name<'a>(alerts: &[&'a Alert]) -> Vec<Vec<&'a Alert>> {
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
fn describe(instances: &[&Alert], now: Time) -> String {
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
