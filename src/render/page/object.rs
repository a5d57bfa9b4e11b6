//! The page for one object at one moment: what last happened to it, who did that, and its YAML.

use anyhow::Result;
use driftlog_engine::{KindName, Noise, Object, ObjectKey, Time};
use driftlog_replay::{Mark, MarkKind, ObjectStatus, Recording, Revision, history};

use super::Page;
use crate::render::changes;

/// How many marks, and how many versions, are shown for one moment.
const MAX_LISTED: usize = 20;

/// Builds the page. `marks` are those of the object's lane in the timeline.
pub fn page(recording: &Recording, key: &ObjectKey, marks: &[Mark], at: Time) -> Result<Page> {
    let mut page = Page::default();
    page.heading(key);
    let so_far = &marks[..marks.partition_point(|mark| mark.time <= at)];
    let Some(latest) = so_far.last().map(|mark| mark.time) else {
        page.prose(format_args!("Nothing is known about this object as early as {}.", at.whole_seconds()));
        return Ok(page);
    };
    let revisions = read_revisions(recording, key, marks, at)?;

    for mark in so_far.iter().filter(|mark| mark.time == latest && !is_version(mark)).take(MAX_LISTED) {
        add_mark(&mut page, mark);
    }
    for revision in revisions.iter().filter(|revision| revision.time == latest).take(MAX_LISTED) {
        add_revision(&mut page, revision);
    }
    if let Some(mark) = so_far.iter().rfind(|mark| mark.standing.is_some())
        && mark.standing == Some(ObjectStatus::Failing)
        && let Some(note) = &mark.note
    {
        page.field("Failing", note);
    }

    match revisions.iter().rfind(|revision| revision.time <= at).or(revisions.first()) {
        Some(shown) => {
            let when = if shown.time > at { "first seen later, at" } else { "as of" };
            page.listing(format_args!("The object, {when} {}", shown.time.whole_seconds()), &yaml(&shown.object)?);
        }
        None => page.prose("The object itself is not in the recording."),
    }
    Ok(page)
}

/// Whether the mark stands for a recorded version of the object, rather than for an Event or an inferred time.
fn is_version(mark: &Mark) -> bool {
    mark.standing.is_some() && !mark.is_inferred
}

/// Reads the object's versions up to `at` or, if it was first recorded after that, its first version.
fn read_revisions(recording: &Recording, key: &ObjectKey, marks: &[Mark], at: Time) -> Result<Vec<Revision>> {
    let Some(first) = marks.iter().find(|mark| is_version(mark)) else { return Ok(Vec::new()) };
    let namespace = Some(key.namespace.as_str()).filter(|namespace| !namespace.is_empty());
    let period = [None, Some(at.max(first.time))];
    let (mut found, _) = history(recording, &KindName::new(&key.kind.name), namespace, &key.name, period)?;
    Ok(found.remove(key).unwrap_or_default())
}

fn add_mark(page: &mut Page, mark: &Mark) {
    let label = match mark.kind {
        MarkKind::Created => "Created",
        MarkKind::Condition => "Condition",
        MarkKind::Rollout => "Rollout",
        MarkKind::Warning => "Warning",
        _ => "Event",
    };
    let inferred = if mark.is_inferred { " (inferred from a field: nothing was recorded then)" } else { "" };
    page.field(label, format_args!("{}{inferred}", mark.time.whole_seconds()));
    if let Some(note) = &mark.note {
        page.field("", note);
    }
}

fn add_revision(page: &mut Page, revision: &Revision) {
    page.field("Change", format_args!("{} at {}", changes::describe(revision), revision.time.whole_seconds()));
    page.field("Version", format_args!("{} (record {})", revision.object.resource_version(), revision.seq));

    // If only heartbeats changed, they are shown, so that the page says why there is a new version.
    let mut fields = revision.changes(Noise::Hidden);
    if fields.is_empty() {
        fields = revision.changes(Noise::Shown);
        fields.retain(|field| !field.path.contains("managedFields"));
    }
    page.changes(&fields);
}

/// Returns the object as YAML, without its managedFields.
pub fn yaml(object: &Object) -> Result<String> {
    Ok(serde_saphyr::to_string(&object.plain_value()?)?)
}
