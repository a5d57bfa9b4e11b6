//! Finds a controller that has stopped answering across many objects, and reports that once.
//!
//! A finding needs an object as its subject, so it stands on the first of those that wait.

pub(crate) mod backlog;
mod whereabouts;

use std::collections::BTreeSet;

use backlog::{CONTROLLER_NOTE, Controller};
use serde::{Deserialize, Serialize};

use crate::rules::framework::{Context, Fault, SeenEvent, Verdict};
use crate::{CaseId, Kind, Object, ObjectKey, Query, RuleInfo, Severity, Span, State, Time};

pub(super) static RULE: RuleInfo = RuleInfo {
    name: NAME,
    summary: "a controller has stopped answering across many objects",
    grace: Span::minutes(5),
    severity: Severity::Critical,
    evaluate,
    prefilter: Some(|_, _| false),
    router: Some(route),
    evaluates_terminating: true,
    ..RuleInfo::DEFAULT
};

const NAME: &str = "silent-controller";
/// Fewer objects than this can each have a fault of their own.
const MIN_WAITING: usize = 3;
/// The last of those must have waited this long too.
const MIN_WAIT: Span = Span::minutes(1);
/// The finding counts no further, so that it is not recorded again for each of thousands of objects.
const MAX_COUNTED: usize = 20;
/// The note with the last time at which the controller was seen to write a status.
const HEARD_NOTE: &str = "heard-at";
const REPORT_NOTE: &str = "report";

/// What was found out about the controller when its finding opened.
#[derive(Serialize, Deserialize)]
struct Report {
    whereabouts: String,
    objects: Vec<ObjectKey>,
}

/// A new status goes to the cases that speak for a controller. There are few of those, and usually none.
fn route(state: &State, event: &SeenEvent, _: &dyn Fn(&ObjectKey) -> bool) -> Vec<ObjectKey> {
    let first = CaseId::new(NAME, &ObjectKey::new(Kind::fixed("", ""), "", ""));
    let mut cases = state.ledger.cases.range(first..).map(|(id, _)| id).take_while(|id| id.rule == NAME).peekable();
    let has_new_status = |old: &Object| old.status_written_at() < event.object.status_written_at();
    if cases.peek().is_none() || !event.updated_from().is_some_and(|old| has_new_status(old)) {
        return Vec::new();
    }
    cases.map(|id| id.subject.clone()).collect()
}

fn evaluate<'a>(cx: &Context<'a>, subject: &'a Object) -> Option<Verdict> {
    let controller = cx.load(CONTROLLER_NOTE).or_else(|| cx.backlogs.controller_awaited_by(subject.key()).cloned())?;
    let has_backlog = cx.backlogs.waiting_after(&controller, Time::MIN).nth(MIN_WAITING - 1).is_some();
    if !has_backlog || cx.backlogs.reporter_of(&controller) != Some(subject.key()) {
        [CONTROLLER_NOTE, HEARD_NOTE, REPORT_NOTE].into_iter().for_each(|name| cx.remove_note(name));
        return None;
    }
    cx.store(CONTROLLER_NOTE, Some(&controller));

    // A busy controller is heard all the time, which is worth a record only if it passes over an object that waits.
    let is_any_waiting =
        cx.backlogs.waiting_after(&controller, cx.load(HEARD_NOTE).unwrap_or(Time::MIN)).next().is_some();
    if is_any_waiting && cx.routed().iter().any(|event| is_written_by(&event.object, &controller)) {
        cx.store(HEARD_NOTE, Some(&cx.now()));
    }
    let mut report: Option<Report> = cx.load(REPORT_NOTE);
    if let Some(waiting) = overdue(cx, &controller).filter(|_| report.is_none()) {
        let heard_at = last_status_write(cx, &controller, &waiting).max(cx.load(HEARD_NOTE));
        cx.store(HEARD_NOTE, heard_at.as_ref());
    }
    let Some(waiting) = overdue(cx, &controller) else {
        cx.remove_note(REPORT_NOTE);
        return None;
    };

    let report = report.get_or_insert_with(|| {
        let (whereabouts, objects) = whereabouts::describe(cx, &controller);
        Report { whereabouts, objects }
    });
    cx.store(REPORT_NOTE, Some(&*report));
    Some(describe(cx, &controller, &waiting, report).report_only())
}

fn is_written_by(object: &Object, controller: &Controller) -> bool {
    Controller::behind(object).as_ref() == Some(controller)
}

/// The first objects that have waited since the controller was last heard, if there are enough and for long enough.
/// Those that waited before were passed over by a controller that works, so each keeps a finding of its own.
fn overdue<'a>(cx: &Context<'a>, controller: &Controller) -> Option<Vec<&'a (Time, ObjectKey)>> {
    let heard_at = cx.load(HEARD_NOTE).unwrap_or(Time::MIN);
    let waiting = Vec::from_iter(cx.backlogs.waiting_after(controller, heard_at).take(MAX_COUNTED + 1));
    let (last_needed, _) = waiting.get(MIN_WAITING - 1)?;
    let due = (waiting[0].0 + cx.grace()).max(*last_needed + MIN_WAIT.min(cx.grace()));
    (cx.has_open_finding() || cx.has_passed(due)).then_some(waiting)
}

/// When the controller last wrote the status of an object of the kinds that wait. An object that waits does not count,
/// because in a snapshot its wait begins at its own last write.
fn last_status_write(cx: &Context, controller: &Controller, waiting: &[&(Time, ObjectKey)]) -> Option<Time> {
    let kinds = BTreeSet::from_iter(waiting.iter().map(|(_, key)| &key.kind));
    let objects = kinds.into_iter().flat_map(|kind| cx.state.select(&Query::all(kind.clone(), None)));
    let written = objects.map(|version| &*version.object).filter(|object| is_written_by(object, controller));
    let answered = written.filter(|object| cx.backlogs.controller_awaited_by(object.key()).is_none());
    // The times have whole seconds, so a write in the second in which a wait began may have come before it.
    answered.filter_map(Object::status_written_at).max().map(|time| time - Span::from_micros(1))
}

fn describe(cx: &Context, controller: &Controller, waiting: &[&(Time, ObjectKey)], report: &Report) -> Fault {
    let named = waiting.iter().take(MIN_WAITING).map(|(_, key)| key);
    named.clone().chain(&report.objects).for_each(|key| _ = cx.object(key));
    let count =
        if waiting.len() > MAX_COUNTED { format!("More than {MAX_COUNTED}") } else { waiting.len().to_string() };
    let names = Vec::from_iter(named.map(ObjectKey::to_string)).join(", ");
    let since = waiting[0].0;

    let Controller { manager, group } = controller;
    let name = if group.is_empty() { manager.to_string() } else { format!("{manager}, the controller of {group},") };
    let message = format!(
        "{name} has written no status since {}. {count} objects wait for it, among them {names}.{}",
        since.whole_seconds(),
        report.whereabouts
    );
    let advice = "Check that it runs and holds its Lease, and read its log. A restart mends one that hangs.";
    Fault::new("ControllerNotAnswering", message, advice).since(Some(since)).without_grace()
}
