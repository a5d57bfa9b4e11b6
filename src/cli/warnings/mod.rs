//! Warnings that an answer may be incomplete or misleading.

pub mod redaction_key;
pub mod thinned;
pub mod unrecorded;

use crate::render::terminal::warn;

/// Prints warnings on standard error, and adds them to the list that goes into the JSON output.
pub fn warn_and_keep(warnings: &mut Vec<String>, more: impl IntoIterator<Item = String>) {
    for warning in more {
        warn(&warning);
        warnings.push(warning);
    }
}
