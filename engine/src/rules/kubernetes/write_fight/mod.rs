//! Two writers that each promptly undo the other's change to one field, and keep on.

mod edits;
mod history;

use edits::Edit;
use history::FlipHistory;

use crate::rules::framework::{Context, Fault, Verdict, join_limited};
use crate::{Object, RuleInfo, Time};

pub(crate) static RULE: RuleInfo = RuleInfo {
    name: "write-fight",
    version: 2,
    summary: "two writers keep flipping one field between two values",
    evaluate,
    prefilter: Some(|object, previous| {
        let kind = object.key().kind.name.as_str();
        let is_overwritten = |previous| object.may_have_overwritten(previous, !edits::has_shared_status(object));
        !ALWAYS_CHANGING.contains(&kind) && previous.is_some_and(is_overwritten)
    }),
    reads_changes: true,
    ..RuleInfo::DEFAULT
};

/// Heartbeats, and lists of whichever pods are ready.
const ALWAYS_CHANGING: [&str; 4] = ["Event", "Lease", "Endpoints", "EndpointSlice"];
const NOTE: &str = "fields";
const MOST_FIELDS: usize = 8;

fn evaluate<'a>(cx: &Context<'a>, subject: &'a Object) -> Option<Verdict> {
    let mut histories: Vec<FlipHistory> =
        cx.note(subject, NOTE).and_then(|note| serde_json::from_str(&note).ok()).unwrap_or_default();
    histories.retain(|history| history.expires_at() > cx.now());
    for edit in cx.changes().flat_map(|[before, after]| edits::contested(before, after)) {
        count(&mut histories, edit, cx.now());
    }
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

fn count(histories: &mut Vec<FlipHistory>, edit: Edit, now: Time) {
    if let Some(history) = histories.iter_mut().find(|history| history.path == edit.path) {
        return history.take(edit, now);
    }
    // Adding a field takes it from nobody.
    if edit.sides[0].is_absent() {
        return;
    }
    // A field that was changed once makes way, so that one large edit cannot hide a fight.
    let weakest = (0..histories.len()).filter(|at| histories[*at].flips == 1).min_by_key(|at| histories[*at].last);
    if histories.len() < MOST_FIELDS || weakest.map(|at| histories.remove(at)).is_some() {
        histories.push(FlipHistory::new(edit, now));
    }
}
