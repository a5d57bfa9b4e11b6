//! Stops repeating a patch that another writer keeps undoing.
//!
//! A case remembers its last applied patch. If the rule wants that patch again after the watch has shown it, someone
//! undid it. The second time that happens, the command waits for a person.

use super::{GuardResult, PendingWrite, hold};
use crate::object::compare_versions;
use crate::object::managed_fields::overwriters;
use crate::object::merge_patch::{first_unmet, patched_fields};
use crate::rules::framework::{Plan, count_of, join_limited};
use crate::{Applied, Guard, Id, Memory, Name, Remedy, Span, State, Time, Verb};

/// A patch that is undone once may have been undone by accident.
const UNDONE_LIMIT: u32 = 2;
/// If a patch stood for this long before it was undone, the count starts again.
const FIGHT_WINDOW: Span = Span::days(1);

pub(super) fn check(write: &PendingWrite) -> GuardResult {
    let applied = write.case.memory.applied.as_ref().filter(|applied| applied.change == write.remedy.change);
    let Some(applied) = applied else { return Ok(Some("this change has not been undone before".into())) };

    let writer = match applied.undone_by.as_slice() {
        [] => "another writer (a removal leaves no field manager behind)".into(),
        managers => format!("field manager {}", join_limited(managers, " and ")),
    };
    let history = format!("{writer} undid this change {}", count_of(applied.times_undone as usize, "time"));
    let is_approved_since = write.approved_at() > applied.undone_at;
    if applied.times_undone >= UNDONE_LIMIT && !is_approved_since {
        return Err(hold(Guard::Fight, format!("{history}; stop that writer, then approve the command")));
    }
    Ok(Some(history))
}

/// Remembers a remedy that was applied, if it is a single patch. `new_version` is the resourceVersion that it produced.
pub(crate) fn remember_patch(memory: &mut Memory, remedy: &Remedy, new_version: Name, now: Time) {
    let [command] = remedy.commands.as_slice() else { return };
    let is_for_another_object = !memory.is_empty() && memory.uid != remedy.subject.uid;
    if command.verb != Verb::Patch || is_for_another_object {
        return;
    }

    let earlier = memory.applied.take().filter(|earlier| earlier.change == remedy.change);
    memory.uid = remedy.subject.uid.clone();
    memory.applied = Some(Applied {
        change: remedy.change.clone(),
        at: now,
        before: command.target.resource_version.clone(),
        after: new_version,
        undone_at: None,
        times_undone: earlier.as_ref().map_or(0, |earlier| earlier.times_undone),
        undone_by: earlier.map(|earlier| earlier.undone_by).unwrap_or_default(),
        stored_as: None,
    });
}

/// Called when the rule's plan is a patch that was already applied. Returns whether someone has undone that patch, and
/// records it in `applied` the first time.
pub(crate) fn detect_undoing(state: &State, applied: &mut Applied, plan: &Plan) -> bool {
    if applied.undone_at.is_some() {
        return true;
    }
    let Some(command) = plan.commands().into_iter().next() else { return false };
    let version = &command.target.resource_version;
    let watch_has_shown_patch = match compare_versions(version, &applied.after) {
        Some(order) => order.is_ge(),
        None => *version != applied.before,
    };
    if !watch_has_shown_patch {
        return false;
    }

    // The server may have stored the patch with defaults added. The rule then still wants it, but no one undid it.
    let target = state.get(&command.target.key).and_then(|version| version.object.value().ok()).unwrap_or_default();
    if first_unmet(&command.body, &target).is_none() {
        let stored_as = Id::of([patched_fields(&command.body, &target).to_string().as_str()]);
        if *version == applied.after || applied.stored_as.as_ref() == Some(&stored_as) {
            applied.stored_as = Some(stored_as);
            return false;
        }
    }

    if state.time() - applied.at > FIGHT_WINDOW {
        applied.times_undone = 0;
        applied.undone_by.clear();
    }
    applied.undone_at = Some(state.time());
    applied.times_undone += 1;
    let writers = overwriters(&command.body, &target);
    if !writers.is_empty() {
        applied.undone_by = writers.into_iter().collect();
    }
    true
}
