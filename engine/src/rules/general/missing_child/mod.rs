//! Finds a child that was deleted and has not come back, or that all of its owner's peers have and the owner lacks.

mod last_edit;
mod peers;
mod role;
mod switches;
mod wanted;

use last_edit::{CLEANUP, LastEdit, QUICK_ANSWER, answer_time};
use peers::{Peers, Usual};
use role::role_of;
use serde::{Deserialize, Serialize};
use wanted::Wanted;

use super::breach::{self, Breach};
use super::{excuses, family};
use crate::object::stem;
use crate::record::lesson::{Moment, Observed, Precedent};
use crate::rules::framework::{Context, SeenEvent, Verdict};
use crate::views::Stage;
use crate::{Change, HealthStatus, Kind, Object, ObjectKey, RuleInfo, Span, State, Time};

pub(super) static RULE: RuleInfo = RuleInfo {
    name: "missing-child",
    summary: "a child that its owner still wants was deleted or never made, and has not come",
    grace: Span::minutes(10),
    evaluate,
    prefilter: Some(is_new_or_edited),
    router: Some(route),
    reads_changes: true,
    ..RuleInfo::DEFAULT
};

const MISSING_NOTE: &str = "missing";
const MAX_FOLLOWED: usize = 16;
/// With fewer peers than this, a child that they all have may be chance.
const MIN_PEERS: usize = 3;
const NAMESPACE: Kind = Kind::fixed("", "Namespace");

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Missing {
    /// The deletion. For a child that never existed it has no record number.
    deletion: Moment,
    step: Step,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Step {
    Waiting { until: Time, ran_pods: bool, is_original: bool, may_be_turned_off: bool },
    Overdue(Wanted, Breach),
}

fn is_new_or_edited(object: &Object, previous: Option<&Object>) -> bool {
    let is_edited = |old: &Object| family::may_differ_in_spec(old, object) || old.written_at() != object.written_at();
    object.key().kind.is_custom() && previous.is_none_or(is_edited)
}

/// A deletion goes to the parents. A new object goes only to those that miss a child.
fn route(state: &State, event: &SeenEvent, is_followed: &dyn Fn(&ObjectKey) -> bool) -> Vec<ObjectKey> {
    let parents = match event.change {
        Change::Deleted => family::parents(state, &event.object),
        Change::Added => family::possible_parents(state, &event.object),
        _ => Vec::new(),
    };
    let is_told = |key: &&ObjectKey| {
        (key.kind.is_custom() || key.kind.group == "apps") && (event.change.removes() || is_followed(key))
    };
    parents.into_iter().map(Object::key).filter(is_told).cloned().collect()
}

fn evaluate<'a>(cx: &Context<'a>, subject: &'a Object) -> Option<Verdict> {
    let mut missing: Vec<Missing> = cx.load(MISSING_NOTE).unwrap_or_default();
    if cx.follows_gap() && !cx.has_open_finding() {
        missing.clear();
    }
    let last_edit = LastEdit::track(cx, subject);
    if let Some(edit) = last_edit.as_ref().filter(|edit| edit.at == cx.now()) {
        missing.retain(|child| is_still_wanted_after(cx, edit, child));
    }
    for event in cx.routed() {
        match event.change {
            Change::Deleted if missing.len() < MAX_FOLLOWED => {
                missing.extend(follow(cx, subject, event, last_edit.as_ref()))
            }
            Change::Added => missing.retain(|child| !is_replaced_by(cx, subject, child, event)),
            _ => {}
        }
    }
    missing.retain_mut(|child| advance(cx, subject, child));
    if subject.key().kind.is_custom() && excuses::is_time_to_compare(cx, subject, peers::MIN_AGE) && missing.is_empty()
    {
        missing = lacked_by_comparison(cx, subject);
    }
    cx.store(MISSING_NOTE, Some(&missing).filter(|missing| !missing.is_empty()));
    if missing.is_empty() || excuses::is_paused(cx, subject) {
        return None;
    }

    let overdue = missing.iter().filter_map(|Missing { deletion, step }| {
        let Step::Overdue(_, breach) = step else { return None };
        let is_certain = match deletion.seq {
            0 => excuses::is_known_in_full(cx, &deletion.object),
            _ => excuses::is_current_since(cx, &deletion.object, deletion.time),
        };
        (is_certain || cx.has_open_finding()).then_some(breach)
    });
    let advice = format!("{} It may not watch this kind of child.", breach::read_the_log_of(subject.status_writer()));
    Some(breach::fault_of(cx, overdue, &advice)?.report_only())
}

