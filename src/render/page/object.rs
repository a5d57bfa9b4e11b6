//! The page for one object at one moment: what last happened to it, who did that, and its YAML.

use anyhow::Result;
use driftlog_engine::{KindName, Noise, Object, ObjectKey, Span, Time, shortened};
use driftlog_replay::{Edit, Mark, MarkKind, ObjectStatus, Recording, Revision, history};

use super::Page;
use crate::render::text::{self, count};
use crate::render::{changes, edits};

/// How many marks, and how many versions, are shown for one moment.
const MAX_LISTED: usize = 20;
const MAX_YAML_LINES: usize = 2000;
const MAX_YAML_LINE_CHARS: usize = 2000;
/// Two watches can deliver a Deployment's change and its new ReplicaSet in the wrong order.
const WATCH_SKEW: Span = Span::seconds(2);

/// All that is known of one object.
pub struct ObjectHistory<'a> {
    /// Those of its lane in the timeline.
    pub marks: &'a [Mark],
    pub revisions: Vec<Revision>,
    /// Its rollouts from before the recording.
    pub earlier_rollouts: Vec<Edit>,
}

impl<'a> ObjectHistory<'a> {
    pub fn read(recording: &Recording, key: &ObjectKey, marks: &'a [Mark]) -> Result<ObjectHistory<'a>> {
        let namespace = Some(key.namespace.as_str()).filter(|namespace| !namespace.is_empty());
        let (mut found, _) = history(recording, &KindName::new(&key.kind.name), namespace, &key.name, [None, None])?;
        let revisions = found.remove(key).unwrap_or_default();
        Ok(ObjectHistory { marks, revisions, earlier_rollouts: Vec::new() })
    }

    /// The version with this record number or else the one at `at`. Before the first version, it is that one.
    pub fn shown_index(&self, at: Time, record: Option<u64>) -> usize {
        let asked = self.revisions.iter().position(|revision| Some(revision.seq) == record);
        asked.unwrap_or(self.revisions.partition_point(|revision| revision.time <= at).saturating_sub(1))
    }

    /// With `record`, the page is about that version alone.
    pub fn page(&self, at: Time, record: Option<u64>) -> Result<Page> {
        let mut page = Page::default();
        let shown = self.revisions.get(self.shown_index(at, record));
        match shown.filter(|revision| Some(revision.seq) == record) {
            Some(revision) => add_revision(&mut page, "Change", revision),
            None => self.add_latest_marks(&mut page, at),
        }

        let status = self.marks.iter().rfind(|mark| mark.time <= at && mark.standing.is_some());
        if let Some(note) =
            status.filter(|it| it.standing == Some(ObjectStatus::Failing)).and_then(|it| it.note.as_ref())
        {
            page.field("Failing", note);
        }
        match shown {
            Some(shown) => {
                let when = if shown.time > at { "first seen later, at" } else { "as of" };
                page.listing(format_args!("The object, {when} {}", shown.time.whole_seconds()), &yaml(&shown.object)?);
            }
            None => page.prose("The object itself is not in the recording."),
        }
        Ok(page)
    }

    fn add_latest_marks(&self, page: &mut Page, at: Time) {
        let Some(latest) = self.marks.iter().map(|mark| mark.time).rfind(|time| *time <= at) else {
            return page.prose(format_args!("Nothing is known about this object as early as {}.", at.whole_seconds()));
        };
        let mut described = Vec::new();
        for mark in self.marks.iter().filter(|mark| mark.time == latest && !is_version(mark)).take(MAX_LISTED) {
            add_mark(page, mark);
            if mark.kind == MarkKind::Rollout {
                described.extend(self.add_rollout_cause(page, mark));
            }
        }
        for revision in self.revisions.iter().filter(|revision| revision.time == latest).take(MAX_LISTED) {
            if !described.iter().any(|other| other.seq == revision.seq) {
                add_revision(page, "Change", revision);
                described.push(revision);
            }
        }

        // Most versions only report a status, and the reader is after the change that someone made.
        if !described.iter().any(|revision| is_edit(revision))
            && let Some(edit) = self.revisions.iter().rfind(|revision| revision.time < latest && is_edit(revision))
        {
            page.blank();
            add_revision(page, "Last edit", edit);
        }
    }

    /// Adds the change of the pod template that began a rollout, and returns it if it is a recorded version.
    fn add_rollout_cause(&self, page: &mut Page, rollout: &Mark) -> Option<&Revision> {
        const LABEL: &str = "Began with";
        if rollout.is_inferred {
            match self.earlier_rollouts.iter().find(|edit| edit.time == rollout.time) {
                Some(edit) => {
                    page.field(LABEL, edits::when_and_who(edit));
                    page.changes(&edit.fields);
                }
                None => page.field(LABEL, "Unknown. The revision before it cannot be told from the ReplicaSets."),
            }
            return None;
        }

        let previous = self.marks.iter().rfind(|mark| mark.kind == MarkKind::Rollout && mark.time < rollout.time);
        let is_unclaimed = |revision: &&Revision| previous.is_none_or(|previous| previous.time < revision.time);
        let (before, after) = self.revisions.split_at(self.revisions.partition_point(|it| it.time <= rollout.time));
        let just_after = after.iter().take_while(|revision| revision.time <= rollout.time + WATCH_SKEW);
        let cause = before.iter().rev().take_while(is_unclaimed).chain(just_after).find(|it| changes_template(it));
        match cause {
            Some(revision) => add_revision(page, LABEL, revision),
            None => page.field(LABEL, "Unknown. No change of the pod template was recorded before it."),
        }
        cause
    }
}

/// Whether the mark stands for a recorded version of the object, rather than for an Event or an inferred time.
fn is_version(mark: &Mark) -> bool {
    mark.standing.is_some() && !mark.is_inferred && mark.kind != MarkKind::Condition
}

/// Whether the version created or deleted the object, or changed more than its status.
pub fn is_edit(revision: &Revision) -> bool {
    match &revision.previous {
        Some(previous) => revision.change.removes() || !previous.differs_only_in_status(&revision.object),
        None => !revision.is_first_seen(),
    }
}

fn changes_template(revision: &Revision) -> bool {
    let is_of_template = || revision.changes(Noise::Hidden).iter().any(|it| it.path.starts_with("spec.template."));
    is_edit(revision) && !revision.change.removes() && (revision.previous.is_none() || is_of_template())
}

fn add_mark(page: &mut Page, mark: &Mark) {
    let label = match mark.kind {
        MarkKind::Created => "Created",
        MarkKind::Condition if mark.is_inferred => "Condition",
        MarkKind::Condition => "Health",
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

fn add_revision(page: &mut Page, label: &str, revision: &Revision) {
    page.field(label, format_args!("{} at {}", changes::describe(revision), revision.time.whole_seconds()));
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
pub fn whole_yaml(object: &Object) -> Result<String> {
    Ok(text::yaml(&object.plain_value()?))
}

/// A browser stalls while it lays out megabytes of text, so this cuts a huge object and says so.
fn yaml(object: &Object) -> Result<String> {
    let whole = whole_yaml(object)?;
    let kept = whole.lines().take(MAX_YAML_LINES).map(|line| shortened(line, MAX_YAML_LINE_CHARS));
    let omitted = whole.lines().count().checked_sub(MAX_YAML_LINES).filter(|lines| *lines > 0);
    let notice = omitted.map(|lines| format!("# {} left out; `driftlog get -o yaml` has all", count(lines, "line")));
    Ok(Vec::from_iter(kept.chain(notice)).join("\n"))
}
