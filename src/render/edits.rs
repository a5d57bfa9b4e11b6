//! Words and JSON for an edit: a change that a person or a program made on purpose.

use driftlog_engine::Change;
use driftlog_replay::Edit;
use serde_json::{Value, json};

use super::changes::name_writer;
use super::json::{key, merge};

/// `added`, `modified` or `deleted`.
pub fn verb(edit: &Edit) -> &'static str {
    match edit.change {
        Change::Added => "added",
        change if change.removes() => "deleted",
        _ => "modified",
    }
}

/// For example, `by kubectl-edit`.
pub fn by_whom(edit: &Edit) -> String {
    format!("by {}", name_writer(edit.user.as_deref(), &edit.managers))
}

/// For example, `modified at 2026-03-01T09:00:00Z by kubectl-edit`.
pub fn when_and_who(edit: &Edit) -> String {
    let when = match (edit.change, edit.seq) {
        (Change::Vanished, _) => "at some time before",
        (_, None) => "at about",
        _ => "at",
    };
    format!("{} {when} {} {}", verb(edit), edit.time.whole_seconds(), by_whom(edit))
}

/// Only `why` gives such a change: that of a node which stopped being ready.
fn is_of_status(edit: &Edit) -> bool {
    edit.fields.first().is_some_and(|field| field.path.starts_with("status"))
}

/// The [`verb`], or `changed its status` for a change that nobody made on purpose.
pub fn action(edit: &Edit) -> &'static str {
    if is_of_status(edit) { "changed its status" } else { verb(edit) }
}

/// For example, `ConfigMap shop/settings was modified at 2026-03-01T09:00:00Z by kubectl-edit`.
pub fn sentence(edit: &Edit) -> String {
    if is_of_status(edit) {
        return format!("{} changed its status at {}", edit.object, edit.time.whole_seconds());
    }
    format!("{} was {}", edit.object, when_and_who(edit))
}

/// The fields that say what was done, when, and by whom.
pub fn writer_json(edit: &Edit) -> Value {
    json!({
        "change": verb(edit),
        "time": edit.time,
        "isTimeExact": edit.change != Change::Vanished && edit.seq.is_some(),
        "seq": edit.seq,
        "writer": edit.writer(),
        "user": edit.user,
        "managers": edit.managers,
    })
}

pub fn json(edit: &Edit) -> Value {
    merge(writer_json(edit), json!({"object": key(&edit.object), "changes": edit.fields}))
}
