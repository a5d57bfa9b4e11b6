//! One line of a watch stream: kubectl's `{type, object}`, and the fields that driftlog's export adds.

use std::sync::Arc;

use driftlog_engine::{Bookmark, Change, Kind, Notice, Object, Redactor, Scope, Time};
use serde_json::Value;

use super::piece::{Held, Piece};
use super::shape::{Probe, describe, text};

pub(crate) const INITIAL_EVENTS_END: &str = "k8s.io/initial-events-end";

pub(super) fn time_of(line: &Probe) -> Result<Option<Time>, String> {
    let time = line.time.map(|time| text(Some(time)).parse());
    time.transpose().map_err(|_| "its time is not one such as 2026-03-02T09:00:00Z".into())
}

pub(super) fn is_about_an_object(line: &Probe) -> bool {
    line.is_watch_event() && matches!(&*text(line.event_type), "ADDED" | "MODIFIED" | "DELETED")
}

/// `object` is the line's own, if that has been read already.
pub(super) fn read(line: &Probe, object: Option<Object>, redactor: &Redactor) -> Result<Piece, String> {
    let json = line.object.map_or("", |object| object.get()).as_bytes();
    let notice = |notice| Ok(Piece::Notice(Box::new(notice)));
    let change = match (&*text(line.event_type), &*text(line.inferred)) {
        ("ADDED", _) => Change::Added,
        ("MODIFIED", _) => Change::Modified,
        ("DELETED", "vanished") => Change::Vanished,
        ("DELETED", "forgotten") => Change::Forgotten,
        ("DELETED", _) => Change::Deleted,
        ("BOOKMARK", _) if text(line.notice) == "end" => return Ok(Piece::Tick),
        ("BOOKMARK", _) => {
            return notice(line.notice.map_or_else(|| bookmark(json), |json| exported(json.get(), redactor))?);
        }
        ("ERROR", _) => {
            let status: Value = serde_json::from_slice(json).unwrap_or_default();
            let message = redactor.error(status["message"].as_str().unwrap_or("no reason given"));
            let code = status["code"].as_u64().unwrap_or_default();
            return notice(Notice::Gap { reason: format!("the watch ended with error {code}: {message}") });
        }
        _ => return Err("its type is not ADDED, MODIFIED, DELETED, BOOKMARK or ERROR".into()),
    };
    let object = Held(Arc::new(object.map_or_else(|| redactor.object(json), Ok).map_err(|error| error.to_string())?));
    let actor = line.actor.map(|actor| redactor.text(&text(Some(actor))).into());
    Ok(Piece::Event { change, object, actor, shows_kind: line.partial.is_none() })
}

fn bookmark(json: &[u8]) -> Result<Notice, String> {
    let object = Probe::parse(json).map_err(|error| describe(&error))?;
    let (api_version, kind, metadata) = (object.api_version(), object.kind(), object.metadata());
    if api_version.is_empty() || kind.is_empty() {
        return Err("the bookmark has no kind or apiVersion".into());
    }
    let initial = metadata.annotations.is_some_and(|annotations| annotations.contains_key(INITIAL_EVENTS_END));
    let scope = Scope::new(Kind::of(&api_version, &kind), None);
    Ok(Notice::Bookmark(Bookmark::new(scope, &api_version, &metadata.resource_version.unwrap_or_default(), initial)))
}

fn exported(json: &str, redactor: &Redactor) -> Result<Notice, String> {
    fn redact(value: &mut Value, redactor: &Redactor) {
        match value {
            Value::String(text) => *text = redactor.text(text).into_owned(),
            Value::Array(items) => items.iter_mut().for_each(|item| redact(item, redactor)),
            Value::Object(fields) => fields.values_mut().for_each(|field| redact(field, redactor)),
            _ => {}
        }
    }
    let unreadable = |_| "its notice is not one that this version of driftlog knows".to_owned();
    let mut value = serde_json::from_str(json).map_err(unreadable)?;
    redact(&mut value, redactor);
    serde_json::from_value(value).map_err(unreadable)
}
