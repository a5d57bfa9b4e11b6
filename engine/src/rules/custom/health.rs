//! `health(object)`: what the `health` view says about the subject or about a related object.
//!
//! A function cannot reach the state while an expression runs. So a rule that calls this one has all its objects judged
//! first, and what those judgements read becomes evidence of the rule.

use std::collections::BTreeMap;

use cel::Value;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::interpreter::Runtime;
use super::library::{Failure, Function, Outcome};
use super::values::{cost, from_json, to_json};
use crate::rules::framework::Context;
use crate::views::definition::RowContext;
use crate::views::health::{VIEW, is_judged};
use crate::{HealthStatus, Kind, Name, Object, ObjectKey, Query, Symptom};

pub(super) const FUNCTION: Function = Function::global("health", "health(object)", 1..=1, look_up);

const SERVICE: Kind = Kind::fixed("", "Service");
const ENDPOINT_SLICE: Kind = Kind::fixed("discovery.k8s.io", "EndpointSlice");
/// The kinds of which the view asks whether they were listed in full, before it takes an object to be missing.
pub(super) const ABSENCE_MATTERS: [Kind; 3] =
    [SERVICE, Kind::fixed("", "Pod"), Kind::fixed("storage.k8s.io", "StorageClass")];

/// The result of `health` for each object, with the resourceVersion that was judged.
pub(super) type Judgements = BTreeMap<ObjectKey, (Name, Value)>;

/// The part of a row of the view that says what is wrong.
#[derive(Deserialize)]
struct Unhealthy {
    status: HealthStatus,
    symptoms: Vec<Symptom>,
}

pub(super) fn judge<'a>(cx: &Context<'a>, objects: impl Iterator<Item = &'a Object>) -> Judgements {
    let mut judgements = Judgements::new();
    for object in objects {
        let judgement = || (object.resource_version().into(), judge_one(cx, object.key()));
        judgements.entry(object.key().clone()).or_insert_with(judgement);
    }
    judgements
}

fn judge_one(cx: &Context, key: &ObjectKey) -> Value {
    if !is_judged(&key.kind, cx.state) {
        return result(HealthStatus::Unknown, &[]);
    }
    let row = compute_row(cx, key);
    let verdict = &row["verdict"];
    match Unhealthy::deserialize(&verdict["Unhealthy"]) {
        Ok(Unhealthy { status, symptoms }) => result(status, &symptoms),
        Err(_) if verdict.is_null() => result(HealthStatus::Healthy, &[]),
        Err(_) => result(HealthStatus::Unknown, &[]),
    }
}

/// Computes the object's row of the view, and makes the rule depend on all that the row does.
fn compute_row(cx: &Context, key: &ObjectKey) -> Json {
    let row_context = RowContext::new(cx.state, key, cx.now(), false);
    let row = (VIEW.compute)(&row_context);
    let inputs = row_context.into_inputs();

    // A query for the empty name only marks that the view asked about one of `ABSENCE_MATTERS`.
    for query in inputs.reads.queries.into_iter().filter(|query| query.name.as_deref() != Some("")) {
        cx.note_query(query);
    }
    // The view hears of a new EndpointSlice by other means than a query.
    if key.kind == SERVICE {
        cx.note_query(Query::all(ENDPOINT_SLICE, Some(&key.namespace)));
    }
    if let Some(due) = inputs.due {
        cx.has_passed(due);
    }
    row.unwrap_or_default()
}

/// The first symptom gives `state`, `reason` and `message`, as in the columns of the view.
fn result(status: HealthStatus, symptoms: &[Symptom]) -> Value {
    let first = symptoms.first();
    from_json(&json!({
        "status": status,
        "state": first.map_or("", |symptom| &symptom.state),
        "reason": first.map_or("", |symptom| &symptom.reason),
        "message": first.map_or("", |symptom| &symptom.message),
        "symptoms": symptoms,
    }))
}

fn look_up(runtime: &Runtime, values: &[Value]) -> Outcome {
    let object = match values {
        [Value::Null] => return Ok(result(HealthStatus::Unknown, &[])),
        [object @ Value::Map(_)] => to_json(object).unwrap_or_default(),
        _ => return Err(Failure::WrongType),
    };
    let text = |pointer: &str| object.pointer(pointer).and_then(Json::as_str).unwrap_or_default();
    let kind = Kind::of(text("/apiVersion"), text("/kind"));
    let key = ObjectKey::new(kind, text("/metadata/namespace"), text("/metadata/name"));

    match runtime.health.get().and_then(|judgements| judgements.get(&key)) {
        Some((version, judgement)) if version == text("/metadata/resourceVersion") => {
            runtime.charge(cost(judgement));
            Ok(judgement.clone())
        }
        _ => Err("health takes `object` or a related object, and no earlier version or part of one".to_owned().into()),
    }
}
