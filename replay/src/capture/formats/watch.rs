//! Parses a watch event: kubectl's `{type, object}`, and the fields that `driftlog export` adds.

use std::sync::Arc;

use driftlog_engine::{Bookmark, Change, Kind, Notice, Object, Redactor, Scope, Time};
use serde_json::Value;

use super::top_level::{TopLevelFields, describe_error, string_in};
use crate::capture::record::CaptureRecord;

/// The annotation on the bookmark that ends a watch's initial list.
pub(crate) const INITIAL_EVENTS_END: &str = "k8s.io/initial-events-end";

pub(crate) fn time_of(line: &TopLevelFields) -> Result<Option<Time>, String> {
    let time = line.time.map(|time| string_in(Some(time)).parse());
    time.transpose().map_err(|_| "its time is not in the form 2026-03-02T09:00:00Z".into())
}

pub(crate) fn is_about_an_object(line: &TopLevelFields) -> bool {
    line.is_watch_event() && matches!(&*string_in(line.event_type), "ADDED" | "MODIFIED" | "DELETED")
}

/// The caller passes `object` if it has already parsed the event's object.
pub(crate) fn parse(
    line: &TopLevelFields,
    object: Option<Object>,
    redactor: &Redactor,
) -> Result<CaptureRecord, String> {
    let json = line.object.map_or("", |object| object.get()).as_bytes();
    let notice = |notice| Ok(CaptureRecord::Notice(Box::new(notice)));
    let change = match (&*string_in(line.event_type), &*string_in(line.inferred)) {
        ("ADDED", _) => Change::Added,
        ("MODIFIED", _) => Change::Modified,
        ("DELETED", "vanished") => Change::Vanished,
        ("DELETED", "forgotten") => Change::Forgotten,
        ("DELETED", _) => Change::Deleted,
        ("BOOKMARK", _) if string_in(line.notice) == "end" => return Ok(CaptureRecord::Tick),
        ("BOOKMARK", _) => {
            return notice(line.notice.map_or_else(|| bookmark(json), |json| exported_notice(json.get(), redactor))?);
        }
        ("ERROR", _) => {
            let status: Value = serde_json::from_slice(json).unwrap_or_default();
            let message = redactor.error(status["message"].as_str().unwrap_or("no reason given"));
            let code = status["code"].as_u64().unwrap_or_default();
            return notice(Notice::Gap { reason: format!("the watch ended with error {code}: {message}") });
        }
        _ => return Err("its type is not ADDED, MODIFIED, DELETED, BOOKMARK or ERROR".into()),
    };

    let object = Arc::new(object.map_or_else(|| redactor.object(json), Ok).map_err(|error| error.to_string())?);
    let actor = line.actor.map(|actor| redactor.text(&string_in(Some(actor))).into());
    Ok(CaptureRecord::Event { change, object, actor, is_from_full_watch: line.partial.is_none() })
}

fn bookmark(json: &[u8]) -> Result<Notice, String> {
    let object = TopLevelFields::parse(json).map_err(|error| describe_error(&error))?;
    let api_version = object.api_version();
    let kind = object.kind();
    if api_version.is_empty() || kind.is_empty() {
        return Err("the bookmark has no kind or apiVersion".into());
    }

    let metadata = object.metadata();
    let initial = metadata.annotations.is_some_and(|annotations| annotations.contains_key(INITIAL_EVENTS_END));
    let scope = Scope::new(Kind::of(&api_version, &kind), None);
    Ok(Notice::Bookmark(Bookmark::new(scope, &api_version, &metadata.resource_version.unwrap_or_default(), initial)))
}

/// Parses the `notice` of an exported BOOKMARK line. Its strings are redacted, since the file may have been edited.
fn exported_notice(json: &str, redactor: &Redactor) -> Result<Notice, String> {
    fn redact(value: &mut Value, redactor: &Redactor) {
        match value {
            Value::String(string) => *string = redactor.text(string).into_owned(),
            Value::Array(items) => items.iter_mut().for_each(|item| redact(item, redactor)),
            Value::Object(fields) => fields.values_mut().for_each(|field| redact(field, redactor)),
            _ => {}
        }
    }

    let unreadable = |_| "its notice is not known to this version of driftlog".to_owned();
    let mut value = serde_json::from_str(json).map_err(unreadable)?;
    redact(&mut value, redactor);
    serde_json::from_value(value).map_err(unreadable)
}
