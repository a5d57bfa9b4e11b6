//! Field-level differences, and who made them.

use driftlog_engine::{Command, Verb};
use driftlog_replay::{FieldChange, Noise, Revision, differences};
use serde_json::Value;

use super::{Screen, Tone, shapes, tell};

/// A longer value is cut where the reader did not ask for it in full. JSON output is never cut.
const LONGEST_VALUE: usize = 200;

#[derive(Clone, Copy, PartialEq)]
pub enum Length {
    Brief,
    Full,
}

pub fn print(screen: &mut Screen, indent: usize, changes: &[FieldChange], length: Length) {
    for change in changes {
        let (sign, tone, text) = line(change, length);
        screen.hanging(&format!("{:indent$}{sign} ", ""), tone, text);
    }
}

/// The sign of a change, its tone, and `path: from -> to`.
pub fn line(FieldChange { path, from, to, .. }: &FieldChange, length: Length) -> (char, Tone, String) {
    let (sign, tone, text) = match (from, to) {
        (Some(from), Some(to)) => ('~', Tone::Doubtful, contrast(from, to, length)),
        (None, Some(to)) => ('+', Tone::Good, shown(&to.to_string(), 0, length)),
        (from, None) => ('-', Tone::Bad, shown(&from.clone().unwrap_or_default().to_string(), 0, length)),
    };
    (sign, tone, format!("{path}: {text}"))
}

/// Two long values are cut around the place where they first differ.
fn contrast(from: &Value, to: &Value, length: Length) -> String {
    let (from, to) = (from.to_string(), to.to_string());
    let common = from.chars().zip(to.chars()).take_while(|(a, b)| a == b).count();
    let start = if common > LONGEST_VALUE / 2 { common - LONGEST_VALUE / 4 } else { 0 };
    format!("{} -> {}", shown(&from, start, length), shown(&to, start, length))
}

fn shown(text: &str, start: usize, length: Length) -> String {
    let all = text.chars().count();
    if length == Length::Full || all <= LONGEST_VALUE {
        return text.into();
    }
    let dots = |is_cut| if is_cut { "…" } else { "" };
    let part: String = text.chars().skip(start).take(LONGEST_VALUE).collect();
    format!("{}{part}{}", dots(start > 0), dots(start + LONGEST_VALUE < all))
}

/// What a command does to its target. Without the target's content, every field that it sets is shown.
pub fn of_command(command: &Command, target: Option<Value>) -> Vec<FieldChange> {
    let mut body = command.body.clone();
    if let Some(metadata) = body.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.retain(|field, _| field != "uid" && field != "resourceVersion");
    }
    let nothing = || Value::Object(Default::default());
    let before = match command.verb {
        Verb::Delete => return Vec::new(),
        Verb::Patch => target.unwrap_or_else(nothing),
        _ => nothing(),
    };
    let mut after = before.clone();
    json_patch::merge(&mut after, &body);
    differences(&before, &after, Noise::Shown)
}

/// The user where an audit log tells, else the field manager.
pub fn writer(revision: &Revision) -> String {
    let managers = revision.managers().join(", ");
    match (&revision.user, managers.is_empty()) {
        (Some(user), true) => format!("user {user}"),
        (Some(user), false) => format!("user {user} (field manager {managers})"),
        (None, false) => managers,
        (None, true) => "an unknown writer".into(),
    }
}

/// Says where a history could not compare every value.
pub fn tell_of_redaction(revisions: &[Revision]) {
    for revision in revisions.iter().filter(|revision| revision.is_redacted_differently()) {
        tell(format_args!(
            "At {}, redaction changed. A value that is redacted on one side of that time only is not compared.",
            revision.time
        ));
    }
}

/// `modified by kubectl-edit`.
pub fn deed(revision: &Revision) -> String {
    match shapes::happening(revision) {
        _ if revision.is_redacted_anew() => "recorded again, unchanged, with other values redacted".into(),
        "first-seen" if revision.user.is_none() => "first seen".into(),
        "first-seen" => format!("first seen, as written by {}", writer(revision)),
        "vanished" => "found gone: deleted at some time since it was last seen".into(),
        "unwatched" => "no longer watched".into(),
        "recreated" => format!("recreated (new uid {}) by {}", revision.object.uid(), writer(revision)),
        word => format!("{word} by {}", writer(revision)),
    }
}
