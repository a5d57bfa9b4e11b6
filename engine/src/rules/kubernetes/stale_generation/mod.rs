//! Finds objects whose controller has stopped reconciling them: `observedGeneration` stays behind
//! `metadata.generation`.

pub(crate) mod pause;

use serde_json::Value;

use crate::object::scan::as_generation;
use crate::object::untyped::{items, status_of};
use crate::rules::framework::{Context, Fault, Verdict};
use crate::{Object, RuleInfo, Span, Time};

pub(crate) static RULE: RuleInfo = RuleInfo {
    name: "stale-generation",
    version: 3,
    summary: "status.observedGeneration stays behind the generation, and does not advance",
    grace: Span::minutes(10),
    evaluate,
    prefilter: Some(|object, _| object.scan().max_lag > 0),
    reads_changes: true,
    ..RuleInfo::DEFAULT
};

/// A controller observes nearly every change of a spec within this time. Until it is up, the rule records nothing.
const USUAL_DELAY: Span = Span::seconds(10);
/// A lag of more generations than this is not a usual delay, however recent the last write.
const USUAL_LAG: i64 = 2;
/// The note with the last time that the observed generation advanced without catching up.
const ADVANCED_AT_NOTE: &str = "advanced-at";

/// The routes and policies of the Gateway API have a list of conditions for each controller that takes them.
fn conditions(status: &Value) -> impl Iterator<Item = &Value> {
    let holders = [status].into_iter().chain(items(&status["parents"])).chain(items(&status["ancestors"]));
    holders.flat_map(|holder| items(&holder["conditions"]))
}

/// A condition's `observedGeneration`. Zero counts as unset, since a controller that never sets the field writes that.
fn generation_of(condition: &Value) -> Option<i64> {
    as_generation(&condition["observedGeneration"]).filter(|generation| *generation > 0)
}

/// The newest generation that any part of the status was written for. `None` if the controller does not say.
///
/// Conditions count because Flux advances `status.observedGeneration` only when a reconcile succeeds. Until then, it
/// reports the failure in a condition for the current generation.
fn observed_generation(status: &Value) -> Option<i64> {
    let overall = as_generation(&status["observedGeneration"]);
    // One condition with a generation is not enough. A Pod's `PodScheduled`, for example, is set once and never
    // updated.
    let is_tracked = overall.is_some()
        || conditions(status).all(|condition| generation_of(condition).is_some())
        || conditions(status).any(|condition| condition["type"] == "Ready" && generation_of(condition).is_some());
    conditions(status).filter_map(generation_of).chain(overall).max().filter(|_| is_tracked)
}

/// Whether a condition with no `observedGeneration` changed after the spec did, which shows that the controller is
/// running.
fn has_reacted_since(status: &Value, written_at: Time) -> bool {
    conditions(status).filter(|condition| generation_of(condition).is_none()).any(|condition| {
        let changed_at = condition["lastTransitionTime"].as_str().and_then(|time| time.parse::<Time>().ok());
        // The times have whole seconds, and a controller that refuses a spec usually says so within the same one.
        let is_refusal = condition["type"] == "Ready" && condition["status"] == "False";
        changed_at.is_some_and(|time| time > written_at || time == written_at && is_refusal)
    })
}

fn evaluate<'a>(cx: &Context<'a>, subject: &'a Object) -> Option<Verdict> {
    let Some(lag) = find_lag(cx, subject) else {
        cx.remove_note(ADVANCED_AT_NOTE);
        return None;
    };

    let had_observed_less =
        |before: &Object| observed_generation(&status_of(before)).is_some_and(|then| then < lag.observed);
    if cx.changes().any(|[before, _]| had_observed_less(before)) {
        cx.set_note(ADVANCED_AT_NOTE, cx.now());
    }

    // A controller that is behind but advancing is only slow. The grace period then counts from its last advance.
    let fault = describe(subject, &lag);
    Some(match cx.note(subject, ADVANCED_AT_NOTE).and_then(|time| time.parse::<Time>().ok()) {
        Some(time) if cx.has_passed(time + cx.grace()) => fault.since(Some(time)).without_grace().report_only(),
        Some(_) => Verdict::HEALTHY,
        None => fault.since(stale_since(cx, subject)).report_only(),
    })
}

