//! Warnings about a store that lost its redaction key, after which one secret has two marks.

use anyhow::Result;
use driftlog_engine::Time;
use driftlog_replay::FieldChange;
use driftlog_store::Store;
use serde_json::Value;

/// How the values begin that are hashed with the key.
const MARK_OPENINGS: [&str; 2] = ["[redacted:", "[hashed:"];

pub fn replaced(at: Time) -> String {
    format!(
        "the store had lost its file `key`, and a new key was made at {}: a redacted value that was stored before \
         then differs from one stored later, even if the secret is the same",
        at.whole_seconds()
    )
}

/// For `status`: the key is missing, or was replaced since the given time.
pub fn condition(store: &Store, since: Time) -> Result<Option<String>> {
    if store.lacks_key()? {
        let warning = "the store has no file `key`. Reading does not need it, but restore it before the next `run` or \
                       `import`: with a new key, every redacted value will seem to change";
        return Ok(Some(warning.into()));
    }
    Ok(store.rekeyed_at()?.filter(|at| *at >= since).map(replaced))
}

/// A warning if one of these changes is from mark to mark, and so may come from a new key alone.
pub fn doubt<'a>(store: Option<&Store>, changes: impl IntoIterator<Item = &'a FieldChange>) -> Result<Option<String>> {
    let has_mark = |side: &Option<Value>| {
        let text = side.as_ref().map(Value::to_string).unwrap_or_default();
        MARK_OPENINGS.iter().any(|opening| text.contains(opening))
    };
    let rekeyed_at = store.map_or(Ok(None), Store::rekeyed_at)?;
    let mut changes = changes.into_iter();
    Ok(rekeyed_at.filter(|_| changes.any(|change| has_mark(&change.from) && has_mark(&change.to))).map(replaced))
}
