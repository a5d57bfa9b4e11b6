//! One object at one moment: what last happened to it, who did that, and how it looked.

use anyhow::Result;
use driftlog_engine::{Object, ObjectKey, Time};
use driftlog_replay::{KindName, Mark, MarkKind, Noise, Recording, Revision, Standing, history};

use super::Page;
use crate::render::terminal::changes;

const MOST_AT_ONCE: usize = 20;

/// `marks` are those of the object's lane.
pub fn of(recording: &Recording, key: &ObjectKey, marks: &[Mark], at: Time) -> Result<Page> {
    let mut page = Page::default();
    page.heading(key);
    let so_far = &marks[..marks.partition_point(|mark| mark.time <= at)];
    let Some(latest) = so_far.last().map(|mark| mark.time) else {
        page.prose(format_args!("Nothing is known of it as early as {}.", at.whole_seconds()));
        return Ok(page);
    };
    let first_seen = marks.iter().find(|mark| mark.standing.is_some() && !mark.is_inferred).map(|mark| mark.time);
    let revisions = match first_seen {
        Some(first_seen) => {
            let (kind, namespace) =
                (KindName::new(&key.kind.name), Some(key.namespace.as_str()).filter(|it| !it.is_empty()));
            history(recording, &kind, namespace, &key.name, [None, Some(at.max(first_seen))])?
                .0
                .remove(key)
                .unwrap_or_default()
        }
        None => Vec::new(),
    };
    let told = so_far.iter().filter(|mark| mark.time == latest && (mark.is_inferred || mark.standing.is_none()));
    told.take(MOST_AT_ONCE).for_each(|mark| add_mark(&mut page, mark));
    let versions = revisions.iter().filter(|revision| revision.time == latest);
    versions.take(MOST_AT_ONCE).for_each(|revision| add_revision(&mut page, revision));
    let standing = so_far.iter().rfind(|mark| mark.standing.is_some());
    if let Some(note) = standing.filter(|mark| mark.standing == Some(Standing::Failing)).and_then(|it| it.note.as_ref())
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
    mark.note.iter().for_each(|note| page.field("", note));
}

fn add_revision(page: &mut Page, revision: &Revision) {
    let (time, version) = (revision.time.whole_seconds(), revision.object.resource_version());
    page.field("Change", format_args!("{} at {time}", changes::deed(revision)));
    page.field("Version", format_args!("{version} (record {})", revision.seq));
    let changed = revision.changes(Noise::Hidden);
    if changed.is_empty() {
        let noise = revision.changes(Noise::Shown);
        page.changes(&noise.into_iter().filter(|it| !it.path.contains("managedFields")).collect::<Vec<_>>());
    }
    page.changes(&changed);
}

pub fn yaml(object: &Object) -> Result<String> {
    Ok(serde_saphyr::to_string(&object.plain_value()?)?)
}
