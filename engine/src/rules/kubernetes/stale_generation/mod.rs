//! A controller that has stopped looking at an object's spec.

mod pause;

use serde::Deserialize;
use serde_json::Value;

use crate::object::scan::as_generation;
use crate::rules::framework::{Context, Fault, Verdict};
use crate::{Object, RuleInfo, Span, Time};

pub(crate) static RULE: RuleInfo = RuleInfo {
    name: "stale-generation",
    version: 2,
    summary: "status.observedGeneration stays behind the generation, and does not advance",
    grace: Span::minutes(10),
    evaluate,
    prefilter: Some(|object, _| object.scan().most_lag > 0),
    reads_changes: true,
    ..RuleInfo::DEFAULT
};

/// Nearly every change of a spec is observed within this time, and is then not worth a record.
const USUAL_DELAY: Span = Span::seconds(10);
const USUAL_LAG: i64 = 2;
const ADVANCED_AT: &str = "advanced-at";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Outline {
    metadata: Metadata,
    status: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    generation: Value,
}

fn outline(object: &Object) -> Option<Outline> {
    serde_json::from_slice(object.json()).ok()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The routes and policies of the Gateway API have a list of conditions for each controller that takes them.
fn conditions(status: &Value) -> impl Iterator<Item = &Value> {
    let holders = [status].into_iter().chain(items(&status["parents"])).chain(items(&status["ancestors"]));
    holders.flat_map(|holder| items(&holder["conditions"]))
}

/// Zero is what a controller writes that never fills the field in.
fn generation_of(condition: &Value) -> Option<i64> {
    as_generation(&condition["observedGeneration"]).filter(|generation| *generation > 0)
}

/// The newest generation that any part of the status was written for. `None` if the controller does not say.
///
/// Flux advances `status.observedGeneration` only when it gets through, and until then says why in a current condition.
fn observed_generation(status: &Value) -> Option<i64> {
    let overall = as_generation(&status["observedGeneration"]);
    // A condition that is set once, such as a Pod's `PodScheduled`, says nothing of the controller behind the others.
    let is_tracked = overall.is_some()
        || conditions(status).all(|condition| generation_of(condition).is_some())
        || conditions(status).any(|condition| condition["type"] == "Ready" && generation_of(condition).is_some());
    conditions(status).filter_map(generation_of).chain(overall).max().filter(|_| is_tracked)
}

/// Whether a condition that names no generation changed after the spec did, which shows a controller at work.
fn has_answered_since(status: &Value, written_at: Time) -> bool {
    conditions(status).filter(|condition| generation_of(condition).is_none()).any(|condition| {
        let changed_at = condition["lastTransitionTime"].as_str().and_then(|time| time.parse::<Time>().ok());
        // The times have whole seconds, and a controller that refuses a spec usually says so within the same one.
        let is_refusal = condition["type"] == "Ready" && condition["status"] == "False";
        changed_at.is_some_and(|time| time > written_at || time == written_at && is_refusal)
    })
}

fn evaluate<'a>(cx: &Context<'a>, subject: &'a Object) -> Option<Verdict> {
    let verdict = judge(cx, subject);
    if verdict.is_none() {
        cx.remove_note(ADVANCED_AT);
    }
    verdict
}

fn judge<'a>(cx: &Context<'a>, subject: &'a Object) -> Option<Verdict> {
    let most_lag = Some(subject.scan().most_lag).filter(|lag| *lag > 0)?;
    let delay = USUAL_DELAY.min(cx.grace());
    let just_written = subject.written_at().filter(|time| (*time - delay..=*time + delay).contains(&cx.now()));
    let is_too_early =
        |lag: i64| lag <= USUAL_LAG && !cx.has_case() && just_written.is_some_and(|time| !cx.has_passed(time + delay));
    // Asking this of the bound first saves a parse on most events of a rollout.
    if is_too_early(most_lag) {
        return None;
    }
    let Outline { metadata, status } = outline(subject)?;
    let generation = metadata.generation.as_i64()?;
    let observed = observed_generation(&status).filter(|observed| *observed < generation)?;
    if is_too_early(generation.saturating_sub(observed))
        || subject.written_at().is_some_and(|time| has_answered_since(&status, time))
        // The controllers of workloads observe each generation, even of a paused Deployment.
        || subject.key().kind.group != "apps" && pause::is_paused(cx, &subject.value().ok()?)
    {
        return None;
    }
    let observed_in = |object: &Object| observed_generation(&outline(object)?.status);
    if cx.changes().any(|[before, _]| observed_in(before).is_some_and(|then| then < observed)) {
        cx.set_note(ADVANCED_AT, cx.now());
    }
    let fault = describe(subject, generation, observed);
    Some(match cx.note(subject, ADVANCED_AT).and_then(|time| time.parse::<Time>().ok()) {
        Some(time) if cx.has_passed(time + cx.grace()) => fault.since(Some(time)).without_grace().report_only(),
        Some(_) => Verdict::HEALTHY,
        // Found in a list, it has been so since anyone last wrote to it.
        None => {
            let key = subject.key();
            let mut coverage = cx.state.ledger.covering(&key.kind, Some(&key.namespace));
            let is_from_list = coverage.any(|coverage| coverage.since == cx.fault_seen_at());
            let last_write = subject.last_written_at().filter(|_| is_from_list);
            let waited_since = just_written.filter(|time| *time + delay == cx.now() && cx.fault_seen_at() == cx.now());
            fault.since(last_write.or(waited_since)).report_only()
        }
    })
}

fn describe(subject: &Object, generation: i64, observed: i64) -> Fault {
    let seen = if observed > 0 { format!("only {observed}") } else { "none".into() };
    let message = format!("the spec is at generation {generation}, and its controller has seen {seen}");
    let advice = match subject.status_writer() {
        Some(manager) => format!("Check that {manager} is running and read its log. It wrote the status last."),
        None => "Check that the controller of this kind is running, and read its log.".into(),
    };
    Fault::new("GenerationNotObserved", message, advice)
}
