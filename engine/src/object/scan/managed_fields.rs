//! Reads who wrote and when from `managedFields`, and passes over the sets of fields, which are most of the bytes.
//!
//! Two facts make the searches here safe. A quote between punctuation and a letter always opens a string, so the
//! punctuation before it is not text. And a set of fields has no lists, and no keys such as `manager`.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{finder, first_value};
use crate::{Name, Time};

const KEY: &str = r#""managedFields":"#;

static START: LazyLock<Finder> = LazyLock::new(|| finder(r#""managedFields":[{""#));
static NEXT_ENTRY: LazyLock<Finder> = LazyLock::new(|| finder(r#"},{""#));
static END: LazyLock<Finder> = LazyLock::new(|| finder("}]"));
static MANAGER: LazyLock<Finder> = LazyLock::new(|| finder(r#""manager":"#));
static TIME: LazyLock<Finder> = LazyLock::new(|| finder(r#""time":"#));
static OF_STATUS: LazyLock<Finder> = LazyLock::new(|| finder(r#""subresource":"status""#));

#[derive(Debug, PartialEq)]
pub(super) struct Entry {
    pub manager: Name,
    pub time: Option<Time>,
    pub is_of_status: bool,
    /// The number of opening braces, of which each field has at least one.
    pub size: usize,
}

/// Where the first compact `managedFields` starts, with the comma before it. It may be that of an embedded object.
pub(crate) fn start_of_key(json: &[u8]) -> Option<usize> {
    START.find(json)?.checked_sub(1)
}

/// The place of the first list of managedFields, if it has no white space and its end is beyond doubt.
pub(super) fn find_compact(json: &[u8]) -> Option<Range<usize>> {
    let start = START.find(json)? + KEY.len();
    let end = start + END.find(&json[start..])? + END.needle().len();
    let is_end = matches!(&json[end..], b"}}" | [b',', b'"', b'a'..=b'z', ..] | [b'}', b',', b'"', b'a'..=b'z', ..]);
    // An object has no line breaks: the redactor takes them out.
    (is_end && memchr::memchr2(b' ', b'\t', &json[start..end]).is_none()).then_some(start..end)
}

/// The entries of a list that [`find_compact`] found.
pub(super) fn split_compact(list: &[u8]) -> Vec<Entry> {
    let is_before_key = |at: &usize| list.get(at + NEXT_ENTRY.needle().len()).is_some_and(u8::is_ascii_lowercase);
    let ends = NEXT_ENTRY.find_iter(list).filter(is_before_key).chain([list.len()]);
    let mut start = 0;
    let entries = ends.map(|end| {
        let entry = &list[std::mem::replace(&mut start, end)..end];
        Entry {
            manager: values_of(&MANAGER, entry).find_map(first_value).unwrap_or_default(),
            time: values_of(&TIME, entry).find_map(first_value),
            is_of_status: OF_STATUS.find(entry).is_some(),
            size: count_braces(entry),
        }
    });
    entries.collect()
}

/// The bytes that follow each occurrence of a key.
fn values_of<'a>(key: &'a Finder, json: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    key.find_iter(json).map(|at| &json[at + key.needle().len()..])
}

/// The entries of a list in any spelling.
pub(super) fn parse(list: &RawValue) -> Vec<Entry> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Fields {
        manager: Value,
        time: Value,
        subresource: Value,
    }

    let items: Vec<&RawValue> = serde_json::from_str(list.get()).unwrap_or_default();
    let entries = items.into_iter().map(|item| {
        let Fields { manager, time, subresource } = serde_json::from_str(item.get()).unwrap_or_default();
        Entry {
            manager: manager.as_str().unwrap_or_default().into(),
            time: time.as_str().and_then(|time| time.parse().ok()),
            is_of_status: subresource == "status",
            size: count_braces(item.get().as_bytes()),
        }
    });
    entries.collect()
}

fn count_braces(json: &[u8]) -> usize {
    memchr::memchr_iter(b'{', json).count()
}
