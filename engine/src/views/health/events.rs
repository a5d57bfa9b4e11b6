//! The Warning Events that are shown with an unhealthy object. Each has a row, and the report joins them by name.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::status::{text, time};
use crate::views::definition::RowContext;
use crate::{Kind, Object, ObjectKey, Span, Time};

/// OpenShift keeps an Event this long. Other clusters keep it for an hour.
const RECENT: Span = Span::minutes(3 * 60);
const MAX_MESSAGE_CHARS: usize = 1000;

/// A recent Event of the type Warning.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WarningEvent {
    /// The object that it is about.
    pub object: ObjectKey,
    /// One word such as `FailedMount`.
    pub reason: String,
    /// What happened.
    pub message: String,
    /// How often it happened.
    pub count: u64,
    /// When it last happened.
    pub last_seen: Option<Time>,
}

pub(super) fn is_event(kind: &Kind) -> bool {
    kind.name == "Event" && (kind.group.is_empty() || kind.group == "events.k8s.io")
}

/// Reads the fields of both versions of the Event API.
pub(super) fn warning_in(cx: &RowContext, event: &Object) -> Option<WarningEvent> {
    if !event.scan().is_warning {
        return None;
    }
    let fields = event.plain_value().ok()?;
    let first_of = |pointers: &[&str]| {
        let mut found = pointers.iter().filter_map(|pointer| fields.pointer(pointer));
        found.find(|value| !value.is_null()).unwrap_or(&Value::Null)
    };

    let last_seen = first_of(&["/series/lastObservedTime", "/lastTimestamp", "/deprecatedLastTimestamp", "/eventTime"]);
    let last_seen = time(last_seen).or(event.created_at());
    if last_seen.is_some_and(|time| cx.has_lasted(time, RECENT)) {
        return None;
    }
    let about = first_of(&["/involvedObject", "/regarding"]);
    let kind = Kind::of(text(&about["apiVersion"]), text(&about["kind"]));
    Some(WarningEvent {
        object: ObjectKey::new(kind, text(&about["namespace"]), text(&about["name"])),
        reason: text(&fields["reason"]).into(),
        message: crate::shortened(text(first_of(&["/message", "/note"])), MAX_MESSAGE_CHARS),
        count: first_of(&["/series/count", "/count", "/deprecatedCount"]).as_u64().unwrap_or(1),
        last_seen,
    })
}
