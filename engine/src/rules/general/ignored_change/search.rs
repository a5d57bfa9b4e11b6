//! Looks for a value of a spec in another object, whole or inside a string such as an argument or an image.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::super::leaves::Leaf;
use crate::rules::custom::library::Quantity;
use crate::{Name, Span, shortened};

/// Too many fields have these names for a match of the name to mean anything.
const COMMON_KEYS: [&str; 10] =
    ["name", "key", "value", "type", "kind", "mode", "enabled", "port", "operator", "effect"];
const MAX_SHOWN_CHARS: usize = 120;

/// A value with the key that it has in the spec.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Needle {
    pub key: Name,
    pub text: String,
}

impl Needle {
    /// Whether the value is too unusual to be in another object by chance, as an image or a URL is.
    pub fn is_distinctive(&self) -> bool {
        let has_letter = self.text.contains(char::is_alphabetic);
        let has_other = self.text.contains(|c: char| !c.is_alphabetic());
        let is_version = self.text.matches('.').count() >= 2;
        is_version || has_letter && has_other && self.text.len() >= 7
    }

    /// Whether the leaf has this value and is likely to have taken it from the spec. A short value counts only under a
    /// name like its own: `warn` for `logLevel` is in `--log.level=warn`.
    pub fn is_copied_in(&self, leaf: &Leaf) -> bool {
        let is_common_key = COMMON_KEYS.contains(&self.key.as_str());
        let text = leaf.text();
        self.places_in(&text).any(|at| self.is_distinctive() || !is_common_key && self.is_named(leaf, &text[..at]))
    }

    /// A looser test, for a new value: finding one raises no alarm. Only a number or a boolean needs a name.
    pub fn may_be_in(&self, leaf: &Leaf) -> bool {
        let text = leaf.text();
        let needs_name = self.text.is_empty() || serde_json::from_str::<serde_json::Value>(&self.text).is_ok();
        self.places_in(&text).any(|at| !needs_name || self.is_named(leaf, &text[..at]))
            || leaf.key() == self.key && self.means_the_same_as(&Needle { key: self.key.clone(), text })
    }

    /// Whether the two are one amount in different units, such as `60s` and `1m`, or `1` and `1000m`.
    pub fn means_the_same_as(&self, other: &Needle) -> bool {
        let quantities = Quantity::parse(&self.text).and_then(|own| Ok((own, Quantity::parse(&other.text)?)));
        // The versions 1.1 and 1.10 would be equal as quantities, so at least one must have a unit.
        let has_unit = [self, other].iter().any(|it| it.text.ends_with(char::is_alphabetic));
        has_unit && quantities.is_ok_and(|(own, other)| own.compare(&other).is_eq())
            || self.text.parse::<Span>().is_ok_and(|span| other.text.parse() == Ok(span))
    }

    /// Where the value stands in `text` as a whole word: `1.2` is in `app:1.2`, and not in `1.2.3` or in `11.2`.
    fn places_in<'a>(&'a self, text: &'a str) -> impl Iterator<Item = usize> + 'a {
        let places = text.match_indices(&self.text).map(|(at, _)| at);
        places.filter(move |&at| match self.text.as_str() {
            "" => text.is_empty(),
            _ => {
                is_word_end(text[..at].chars().rev(), true) && is_word_end(text[at + self.text.len()..].chars(), false)
            }
        })
    }

    /// Whether the key's name is the leaf's key, or ends its label or the text before the value.
    fn is_named(&self, leaf: &Leaf, text_before: &str) -> bool {
        let name = letters(&self.key);
        let is_image_tag = leaf.key() == "image" && (text_before.ends_with(':') || text_before.ends_with(":v"));
        if is_image_tag && (name.ends_with("version") || name.ends_with("tag")) {
            return true;
        }
        let ends_with_name = |text: &str| !name.is_empty() && letters(text).ends_with(&name);
        if text_before.is_empty() {
            leaf.key() == self.key || ends_with_name(leaf.label)
        } else {
            ends_with_name(text_before)
        }
    }
}

/// Whether a word ends where `rest` begins. Going backwards, the `v` of a version does not belong to the word.
fn is_word_end(mut rest: impl Iterator<Item = char>, is_backwards: bool) -> bool {
    match (rest.next(), rest.next()) {
        (Some('.'), Some(next)) => !next.is_ascii_digit(),
        (Some('v'), next) if is_backwards => next.is_none_or(|next| !next.is_alphanumeric()),
        (first, _) => first.is_none_or(|first| !first.is_alphanumeric()),
    }
}

fn letters(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

impl fmt::Display for Needle {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.text.is_empty() { f.write_str("\"\"") } else { f.write_str(&shortened(&self.text, MAX_SHOWN_CHARS)) }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::super::leaves::leaves_of;
    use super::*;

    #[test]
    fn a_value_counts_as_copied_if_it_is_unusual_or_stands_under_its_own_name() {
        let cases = [
            ("logLevel", "warn", json!({"args": ["--log.level=warn"]}), true),
            ("logLevel", "warn", json!({"args": ["--log-level", "warn"]}), true),
            ("logLevel", "warn", json!({"env": [{"name": "APP_LOG_LEVEL", "value": "warn"}]}), true),
            ("logLevel", "warn", json!({"args": ["--alerts=warn"]}), false),
            ("logLevel", "warn", json!({"args": ["--log.level=warning"]}), false),
            ("replicas", "2", json!({"replicas": 2}), true),
            ("replicas", "2", json!({"revisionHistoryLimit": 2}), false),
            ("version", "1.2.3", json!({"image": "app:v1.2.3"}), true),
            ("version", "1.2.3", json!({"image": "app:1.2.30"}), false),
            ("version", "1.2.3", json!({"address": "10.1.2.3"}), false),
            ("tag", "build-100", json!({"image": "app:build-100"}), true),
            ("version", "1.4", json!({"image": "redis:1.4"}), true),
            ("name", "web", json!({"name": "web"}), false),
        ];
        for (key, text, object, is_copied) in cases {
            let needle = Needle { key: key.into(), text: text.into() };
            let is_found = leaves_of(&object).iter().any(|leaf| needle.is_copied_in(leaf));
            assert_eq!(is_found, is_copied, "{key}={text} in {object}");
        }
    }
}
