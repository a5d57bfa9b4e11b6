//! Infers marks from the timestamps inside objects, for the time before they were first recorded.
//!
//! For a single snapshot, these are the only marks there are.

use driftlog_engine::{Kind, Object, ObjectKey, Span, Symptom, Time, owners_of};
use serde_json::Value;

use super::{Mark, MarkKind, ObjectStatus, describe, note};
use crate::query::fields::{items, time, trimmed};

/// A timestamp this recent counts as the present: timestamps have whole seconds, and a watch takes a moment to deliver.
const DELIVERY_DELAY: Span = Span::seconds(5);

#[derive(Default)]
pub(super) struct InferredPast {
    /// The object was created just before it was first recorded.
    pub is_new: bool,
    pub marks: Vec<(ObjectKey, Mark)>,
}

pub(super) fn from_object(object: &Object, symptoms: &[Symptom], seen: Time) -> InferredPast {
    let Ok(value) = object.value() else { return InferredPast::default() };
    let key = object.key();
    let created = object.created_at();
    let mut past =
        InferredPast { is_new: created.is_some_and(|created| seen - created <= DELIVERY_DELAY), marks: Vec::new() };
    let rollout = rollout(object, &value);
    if let Some((owner, note)) = rollout.clone().filter(|_| past.is_new) {
        let mark = Mark { time: seen, kind: MarkKind::Rollout, standing: None, is_inferred: false, note: Some(note) };
        past.marks.push((owner, mark));
    }

    let mut infer = |key: &ObjectKey, time: Option<Time>, kind, standing, note| {
        if let Some(time) = time.filter(|time| seen - *time > DELIVERY_DELAY) {
            past.marks.push((key.clone(), Mark { time, kind, standing, is_inferred: true, note }));
        }
    };
    infer(key, created, MarkKind::Created, Some(ObjectStatus::Present), None);
    if let Some((owner, note)) = rollout {
        infer(&owner, created, MarkKind::Rollout, None, Some(note));
    }

    let oldest = symptoms.iter().filter(|symptom| symptom.since.is_some()).min_by_key(|symptom| symptom.since);
    for condition in items(&value["status"]["conditions"]) {
        let state = format!("{}={}", trimmed(&condition["type"]), trimmed(&condition["status"]));
        if oldest.is_none_or(|symptom| symptom.state != state) {
            let note = note(&[&state, trimmed(&condition["reason"]), trimmed(&condition["message"])]);
            infer(key, time(&condition["lastTransitionTime"]), MarkKind::Condition, None, Some(note));
        }
    }
    if let Some(symptom) = oldest {
        infer(key, symptom.since, MarkKind::Condition, Some(ObjectStatus::Failing), Some(describe(symptom)));
    }

    for container in items(&value["status"]["containerStatuses"]) {
        let ended = &container["lastState"]["terminated"];
        let title = format!("container {} ended with code {}", trimmed(&container["name"]), ended["exitCode"]);
        let kind = if ended["exitCode"] == 0 { MarkKind::Event } else { MarkKind::Warning };
        infer(key, time(&ended["finishedAt"]), kind, None, Some(note(&[&title, trimmed(&ended["reason"])])));
    }
    past
}

/// If the object is a Deployment's ReplicaSet: that Deployment, and a note on the rollout that created the ReplicaSet.
fn rollout(object: &Object, value: &Value) -> Option<(ObjectKey, Box<str>)> {
    let key = object.key();
    if key.kind.name != "ReplicaSet" {
        return None;
    }
    let owner = owners_of(object).into_iter().find(|owner| owner.key.kind.name == "Deployment")?;
    let revision = trimmed(&value["metadata"]["annotations"]["deployment.kubernetes.io/revision"]);
    let images: Vec<&str> =
        items(&value["spec"]["template"]["spec"]["containers"]).map(|container| trimmed(&container["image"])).collect();
    let title = format!("ReplicaSet {}, revision {revision}", key.name);
    Some((owner.key, note(&[&title, &images.join(", ")])))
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
    let note = note(&[trimmed(&event["reason"]), trimmed(either("message", "note"))]);
    let mark =
        |time, is_inferred| (key.clone(), Mark { time, kind, standing: None, is_inferred, note: Some(note.clone()) });

    let first = time(either("firstTimestamp", "eventTime"));
    let last = time(&event["series"]["lastObservedTime"]).or(time(either("lastTimestamp", "deprecatedLastTimestamp")));
    match last.or(first).filter(|last| seen - *last > DELIVERY_DELAY) {
        Some(last) => first.into_iter().chain([last]).map(|time| mark(time, true)).collect(),
        None => vec![mark(seen, false)],
    }
}