/// An edit ends the wait for each child that it may have made unwanted.
fn is_still_wanted_after(cx: &Context, edit: &LastEdit, child: &Missing) -> bool {
    let turns_off = edit.turned_off_at == Some(edit.at);
    match &child.step {
        Step::Overdue(wanted, _) => wanted.is_by_reference() || !turns_off,
        // Each kind has a watch of its own, so a deletion can be recorded just before the edit that caused it.
        Step::Waiting { .. } => !turns_off && cx.now() > child.deletion.time + QUICK_ANSWER,
    }
}

/// Begins to wait for a deleted child, unless there is an ordinary reason for its deletion.
fn follow(cx: &Context, subject: &Object, event: &SeenEvent, last_edit: Option<&LastEdit>) -> Option<Missing> {
    let child = &*event.object;
    let ran_pods = family::runs_pods(child);
    // Kubernetes' own controllers prune their old revisions.
    if family::runs_once(child) || !subject.key().kind.is_custom() && !ran_pods {
        return None;
    }

    let began_at = child.deleted_at().map_or(cx.now(), |time| time.min(cx.now()));
    // A numbered child goes when its owner is scaled down, which can take a long drain.
    let role = role_of(subject.key(), child.key());
    let answer_time = if role::is_numbered(&role) { CLEANUP } else { answer_time(cx, subject) };
    let is_answer = last_edit.is_some_and(|edit| began_at <= edit.at + answer_time) || cx.now() > began_at + CLEANUP;
    let stage = Stage::of(subject);
    let has_just_noticed =
        stage.symptoms.iter().all(|it| it.since.is_some_and(|since| cx.now() < since + QUICK_ANSWER));
    let is_busy = !stage.is_at_rest() && subject.key().kind.is_custom() && !has_just_noticed;
    if is_answer || is_busy || stage.has_ended || stage.status == HealthStatus::Suspended {
        return None;
    }

    let slowest = cx.expectation(&role).map_or(Span::ZERO, |learned| learned.slowest);
    // A workload that was updated after the edit, and left running, was still wanted then.
    let is_kept_after = |time: Time| ran_pods && child.written_at() >= Some(time.whole_seconds());
    let turned_off_at = last_edit.and_then(|edit| edit.turned_off_at);
    let may_be_turned_off = turned_off_at.is_some_and(|time| began_at <= time + CLEANUP && !is_kept_after(time));
    let is_original = subject.key().kind.is_custom() && wanted::is_original_part(subject, child, &role, cx.now());
    let step =
        Step::Waiting { until: cx.now() + breach::patience(cx, slowest), ran_pods, is_original, may_be_turned_off };
    Some(Missing { deletion: event.moment(cx.now()), step })
}

/// A child can also be replaced under a new generated name. Only one that comes back in time under its own is a lesson.
fn is_replaced_by(cx: &Context, subject: &Object, missing: &Missing, added: &SeenEvent) -> bool {
    let old = &missing.deletion.object;
    let new = added.object.key();
    let is_fair = excuses::is_timed_fairly(cx, old, missing.deletion.time) && subject.key().kind.is_custom();
    if old == new && is_fair && matches!(missing.step, Step::Waiting { .. }) {
        let precedent = Precedent { cause: missing.deletion.clone(), effect: added.moment(cx.now()) };
        cx.learn(&role_of(subject.key(), old), Observed::Met(Box::new(precedent)));
    }
    is_successor(old, new)
}

fn is_successor(old: &ObjectKey, new: &ObjectKey) -> bool {
    old.kind == new.kind && old.namespace == new.namespace && stem(&old.name) == stem(&new.name)
}

