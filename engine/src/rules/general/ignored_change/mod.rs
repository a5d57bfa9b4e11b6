//! Finds a change of a spec that its controller has ignored, even if `observedGeneration` has advanced.
//!
//! The rule follows each changed value until a child is written and the status has let go of the old value. If that is
//! overdue, `evidence.rs` decides whether anything said that the change should have had an effect.

mod edit;
mod evidence;
mod pending;
mod pod_settings;
mod search;

use edit::Edit;
use evidence::Sign;
use pending::{Pending, Step, advance, first_wait, is_by_person};

use super::{breach, excuses, family};
use crate::object::compare_versions;
use crate::record::lesson::Topic;
use crate::rules::framework::{Context, Fault, SeenEvent, Verdict};
use crate::state::Expectations;
use crate::views::Stage;
use crate::{Object, ObjectKey, RuleInfo, Span, State, is_manual_tool};

pub(super) static RULE: RuleInfo = RuleInfo {
    name: "ignored-change",
    summary: "a spec changed, and its children or its status did not follow",
    grace: Span::minutes(10),
    evaluate,
    prefilter: Some(has_new_spec),
    router: Some(route),
    reads_changes: true,
    ..RuleInfo::DEFAULT
};

/// The note with the changes that are being followed.
const NOTE: &str = "changes";
const MAX_FOLLOWED: usize = 8;
/// A write cannot be told apart as the answer to one of two changes that are closer than this.
const SEPARATION: Span = Span::seconds(3);
/// A single write that came later than this may have had another cause.
const PROMPT: Span = Span::seconds(5);

/// The spec of a Job or a Pod describes one run. An autoscaler writes to what it does not own.
fn has_new_spec(object: &Object, previous: Option<&Object>) -> bool {
    let kind = &object.key().kind;
    (kind.is_custom() || kind.group == "apps" && kind.name != "ReplicaSet")
        && previous.is_some_and(|previous| family::may_differ_in_spec(previous, object))
}

fn route(state: &State, event: &SeenEvent, is_followed: &dyn Fn(&ObjectKey) -> bool) -> Vec<ObjectKey> {
    // Most events only report a status, which the scans show without finding any parent.
    let has_same_stamps =
        |old: &Object| old.written_at() == event.object.written_at() && !family::may_differ_in_spec(old, &event.object);
    let is_stamped = event.object.scan().generation.is_some() && event.object.written_at().is_some();
    if is_stamped && event.updated_from().is_some_and(|old| has_same_stamps(old)) {
        return Vec::new();
    }
    let parents = family::possible_parents(state, &event.object);
    let followed = Vec::from_iter(parents.into_iter().map(Object::key).filter(|key| is_followed(key)).cloned());
    if !followed.is_empty() && family::is_write(event) { followed } else { Vec::new() }
}

/// Whether a write to a child has followed this field often enough to be expected.
///
/// Three times are enough, and so is one prompt answer if the controller has answered every change of every field of that kind. A
/// field that has once had no effect depends on something else, so it takes a long run.
pub(super) fn is_always_answered(expectations: &Expectations, topic: &Topic) -> bool {
    let Some(field) = expectations.get(topic) else { return false };
    let of_kind = || expectations.of_kind(&topic.rule, &topic.kind).map(|(_, expectation)| expectation);
    let answers_everything =
        || of_kind().all(|it| it.unmet == 0) && of_kind().map(|it| u64::from(it.met)).sum::<u64>() >= 5;
    match field.unmet {
        0 => {
            field.met >= 3
                || field.met >= 1 && field.slowest <= PROMPT && topic.kind.is_custom() && answers_everything()
        }
        _ => field.met >= 20,
    }
}

fn evaluate<'a>(cx: &Context<'a>, subject: &'a Object) -> Option<Verdict> {
    let mut followed: Vec<Pending> = cx.load(NOTE).unwrap_or_default();
    if cx.follows_gap() && !cx.has_open_finding() {
        followed.clear();
    }
    for [before, after] in cx.changes().filter(|[before, after]| has_new_spec(after, Some(before))) {
        follow(cx, before, after, &mut followed);
    }
    if followed.is_empty() {
        cx.remove_note(NOTE);
        return None;
    }

    followed.retain_mut(|change| advance(cx, subject, change));
    cx.store(NOTE, Some(&followed).filter(|followed| !followed.is_empty()));
    report(cx, subject, &followed).map(Fault::report_only)
}

