//! Reads who wrote and when from managedFields, and jumps over the field sets, which are most of the bytes.
//!
//! This runs on every event, so a list that is spelled as an API server writes it is searched instead of scanned. Two
//! facts make those searches safe. A quote between punctuation and a letter always opens a string, so that punctuation
//! is not inside a string. And a field set contains no lists, and no keys such as `manager`.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::ManagedFieldsEntry;
use crate::object::json::Json;
use crate::object::json::search::{finder, first_value, text_after_each};
use crate::{Name, Time};

static NEXT_ENTRY: LazyLock<Finder> = LazyLock::new(|| finder(r#"},{""#));
static END: LazyLock<Finder> = LazyLock::new(|| finder("}]"));
static MANAGER: LazyLock<Finder> = LazyLock::new(|| finder(r#""manager":"#));
static TIME: LazyLock<Finder> = LazyLock::new(|| finder(r#""time":"#));
static STATUS_SUBRESOURCE: LazyLock<Finder> = LazyLock::new(|| finder(r#""subresource":"status""#));

/// An entry of managedFields without its field set.
#[derive(Debug, PartialEq)]
pub(in crate::object) struct EntrySummary {
    pub manager: Name,
    pub time: Option<Time>,
    /// Whether the manager wrote through the status subresource.
    pub is_status: bool,
    /// The number of opening braces. Each field has at least one, so this falls when the entry loses a field.
    pub size: usize,
}

/// The length of the managedFields list that `rest` starts with, where `rest` reaches to the end of the object.
/// Returns `None` if the list is not compact or its end is in doubt, in which case it must be scanned.
pub(in crate::object) fn compact_length(rest: &[u8]) -> Option<usize> {
    if !rest.starts_with(br#"[{""#) {
        return None;
    }
    let end = END.find(rest)? + END.needle().len();
    let is_end = matches!(&rest[end..], b"}}" | [b',', b'"', b'a'..=b'z', ..] | [b'}', b',', b'"', b'a'..=b'z', ..]);
    // There is no need to look for line breaks, because the redactor removes them.
    (is_end && memchr::memchr2(b' ', b'\t', &rest[..end]).is_none()).then_some(end)
}

/// Summarizes a list that [`compact_length`] accepted, and in whose keys no letter is escaped.
pub(in crate::object) fn of_compact_list(list: &[u8]) -> Vec<EntrySummary> {
    let is_before_key = |at: &usize| list.get(at + NEXT_ENTRY.needle().len()).is_some_and(u8::is_ascii_lowercase);
    let mut summaries = Vec::new();
    let mut start = 0;
    for end in NEXT_ENTRY.find_iter(list).filter(is_before_key).chain([list.len()]) {
        let entry = &list[start..end];
        summaries.push(EntrySummary {
            manager: text_after_each(&MANAGER, entry).find_map(first_value).unwrap_or_default(),
            time: text_after_each(&TIME, entry).find_map(first_value),
            is_status: STATUS_SUBRESOURCE.find(entry).is_some(),
            size: count_braces(entry),
        });
        start = end;
    }
    summaries
}

/// Summarizes a list in any spelling.
pub(in crate::object) fn of_any_list(list: &[u8]) -> Vec<EntrySummary> {
    let summarize = |entry: ManagedFieldsEntry| EntrySummary {
        manager: entry.manager.unwrap_or_default(),
        time: entry.time,
        is_status: entry.subresource.as_deref() == Some("status"),
        size: if let Json::Text(text) = entry.source { count_braces(text) } else { 0 },
    };
    ManagedFieldsEntry::list(Json::Text(list)).into_iter().map(summarize).collect()
}

fn count_braces(json: &[u8]) -> usize {
    memchr::memchr_iter(b'{', json).count()
}
