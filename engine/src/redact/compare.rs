//! Makes two versions of an object comparable when they were redacted differently: by two releases, or before and after
//! `redact.hashValues` was switched. No writer made such differences, so they must not show as changes.
//!
//! This works without the key, because reading a store needs none. So a plain value that has become a mark counts as
//! unchanged, although it may have changed as well. A mark that has become a plain value counts as a change unless the
//! resourceVersion is the same, because a writer may have replaced a secret with a template or a name.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;
use serde_json::Value;

use super::{HASHED_PREFIX, MARK, MARK_DIGITS, Redactor, has_mark, is_mark, pattern, without_hashes};
use crate::Object;

/// Returns `before`, prepared for a comparison with `after`: each value that differs only in its redaction is replaced
/// with the value in `after`. There is rarely such a value, and without one the result is the same `Arc`.
pub fn align_redaction(before: &Arc<Object>, after: &Object) -> Arc<Object> {
    static MARKS: LazyLock<Regex> = LazyLock::new(|| pattern(MARK.as_str()));
    let texts = [&**before, after].map(Object::text);
    let [old_marks, new_marks] = texts.each_ref().map(|text| MARKS.find_iter(text).map(|mark| mark.as_bytes()));
    if !old_marks.eq(new_marks)
        && let (Ok(mut old), Ok(new)) = (before.value(), after.value())
        && align(&mut old, &new)
    {
        return Arc::new(Object::from_store(before.key().clone(), old.to_string().into_bytes().into()));
    }
    before.clone()
}

/// Whether `after` is the same version as `before`, recorded again with different values redacted.
pub fn differs_only_in_redaction(before: &Arc<Object>, after: &Object) -> bool {
    before.resource_version() == after.resource_version()
        && !before.has_same_content(after)
        && align_redaction(before, after).has_same_content(after)
}

/// The two versions as a rule should compare them, or `None` if they differ only in their redaction.
pub(crate) fn versions_to_compare(before: &Arc<Object>, after: &Arc<Object>) -> Option<[Arc<Object>; 2]> {
    let aligned = align_redaction(before, after);
    (Arc::ptr_eq(&aligned, before) || !aligned.has_same_content(after)).then(|| [aligned, after.clone()])
}

/// Rewrites the values of `before` that differ from `after` only in their redaction. Returns whether there were any.
fn align(before: &mut Value, after: &Value) -> bool {
    let version = |object: &Value| ["uid", "resourceVersion"].map(|field| object["metadata"][field].clone());
    let is_same_version = version(before) == version(after) && after["metadata"]["resourceVersion"].is_string();
    let mut is_aligned = false;
    let mut may_be_newly_hidden = false;
    each_difference(before, None, after, &mut |old, _, new| {
        let aligned = match old.as_str() {
            Some(old) if is_same_version && without_hashes(old) != without_hashes(new) => {
                (has_mark(old) || has_mark(new)).then(|| new.to_owned())
            }
            Some(old) if old.starts_with(HASHED_PREFIX) || new.starts_with(HASHED_PREFIX) => align_hashed(old, new),
            Some(old) if is_mark(old) => None,
            Some(old) if has_mark(old) => align_lines(old, new, |old, new| matches_around_marks(old, new, |_| false)),
            Some(_) => None,
            None => (is_mark(new) && (is_same_version || new.starts_with(HASHED_PREFIX))).then(|| new.to_owned()),
        };
        if let Some(aligned) = aligned {
            *old = aligned.into();
            is_aligned = true;
        }
        may_be_newly_hidden |= *old != new && has_mark(new) && !old.as_str().is_some_and(is_mark);
    });
    if may_be_newly_hidden {
        is_aligned |= align_newly_hidden(before, after);
    }
    is_aligned
}

/// Aligns the values that an earlier release stored in plain text and that this release hides. It finds them by
/// redacting `before` again.
fn align_newly_hidden(before: &mut Value, after: &Value) -> bool {
    let redacted = Redactor::new([0; 32]).object(before.to_string().as_bytes()).and_then(|object| object.value());
    let Ok(redacted) = redacted else { return false };
    let mut is_aligned = false;
    each_difference(before, Some(&redacted), after, &mut |old, redacted, new| {
        let Some(redacted) = redacted.filter(|redacted| *redacted != old).and_then(Value::as_str) else { return };
        let stored: HashSet<&str> = MARK.find_iter(old.as_str().unwrap_or_default()).map(|it| it.as_str()).collect();
        let is_new = |mark: &str| !stored.contains(mark);
        if let Some(aligned) = align_lines(redacted, new, |old, new| matches_around_marks(old, new, is_new)) {
            // A mark that was made here has the wrong key, so its hash is dropped and never compared.
            let known: HashSet<&str> = MARK.find_iter(new).map(|mark| mark.as_str()).chain(stored).collect();
            let shown = |mark: &regex::Captures| known.get(&mark[0]).copied().unwrap_or("[redacted]").to_owned();
            *old = MARK.replace_all(&aligned, shown).into_owned().into();
            is_aligned = true;
        }
    });
    is_aligned
}