/// Judges a child whose wait is over. Returns whether it must still be followed.
fn advance(cx: &Context, subject: &Object, missing: &mut Missing) -> bool {
    let child = &missing.deletion.object;
    if cx.object(child).is_some() {
        return false;
    }
    if let Step::Waiting { until, ran_pods, is_original, may_be_turned_off } = missing.step {
        if !cx.has_passed(until) {
            return true;
        }
        let role = role_of(subject.key(), child);
        let Some(siblings) = family::children(cx.state, subject).filter(|_| can_want(cx, subject, child)) else {
            return false;
        };
        let is_superseded = siblings.iter().any(|sibling| is_newer_version(sibling, &missing.deletion));
        let by_habit = || {
            let wanted = Wanted::by_habit(cx, subject, &siblings, &role, ran_pods);
            wanted.or(is_original.then_some(Wanted::OriginalPart)).filter(|_| !may_be_turned_off && !is_superseded)
        };
        let Some(wanted) = Wanted::by_reference(subject, &siblings, child).or_else(by_habit) else { return false };

        let name = family::name_within(subject, child);
        let when = missing.deletion.time.whole_seconds();
        let message =
            format!("{name} was deleted at {when} and has not come back. {}", wanted.describe(cx, subject, &role));
        let breach = Breach::new(cx, &role, "ChildNotReplaced", message)
            .since(missing.deletion.time)
            .citing([missing.deletion.cited("it was deleted")])
            .citing(cx.expectation(&role).into_iter().flat_map(|it| it.cite("it was deleted", "it was created again")));
        missing.step = Step::Overdue(wanted, breach);
    }
    matches!(&missing.step, Step::Overdue(wanted, _) if wanted.still_holds(cx, subject, child))
}

/// An operator that makes the new version of a child first removes the old one afterwards.
fn is_newer_version(sibling: &Object, deletion: &Moment) -> bool {
    is_successor(&deletion.object, sibling.key())
        && sibling.created_at().is_some_and(|time| time + CLEANUP >= deletion.time)
        && (!family::is_workload(&sibling.key().kind) || family::runs_pods(sibling))
}

/// Nothing can be created in a namespace that is being deleted, and an owner that has ended or is off wants nothing.
fn can_want(cx: &Context, subject: &Object, child: &ObjectKey) -> bool {
    let namespace = ObjectKey::new(NAMESPACE, "", &child.namespace);
    let is_namespace_gone = match cx.state.get(&namespace) {
        Some(version) => version.object.deleted_at().is_some(),
        None => {
            child.namespace != subject.key().namespace
                && !child.namespace.is_empty()
                && cx.state.ledger.knows(&NAMESPACE, None)
        }
    };
    let stage = Stage::of(subject);
    let is_off = stage.has_ended || stage.status == HealthStatus::Suspended;
    !is_namespace_gone && !is_off && !excuses::is_paused(cx, subject) && !excuses::has_paused_owner(cx, subject)
}

/// The children that all the subject's peers have, and that it lacks for no reason that its spec or status gives.
fn lacked_by_comparison(cx: &Context, subject: &Object) -> Vec<Missing> {
    let peers = Peers::of(cx, subject);
    let Some(children) = family::owned(cx.state, subject).filter(|_| peers.count() >= MIN_PEERS) else {
        return Vec::new();
    };
    let mut lacked = peers.lacked_by(cx, subject, &children);
    lacked.retain(|usual| can_want(cx, subject, &usual.key));
    // An object with no status at all is left to `stuck-progressing`.
    let is_unreconciled = || children.is_empty() && subject.text().root().get("status").is_none();
    if lacked.is_empty() || !Stage::of(subject).is_at_rest() || is_unreconciled() || peers.differ_in_a_switch(subject) {
        return Vec::new();
    }

    let missing = lacked.into_iter().take(MAX_FOLLOWED).map(|Usual { role, key }| {
        let wanted = Wanted::AllPeersHave(peers.count());
        let message =
            format!("It has no {}. {}", family::name_within(subject, &key), wanted.describe(cx, subject, &role));
        let breach =
            Breach::new(cx, &role, "ChildNeverSeen", message).since(subject.last_written_at().unwrap_or(cx.now()));
        cx.object(&key);
        Missing { deletion: Moment { seq: 0, time: cx.now(), object: key }, step: Step::Overdue(wanted, breach) }
    });
    missing.collect()
}
