//! The words of a health report, which the terminal and the pages share.

mod json;
mod order;
mod resource;
mod upgrade;

use driftlog_engine::{Health, HealthStatus, Kind};
use driftlog_replay::{Alert, ReplayResult};
use indicatif::HumanCount;
pub use json::{event_json, json, symptom_json};
pub use order::{Failure, worst_first};
pub use resource::{describe, details, event_lines, one_line, symptom_lines, title};
pub use upgrade::{upgrade_fields, upgrade_title};

use super::decisions::AsOf;
use super::text::count;

/// How many names a list has before it ends in "and 5 more".
const MAX_NAMES: usize = 8;

/// What else is known to be wrong, beside which there must be no all-clear.
#[derive(Clone, Copy)]
pub struct OtherTrouble {
    /// A snapshot cannot show whether a fault will outlast its grace period, so there a pending finding counts too.
    pub counts_pending_findings: bool,
    pub has_urgent_alert: bool,
}

impl OtherTrouble {
    pub fn of(result: &ReplayResult, as_of: AsOf, namespace: Option<&str>) -> OtherTrouble {
        let has_urgent_alert = result.alerts().is_some_and(|it| it.in_namespace(namespace).any(Alert::is_urgent));
        OtherTrouble { counts_pending_findings: as_of.is_snapshot, has_urgent_alert }
    }
}

/// What follows `Health:`.
pub fn headline(health: &Health, other: OtherTrouble) -> String {
    let basis = &health.basis;
    let findings = basis.open_findings + if other.counts_pending_findings { basis.pending_findings } else { 0 };
    let judged: u64 = health.checked.values().sum();
    if !health.ailments.is_empty() {
        format!("{} failing, worst first", health.ailments.len())
    } else if findings > 0 {
        format!("not clear, with {}, though no object reports a failure", count(findings, "unresolved finding"))
    } else if other.has_urgent_alert {
        "not clear, with alerts firing, though no object reports a failure".into()
    } else if judged == 0 {
        "unknown, since no object reports its health".into()
    } else if !health.unseen.is_empty() {
        "incomplete, since some kinds could not be listed; the rest shows no failure".into()
    } else if !basis.check_errors.is_empty() {
        "incomplete, since some checks could not run; the rest shows no failure".into()
    } else if let Some(namespace) = &basis.namespace {
        format!("nothing that could be judged is failing in the namespace {namespace}")
    } else {
        format!("nothing is failing in the {} that could be judged", count(judged, "object"))
    }
}

/// Labelled lines that say what the report rests on.
pub fn basis_fields(health: &Health) -> Vec<(&'static str, String)> {
    let basis = &health.basis;
    let statuses = HealthStatus::ALL.iter().filter_map(|status| Some((status, basis.objects.get(status)?)));
    let statuses =
        statuses.filter(|(_, number)| **number > 0).map(|(status, number)| format!("{} {status}", HumanCount(*number)));
    let mut fields =
        vec![("Objects", Vec::from_iter(statuses).join(", ")), ("Checked", most_numerous(&health.checked))];
    fields.retain(|(_, text)| !text.is_empty());
    fields.extend(limit_fields(health));
    fields
}

/// Labelled lines that say what the report could not judge.
pub fn limit_fields(health: &Health) -> Vec<(&'static str, String)> {
    let basis = &health.basis;
    let unseen = health.unseen.iter().map(ToString::to_string);
    let first_error = basis.check_errors.first().map(|first| match basis.check_errors.len() {
        1 => first.clone(),
        all => format!("{first} (and on {} more)", all - 1),
    });
    let fields = [
        ("Not judged", most_numerous(&basis.not_judged)),
        ("Not checked", names(unseen)),
        ("Unrecorded", basis.not_recorded.join(", ")),
        ("Filter", basis.filters.join("; ")),
        ("Bad check", first_error.unwrap_or_default()),
    ];
    fields.into_iter().filter(|(_, text)| !text.is_empty()).collect()
}

/// A list such as `Pod 120, Service 14, and 9 more`.
fn most_numerous<'a>(kinds: impl IntoIterator<Item = (&'a String, &'a u64)>) -> String {
    let mut kinds = Vec::from_iter(kinds);
    kinds.sort_by_key(|(_, number)| std::cmp::Reverse(**number));
    names(kinds.into_iter().map(|(kind, number)| format!("{kind} {}", HumanCount(*number))))
}

/// Joins the first few names, and counts the others.
pub fn names(all: impl IntoIterator<Item = String>) -> String {
    let mut names = Vec::from_iter(all);
    if names.len() > MAX_NAMES {
        let omitted = names.drain(MAX_NAMES..).count();
        names.push(format!("and {omitted} more"));
    }
    names.join(", ")
}

fn is_core(kind: &Kind, name: &str) -> bool {
    kind.group.is_empty() && kind.name == name
}