/// Calls `visit` for each string in `after` that has a different string or number at the same path in `before`. Its
/// arguments are the old value, the value at that path in `redacted_again`, and the new string. `redacted_again` is a copy of `before` with
/// other strings.
fn each_difference(
    before: &mut Value,
    redacted_again: Option<&Value>,
    after: &Value,
    visit: &mut impl FnMut(&mut Value, Option<&Value>, &str),
) {
    match (before, after) {
        (Value::Object(fields), Value::Object(new_fields)) => {
            for (key, old) in fields.iter_mut().filter(|(key, _)| *key != "managedFields") {
                let Some(new) = new_fields.get(key) else { continue };
                each_difference(old, redacted_again.and_then(|redacted_again| redacted_again.get(key)), new, visit);
            }
        }
        (Value::Array(items), Value::Array(new_items)) => {
            let is_as_long = items.len() == new_items.len();
            let by_key: HashMap<&str, &Value> =
                new_items.iter().filter_map(|new| Some((item_key(new)?, new))).collect();
            for (at, old) in items.iter_mut().enumerate() {
                let in_place =
                    new_items.get(at).filter(|new| item_key(new) == item_key(old) && (is_as_long || new.is_object()));
                let Some(new) = in_place.or_else(|| by_key.get(item_key(old)?).copied()) else { continue };
                each_difference(old, redacted_again.and_then(|redacted_again| redacted_again.get(at)), new, visit);
            }
        }
        (old @ (Value::String(_) | Value::Number(_)), Value::String(new)) if old != after => {
            visit(old, redacted_again, new)
        }
        _ => {}
    }
}

/// The value that identifies an item of a list.
fn item_key(item: &Value) -> Option<&str> {
    ["name", "type", "key"].iter().find_map(|field| item.get(field)?.as_str())
}

/// Returns `new` if it can be the same value as `old`, where at least one of them is a `[hashed:…]` mark.
///
/// Two marks have the same digits if their values are the same. An empty value is never hashed.
fn align_hashed(old: &str, new: &str) -> Option<String> {
    let digits = |mark: &str| mark[mark.len() - MARK_DIGITS - 1..].to_owned();
    let is_same = match (is_mark(old), is_mark(new)) {
        (true, true) => digits(old) == digits(new),
        (false, false) => false,
        _ => !old.is_empty() && !new.is_empty(),
    };
    is_same.then(|| new.to_owned())
}

/// Replaces each line of `old` that has a mark with its counterpart in `new`, if `is_same` accepts the pair. The
/// counterpart is the line at the same distance from the start or from the end. Returns `None` if nothing changed.
fn align_lines(old: &str, new: &str, is_same: impl Fn(&str, &str) -> bool) -> Option<String> {
    let new_lines: Vec<&str> = new.split('\n').collect();
    let mut lines: Vec<&str> = old.split('\n').collect();
    let count = lines.len();
    for (at, line) in lines.iter_mut().enumerate().filter(|(_, line)| has_mark(line)) {
        let ranges = [Some(at), (at + new_lines.len()).checked_sub(count)];
        let mut candidates = ranges.into_iter().filter_map(|at| new_lines.get(at?));
        *line = candidates.find(|candidate| is_same(line, candidate)).unwrap_or(line);
    }
    Some(lines.join("\n")).filter(|aligned| aligned != old)
}

/// Whether `new` equals `old` apart from the marks, and each mark of `old` can hide the same value as its counterpart.
/// `is_new` says whether a mark was made by redacting `old` again.
fn matches_around_marks(old: &str, new: &str, is_new: impl Fn(&str) -> bool) -> bool {
    let mut literals = MARK.split(old);
    let mut prefix = literals.next().unwrap_or_default();
    let Some(mut rest) = new.strip_prefix(prefix) else { return false };
    let mut marks = MARK.find_iter(old).peekable();
    while let Some((mark, literal)) = marks.next().zip(literals.next()) {
        let own_mark = MARK.find(&rest[..rest.floor_char_boundary(mark.len())]).map_or(0, |own| own.end());
        let length = match marks.peek() {
            Some(_) => rest[own_mark..].find(literal).map(|length| own_mark + length),
            None => rest.strip_suffix(literal).map(str::len),
        };
        let Some(value) = length.map(|length| &rest[..length]) else { return false };
        let is_same = if is_mark(value) {
            value == mark.as_str() || is_new(mark.as_str())
        } else {
            let is_one_value = !value.contains(' ') || prefix.ends_with(['"', '\'']);
            // An earlier release included the punctuation beside a value in its mark.
            !is_new(mark.as_str()) && is_one_value && has_mark(value)
        };
        if !is_same {
            return false;
        }
        rest = &rest[value.len() + literal.len()..];
        prefix = literal;
    }
    true
}