/// How far a controller is behind.
pub(crate) struct Lag {
    pub generation: i64,
    pub observed: i64,
}

impl Lag {
    /// `None` if the status is for the newest spec, or shows in another way that the controller has seen it.
    pub fn of(subject: &Object, status: &Value) -> Option<Lag> {
        let generation: i64 = subject.text().metadata_field("generation")?.parse()?;
        let observed = observed_generation(status).filter(|observed| *observed < generation)?;
        let has_reacted = subject.written_at().is_some_and(|time| has_reacted_since(status, time));
        (!has_reacted).then_some(Lag { generation, observed })
    }
}

/// Returns `None` if the controller is up to date, or if there is an ordinary reason why it is not.
fn find_lag(cx: &Context, subject: &Object) -> Option<Lag> {
    // The scan gives an upper bound on the lag. Testing that first avoids parsing most events of a rollout.
    let max_lag = subject.scan().max_lag;
    if max_lag <= 0 || is_usual_delay(cx, subject, max_lag) {
        return None;
    }

    let status = status_of(subject);
    let lag = Lag::of(subject, &status)?;
    if is_usual_delay(cx, subject, lag.generation.saturating_sub(lag.observed)) {
        return None;
    }

    // The controllers of the `apps` group observe every generation, even that of a paused Deployment.
    if subject.key().kind.group != "apps" && pause::switch_of(subject, &status, &|time| cx.has_passed(time)).is_some() {
        return None;
    }
    Some(lag)
}

fn usual_delay(cx: &Context) -> Span {
    USUAL_DELAY.min(cx.grace())
}

/// When the spec was written, if that was within the usual delay of now. The server's clock may be ahead of ours.
fn recent_write(cx: &Context, subject: &Object) -> Option<Time> {
    let delay = usual_delay(cx);
    subject.written_at().filter(|time| (*time - delay..=*time + delay).contains(&cx.now()))
}

/// Whether the spec has only just changed. If so, the subject is evaluated again when the usual delay is up.
fn is_usual_delay(cx: &Context, subject: &Object, lag: i64) -> bool {
    lag <= USUAL_LAG
        && !cx.has_case()
        && recent_write(cx, subject).is_some_and(|time| !cx.has_passed(time + usual_delay(cx)))
}

/// When the fault began, if that is known to be before the rule first reported it.
fn stale_since(cx: &Context, subject: &Object) -> Option<Time> {
    // An object that was already behind when its kind was listed has been so since anyone last wrote to it.
    let key = subject.key();
    let mut watches = cx.state.ledger.covering(&key.kind, Some(&key.namespace));
    if watches.any(|watch| watch.since == cx.fault_seen_at())
        && let Some(last_write) = subject.last_written_at()
    {
        return Some(last_write);
    }
    // If the rule has just waited out the usual delay, the fault began with the write.
    recent_write(cx, subject).filter(|time| *time + usual_delay(cx) == cx.now() && cx.fault_seen_at() == cx.now())
}

fn describe(subject: &Object, &Lag { generation, observed }: &Lag) -> Fault {
    let seen = if observed > 0 { format!("only {observed}") } else { "none".into() };
    let message = format!("the spec is at generation {generation}, and its controller has seen {seen}");
    let advice = match subject.status_writer() {
        Some(manager) => format!("Check that {manager} is running and read its log. It wrote the status last."),
        None => "Check that the controller of this kind is running, and read its log.".into(),
    };
    Fault::new("GenerationNotObserved", message, advice)
}
