//! The Prometheus alerts that were firing when a capture was taken.

use std::collections::BTreeMap;

use driftlog_engine::Time;
use serde::Serialize;

use super::Part;

/// OpenShift's Prometheus adds these labels when it sends an alert to Alertmanager, so only some files have them.
const EXTERNAL_LABELS: [&str; 3] = ["openshift_io_alert_source", "prometheus", "prometheus_replica"];

/// One firing instance of an alerting rule. Its text is redacted.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Alert {
    /// The label `alertname`.
    pub name: String,
    /// The label `severity` in lower case, usually `critical`, `warning` or `info`.
    pub severity: Option<String>,
    /// The label `namespace`.
    pub namespace: Option<String>,
    /// When it became active.
    pub since: Option<Time>,
    /// Whether someone has silenced it. Only Alertmanager knows that, so it is false in a must-gather.
    pub silenced: bool,
    /// The annotation `summary`, or else `message` or `description`.
    pub summary: Option<String>,
    /// The annotation `description`, which usually names the instance.
    pub description: Option<String>,
    /// All its labels.
    pub labels: BTreeMap<String, String>,
}

impl Alert {
    /// Whether it needs attention: it is not silenced, and its severity is anything but `info`.
    pub fn is_urgent(&self) -> bool {
        !self.silenced && self.severity.as_deref() != Some("info")
    }

    /// Zero is the worst. A severity that is missing or unusual, such as `page`, ranks as a warning.
    fn rank(&self) -> u8 {
        match self.severity.as_deref() {
            Some("critical") => 0,
            Some("info") => 2,
            _ => 1,
        }
    }

    /// The labels that tell this instance from all others, whichever file it is from.
    fn identity(&self) -> BTreeMap<String, String> {
        let mut labels = self.labels.clone();
        labels.retain(|name, _| !EXTERNAL_LABELS.contains(&name.as_str()));
        labels
    }
}

/// The alerts that were firing at one moment.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct AlertSnapshot {
    /// The time of the capture that holds them.
    pub time: Time,
    /// The worst severity comes first. Within a severity, silenced alerts come last, and otherwise the oldest is first.
    pub firing: Vec<Alert>,
    /// False if others may have been firing: the file is broken, or the capture lists only silenced alerts.
    pub is_complete: bool,
}

impl AlertSnapshot {
    /// The alerts with this `namespace` label, or all of them for `None`.
    pub fn in_namespace(&self, namespace: Option<&str>) -> impl Iterator<Item = &Alert> {
        self.firing.iter().filter(move |alert| namespace.is_none() || alert.namespace.as_deref() == namespace)
    }
}

/// What was read from one file of alerts.
pub(super) struct AlertFile {
    pub path: String,
    pub firing: Vec<Alert>,
    pub is_complete: bool,
}

/// Gives each file the time of the snapshot whose folder holds it, and merges the files of one time. A file outside
/// any snapshot gets the time at which the captures end. The result is in order of time.
pub(super) fn assemble(files: Vec<AlertFile>, parts: &[Part]) -> Vec<AlertSnapshot> {
    let end = parts.iter().map(|part| part.last).max().unwrap_or_default();
    let mut by_time = BTreeMap::<Time, Vec<AlertFile>>::new();
    for file in files {
        let holds_file = |part: &&Part| file.path.strip_prefix(&part.path).is_some_and(|rest| rest.starts_with('/'));
        let innermost = parts.iter().filter(|part| part.is_snapshot).filter(holds_file).max_by_key(|it| it.path.len());
        by_time.entry(innermost.map_or(end, |part| part.last)).or_default().push(file);
    }
    by_time.into_iter().map(|(time, files)| merge(time, files)).collect()
}

fn merge(time: Time, files: Vec<AlertFile>) -> AlertSnapshot {
    let is_complete = files.iter().any(|file| file.is_complete);
    let mut distinct = BTreeMap::new();
    for alert in files.into_iter().flat_map(|file| file.firing) {
        let is_silenced = alert.silenced;
        distinct.entry(alert.identity()).or_insert(alert).silenced |= is_silenced;
    }
    let mut firing: Vec<Alert> = distinct.into_values().collect();
    firing.sort_by_key(|alert| (alert.rank(), alert.silenced, alert.since.unwrap_or(Time::MAX)));
    AlertSnapshot { time, firing, is_complete }
}
