//! Warnings about a store that lost its redaction key.
//!
//! A secret is stored as a hash made with that key. With a new key the same secret gets another hash, and so it seems
//! to have changed.

use anyhow::Result;
use driftlog_engine::{FieldChange, Time};
use driftlog_store::Store;
use serde_json::Value;

/// A value that was hashed with the key starts with one of these.
const HASH_PREFIXES: [&str; 2] = ["[redacted:", "[hashed:"];

/// Returns the warning that a new key was made at this time.
pub fn replaced(at: Time) -> String {
    format!(
        "the store had lost its file `key`, and a new key was made at {}: a redacted value that was stored before \
         then differs from one stored later, even if the secret is the same",
        at.whole_seconds()
    )
}

/// Returns a warning if the key is missing, or was replaced at or after `since`.
pub fn missing_or_replaced(store: &Store, since: Time) -> Result<Option<String>> {
    if store.lacks_key()? {
        let warning = "the store has no file `key`. Reading does not need it, but restore it before the next `run` or \
                       `import`: with a new key, every redacted value will seem to change";
        return Ok(Some(warning.into()));
    }
    Ok(store.rekeyed_at()?.filter(|at| *at >= since).map(replaced))
}

/// Returns a warning if the key was replaced and one of the changes is from one hash to another.
pub fn for_changes<'a>(
    store: Option<&Store>,
    changes: impl IntoIterator<Item = &'a FieldChange>,
) -> Result<Option<String>> {
    let Some(store) = store else { return Ok(None) };
    let Some(rekeyed_at) = store.rekeyed_at()? else { return Ok(None) };

    let has_hash = |value: &Option<Value>| {
        let text = value.as_ref().map(Value::to_string).unwrap_or_default();
        HASH_PREFIXES.iter().any(|prefix| text.contains(prefix))
    };
    let may_be_spurious = changes.into_iter().any(|change| has_hash(&change.from) && has_hash(&change.to));
    Ok(may_be_spurious.then(|| replaced(rekeyed_at)))
}
