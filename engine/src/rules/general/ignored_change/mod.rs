//! Finds a change of a spec that its controller has ignored, even if `observedGeneration` has advanced.
//!
//! The rule follows each changed value until a child is written and the status has let go of the old value. If that is
//! overdue, `evidence.rs` decides whether anything said that the change should have had an effect.

mod edit;
mod evidence;
mod pod_settings;
mod search;

use edit::Edit;
use evidence::Sign;
use serde::{Deserialize, Serialize};

use super::breach::{self, Breach};
use super::{excuses, family};
use crate::object::compare_versions;
use crate::record::lesson::{Moment, Observed, Precedent, Topic};
use crate::rules::framework::{Context, Fault, SeenEvent, Verdict};
use crate::state::Expectations;
use crate::views::Stage;
use crate::{Change, Object, ObjectKey, RuleInfo, Span, State, Time, is_manual_tool};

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
/// A change is given up if its object has not come to rest in this time.
const MAX_WAIT: Span = Span::days(1);
/// The times in managedFields are cut to whole seconds.
const CLOCK_STEP: Span = Span::seconds(1);

/// A change whose effect has not been seen in full.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Pending {
    edit: Edit,
    cause: Moment,
    /// What becomes of it is a fair lesson about its field, since nothing else was going on.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    teaches: bool,
    /// A child has been written since.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_answered: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_mirrored_in_status: bool,
    step: Step,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Step {
    /// The subject is paused. The wait begins when that ends.
    Paused,
    /// It is to be judged at `until`. If nothing has put that off, the fault is as old as the change.
    Waiting {
        until: Time,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        put_off_at: Option<Time>,
    },
    /// Nothing said that it should have an effect. A late write still teaches that it has one.
    Unexpected,
    Ignored(Sign, Breach),
}

/// The spec of a Job or a Pod describes one run. An autoscaler writes to what it does not own.
fn has_new_spec(object: &Object, previous: Option<&Object>) -> bool {
    let kind = &object.key().kind;
    previous.is_some_and(|previous| previous.scan().generation != object.scan().generation)
        && (kind.is_custom() || kind.group == "apps" && kind.name != "ReplicaSet")
}

fn route(state: &State, event: &SeenEvent, is_followed: &dyn Fn(&ObjectKey) -> bool) -> Vec<ObjectKey> {
    let parents = family::possible_parents(state, &event.object);
    let followed = Vec::from_iter(parents.into_iter().map(Object::key).filter(|key| is_followed(key)).cloned());
    if !followed.is_empty() && family::is_write(event) { followed } else { Vec::new() }
}

