//! Finds an object that says Ready or Available while parts that it owns have never been.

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
    grace: Span::minutes(5),
    evaluate,
    prefilter: Some(has_turned_ready),
    router: Some(route),
    ..RuleInfo::DEFAULT
};

const NOTE: &str = "parts";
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
    if !part.scan().has_custom_owner || event.change.removes() || !has_never_been_ready(part) || !is_unready(part) {
        return Vec::new();
    }
    family::owners(state, part).into_iter().map(|owner| owner.key().clone()).collect()
}

fn evaluate<'a>(cx: &Context<'a>, subject: &'a Object) -> Option<Verdict> {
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
    for part in family::owned(cx.state, subject).unwrap_or_default() {
        let is_new = parts.iter().all(|known| known.key != *part.key()) && parts.len() < MAX_PARTS;
        if is_new && was_part_at(part, claimed_at) && is_unready(part) && has_never_been_ready(part) && is_due(part) {
            parts.push(Part { key: part.key().clone(), breach: breach_of(cx, subject, &claim, part) });
        }
    }
    cx.store(NOTE, Some(&parts).filter(|parts| !parts.is_empty()));

    // An object that also reports work or trouble misleads nobody.
    if parts.is_empty() || Stage::of(subject).status != HealthStatus::Healthy || excuses::is_paused(cx, subject) {
        return None;
    }
    let is_certain = |part: &&Part| cx.has_open_finding() || !cx.state.ledger.is_watch_down_for(&part.key);
    let advice =
        format!("Do not rely on its {}. Run `driftlog why` on the part to see what holds it back.", claim.name);
    Some(breach::fault_of(cx, parts.iter().filter(is_certain).map(|part| &part.breach), &advice)?.report_only())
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
        stage.status == HealthStatus::Suspended || stage.has_ended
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
