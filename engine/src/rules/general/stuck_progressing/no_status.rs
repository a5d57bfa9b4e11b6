//! Finds a custom resource that has never had a status, although the others of its kind have one.

use super::super::breach::{self, Breach};
use super::super::{backlog, excuses, family};
use crate::object::json::Json;
use crate::rules::framework::{Context, Fault};
use crate::{Object, Query, Span};

const FIRST_STATUS: &str = "first status";
const NO_STATUS_NOTE: &str = "no-status";
/// The endings of the names of fields that can give an object to another controller, or to none.
const CHOICES_OF_CONTROLLER: [&str; 6] = ["class", "classname", "controllername", "type", "mode", "provider"];
const MIN_PEERS: usize = 3;
const MAX_PEERS: usize = 100;

pub(super) fn lacks_status(object: &Object) -> bool {
    object.text().root().get("status").into_iter().flat_map(Json::fields).next().is_none() && family::has_spec(object)
}

/// Many kinds never have a status, so its lack is a fault only if most objects of the kind have one.
pub(super) fn judge_lack_of_status(cx: &Context, subject: &Object) -> Option<Fault> {
    if !lacks_status(subject) || excuses::is_paused(cx, subject) {
        cx.remove_note(NO_STATUS_NOTE);
        cx.remove_note(backlog::CONTROLLER_NOTE);
        return None;
    }
    let mut breach: Option<Breach> = cx.load(NO_STATUS_NOTE);
    if breach.is_none() && excuses::is_time_to_compare(cx, subject, breach::patience(cx, Span::ZERO)) {
        breach = compare_with_peers(cx, subject);
        cx.store(NO_STATUS_NOTE, breach.as_ref());
    }
    let controller = cx.note(subject, backlog::CONTROLLER_NOTE);
    let advice = format!(
        "Check that its controller watches this namespace and class. {}",
        breach::read_the_log_of(controller.as_deref())
    );
    breach::fault_of(cx, breach.iter(), &advice)
}

fn compare_with_peers(cx: &Context, subject: &Object) -> Option<Breach> {
    let created_at = subject.created_at()?;
    let of_kind = cx.state.select_first(&Query::all(subject.key().kind.clone(), None), MAX_PEERS);
    let (without, with): (Vec<&Object>, Vec<&Object>) =
        of_kind.iter().map(|it| &*it.object).partition(|it| lacks_status(it));
    // Those that came after the newest one with a status may all wait for one controller that has stopped.
    let newest_with = with.iter().filter_map(|peer| peer.created_at()).max();
    let passed_over =
        without.iter().filter(|peer| peer.key() != subject.key() && peer.created_at() < newest_with).count();
    let text = subject.text();
    let is_served_elsewhere = text.root().get("spec").into_iter().flat_map(Json::fields).any(|(name, value)| {
        let has_same = |peer: &&Object| {
            peer.text().root().get("spec").and_then(|spec| spec.get(&name)).is_some_and(|it| it.is_identical(value))
        };
        CHOICES_OF_CONTROLLER.iter().any(|ending| name.to_lowercase().ends_with(ending)) && !with.iter().any(has_same)
    });
    // A controller that makes children and writes no status has still seen it.
    let has_children = family::owned(cx.state, subject).is_none_or(|children| !children.is_empty());
    if with.len() < MIN_PEERS || passed_over * 10 > with.len() || is_served_elsewhere || has_children {
        return None;
    }

    if let Some(controller) = with.iter().find_map(|peer| peer.status_writer()) {
        cx.set_note(backlog::CONTROLLER_NOTE, controller);
    }
    let message =
        format!("It was created at {created_at} and has no status. {} others of this kind have one.", with.len());
    Some(Breach::new(cx, FIRST_STATUS, "NoStatus", message).since(created_at.min(cx.now())))
}
