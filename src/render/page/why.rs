//! The answer of `why`, as a page.

use anyhow::Result;
use driftlog_engine::Time;
use driftlog_replay::{SubjectState, Why};

use super::Page;
use crate::analysis::Moment;
use crate::render::{edits, health, why};

/// The whole answer for one moment.
pub fn page(answer: &Why, moment: &Moment) -> Result<Page> {
    let now = moment.time;
    let mut page = Page::default();
    page.fields("Inferred", moment.inference_notice());
    if moment.cannot_tell(answer) {
        page.heading(format_args!("The health of {} at this moment is unknown", answer.subject));
        return Ok(page);
    }

    page.heading(why::title(answer, now));
    page.fields("Symptoms", health::symptom_lines(&answer.subject, &answer.symptoms));
    for crash in &answer.crashes {
        page.field("Last exit", why::crash(crash));
        page.fields("Its log", why::log_lines(crash));
    }
    page.fields("Chain", answer.chain.iter().map(why::link));

    for (index, cause) in answer.causes.iter().enumerate() {
        page.field(if index == 0 { "Cause" } else { "Or else" }, edits::sentence(&cause.edit));
        page.changes(&cause.edit.fields);
        page.field("Effect", &cause.link);
        page.field("Certainty", why::certainty(cause));
    }
    if answer.causes.is_empty() && answer.state != SubjectState::NotFailing {
        page.field("Cause", why::no_cause(answer.since, moment.recorded_since()?));
    }
    page.append(circumstances(answer, now));
    match answer.causes.first().and_then(|cause| why::undo(cause, &|words| format!("driftlog {words}"))) {
        Some((advice, command)) => page.fields("What to do", [advice.to_owned()].into_iter().chain(command)),
        None => page.fields("What to do", &answer.advice),
    }
    Ok(page)
}

/// What else was found around the failure: Events, missing objects, changes that are not its cause, and blind spots.
pub fn circumstances(answer: &Why, now: Time) -> Page {
    let mut page = Page::default();
    page.fields("Events", health::event_lines(&answer.subject, &answer.events, now));
    page.fields("Missing", answer.missing.iter().map(why::missing));
    let label = if answer.state == SubjectState::NotFailing { "Changed" } else { "Not causes" };
    for (index, other) in answer.unrelated.iter().enumerate() {
        page.field(if index == 0 { label } else { "" }, why::unrelated(other));
        page.link(&other.edit.object, other.edit.time);
    }
    if !answer.unrecorded.is_empty() {
        let kinds = health::names(answer.unrecorded.iter().map(|kind| kind.name.to_string()));
        page.field("Unrecorded", format_args!("{kinds}, in whole or in part"));
    }
    page
}
