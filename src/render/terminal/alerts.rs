//! Prints the alerts that were firing when a capture was taken, with one line for each alert name.

use driftlog_engine::shortened;
use driftlog_replay::{Alert, ReplayResult};

use super::Screen;
use crate::render::alerts::{describe, group_by_name};

/// How many alert names are printed. The JSON output has them all.
const MAX_LISTED: usize = 5;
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