/// Whether a write to a child has followed this field often enough to be expected.
///
/// Three times are enough, and so is one if the controller has answered every change of every field of that kind. A
/// field that has once had no effect depends on something else, so it takes a long run.
pub(super) fn is_always_answered(expectations: &Expectations, topic: &Topic) -> bool {
    let Some(field) = expectations.get(topic) else { return false };
    let of_kind = || expectations.of_kind(&topic.rule, &topic.kind).map(|(_, expectation)| expectation);
    let answers_everything =
        || of_kind().all(|it| it.unmet == 0) && of_kind().map(|it| u64::from(it.met)).sum::<u64>() >= 5;
    match field.unmet {
        0 => field.met >= 3 || field.met >= 1 && topic.kind.is_custom() && answers_everything(),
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

    let is_paused = excuses::is_paused(cx, subject);
    followed.retain_mut(|change| advance(cx, subject, change, is_paused));
    cx.store(NOTE, Some(&followed).filter(|followed| !followed.is_empty()));
    report(cx, subject, &followed).map(Fault::report_only)
}

/// Begins to follow the values that differ between two versions.
fn follow(cx: &Context, before: &Object, after: &Object, followed: &mut Vec<Pending>) {
    let mut edits = Edit::all_between(before, after);
    edits.retain(|edit| !edit.path.ends_with("eplicas") || !excuses::is_autoscaled(cx, after.key()));
    let is_pause_switched = || excuses::is_paused(cx, before) != excuses::is_paused(cx, after);
    let is_seen_live = excuses::is_seen_live(cx, after.key());
    if edits.is_empty() || !is_seen_live || is_by_own_controller(before, after) || is_pause_switched() {
        followed.retain(|change| edits.iter().all(|edit| edit.path != change.edit.path));
        return;
    }

    let is_crowded = followed.iter().any(|change| !change.is_answered && cx.now() < change.cause.time + SEPARATION);
    let is_one_field = edits.iter().all(|edit| edit.field == edits[0].field);
    let mut teaches = is_one_field && !is_crowded && Stage::of(before).is_at_rest();
    followed.iter_mut().for_each(|change| change.teaches = false);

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
        early_answer.iter().for_each(|child| change.answer(cx, Some(cx.moment_of(child))));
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
    family::children(cx.state, subject)?.into_iter().find(|child| {
        compare_versions(child.resource_version(), subject.resource_version()).is_some_and(|order| order.is_gt())
            && child.written_at().is_some_and(|time| time >= changed_at.whole_seconds())
    })
}

fn first_wait(cx: &Context, edit: &Edit) -> Step {
    let slowest = cx.expectation(&edit.field).map_or(Span::ZERO, |learned| learned.slowest);
    Step::Waiting { until: cx.now() + breach::patience(cx, slowest), put_off_at: None }
}

impl Pending {
    /// Notes that a child was written. A write that teaches nothing, such as a deletion, has no `effect`.
    fn answer(&mut self, cx: &Context, effect: Option<Moment>) {
        let is_in_time = matches!(self.step, Step::Waiting { .. } | Step::Unexpected);
        let is_fair = |effect: &Moment| {
            [&self.cause.object, &effect.object].iter().all(|key| excuses::is_timed_fairly(cx, key, self.cause.time))
        };
        if let Some(effect) = effect.filter(|effect| self.teaches && is_in_time && is_fair(effect)) {
            cx.learn(&self.edit.field, Observed::Met(Box::new(Precedent { cause: self.cause.clone(), effect })));
        }
        self.teaches = false;
        self.is_answered = true;
    }

    /// Whether there is nothing left to see once a child has been written. An operator can update one part of a child
    /// and forget another, so an unusual old value is still looked for. Kubernetes keeps old revisions on purpose.
    fn is_complete(&self, cx: &Context, subject: &Object) -> bool {
        let is_left_behind =
            |child: &Object| evidence::old_value_in(child, &self.edit).is_some_and(|old| old.is_distinctive());
        let may_be_partial = subject.key().kind.is_custom() && self.edit.old.iter().any(|old| old.is_distinctive());
        let is_partial = || {
            let children = family::children(cx.state, subject).unwrap_or_default();
            children.iter().any(|child| is_left_behind(child))
                && !children.iter().any(|child| evidence::has_new_value(child, &self.edit))
        };
        !(self.is_mirrored_in_status || may_be_partial && is_partial())
    }
}

/// Takes one change as far as this batch allows. Returns whether it must still be followed.
fn advance(cx: &Context, subject: &Object, change: &mut Pending, is_paused: bool) -> bool {
    let was_mirrored = change.is_mirrored_in_status;
    change.is_mirrored_in_status &= evidence::old_value_in_status(subject, &change.edit).is_some();
    let answers = Vec::from_iter(cx.routed().iter().filter(|event| event.seq > change.cause.seq));
    for event in &answers {
        change.answer(cx, (!event.change.removes()).then(|| event.moment(cx.now())));
    }
    if change.is_answered {
        // A number in a status counts what exists, which is not up to the operator once it has told the child.
        change.is_mirrored_in_status &= change.edit.old.iter().any(|old| old.text.parse::<f64>().is_err());
    }

    if let Step::Ignored(sign, _) = &change.step {
        return is_still_ignored(cx, sign, change, &answers);
    }
    let has_news = !answers.is_empty() || change.cause.time == cx.now() || was_mirrored != change.is_mirrored_in_status;
    // A child that comes or goes may have taken the place of the one with the old value.
    let is_replaced = answers.iter().any(|event| event.change != Change::Modified) && !change.is_mirrored_in_status;
    if is_replaced || change.is_answered && has_news && change.is_complete(cx, subject) {
        return false;
    }

    match change.step {
        _ if is_paused => {
            change.step = Step::Paused;
            change.teaches = false;
        }
        Step::Paused => {
            change.step =
                Step::Waiting { until: cx.now() + breach::patience(cx, Span::ZERO), put_off_at: Some(cx.now()) }
        }
        _ => {}
    }
    if let Step::Waiting { until, put_off_at } = change.step
        && cx.has_passed(until)
    {
        let Some(step) = judge(cx, subject, change, put_off_at) else { return false };
        change.step = step;
    }
    match change.step {
        Step::Waiting { until, .. } => !cx.has_passed(until),
        Step::Unexpected if !change.teaches => false,
        Step::Unexpected if cx.has_passed(change.cause.time + cx.grace()) => {
            // A controller that has not even seen the change says nothing about the field.
            if subject.scan().max_lag <= 0 && excuses::was_followed_since(cx, subject.key(), change.cause.time) {
                cx.learn(&change.edit.field, Observed::Unmet);
            }
            false
        }
        Step::Ignored(Sign::OldValueInChild(ref child) | Sign::NoWrite(ref child), _) => cx.object(child).is_some(),
        _ => true,
    }
}

/// The next step of a change whose wait is over, or `None` if it cannot be judged.
fn judge(cx: &Context, subject: &Object, change: &mut Pending, put_off_at: Option<Time>) -> Option<Step> {
    let changed_at = change.cause.time;
    let mut children = family::children(cx.state, subject).filter(|_| !excuses::has_paused_owner(cx, subject))?;
    children.retain(|child| !family::runs_once(child));
    if children.iter().any(|child| is_written_after(child, changed_at)) {
        change.answer(cx, None);
    }

    let is_rolling_out = |object: &&Object| Stage::of(object).is_unsettled_since(changed_at - CLOCK_STEP);
    let workloads = children.iter().filter(|child| family::is_workload(&child.key().kind));
    let is_unseen = |object: &&Object| !excuses::is_current_since(cx, object.key(), changed_at);
    if workloads.chain([&subject]).any(is_rolling_out) || children.iter().chain([&subject]).any(is_unseen) {
        // The wait doubles, so that an object which never comes to rest adds few records.
        let began_at = put_off_at.unwrap_or(changed_at);
        let waited = cx.now() - began_at;
        return (waited < MAX_WAIT)
            .then(|| Step::Waiting { until: cx.now() + waited.max(CLOCK_STEP), put_off_at: Some(began_at) });
    }

    Some(match evidence::find(cx, subject, &children, change) {
        Some((sign, breach)) => {
            Step::Ignored(sign, if put_off_at.is_none() { breach.since(changed_at) } else { breach })
        }
        None => Step::Unexpected,
    })
}

/// This finds a write whose event the rule did not get, because the subject's watch was down.
fn is_written_after(child: &Object, time: Time) -> bool {
    child.written_at().is_some_and(|written_at| written_at > time + CLOCK_STEP)
}

fn is_still_ignored(cx: &Context, sign: &Sign, change: &Pending, answers: &[&SeenEvent]) -> bool {
    match sign {
        Sign::OldValueInStatus => change.is_mirrored_in_status,
        Sign::NoWrite(child) => {
            !change.is_answered && cx.object(child).is_some_and(|it| !is_written_after(it, change.cause.time))
        }
        Sign::OldValueInChild(child) => {
            let is_in = |child| evidence::old_value_in(child, &change.edit).is_some();
            let is_new = |event: &&SeenEvent| evidence::has_new_value(&event.object, &change.edit);
            cx.object(child).is_some_and(is_in) && !answers.iter().any(is_new)
        }
    }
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
