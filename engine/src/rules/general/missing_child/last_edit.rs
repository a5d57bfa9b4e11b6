//! Remembers when an owner was edited, since a deletion that follows may be its controller's answer.

use serde::{Deserialize, Serialize};

use super::super::{excuses, family, ignored_change};
use super::switches::Settings;
use crate::rules::framework::Context;
use crate::{Object, Span, Time};

const EDIT_NOTE: &str = "edit";
/// An operator may remove a child this long after an edit turned it off.
pub(super) const CLEANUP: Span = Span::minutes(10);
/// A deletion this soon after any edit is the answer to it. The shorter time is for a controller known to be quick.
const ANSWER: Span = Span::minutes(2);
pub(super) const QUICK_ANSWER: Span = Span::seconds(3);

/// The subject's latest edit, which is kept for as long as it can explain a deletion.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct LastEdit {
    pub at: Time,
    /// When an edit last removed a setting or moved a switch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turned_off_at: Option<Time>,
}

impl LastEdit {
    /// Brings the note up to date with this batch.
    pub fn track(cx: &Context, subject: &Object) -> Option<LastEdit> {
        let mut last: Option<LastEdit> = cx.load(EDIT_NOTE);
        let edits = cx
            .changes()
            .filter(|[before, after]| after.key().kind.is_custom() && !before.differs_only_in_status(after));
        for [before, after] in edits.filter(|_| family::may_have_children(cx.state, subject)) {
            let is_pause_switched = excuses::is_paused(cx, before) != excuses::is_paused(cx, after);
            let turns_off = !is_pause_switched && Settings::of(after).may_turn_off(&[Settings::of(before)]);
            let turned_off_at = if turns_off { Some(cx.now()) } else { last.and_then(|last| last.turned_off_at) };
            last = Some(LastEdit { at: cx.now(), turned_off_at });
        }
        let last = last.filter(|last| !cx.has_passed(last.at + CLEANUP));
        cx.store(EDIT_NOTE, last.as_ref());
        last
    }
}

/// How long after an edit the subject's controller may still be answering it.
pub(super) fn answer_time(cx: &Context, subject: &Object) -> Span {
    let learned = cx.state.ledger.expectations.of_kind(ignored_change::RULE.name, &subject.key().kind);
    let slowest = learned.filter(|(_, it)| it.met > 0).map(|(_, it)| it.slowest).max();
    slowest.map_or(ANSWER, |slowest| slowest.times(3).max(QUICK_ANSWER))
}
