//! Reads parts of a JSON document without parsing the rest.

mod brackets;
pub(crate) mod scanner;
pub(super) mod search;

use std::borrow::Cow;

use scanner::Scanner;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// A JSON value that is either still text or already parsed, so that one reader serves both.
///
/// An event carries text, and parsing all of it would be the largest cost of handling that event. Commands that show
/// history hold parsed trees.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Json<'a> {
    /// Valid JSON with no white space around it.
    Text(&'a [u8]),
    Parsed(&'a Value),
}

impl<'a> Json<'a> {
    pub fn is_null(self) -> bool {
        matches!(self, Json::Text(b"null") | Json::Parsed(Value::Null))
    }

    pub fn is_map(self) -> bool {
        matches!(self, Json::Text([b'{', ..]) | Json::Parsed(Value::Object(_)))
    }

    pub fn is_list(self) -> bool {
        matches!(self, Json::Text([b'[', ..]) | Json::Parsed(Value::Array(_)))
    }

    /// A quick test for equality. It misses two texts that spell one value differently, such as `"a"` and `"\u0061"`.
    pub fn is_identical(self, other: Json) -> bool {
        match (self, other) {
            (Json::Text(own), Json::Text(other)) => own == other,
            (Json::Parsed(own), Json::Parsed(other)) => own == other,
            _ => false,
        }
    }

    /// The value of one field of a map. In text, nothing after that value is read.
    pub fn get(self, name: &str) -> Option<Json<'a>> {
        match self {
            Json::Parsed(value) => value.get(name).map(Json::Parsed),
            Json::Text(text) => seek(text, name)?.skip_value().map(Json::Text),
        }
    }

    /// The fields of a map. Any other value has none.
    pub fn fields(self) -> impl Iterator<Item = (Cow<'a, str>, Json<'a>)> {
        enum Fields<'a> {
            Text(Scanner<'a, [u8]>),
            Parsed(Option<serde_json::map::Iter<'a>>),
        }

        let mut fields = match self {
            Json::Text(text) => Fields::Text(Scanner::new(text)),
            Json::Parsed(value) => Fields::Parsed(value.as_object().map(|map| map.iter())),
        };
        std::iter::from_fn(move || match &mut fields {
            Fields::Text(scanner) => {
                let name = match scanner.next_key()? {
                    Cow::Borrowed(name) => Cow::Borrowed(str::from_utf8(name).ok()?),
                    Cow::Owned(name) => Cow::Owned(String::from_utf8(name).ok()?),
                };
                Some((name, Json::Text(scanner.skip_value()?)))
            }
            Fields::Parsed(fields) => {
                let (name, value) = fields.as_mut()?.next()?;
                Some((Cow::Borrowed(name.as_str()), Json::Parsed(value)))
            }
        })
    }

    /// The items of a list. Any other value has none.
    pub fn items(self) -> Vec<Json<'a>> {
        match self {
            Json::Parsed(value) => value.as_array().into_iter().flatten().map(Json::Parsed).collect(),
            Json::Text(text) => {
                let mut scanner = Scanner::new(text);
                std::iter::from_fn(|| scanner.next_item().map(Json::Text)).collect()
            }
        }
    }

    /// Returns `None` if the value is not a `T`.
    pub fn parse<T: DeserializeOwned>(self) -> Option<T> {
        match self {
            Json::Text(text) => serde_json::from_slice(text).ok(),
            Json::Parsed(value) => T::deserialize(value).ok(),
        }
    }

    /// The value as a tree, which is borrowed if it is one already.
    pub fn to_value(self) -> Option<Cow<'a, Value>> {
        match self {
            Json::Text(_) => self.parse().map(Cow::Owned),
            Json::Parsed(value) => Some(Cow::Borrowed(value)),
        }
    }
}

/// Returns a scanner that stands before the value of the field `name` of the map that `text` starts with.
pub(super) fn seek<'a>(text: &'a [u8], name: &str) -> Option<Scanner<'a, [u8]>> {
    let mut scanner = Scanner::new(text);
    while *scanner.next_key()? != *name.as_bytes() {
        scanner.skip_value()?;
    }
    Some(scanner)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::object::spelling::Spelling;

    fn sample() -> Value {
        json!({"a\"}": [1, -2.5e30, "]\\", [], {}, [[null]], {"b": true}], "é": {"": {"c": "{"}}, "d": false})
    }

    /// Builds the value again from its fields and items.
    fn rebuild(json: Json) -> Value {
        if json.is_map() {
            json.fields().map(|(name, value)| (name, rebuild(value))).collect()
        } else if json.is_list() {
            json.items().into_iter().map(rebuild).collect()
        } else {
            json.parse().unwrap_or_default()
        }
    }

    #[test]
    fn text_in_any_spelling_reads_like_the_parsed_value() {
        let value = sample();
        assert_eq!(rebuild(Json::Parsed(&value)), value);
        for seed in 0..200 {
            let text = Spelling::new(seed).write(&value);
            let json = Json::Text(text.as_bytes());
            assert_eq!(rebuild(json), value, "{text}");
            assert_eq!(json.get("é").and_then(Json::parse), Some(value["é"].clone()), "{text}");
            assert!(json.get("b").is_none(), "{text}");
        }
    }

    #[test]
    fn text_that_is_cut_short_yields_only_whole_values() {
        let value = sample();
        let text = value.to_string();
        for length in 0..text.len() {
            for (name, field) in Json::Text(&text.as_bytes()[..length]).fields() {
                assert!(field.parse::<Value>().is_none_or(|field| field == value[&*name]), "cut at {length}");
            }
        }
    }
}
