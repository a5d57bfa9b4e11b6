//! Phrases for a change of an object: what happened to it, who did that, and which fields differ.

use driftlog_engine::{Change, Command, FieldChange, Noise, Verb, differences};
use driftlog_replay::Revision;
use serde_json::{Value, json};

use super::text::count;

/// With [`Length::Brief`], a value is cut to this many characters. JSON output is never cut.
const MAX_VALUE_CHARS: usize = 200;

/// Whether long values are cut.
#[derive(Clone, Copy, PartialEq)]
pub enum Length {
    Brief,
    Full,
}

/// What one version did to its object.
#[derive(Clone, Copy, PartialEq)]
pub enum ChangeType {
    Created,
    /// The object existed before it was first recorded.
    FirstSeen,
    Modified,
    /// An object with the same name and a new uid took its place.
    Recreated,
    Deleted,
    /// A new list lacked the object, so it was deleted while nothing watched it.
    Vanished,
    /// driftlog stopped watching its kind.
    Unwatched,
}

impl ChangeType {
    pub fn of(revision: &Revision) -> ChangeType {
        match revision.change {
            Change::Deleted => ChangeType::Deleted,
            Change::Vanished => ChangeType::Vanished,
            Change::Forgotten => ChangeType::Unwatched,
            _ if revision.is_recreated() => ChangeType::Recreated,
            _ if revision.is_first_seen() => ChangeType::FirstSeen,
            Change::Added => ChangeType::Created,
            _ => ChangeType::Modified,
        }
    }

    /// The word in JSON output.
    pub fn as_str(self) -> &'static str {
        match self {
            ChangeType::Created => "created",
            ChangeType::FirstSeen => "first-seen",
            ChangeType::Modified => "modified",
            ChangeType::Recreated => "recreated",
            ChangeType::Deleted => "deleted",
            ChangeType::Vanished => "vanished",
            ChangeType::Unwatched => "unwatched",
        }
    }
}

/// Returns a phrase such as `modified by kubectl-edit`.
pub fn describe(revision: &Revision) -> String {
    if revision.differs_only_in_redaction() {
        return "recorded again, unchanged, with other values redacted".into();
    }
    let phrase = match ChangeType::of(revision) {
        ChangeType::FirstSeen if revision.user.is_none() => "first seen".into(),
        ChangeType::FirstSeen => format!("first seen, as written by {}", writer(revision)),
        ChangeType::Vanished => "found gone: deleted at some time since it was last seen".into(),
        ChangeType::Unwatched => "no longer watched".into(),
        ChangeType::Recreated => format!("recreated (new uid {}) by {}", revision.object.uid(), writer(revision)),
        change => format!("{} by {}", change.as_str(), writer(revision)),
    };
    match (revision.left_out, revision.lapsed_since) {
        (0, None) => phrase,
        (0, Some(since)) => format!("{phrase}; not renewed in time, it lapsed at {}", since.whole_seconds()),
        (left_out, _) => format!("{phrase}, after {} left out", count(left_out, "version")),
    }
}

fn writer(revision: &Revision) -> String {
    name_writer(revision.user.as_deref(), revision.managers())
}

/// Names the user, if an audit log gave one, and the field managers.
pub fn name_writer(user: Option<&str>, managers: &[String]) -> String {
    let managers = managers.join(", ");
    match user {
        Some(user) if managers.is_empty() => format!("user {user}"),
        Some(user) => format!("user {user} (field manager {managers})"),
        None if managers.is_empty() => "an unknown writer".into(),
        None => managers,
    }
}

/// Returns the sign of a changed field (`+`, `-` or `~`), and text such as `spec.replicas: 1 -> 3`.
pub fn line(FieldChange { path, from, to, .. }: &FieldChange, length: Length) -> (char, String) {
    let (sign, values) = match (from, to) {
        (Some(from), Some(to)) => ('~', before_and_after(from, to, length).join(" -> ")),
        (None, Some(to)) => ('+', excerpt(&to.to_string(), 0, length)),
        (from, None) => ('-', excerpt(&json!(from).to_string(), 0, length)),
    };
    (sign, format!("{path}: {values}"))
}

/// Says in words what [`line`] says with a sign, as in `removed data.pool: "20"`.
pub fn phrase(field: &FieldChange) -> String {
    match line(field, Length::Brief) {
        ('+', text) => format!("added {text}"),
        ('-', text) => format!("removed {text}"),
        (_, text) => text,
    }
}

/// The old and the new value of a field, as [`Length::Brief`] cuts them.
pub fn brief_values(field: &FieldChange) -> [Option<String>; 2] {
    match (&field.from, &field.to) {
        (Some(from), Some(to)) => before_and_after(from, to, Length::Brief).map(Some),
        (from, to) => [from, to].map(|value| value.as_ref().map(|it| excerpt(&it.to_string(), 0, Length::Brief))),
    }
}

/// Two long values are cut around the place where they first differ.
fn before_and_after(from: &Value, to: &Value, length: Length) -> [String; 2] {
    let from = from.to_string();
    let to = to.to_string();
    let common = from.chars().zip(to.chars()).take_while(|(a, b)| a == b).count();
    let start = if common > MAX_VALUE_CHARS / 2 { common - MAX_VALUE_CHARS / 4 } else { 0 };
    [excerpt(&from, start, length), excerpt(&to, start, length)]
}

/// Cuts a long text to the part from character `start` on, with `…` for what is left out.
fn excerpt(text: &str, start: usize, length: Length) -> String {
    let total = text.chars().count();
    if length == Length::Full || total <= MAX_VALUE_CHARS {
        return text.into();
    }
    let ellipsis_if = |is_cut| if is_cut { "…" } else { "" };
    let part: String = text.chars().skip(start).take(MAX_VALUE_CHARS).collect();
    format!("{}{part}{}", ellipsis_if(start > 0), ellipsis_if(start + MAX_VALUE_CHARS < total))
}

/// Returns the fields that a command changes in its target. If the target is unknown, these are all that it sets.
pub fn of_command(command: &Command, target: Option<Value>) -> Vec<FieldChange> {
    let before = match (command.verb, target) {
        (Verb::Delete, _) => return Vec::new(),
        (Verb::Patch, Some(target)) => target,
        _ => json!({}),
    };

    // The uid and the resourceVersion in a body are its preconditions, not changes.
    let mut body = command.body.clone();
    if let Some(metadata) = body.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.retain(|field, _| field != "uid" && field != "resourceVersion");
    }
    let mut after = before.clone();
    json_patch::merge(&mut after, &body);
    differences(&before, &after, Noise::Shown)
}
