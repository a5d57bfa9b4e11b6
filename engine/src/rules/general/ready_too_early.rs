//! Finds an object that says Ready or Available while parts that it owns have never been.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::breach::{self, Breach};
use super::{excuses, family};
use crate::object::untyped::{items, status_of};
use crate::rules::framework::{Context, SeenEvent, Verdict};
use crate::views::Stage;
use crate::{HealthStatus, Object, ObjectKey, RuleInfo, Span, State, Time};

pub(super) static RULE: RuleInfo = RuleInfo {
    name: "ready-too-early",
    summary: "an object says Ready or Available while parts that it owns have never been",
    grace: Span::minutes(2),
    evaluate,
    prefilter: Some(has_turned_ready),
    router: Some(route),
    ..RuleInfo::DEFAULT
};

const NOTE: &str = "parts";
/// The note with the parts that have been unready ever since the rule saw them new, where their status cannot show that.
const STARTING_NOTE: &str = "starting";
const TOO_MANY_NOTE: &str = "too-many-parts";
const MAX_PARTS: usize = 10;
/// A controller writes the first status of a new object within this time, and makes parts this soon after a claim.
const FIRST_STATUS: Span = Span::seconds(10);

/// A part that had never been ready when its owner said so.
#[derive(Serialize, Deserialize)]
struct Part {
    key: ObjectKey,
    breach: Breach,
}

/// What an object's `Ready` or `Available` condition says.
struct Claim {
    name: &'static str,
    is_true: bool,
    since: Option<Time>,
}

impl Claim {
    fn in_status(status: &Value) -> Option<Claim> {
        ["Ready", "Available"].into_iter().find_map(|name| {
            let condition = items(&status["conditions"]).find(|condition| condition["type"] == name)?;
            let since = condition["lastTransitionTime"].as_str().and_then(|time| time.parse().ok());
            Some(Claim { name, is_true: condition["status"] == "True" || condition["status"] == true, since })
        })
    }

    /// The claim of an object that says that it is ready, in a condition or in its phase.
    fn made_by(object: &Object) -> Option<Claim> {
        let status = status_of(object);
        let is_in_phase = status["phase"] == "Ready" || status["state"] == "Ready" || status["ready"] == true;
        let in_phase = is_in_phase.then(|| Claim { name: "Ready", is_true: true, since: object.status_written_at() });
        Claim::in_status(&status).or(in_phase).filter(|claim| claim.is_true)
    }
}

fn has_turned_ready(object: &Object, previous: Option<&Object>) -> bool {
    object.key().kind.is_custom()
        && Claim::made_by(object).is_some()
        && previous.is_none_or(|old| Claim::made_by(old).is_none())
}

/// The rule does not record its read of the parts that are in order, so it must hear of each that comes to be suspect.
fn route(state: &State, event: &SeenEvent, _: &dyn Fn(&ObjectKey) -> bool) -> Vec<ObjectKey> {
    let part = &event.object;
    if !part.scan().has_custom_owner || event.change.removes() {
        return Vec::new();
    }
    let was_unready = |old: &Arc<Object>| is_unready(old) && has_never_been_ready(old) == has_never_been_ready(part);
    let has_turned_unready = is_unready(part) && !event.previous.as_ref().is_some_and(was_unready);
    let owners = (has_turned_unready || event.previous.is_none()).then(|| family::owners(state, part));
    owners.into_iter().flatten().map(|owner| owner.key().clone()).collect()
}

fn evaluate<'a>(cx: &Context<'a>, subject: &'a Object) -> Option<Verdict> {
    let starting = track_starting_parts(cx);
    let Some(claim) = Claim::made_by(subject) else {
        cx.remove_note(NOTE);
        return None;
    };
    let mut parts: Vec<Part> = cx.load(NOTE).unwrap_or_default();
    parts.retain(|part| cx.object(&part.key).is_some_and(is_unready));
    // Many operators say Ready a moment before their pods are, which is not worth a record.
    let claimed_at = claim.since.or(subject.created_at());
    let is_due = |part: &Object| {
        let latest = claimed_at.max(part.created_at());
        cx.object(part.key()).is_some()
            && latest.is_none_or(|time| cx.has_passed(time + breach::patience(cx, Span::ZERO)))
    };
    let owned = owned_parts(cx, subject);
    let is_never_ready =
        |part: &&&Object| is_unready(part) && (has_never_been_ready(part) || starting.contains(part.key()));
    let never_ready = Vec::from_iter(owned.iter().filter(is_never_ready));
    for part in &never_ready {
        let is_new = parts.iter().all(|known| known.key != *part.key()) && parts.len() < MAX_PARTS;
        if is_new && was_part_at(part, claimed_at) && !is_superseded(cx, part, &owned) && is_due(part) {
            parts.push(Part { key: part.key().clone(), breach: breach_of(cx, subject, &claim, part) });
        }
    }
    cx.store(NOTE, Some(&parts).filter(|parts| !parts.is_empty()));

    if parts.is_empty() {
        // What excuses such a part now may change, so the rule keeps its reads.
        return (!never_ready.is_empty()).then_some(Verdict::HEALTHY);
    }
    // An object that also reports work or trouble misleads nobody.
    if Stage::of(subject).status != HealthStatus::Healthy || excuses::is_paused(cx, subject) {
        return None;
    }
    let is_certain = |part: &&Part| cx.has_open_finding() || !cx.state.ledger.is_watch_down_for(&part.key);
    let advice =
        format!("Do not rely on its {}. Run `driftlog why` on the part to see what holds it back.", claim.name);
    Some(breach::fault_of(cx, parts.iter().filter(is_certain).map(|part| &part.breach), &advice)?.report_only())
}

