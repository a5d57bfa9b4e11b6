//! The life of one change that is being followed: it waits, and is then answered, judged or given up.

use serde::{Deserialize, Serialize};

use super::super::breach::{self, Breach};
use super::super::{excuses, family};
use super::edit::Edit;
use super::evidence::{self, Sign};
use crate::record::lesson::{Moment, Observed, Precedent};
use crate::rules::framework::{Context, SeenEvent};
use crate::views::Stage;
use crate::{Change, Object, Span, Time, is_manual_tool};

/// A change is given up if its object has not come to rest in this time.
const MAX_WAIT: Span = Span::days(1);
/// The times in managedFields are cut to whole seconds.
const CLOCK_STEP: Span = Span::seconds(1);

/// A change whose effect has not been seen in full.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Pending {
    pub edit: Edit,
    pub cause: Moment,
    /// What becomes of it is a fair lesson about its field, since nothing else was going on.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub teaches: bool,
    /// A child has been written since.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_answered: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_mirrored_in_status: bool,
    pub step: Step,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Step {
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

pub(super) fn first_wait(cx: &Context, edit: &Edit) -> Step {
    let slowest = cx.expectation(&edit.field).map_or(Span::ZERO, |learned| learned.slowest);
    Step::Waiting { until: cx.now() + breach::patience(cx, slowest), put_off_at: None }
}

impl Pending {
    /// Notes that a child was written. A write that teaches nothing, such as a deletion, has no `effect`.
    pub fn answer(&mut self, cx: &Context, effect: Option<Moment>) {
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

    /// Takes no later write as the answer. If the wait was over already, the lesson is that the change had no effect.
    pub fn stop_teaching(&mut self, cx: &Context, subject: &Object) {
        // A controller that has not even seen the change says nothing about the field.
        let is_seen = subject.scan().max_lag <= 0 && excuses::was_followed_since(cx, subject.key(), self.cause.time);
        // Two values that may mean the same do not disprove what other values have shown.
        let has_had_effect = cx.expectation(&self.edit.field).is_some_and(|learned| learned.met > 0);
        let is_telling = is_seen && !(has_had_effect && self.edit.doubt.is_some());
        if std::mem::take(&mut self.teaches) && matches!(self.step, Step::Unexpected) && is_telling {
            cx.learn(&self.edit.field, Observed::Unmet);
        }
    }

    /// Whether there is nothing left to see once a child has been written. An operator can update one part of a child
    /// and forget another, so an unusual old value is still looked for. Kubernetes keeps old revisions on purpose.
    fn is_complete(&self, cx: &Context, subject: &Object) -> bool {
        let is_left_behind =
            |child: &Object| evidence::old_value_in(child, &self.edit).is_some_and(|old| old.is_distinctive());
        let may_be_partial = subject.key().kind.is_custom() && self.edit.old.iter().any(|old| old.is_distinctive());
        let is_partial = || {
            let children = family::children(cx.state, subject).unwrap_or_default();
            let has_arrived = || children.iter().any(|child| evidence::has_new_value(child, &self.edit));
            let mut holders = children.iter().filter(|child| is_left_behind(child));
            holders.any(|child| evidence::is_left_out(subject, child, &self.edit) || !has_arrived())
        };
        !(self.is_mirrored_in_status || may_be_partial && is_partial())
    }
}

/// Takes one change as far as this batch allows. Returns whether it must still be followed.
pub(super) fn advance(cx: &Context, subject: &Object, change: &mut Pending) -> bool {
    let was_mirrored = change.is_mirrored_in_status;
    change.is_mirrored_in_status &= evidence::old_value_in_status(subject, &change.edit).is_some();
    let answers = Vec::from_iter(cx.routed().iter().filter(|event| event.seq > change.cause.seq));
    for event in &answers {
        change.answer(cx, (!event.change.removes() && !is_by_person(&event.object)).then(|| event.moment(cx.now())));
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
        _ if excuses::is_paused(cx, subject) => {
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
            change.stop_teaching(cx, subject);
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

/// What a person does to a child says nothing about its operator.
pub(super) fn is_by_person(child: &Object) -> bool {
    child.last_writer().is_some_and(is_manual_tool)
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
            let is_new = |event: &&SeenEvent| {
                let is_it_or_successor = event.object.key() == child || event.change == Change::Added;
                is_it_or_successor && evidence::has_new_value(&event.object, &change.edit)
            };
            cx.object(child).is_some_and(is_in) && !answers.iter().any(is_new)
        }
    }
}
