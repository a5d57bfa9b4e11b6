//! The ordinary reasons why a controller does nothing, or why its work cannot be seen.

use super::family;
use crate::object::untyped::{field, status_of};
use crate::rules::framework::Context;
use crate::rules::kubernetes::stale_generation::pause;
use crate::{Kind, Name, Object, ObjectKey, Query, Span, Time, WatchStatus};

const AUTOSCALER: Kind = Kind::fixed("autoscaling", "HorizontalPodAutoscaler");
/// A watch that has just started may take this long to deliver what it missed.
const CATCHING_UP: Span = Span::minutes(1);

/// Whether the object's controller was told to leave it alone.
pub(super) fn is_paused(cx: &Context, object: &Object) -> bool {
    let is_removed = field::<Name>(object, &["spec", "managementState"]).is_some_and(|state| state == "Removed");
    is_removed || pause::switch_of(object, &status_of(object), &|time| cx.has_passed(time)).is_some()
}

/// Some operators stop work on all that a paused object owns.
pub(super) fn has_paused_owner(cx: &Context, object: &Object) -> bool {
    // Only an owner that is recorded counts as read. The server could never confirm the absence of one that is not.
    let mut owners = family::owners(cx.state, object).into_iter().filter_map(|owner| cx.object(owner.key()));
    owners.any(|owner| is_paused(cx, owner))
}

/// Whether a HorizontalPodAutoscaler sets the replicas of this object.
pub(super) fn is_autoscaled(cx: &Context, key: &ObjectKey) -> bool {
    cx.state.select(&Query::all(AUTOSCALER, Some(&key.namespace))).into_iter().any(|autoscaler| {
        let target = |name| field::<Name>(&autoscaler.object, &["spec", "scaleTargetRef", name]).unwrap_or_default();
        target("name") == key.name && target("kind") == key.kind.name
    })
}

/// Whether the record has had every change of such objects since `time`, with no restart of their watch.
pub(super) fn was_followed_since(cx: &Context, key: &ObjectKey, time: Time) -> bool {
    cx.state.ledger.followed_since(&key.kind, &key.namespace).is_some_and(|since| since <= time)
}

/// Whether the time from `start` until now says how long a controller took. It does not if a long gap may be in it.
pub(super) fn is_timed_fairly(cx: &Context, key: &ObjectKey, start: Time) -> bool {
    was_followed_since(cx, key, start) || cx.now() < start + CATCHING_UP
}

/// Whether an event of this object came from a running watch, and not from a list that shows the end of a gap.
pub(super) fn is_seen_live(cx: &Context, key: &ObjectKey) -> bool {
    was_followed_since(cx, key, cx.now() - Span::from_micros(1))
}

/// Whether the state has all that happened to such objects since `time`. A watch that restarted must have caught up.
pub(super) fn is_current_since(cx: &Context, key: &ObjectKey, time: Time) -> bool {
    let since = cx.state.ledger.followed_since(&key.kind, &key.namespace);
    since.is_some_and(|since| since <= time || cx.has_passed(since + CATCHING_UP))
}

/// Whether this is the one instant at which to compare the subject with the others of its kind.
///
/// That is `age` after it was created, or when its watch has settled if that is later. The comparison reads many
/// objects that are not tracked, so it must not run at each evaluation.
pub(super) fn is_time_to_compare(cx: &Context, subject: &Object, age: Span) -> bool {
    let key = subject.key();
    let watch = cx.state.ledger.covering(&key.kind, Some(&key.namespace)).max_by_key(|watch| watch.since);
    let Some((watch, created_at)) = watch.zip(subject.created_at()) else { return false };

    // A snapshot has all its kinds at once, and no later time. A daemon lists them one after another.
    let is_snapshot =
        watch.status == WatchStatus::Captured && cx.state.ledger.followed_since(&key.kind, &key.namespace).is_none();
    let settled_at = if is_snapshot { watch.since } else { watch.since + CATCHING_UP.min(cx.grace()) };
    let due = settled_at.max(created_at + age);
    cx.has_passed(due) && cx.now() == due
}

/// Whether an object with this key would be in the state if it existed.
pub(super) fn is_known_in_full(cx: &Context, key: &ObjectKey) -> bool {
    cx.state.ledger.knows(&key.kind, Some(&key.namespace)) && !cx.state.ledger.is_watch_down_for(key)
}
