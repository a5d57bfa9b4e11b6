//! What an object tells of the time before it was first seen. For a single snapshot, that is the whole timeline.

use driftlog_engine::{Kind, Object, ObjectKey, Span, Time};
use serde_json::Value;

use super::{Mark, MarkKind, ObjectStatus, describe, note};
use crate::Symptom;
use crate::fields::{items, text, time};

/// Fields have whole seconds, and a watch takes a moment to deliver.
const AS_IT_HAPPENED: Span = Span::seconds(5);

#[derive(Default)]
pub(super) struct Past {
    /// It was created just now.
    pub is_new: bool,
    pub marks: Vec<(ObjectKey, Mark)>,
}

pub(super) fn from_object(object: &Object, symptoms: &[Symptom], seen: Time) -> Past {
    let (key, Ok(value)) = (object.key(), object.value()) else { return Past::default() };
    let created = time(&value["metadata"]["creationTimestamp"]);
    let mut past = Past { is_new: created.is_some_and(|created| seen - created <= AS_IT_HAPPENED), marks: Vec::new() };
    if let Some((owner, note)) = rollout(key, &value).filter(|_| past.is_new) {
        let mark = Mark { time: seen, kind: MarkKind::Rollout, standing: None, is_inferred: false, note: Some(note) };
        past.marks.push((owner, mark));
    }
    let mut infer = |key: &ObjectKey, time: Option<Time>, kind, standing, note| {
        if let Some(time) = time.filter(|time| seen - *time > AS_IT_HAPPENED) {
            past.marks.push((key.clone(), Mark { time, kind, standing, is_inferred: true, note }));
        }
    };
    infer(key, created, MarkKind::Created, Some(ObjectStatus::Present), None);
    if let Some((owner, note)) = rollout(key, &value) {
        infer(&owner, created, MarkKind::Rollout, None, Some(note));
    }
    let oldest = symptoms.iter().filter(|symptom| symptom.since.is_some()).min_by_key(|symptom| symptom.since);
    for condition in items(&value["status"]["conditions"]) {
        let state = format!("{}={}", text(&condition["type"]), text(&condition["status"]));
        if oldest.is_none_or(|symptom| symptom.state != state) {
            let note = note(&[&state, text(&condition["reason"]), text(&condition["message"])]);
            infer(key, time(&condition["lastTransitionTime"]), MarkKind::Condition, None, Some(note));
        }
    }
    if let Some(symptom) = oldest {
        infer(key, symptom.since, MarkKind::Condition, Some(ObjectStatus::Failing), Some(describe(symptom)));
    }
    for container in items(&value["status"]["containerStatuses"]) {
        let ended = &container["lastState"]["terminated"];
        let title = format!("container {} ended with code {}", text(&container["name"]), ended["exitCode"]);
        let kind = if ended["exitCode"] == 0 { MarkKind::Event } else { MarkKind::Warning };
        infer(key, time(&ended["finishedAt"]), kind, None, Some(note(&[&title, text(&ended["reason"])])));
    }
    past
}

/// A ReplicaSet's birth is a rollout of its Deployment.
fn rollout(key: &ObjectKey, object: &Value) -> Option<(ObjectKey, Box<str>)> {
    let is_owner = |owner: &&Value| key.kind.name == "ReplicaSet" && owner["kind"] == "Deployment";
    let owner = items(&object["metadata"]["ownerReferences"]).find(is_owner)?;
    let revision = text(&object["metadata"]["annotations"]["deployment.kubernetes.io/revision"]);
    let images: Vec<&str> =
        items(&object["spec"]["template"]["spec"]["containers"]).map(|it| text(&it["image"])).collect();
    let title = format!("ReplicaSet {}, revision {revision}", key.name);
    let owner = ObjectKey::new(Kind::fixed("apps", "Deployment"), &key.namespace, text(&owner["name"]));
    Some((owner, note(&[&title, &images.join(", ")])))
}

/// An Event is drawn on the lane of the object that it is about.
pub(super) fn from_event(object: &Object, seen: Time) -> Vec<(ObjectKey, Mark)> {
    let Ok(event) = object.value() else { return Vec::new() };
    let either = |core: &str, newer: &str| if event[core].is_null() { &event[newer] } else { &event[core] };
    let about = either("involvedObject", "regarding");
    if text(&about["kind"]).is_empty() || text(&about["name"]).is_empty() {
        return Vec::new();
    }
    let kind_of_object = Kind::of(text(&about["apiVersion"]), text(&about["kind"]));
    let key = ObjectKey::new(kind_of_object, text(&about["namespace"]), text(&about["name"]));
    let kind = if event["type"] == "Warning" { MarkKind::Warning } else { MarkKind::Event };
    let note = note(&[text(&event["reason"]), text(either("message", "note"))]);
    let mark =
        |time, is_inferred| (key.clone(), Mark { time, kind, standing: None, is_inferred, note: Some(note.clone()) });
    let first = time(either("firstTimestamp", "eventTime"));
    let last = time(&event["series"]["lastObservedTime"]).or(time(either("lastTimestamp", "deprecatedLastTimestamp")));
    match last.or(first).filter(|last| seen - *last > AS_IT_HAPPENED) {
        Some(last) => first.into_iter().chain([last]).map(|time| mark(time, true)).collect(),
        None => vec![mark(seen, false)],
    }
}