/// Begins to follow the values that differ between two versions.
fn follow(cx: &Context, before: &Object, after: &Object, followed: &mut Vec<Pending>) {
    let mut edits = Edit::all_between(before, after);
    edits.retain(|edit| !edit.path.ends_with("eplicas") || !excuses::is_autoscaled(cx, after.key()));
    let may_be_pause = after.key().kind.is_custom() || edits.iter().any(|edit| edit.path == "spec.paused");
    let is_pause_switched = || may_be_pause && excuses::is_paused(cx, before) != excuses::is_paused(cx, after);
    let is_seen_live = excuses::is_seen_live(cx, after.key());
    if edits.is_empty() || !is_seen_live || is_by_own_controller(before, after) || is_pause_switched() {
        followed.retain(|change| edits.iter().all(|edit| edit.path != change.edit.path));
        return;
    }

    let is_crowded = followed.iter().any(|change| !change.is_answered && cx.now() < change.cause.time + SEPARATION);
    // Every part of a workload's template leads to the same write.
    for edit in
        edits.iter_mut().filter(|edit| !after.key().kind.is_custom() && edit.field.starts_with("spec.template."))
    {
        edit.field = "spec.template".into();
    }
    let is_one_field = edits.iter().all(|edit| edit.field == edits[0].field);
    let mut teaches = is_one_field && !is_crowded && Stage::of(before).is_at_rest();
    followed.iter_mut().for_each(|change| change.stop_teaching(cx, before));

    // For Kubernetes' own controllers one write answers every value, so following one of them is enough.
    if !after.key().kind.is_custom() {
        edits.sort_by_key(|edit| !edit.old.iter().any(|old| old.is_distinctive()));
        followed.retain(|change| edits.iter().skip(1).all(|edit| edit.path != change.edit.path));
        edits.truncate(1);
    }
    let has_children = family::may_have_children(cx.state, after);
    let early_answer = early_answer(cx, after);
    for edit in edits {
        let same_place = followed.iter().position(|change| change.edit.path == edit.path);
        let edit = match same_place.map(|at| followed.remove(at)) {
            Some(earlier) => edit.after(earlier.edit),
            None => Some(edit),
        };
        let Some(edit) = edit.filter(|_| followed.len() < MAX_FOLLOWED) else { continue };
        let is_mirrored_in_status = evidence::old_value_in_status(after, &edit).is_some();
        if !has_children && !is_mirrored_in_status {
            continue;
        }
        let step = first_wait(cx, &edit);
        let teaches = std::mem::take(&mut teaches) && has_children;
        let mut change =
            Pending { edit, cause: cx.moment_of(after), teaches, is_answered: false, is_mirrored_in_status, step };
        early_answer.iter().for_each(|child| change.answer(cx, (!is_by_person(child)).then(|| cx.moment_of(child))));
        followed.push(change);
    }
}

/// An operator that fills in its own spec has already acted on those values.
fn is_by_own_controller(before: &Object, after: &Object) -> bool {
    let Some(controller) = after.status_writer().filter(|name| !is_manual_tool(name)) else { return false };
    if !after.key().kind.is_custom() || after.writers().all(|(manager, _)| manager != controller) {
        return false;
    }
    let (Ok(mut before), Ok(after)) = (before.value(), after.value()) else { return false };
    before["status"] = after["status"].clone();
    let writers = crate::managers_of_change(&before, &after);
    writers.len() == 1 && writers.contains(controller)
}

/// Each kind has a watch of its own, so the answer to a change can be recorded before the change is.
fn early_answer<'a>(cx: &Context<'a>, subject: &Object) -> Option<&'a Object> {
    let changed_at = subject.written_at().unwrap_or(cx.now());
    family::possible_children(cx.state, subject).find(|child| {
        compare_versions(child.resource_version(), subject.resource_version()).is_some_and(|order| order.is_gt())
            && child.written_at().is_some_and(|time| time >= changed_at.whole_seconds())
    })
}

fn report(cx: &Context, subject: &Object, followed: &[Pending]) -> Option<Fault> {
    let ignored = followed.iter().filter_map(|change| {
        let Step::Ignored(sign, breach) = &change.step else { return None };
        let witness = match sign {
            Sign::OldValueInChild(child) | Sign::NoWrite(child) => child,
            Sign::OldValueInStatus => subject.key(),
        };
        // A finding opens only on current data, and an open one outlasts a gap.
        (cx.has_open_finding() || excuses::is_current_since(cx, witness, change.cause.time)).then_some(breach)
    });
    let advice =
        format!("{} A restart of it often applies the change.", breach::read_the_log_of(subject.status_writer()));
    let mut ignored = ignored.peekable();
    ignored.peek()?;
    breach::fault_of(cx, ignored.filter(|_| !excuses::is_paused(cx, subject)), &advice)
}