/// An object that has once had too many parts is not judged again, since no event would say that it now has fewer.
fn owned_parts<'a>(cx: &Context<'a>, subject: &Object) -> Vec<&'a Object> {
    let owned = family::owned(cx.state, subject).filter(|_| cx.note(subject, TOO_MANY_NOTE).is_none());
    if owned.is_none() {
        cx.set_note(TOO_MANY_NOTE, true);
    }
    owned.unwrap_or_default()
}

fn track_starting_parts(cx: &Context) -> Vec<ObjectKey> {
    let mut starting: Vec<ObjectKey> = cx.load(STARTING_NOTE).unwrap_or_default();
    for SeenEvent { object: part, previous, .. } in cx.routed() {
        let is_new = part.created_at().map_or(previous.is_none(), |time| cx.now() <= time + FIRST_STATUS);
        let has_time = Claim::in_status(&status_of(part)).is_some_and(|claim| claim.since.is_some());
        if is_new && !has_time && is_unready(part) && starting.len() < MAX_PARTS && !starting.contains(part.key()) {
            starting.push(part.key().clone());
        }
    }
    starting.retain(|key| cx.object(key).is_some_and(is_unready));
    cx.store(STARTING_NOTE, Some(&starting).filter(|starting| !starting.is_empty()));
    starting
}

/// A revision that never worked stays beside the later one that did.
fn is_superseded(cx: &Context, part: &Object, siblings: &[&Object]) -> bool {
    let mut later = siblings.iter().filter(|sibling| {
        let is_same_series = sibling.key().kind == part.key().kind && sibling.key().stem() == part.key().stem();
        is_same_series && sibling.created_at() > part.created_at().map(|time| time + FIRST_STATUS)
    });
    later.any(|sibling| cx.object(sibling.key()).is_some())
}

/// A part that is added to an owner which was ready before is a rollout, and no false claim.
fn was_part_at(part: &Object, claimed_at: Option<Time>) -> bool {
    claimed_at.zip(part.created_at()).is_none_or(|(claimed_at, created_at)| created_at <= claimed_at + FIRST_STATUS)
}

/// Whether the part should be ready, and says that it is not.
fn is_unready(part: &Object) -> bool {
    let status = status_of(part);
    let is_unready = match Claim::in_status(&status) {
        Some(claim) => !claim.is_true,
        None if part.key().kind.is_custom() => {
            matches!(Stage::of(part).status, HealthStatus::Progressing | HealthStatus::Failing)
        }
        None if part.key().kind.name == "DaemonSet" => {
            status["desiredNumberScheduled"].as_u64() > Some(0) && status["numberReady"] == 0
        }
        None => {
            family::is_workload(&part.key().kind)
                && status["replicas"].as_u64() > Some(0)
                && status["readyReplicas"].as_u64().unwrap_or(0) == 0
        }
    };
    let is_idle = || {
        let stage = Stage::of(part);
        let is_inactive = part.condition("Active").is_some_and(|active| active["status"] == "False");
        stage.status == HealthStatus::Suspended || stage.has_ended || is_inactive
    };
    is_unready && part.deleted_at().is_none() && !family::runs_once(part) && !is_idle()
}

/// An unready part has never been ready if it has been unready since its first status.
fn has_never_been_ready(part: &Object) -> bool {
    let unready_since = Claim::in_status(&status_of(part)).and_then(|claim| claim.since).or(part.status_written_at());
    unready_since.zip(part.created_at()).is_some_and(|(since, created_at)| since <= created_at + FIRST_STATUS)
}

fn breach_of(cx: &Context, subject: &Object, claim: &Claim, part: &Object) -> Breach {
    let since = claim.since.map(|time| format!(" since {time}")).unwrap_or_default();
    let name = family::name_within(subject, part.key());
    let message = format!("It says {}{since}, but {name} has never been ready.", claim.name);
    let about = format!("ready after its {}", part.key().kind.plural());
    let began_at = claim.since.max(part.created_at()).map_or(cx.now(), |time| time.min(cx.now()));
    Breach::new(cx, &about, "PartNeverReady", message).since(began_at)
}
