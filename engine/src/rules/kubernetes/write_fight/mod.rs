//! Finds two writers that keep undoing each other's change to one field, such as an autoscaler and a GitOps tool that
//! both set `spec.replicas`.

mod edits;
mod history;

use edits::Edit;
use history::FlipHistory;

use crate::rules::framework::{Context, Fault, Verdict, join_limited};
use crate::{Object, RuleInfo, Time};

pub(crate) static RULE: RuleInfo = RuleInfo {
    name: "write-fight",
    version: 3,
    summary: "two writers keep flipping one field between two values",
    evaluate,
    prefilter: Some(may_be_fought_over),
    reads_changes: true,
    ..RuleInfo::DEFAULT
};

/// The kinds that change all the time by design: heartbeats, and lists of the pods that are ready.
const ALWAYS_CHANGING: [&str; 4] = ["Event", "Lease", "Endpoints", "EndpointSlice"];
/// The note that holds the [`FlipHistory`] of each tracked field, as JSON.
const NOTE: &str = "fields";
const MAX_TRACKED_FIELDS: usize = 8;

fn may_be_fought_over(object: &Object, previous: Option<&Object>) -> bool {
    !ALWAYS_CHANGING.contains(&object.key().kind.name.as_str())
        && previous.is_some_and(|previous| object.may_have_overwritten(previous, !edits::has_shared_status(object)))
}

fn evaluate<'a>(cx: &Context<'a>, subject: &'a Object) -> Option<Verdict> {
    let mut histories: Vec<FlipHistory> =
        cx.note(subject, NOTE).and_then(|note| serde_json::from_str(&note).ok()).unwrap_or_default();
    histories.retain(|history| history.expires_at() > cx.now());
    for edit in cx.changes().flat_map(|[before, after]| edits::contested(before, after)) {
        track_edit(&mut histories, edit, cx.now());
    }

    // This also sets a timer for when each of the remaining histories expires.
    histories.retain(|history| !cx.has_passed(history.expires_at()));
    if histories.is_empty() {
        cx.remove_note(NOTE);
        return None;
    }
    cx.set_note(NOTE, serde_json::json!(histories));

    let fights: Vec<&FlipHistory> = histories.iter().filter(|history| history.is_fight()).collect();
    let since = fights.iter().map(|fight| fight.first).min()?;
    let advice = "Decide which writer owns the field, and take it out of the other's configuration.";
    let message = join_limited(fights.iter().map(|fight| fight.describe()), "; ");
    Some(Fault::new("FieldFlipping", message, advice).since(Some(since)).report_only())
}

fn track_edit(histories: &mut Vec<FlipHistory>, edit: Edit, now: Time) {
    if let Some(history) = histories.iter_mut().find(|history| history.path == edit.path) {
        history.record(edit, now);
        return;
    }
    // Adding a field undoes nobody's change.
    if edit.sides[0].is_absent() {
        return;
    }

    if histories.len() >= MAX_TRACKED_FIELDS {
        // The oldest field that changed only once is dropped, so that one edit of many fields cannot hide a fight.
        let changed_once = histories.iter().enumerate().filter(|(_, history)| history.flips == 1);
        let Some((oldest, _)) = changed_once.min_by_key(|(_, history)| history.last) else { return };
        histories.remove(oldest);
    }
    histories.push(FlipHistory::new(edit, now));
}
