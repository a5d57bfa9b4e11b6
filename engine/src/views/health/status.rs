//! Parses the few fields that tell how an object is doing, and skips the rest, which is most of it.

use serde_json::Value;

pub(super) use crate::object::untyped::{field, items, status_of};
use crate::views::definition::RowContext;
use crate::{Name, Object, Time};

/// The object that is being judged.
pub(super) struct Subject<'a> {
    pub cx: &'a RowContext<'a>,
    pub object: &'a Object,
    pub status: Value,
}

impl<'a> Subject<'a> {
    pub fn new(cx: &'a RowContext<'a>, object: &'a Object) -> Subject<'a> {
        Subject { cx, object, status: status_of(object) }
    }

    /// A field of the spec, or null.
    pub fn spec(&self, name: &str) -> Value {
        field(self.object, &["spec", name]).unwrap_or_default()
    }

    pub fn condition(&self, name: &str) -> Option<&Value> {
        condition(&self.status, name)
    }

    /// A number in the status. The API leaves out those that are zero.
    pub fn count(&self, name: &str) -> u64 {
        self.status[name].as_u64().unwrap_or_default()
    }

    pub fn namespace(&self) -> &'a str {
        &self.object.key().namespace
    }
}

pub(super) fn label<'a>(object: &'a Object, name: &str) -> Option<&'a str> {
    object.meta().ok()?.label(name)
}

pub(super) fn annotation(object: &Object, name: &str) -> Option<Name> {
    object.annotation_text(name).filter(|_| object.meta().is_ok())
}

pub(super) fn condition<'a>(status: &'a Value, name: &str) -> Option<&'a Value> {
    items(&status["conditions"]).find(|condition| condition["type"] == name)
}

/// The condition of this type, if its status is `True`.
pub(super) fn true_condition<'a>(status: &'a Value, name: &str) -> Option<&'a Value> {
    condition(status, name).filter(|condition| truth(condition) == Some(true))
}

/// `None` if the condition's status is unknown. Some operators write no status, and list only what is true.
pub(super) fn truth(condition: &Value) -> Option<bool> {
    match &condition["status"] {
        Value::Null => Some(true),
        Value::Bool(is_true) => Some(*is_true),
        status => text(status).to_ascii_lowercase().parse().ok(),
    }
}

/// The empty string for a field that is absent or not a string.
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default().trim()
}

pub(super) fn time(value: &Value) -> Option<Time> {
    value.as_str()?.parse().ok()
}
