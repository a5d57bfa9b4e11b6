//! Reads JSON whose shape is not known, such as the status of any kind. A field of the wrong type counts as absent.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Object;

/// `None` for a field that is absent or of another type.
pub(crate) fn field<T: DeserializeOwned>(object: &Object, path: &[&str]) -> Option<T> {
    path.iter().try_fold(object.text().root(), |json, name| json.get(name))?.parse()
}

/// The object's status, or null. It stays untyped, so that a field of the wrong type does not hide the others.
pub(crate) fn status_of(object: &Object) -> Value {
    field(object, &["status"]).unwrap_or_default()
}

/// No items for a field that is absent or not a list.
pub(crate) fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// A string without its quotes, and any other value as JSON.
pub(crate) fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}
