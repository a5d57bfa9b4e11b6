//! Why some JSON is not an acceptable object.

use super::MAX_OBJECT_BYTES;

/// Why some JSON is not an acceptable object. The message never quotes the input, which may hold a secret.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ObjectError {
    /// The text is not a JSON object, or a field has the wrong type.
    #[error("{0}")]
    Json(String),
    /// The named field is missing or empty: `kind`, `apiVersion` or `metadata.name`.
    #[error("the object has no {0}")]
    Missing(&'static str),
    /// The text has this many bytes, which is more than [`MAX_OBJECT_BYTES`].
    #[error("the object has {0} bytes; the limit is {MAX_OBJECT_BYTES}")]
    TooLarge(usize),
}

impl From<serde_json::Error> for ObjectError {
    fn from(error: serde_json::Error) -> Self {
        ObjectError::Json(describe(&error))
    }
}

/// Returns serde's message without the string that it quotes, because that string may be a secret.
pub(crate) fn describe(error: &serde_json::Error) -> String {
    let text = error.to_string();
    match (text.find('"'), text.rfind('"')) {
        (Some(first), Some(last)) if first < last => format!("{}{}", text[..first].trim_end(), &text[last + 1..]),
        _ => text,
    }
}
