//! Infers marks from the timestamps inside objects, for the time before they were first recorded.
//!
//! For a single snapshot, these are the only marks there are.

use driftlog_engine::{HealthStatus, Kind, Object, ObjectHealth, ObjectKey, Span, Time};

use super::lane::{Mark, MarkKind, ObjectStatus, describe, note, note_up_to};
use crate::query::fields::{items, time, trimmed};

/// A timestamp this recent counts as the present: timestamps have whole seconds, and a watch takes a moment to deliver.
const DELIVERY_DELAY: Span = Span::seconds(5);
/// An Event's message has up to 1,024 bytes, and the cause of an error often comes last.
const MAX_EVENT_LENGTH: usize = 1200;

/// Whether the object was created just before it was first recorded, at `seen`.
pub(super) fn is_new(object: &Object, seen: Time) -> bool {
    object.created_at().is_some_and(|created| seen - created <= DELIVERY_DELAY)
}

/// The mark at which a failure began, if its symptoms put that before `seen`.
pub(super) fn onset(health: &ObjectHealth, seen: Time) -> Option<Mark> {
    let dated = health.symptoms.iter().filter_map(|symptom| Some((symptom.failing_since()?, symptom)));
    let (since, oldest) = dated.min_by_key(|(since, _)| *since)?;
    let mark = Mark::inferred(since, MarkKind::Condition, Some(describe(oldest))).with_status(ObjectStatus::Failing);
    (health.status == HealthStatus::Failing && seen - since > DELIVERY_DELAY).then_some(mark)
}

pub(super) fn from_object(object: &Object, health: Option<&ObjectHealth>, seen: Time) -> Vec<(ObjectKey, Mark)> {
    let Ok(value) = object.value() else { return Vec::new() };
    let onset = health.and_then(|health| onset(health, seen));
    let created = object.created_at().map(|time| Mark::inferred(time, MarkKind::Created, None));
    let mut marks = Vec::from_iter(created.map(|mark| mark.with_status(ObjectStatus::Present)));

    for condition in items(&value["status"]["conditions"]) {
        let state = format!("{}={}", trimmed(&condition["type"]), trimmed(&condition["status"]));
        let note = Some(note(&[&state, trimmed(&condition["reason"]), trimmed(&condition["message"])]));
        if onset.as_ref().is_none_or(|onset| onset.note != note) {
            let changed_at = time(&condition["lastTransitionTime"]);
            marks.extend(changed_at.map(|time| Mark::inferred(time, MarkKind::Condition, note)));
        }
    }
    marks.extend(onset);

    for container in items(&value["status"]["containerStatuses"]) {
        let ended = &container["lastState"]["terminated"];
        let title = format!("container {} ended with code {}", trimmed(&container["name"]), ended["exitCode"]);
        let kind = if ended["exitCode"] == 0 { MarkKind::Event } else { MarkKind::Warning };
        let note = Some(note(&[&title, trimmed(&ended["reason"])]));
        marks.extend(time(&ended["finishedAt"]).map(|time| Mark::inferred(time, kind, note)));
    }
    let earlier = marks.into_iter().filter(|mark| seen - mark.time > DELIVERY_DELAY);
    earlier.map(|mark| (object.key().clone(), mark)).collect()
}

/// The marks for a Kubernetes Event, which go on the lane of the object that it is about.
pub(super) fn from_event(object: &Object, seen: Time) -> Vec<(ObjectKey, Mark)> {
    let Ok(event) = object.value() else { return Vec::new() };
    // The core API and events.k8s.io have different names for the same fields.
    let either = |core: &str, newer: &str| if event[core].is_null() { &event[newer] } else { &event[core] };
    let involved = either("involvedObject", "regarding");
    if trimmed(&involved["kind"]).is_empty() || trimmed(&involved["name"]).is_empty() {
        return Vec::new();
    }

    let kind_of_object = Kind::of(trimmed(&involved["apiVersion"]), trimmed(&involved["kind"]));
    let key = ObjectKey::new(kind_of_object, trimmed(&involved["namespace"]), trimmed(&involved["name"]));
    let kind = if event["type"] == "Warning" { MarkKind::Warning } else { MarkKind::Event };
    let note = note_up_to(MAX_EVENT_LENGTH, &[trimmed(&event["reason"]), trimmed(either("message", "note"))]);
    let mark = |time, is_inferred| (key.clone(), Mark { is_inferred, ..Mark::new(time, kind, Some(note.clone())) });

    let first = time(either("firstTimestamp", "eventTime"));
    let last = time(&event["series"]["lastObservedTime"]).or(time(either("lastTimestamp", "deprecatedLastTimestamp")));
    match last.or(first).filter(|last| seen - *last > DELIVERY_DELAY) {
        Some(last) => first.into_iter().chain([last]).map(|time| mark(time, true)).collect(),
        None => vec![mark(seen, false)],
    }
}
