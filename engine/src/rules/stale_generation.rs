//! A controller that has stopped looking at an object's spec.

use serde::Deserialize;
use serde_json::Value;

use crate::rule::{Context, Fault, Verdict};
use crate::{Object, RuleInfo, Span, Time};

pub(super) static RULE: RuleInfo = RuleInfo {
    name: "stale-generation",
    summary: "status.observedGeneration stays behind the generation, and does not advance",
    grace: Span::minutes(10),
    evaluate,
    concerns: Some(|object, _| object.glance().lag > 0),
    sees_changes: true,
    ..RuleInfo::PLAIN
};

/// Nearly every change of a spec is observed within this time, and is then not worth a record.
const USUAL_DELAY: Span = Span::seconds(10);
const USUAL_LAG: i64 = 2;
const ADVANCED_AT: &str = "advanced-at";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Outline {
    metadata: Metadata,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    generation: Value,
    managed_fields: Vec<Write>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Write {
    manager: String,
    subresource: String,
    time: Option<Time>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    suspend: Value,
    paused: Value,
    paused_until: Value,
    management_state: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    /// Some controllers put a hash here.
    observed_generation: Value,
}

fn outline(object: &Object) -> Option<Outline> {
    serde_json::from_slice(object.json()).ok()
}

fn evaluate<'a>(cx: &Context<'a>, subject: &'a Object) -> Option<Verdict> {
    let verdict = judge(cx, subject);
    if verdict.is_none() {
        cx.forget(ADVANCED_AT);
    }
    verdict
}

fn judge<'a>(cx: &Context<'a>, subject: &'a Object) -> Option<Verdict> {
    let lag = Some(subject.glance().lag).filter(|lag| *lag > 0)?;
    let delay = USUAL_DELAY.min(cx.grace());
    let just_written = subject.written_at().filter(|time| (*time - delay..=*time + delay).contains(&cx.now()));
    if lag <= USUAL_LAG && !cx.has_case() && just_written.is_some_and(|time| !cx.has_passed(time + delay)) {
        return None;
    }
    let Outline { metadata, spec, status } = outline(subject)?;
    let (generation, observed) = (metadata.generation.as_i64()?, status.observed_generation.as_i64()?);
    let is_told_to_stop = spec.suspend == true
        || spec.paused == true
        || spec.management_state == "Unmanaged"
        || !spec.paused_until.is_null() && cx.is_hands_off(subject);
    if observed >= generation || is_told_to_stop {
        return None;
    }
    let observed_in = |object: &Object| outline(object)?.status.observed_generation.as_i64();
    if cx.changes().any(|[before, _]| observed_in(before).is_some_and(|then| then < observed)) {
        cx.remember(ADVANCED_AT, cx.now());
    }
    let writes = &metadata.managed_fields;
    let of_status = writes.iter().filter(|write| write.subresource == "status").max_by_key(|write| write.time);
    let advice = match of_status {
        Some(write) => format!("Check that {} is running and read its log. It wrote the status last.", write.manager),
        None => "Check that the controller of this kind is running, and read its log.".into(),
    };
    let message = format!("the spec is at generation {generation}, and its controller has seen only {observed}");
    let fault = Fault::new("GenerationNotObserved", message, advice);
    Some(match cx.note(subject, ADVANCED_AT).and_then(|time| time.parse::<Time>().ok()) {
        Some(time) if cx.has_passed(time + cx.grace()) => fault.since(Some(time)).without_grace().report_only(),
        Some(_) => Verdict::HEALTHY,
        // Found in a list, it has been so since anyone last wrote to it.
        None => {
            let key = subject.key();
            let mut coverage = cx.state.ledger.covering(&key.kind, Some(&key.namespace));
            let is_from_list = coverage.any(|coverage| coverage.since == cx.fault_seen_at());
            let last_write = writes.iter().filter_map(|write| write.time).max().filter(|_| is_from_list);
            let waited_since = just_written.filter(|time| *time + delay == cx.now() && cx.fault_seen_at() == cx.now());
            fault.since(last_write.or(waited_since)).report_only()
        }
    })
}
